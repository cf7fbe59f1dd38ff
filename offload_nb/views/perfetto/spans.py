"""What the Perfetto export shows: a run's spans, lane by lane."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.columns import PHASE_LABELS
from offload_nb.model import MISSING, Recording, Role, State, Table
from offload_nb.views.flame import Flames
from offload_nb.views.names import process_name

HOST = "Host"
_MAX_LEVELS = 64
_SHOWN_ROLES = (Role.WORK, Role.MARKER, Role.BARRIER)


class Span(NamedTuple):
    name: str
    start: int
    end: int
    args: dict[str, Any]
    flows_out: Sequence[int] = ()  # the commands that this call enqueued
    flows_in: Sequence[int] = ()


class Lane(NamedTuple):
    process: str
    name: str
    category: str
    spans: list[Span]
    nested: bool = False  # its spans lie within each other, callers first, and so share a track


def lanes_of(run: RunAnalysis) -> list[Lane]:
    recording, commands = run.recording, run.recording.commands
    shown = np.flatnonzero((commands.start != MISSING) & np.isin(commands.role, _SHOWN_ROLES))
    names = dict(zip(shown.tolist(), run.command_names(shown), strict=True))
    lanes = [
        Lane(HOST, "ledger", "ledger", _ledger(run)),
        *_grouped("region", _regions(recording)),
        *_functions(recording),
        *_grouped("call", _calls(recording, shown.tolist())),
        *_grouped("command", _commands(recording, names)),
        *_grouped("workgroup", _workgroups(recording, names)),
    ]
    return [lane for lane in lanes if lane.spans] or [_totals(recording)]


Placed = Iterator[tuple[str, str, Span]]  # a process, a lane and a span on it


def _grouped(category: str, placed: Placed) -> list[Lane]:
    lanes: dict[tuple[str, str], list[Span]] = {}
    for process, lane, span in placed:
        lanes.setdefault((process, lane), []).append(span)
    return [Lane(process, lane, category, spans) for (process, lane), spans in lanes.items()]


def _ledger(run: RunAnalysis) -> list[Span]:
    rows = _rows(run.segments, "phase", "start", "end")
    return [Span(PHASE_LABELS[phase], start, end, {}) for phase, start, end in rows]


def _regions(recording: Recording) -> Placed:
    for name, start, end, thread, site in _rows(
        recording.regions, "name", "start", "end", "thread", "site"
    ):
        span = Span(recording.names[name], start, end, _source(recording, site))
        yield HOST, f"regions of {recording.threads[thread]}", span


def _functions(recording: Recording) -> Iterator[Lane]:
    flames = Flames(recording, _MAX_LEVELS)
    for thread, frames in flames.by_thread():
        spans = [
            Span(flames.names[name], start, end, _source(recording, site))
            for name, start, end, site in _rows(frames, "name", "start", "end", "site")
        ]
        name = f"functions of {recording.threads[thread]} (sampled)"
        yield Lane(HOST, name, "function", spans, nested=True)


def _calls(recording: Recording, shown: list[int]) -> Placed:
    enqueued: dict[int, list[int]] = {}
    for command in shown:
        if _has_flow(recording, command):
            enqueued.setdefault(int(recording.commands.call[command]), []).append(command)
    columns = ("name", "start", "end", "process", "thread", "site", "phase", "bytes")
    processes = [HOST, *(process_name(recording, i) for i in range(1, len(recording.processes)))]
    for call, row in enumerate(_rows(recording.calls, *columns)):
        name, start, end, process, thread, site, phase, size = row
        args = {"phase": PHASE_LABELS[phase], **_stated(bytes=size), **_source(recording, site)}
        span = Span(recording.names[name], start, end, args, enqueued.get(call, ()))
        yield processes[process], recording.threads[thread], span


def _commands(recording: Recording, names: dict[int, str]) -> Placed:
    columns = ("start", "end", "queue", "phase", "bytes", "shape", "state")
    rows = _rows(recording.commands.take(np.array(list(names), np.intp)), *columns)
    shapes = [_shape(sizes) for sizes in _rows(recording.shapes, *recording.shapes.columns())]
    for command, (start, end, queue, phase, size, shape, state) in zip(names, rows, strict=True):
        args: dict[str, Any] = {"phase": PHASE_LABELS[phase], **_stated(bytes=size)}
        if shape != MISSING:
            args |= shapes[shape]
        if state != State.COMPLETE:
            args["status"] = State(state).name.lower()
        flows = (command,) if _has_flow(recording, command) else ()
        label = recording.queues[queue].label if queue != MISSING else "no queue"
        span = Span(names[command], start, end, args, flows_in=flows)
        yield _device(recording, queue), label or f"queue {queue}", span


def _workgroups(recording: Recording, names: dict[int, str]) -> Placed:
    groups = recording.workgroups.take(np.argsort(recording.workgroups.unit, kind="stable"))
    for command, group, unit, start, end in _rows(
        groups, "command", "group", "unit", "start", "end"
    ):
        if command in names and MISSING not in (start, end):
            device = _device(recording, int(recording.commands.queue[command]))
            lane = "work-groups" if unit == MISSING else f"unit {unit}"
            yield device, lane, Span(names[command], start, end, {"group": group})


def _totals(recording: Recording) -> Lane:
    """A log without timestamps has only its sums to show, so each begins at zero."""
    phases = recording.totals.phases if recording.totals else ()
    spans = [Span(total.phase.label, 0, total.busy_ns, {}) for total in phases if total.busy_ns]
    return Lane("Totals (not a timeline)", "busy time", "total", spans)


def _has_flow(recording: Recording, command: int) -> bool:
    """Perfetto drops a flow that ends before it starts, as a log's two clocks can make it."""
    call = recording.commands.call[command]
    return bool(
        call != MISSING and recording.calls.start[call] <= recording.commands.start[command]
    )


def _device(recording: Recording, queue: int) -> str:
    device = None if queue == MISSING else recording.queues[queue].device
    return "Device" if device is None else f"Device {device}: {recording.devices[device].name}"


def _source(recording: Recording, site: int) -> dict[str, str]:
    return {} if site == MISSING else {"source": recording.sites[site].label}


def _shape(sizes: tuple[int, ...]) -> dict[str, str]:
    named = {"global_size": sizes[:3], "local_size": sizes[3:]}
    return {
        key: " × ".join(str(size) for size in size3 if size != MISSING)
        for key, size3 in named.items()
        if size3[0] != MISSING
    }


def _stated(**values: int) -> dict[str, int]:
    return {key: value for key, value in values.items() if value != MISSING}


def _rows(table: Table, *columns: str) -> Iterable[tuple[int, ...]]:
    return zip(*(getattr(table, name).tolist() for name in columns), strict=True)
