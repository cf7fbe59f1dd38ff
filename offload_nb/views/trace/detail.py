"""The life of one command: the call that enqueued it, its time on the device, and its wait."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import is_any, sum_by
from offload_nb.analysis.ledger.ledger import Segments
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Phase, Role, State
from offload_nb.model.columns import Column
from offload_nb.views.names import thread_names, wait_name
from offload_nb.views.page import Answer
from offload_nb.views.trace.lanes import Lane
from offload_nb.views.trace.timeline import describe_shape

_MAX_LINKS = 3


def describe(run: RunAnalysis, lanes: list[Lane], call: int, command: int, wait: int) -> Answer:
    """A command with its call and wait; or an inferred wait, or a call with no one command."""
    if command == MISSING:
        span = _inferred(run, lanes, wait) if call == MISSING else _call(run, lanes, call)
        awaited = _awaited(run, lanes, pieces_of(run, call, wait), call)
        links = {"awaited": awaited, "enqueued": _enqueued(run, lanes, call)}
        return {"call": span, "command": None, "wait": None, **links}
    held_up, charged = _longest_wait(run, lanes, command)
    waiting = {"charged": charged, "elsewhere": run.command_ns[command] - charged}
    return {
        "call": _call(run, lanes, int(run.recording.commands.call[command])),
        "command": _command(run, lanes, command) | waiting,
        "wait": held_up,
    }


def pieces_of(run: RunAnalysis, call: int, wait: int) -> Segments:
    """The ledger inside a call that waited or, without a call, inside an inferred wait."""
    rows = np.flatnonzero(run.waits.call == call) if call != MISSING else [wait]
    if not len(rows) or rows[0] == MISSING:
        return Segments()
    bounds = run.waits.start[rows[0]], run.waits.end[rows[0]]
    return run.segments.take(np.arange(*np.searchsorted(run.segments.start, bounds)))


def _awaited(run: RunAnalysis, lanes: list[Lane], pieces: Segments, own: int) -> list[Answer]:
    """What most of a wait is charged to: commands, and the calls and code of what it followed."""

    def longest(ids: Column, kept: Column) -> Iterable[tuple[int, int]]:
        ns = pd.Series(pieces.ns[kept]).groupby(ids[kept]).sum().nlargest(_MAX_LINKS)
        return zip(ns.index.tolist(), ns.astype(int).tolist(), strict=True)

    is_host, on_device = is_any(pieces.phase, Phase.HOST), pieces.command != MISSING
    in_call = ~on_device & ~is_any(pieces.call, MISSING, own)
    names = thread_names(run.recording) if is_host.any() else []
    work = [
        _command(run, lanes, row) | {"charged": ns}
        for row, ns in longest(pieces.command, on_device)
    ]
    for row, ns in longest(pieces.call, in_call):
        work.append({**(_call(run, lanes, row) or {}), "charged": ns, "call": row, "row": MISSING})
    for thread, ns in longest(pieces.thread, is_host):
        name = f"host code of {names[thread]}" if thread else "host code"
        work.append({"name": name, "charged": ns, "call": MISSING, "row": MISSING, "lane": None})
    return sorted(work, key=lambda each: -each["charged"])[:_MAX_LINKS]


def _enqueued(run: RunAnalysis, lanes: list[Lane], call: int) -> Answer | None:
    """The commands of a call that made several, such as the launch of a graph."""
    commands = run.recording.commands
    rows = np.flatnonzero((commands.call == call) & is_any(commands.role, Role.WORK))
    if call == MISSING or not len(rows):
        return None
    longest = rows[np.argsort(-run.device_ns[rows], kind="stable")[:_MAX_LINKS]].tolist()
    return {"count": len(rows), "longest": [_command(run, lanes, row) for row in longest]}


def _longest_wait(run: RunAnalysis, lanes: list[Lane], command: int) -> tuple[Answer | None, int]:
    """The wait that spent longest on a command, and how long that was."""
    pieces = run.wait_pieces.take(np.flatnonzero(run.wait_pieces.command == command))
    if not len(pieces):
        return _call(run, lanes, int(run.held_up[command])), 0
    waits, which = np.unique([pieces.call, pieces.wait], axis=1, return_inverse=True)
    ns = sum_by(which.ravel(), pieces.ns, waits.shape[1])
    call, wait = waits[:, ns.argmax()].tolist()
    return _call(run, lanes, call) or _inferred(run, lanes, wait), int(ns.max())


def _inferred(run: RunAnalysis, lanes: list[Lane], row: int) -> Answer | None:
    if row == MISSING:
        return None
    waits = run.waits
    return {
        "row": MISSING,
        "inferred": row,
        "name": wait_name(thread_names(run.recording), waits.follows[row]),
        "phase": Phase.SYNC,
        "start": waits.start[row],
        "end": waits.end[row],
        "site": waits.site[row],
        "bytes": MISSING,
        "status": "an inferred wait",
        **_place(lanes, "thread", "wait", row, waits.start[row]),
    }


def _call(run: RunAnalysis, lanes: list[Lane], row: int) -> Answer | None:
    if row == MISSING:
        return None
    calls = run.recording.calls
    return {
        "row": row,
        "name": "" if calls.name[row] == MISSING else run.recording.names[calls.name[row]],
        "phase": calls.phase[row],
        "start": calls.start[row],
        "end": calls.end[row],
        "site": calls.site[row],
        "bytes": calls.bytes[row],
        "status": f"failed with error {calls.error[row]}" if calls.error[row] else None,
        **_place(lanes, "thread", "call", row, calls.start[row]),
    }


def _command(run: RunAnalysis, lanes: list[Lane], row: int) -> Answer:
    commands = run.recording.commands
    earlier, state = commands.role[row] == Role.EARLIER, State(commands.state[row])
    shape, kernel = int(commands.shape[row]), commands.kernel[row]
    return {
        "row": row,
        "name": "earlier work" if earlier else run.command_names(np.array([row]))[0],
        "fullName": None if kernel == MISSING else run.recording.kernels[kernel].full_name,
        "phase": commands.phase[row],
        "call": commands.call[row],
        "queued": commands.queued[row],
        "submit": commands.submit[row],
        "start": commands.start[row],
        "end": commands.end[row],
        "site": run.command_site[row],
        "bytes": commands.bytes[row],
        "sizes": None if shape == MISSING else describe_shape(run, shape),
        "status": None if state == State.COMPLETE else state.name.lower(),
        "traced": _has_workgroups(run, row),
        **_place(lanes, "queue", "command", row, commands.start[row]),
    }


def _has_workgroups(run: RunAnalysis, row: int) -> bool:
    traced = run.recording.workgroups.command
    first = np.searchsorted(traced, np.int32(row))
    return bool(first < len(traced) and traced[first] == row)


def _place(lanes: list[Lane], kind: str, column: str, row: int, start: int) -> Answer:
    """The lane and level at which it is drawn, if it is."""
    for position, lane in enumerate(lanes):
        if lane.kind == kind:
            first, stop = np.searchsorted(lane.spans.start, [start, start + 1])
            found = np.flatnonzero(getattr(lane.spans, column)[first:stop] == row)
            if len(found):
                return {"lane": position, "level": lane.level[first + found[0]]}
    return {"lane": None, "level": None}
