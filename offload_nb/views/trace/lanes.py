"""The lanes of the timeline: which spans go where."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Phase, Role, Table
from offload_nb.model.columns import Column, column, look_up
from offload_nb.views.flame import Flames
from offload_nb.views.names import process_name, thread_names, wait_name
from offload_nb.views.trace.selection import own_commands

MAX_LEVELS = 8
"""The last level of a lane takes all that the others have no room for."""
MAX_LANES = 32
"""Of threads, and of queues. The last lane takes the rest."""
_FIRST_SCREEN_LEVELS = 8  # with more, some may be folded away, and the queues must not be
_CROWDED_ORDER = {"queue": 0, "regions": 2}


@dataclass(frozen=True, eq=False)
class Spans(Table):
    start: Column = column(np.int64)
    end: Column = column(np.int64)
    phase: Column = column(np.int8, Phase.OTHER)
    site: Column = column(np.int32)
    call: Column = column(np.int32)
    command: Column = column(np.int32)
    wait: Column = column(np.int32)  # an inferred one
    name: Column = column(np.int32)  # among the lane's own
    thread: Column = column(np.int32)  # the one that the ledger follows
    library: Column = column(np.int8, 0)  # whether it is a library's function


@dataclass(frozen=True, eq=False)
class Lane:
    kind: str  # "ledger", "functions", "thread", "regions", "queue" or "memory"
    label: str
    about: str
    spans: Spans  # by start
    names: tuple[str, ...] = ()
    thread: int = MISSING
    levels: Column | None = None  # unless they are only to keep spans apart
    live_bytes: Column | None = None  # during each span of the memory lane

    @cached_property
    def level(self) -> Column:
        return stack(self.spans.start, self.spans.end) if self.levels is None else self.levels

    @cached_property
    def depth(self) -> int:
        return int(self.level.max()) + 1

    @cached_property
    def peak(self) -> int | None:
        return None if self.live_bytes is None else int(self.live_bytes.max())


def stack(start: Column, end: Column, max_levels: int = MAX_LEVELS) -> Column:
    """A level for each span, given in order of start, such that those of one do not overlap."""
    level = np.zeros(len(start), np.int8)
    left = np.arange(len(start))
    for depth in range(1, max_levels):
        if (start[1:] >= end[:-1]).all():
            break
        # A level takes a span, then the first that starts after its end, and so on.
        after = np.maximum(np.searchsorted(start, end), np.arange(1, len(start) + 1)).tolist()
        taken, i = [], 0
        while i < len(after):
            taken.append(i)
            i = after[i]
        left, start, end = (np.delete(values, taken) for values in (left, start, end))
        level[left] = depth
    return level


def find_lanes(run: RunAnalysis) -> list[Lane]:
    names = thread_names(run.recording)
    flames = {lane.thread: lane for lane in _functions(run, names)}
    # Beneath a thread's functions, its calls need no name of their own.
    calls = [
        replace(lane, label="calls") if lane.thread in flames else lane
        for lane in _threads(run, names)
    ]
    threads = sorted([*flames.values(), *calls], key=lambda lane: lane.thread % (len(names) + 1))
    own, others = ([x for x in threads if (x.thread == 0) is first] for first in (True, False))
    rest = [*others, _regions(run), *_queues(run)]
    if sum(lane.depth for lane in (*own, *rest) if len(lane.spans)) > _FIRST_SCREEN_LEVELS:
        rest.sort(key=lambda lane: _CROWDED_ORDER.get(lane.kind, 1))
    return [lane for lane in (_ledger(run), *own, *rest, _memory(run)) if len(lane.spans)]


def _ledger(run: RunAnalysis) -> Lane:
    parts = run.segments
    ids = (parts.site, parts.call, parts.command)
    wait = np.where(is_any(parts.phase, Phase.HOST), MISSING, parts.wait)
    spans = Spans(parts.start, parts.end, parts.phase, *ids, wait, thread=parts.thread)
    return Lane("ledger", "ledger", "The phase that each instant is charged to", spans)


def _functions(run: RunAnalysis, names: list[str]) -> Iterator[Lane]:
    flames = Flames(run.recording, MAX_LEVELS)
    for thread, frames in islice(flames.by_thread(), MAX_LANES):
        columns = frames.columns()
        levels = columns.pop("level")
        spans = Spans(**columns, phase=np.full(len(frames), Phase.HOST))
        about = f"Lines and functions of {names[thread]}, estimated from samples"
        yield Lane("functions", names[thread], about, spans, flames.names, thread, levels)


def _threads(run: RunAnalysis, names: list[str]) -> Iterator[Lane]:
    """Their calls, and their inferred waits."""
    calls, rows = run.recording.calls, np.arange(len(run.recording.calls), dtype=np.int32)
    spans = Spans(calls.start, calls.end, calls.phase, calls.site, rows, own_commands(run))
    inferred = np.flatnonzero(run.waits.call == MISSING)
    waits = run.waits.take(inferred)
    followed, name = np.unique(waits.follows, return_inverse=True)
    said = tuple(wait_name(names, thread) for thread in followed.tolist())
    if len(waits):
        phase = np.full(len(waits), Phase.SYNC)
        waiting = Spans(waits.start, waits.end, phase, waits.site, wait=inferred, name=name)
        spans = Spans.joined([spans, waiting])
    for threads, own in _split(spans, np.append(calls.thread, waits.thread)):
        if len(threads) > 1:
            yield Lane("thread", f"{len(threads)} threads", "The other threads' calls", own, said)
        else:
            label = names[threads[0]]
            yield Lane("thread", label, f"Calls and waits of {label}", own, said, threads[0])


def _regions(run: RunAnalysis) -> Lane:
    regions = run.activations.regions
    spans = Spans(regions.start, regions.end, site=regions.site, name=regions.name)
    about = "Named regions" if len(run.recording.regions) else "Offload regions, as detected"
    return Lane("regions", "regions", about, _in_order(spans), run.activations.names)


def _queues(run: RunAnalysis) -> Iterator[Lane]:
    recording, commands = run.recording, run.recording.commands
    drawn = is_any(commands.role, Role.WORK, Role.EARLIER, Role.PROFILER)
    rows = np.flatnonzero(drawn & (commands.end > 0))
    columns = (commands.start, commands.end, commands.phase, run.command_site, commands.call)
    start, end, phase, site, call = (values[rows] for values in columns)
    spans = Spans(start, end, phase, site, call, command=rows)
    for queues, own in _split(spans, commands.queue[rows]):
        if len(queues) > 1:
            yield Lane("queue", f"{len(queues)} queues", "The other queues' commands", own)
        elif queues[0] == MISSING:
            yield Lane("queue", "device", "Commands on the device", own)
        else:
            queue = recording.queues[queues[0]]
            label = queue.label or f"queue {queues[0]}"
            if process := look_up(recording.calls.process, own.call, 0).max():
                label = f"{process_name(recording, process)}: {label}"
            where = "" if queue.device is None else f" on {recording.devices[queue.device].name}"
            order = "" if queue.in_order else ", out of order"
            yield Lane("queue", label, f"Commands of {label}{where}{order}", own)


def _memory(run: RunAnalysis) -> Lane:
    steps = run.memory
    phase, site = np.full(len(steps), Phase.ALLOCATE), look_up(run.recording.calls.site, steps.call)
    spans = Spans(steps.start, steps.end, phase, site, steps.call)
    about = "Device memory in use, without what was allocated before the recording"
    return Lane("memory", "memory", about, spans, live_bytes=steps.bytes)


def _split(spans: Spans, owner: Column) -> Iterator[tuple[list[int], Spans]]:
    """The owners of each lane, and its spans."""
    owners: list[int] = (np.flatnonzero(np.bincount(owner + 1)) - 1).tolist()
    if len(owners) == 1:
        yield owners, _in_order(spans)
        return
    for one in owners[: MAX_LANES - 1]:
        yield [one], _in_order(spans.take(np.flatnonzero(owner == one)))
    if rest := owners[MAX_LANES - 1 :]:
        yield rest, _in_order(spans.take(np.flatnonzero(owner >= rest[0])))


def _in_order(spans: Spans) -> Spans:
    if (spans.start[1:] >= spans.start[:-1]).all():
        return spans
    return spans.take(np.argsort(spans.start, kind="stable"))
