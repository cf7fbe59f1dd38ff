"""The work that regions enqueue, which may run on after they have ended."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import Coverage, is_any, look_up, range_max, running_total
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.model import FAMILIES, MISSING, Phase, Role, State
from offload_nb.model.columns import Column

_NEVER = np.iinfo(np.int64).max


def device_ns(run: RunLedger) -> Column:
    """The device time of the work that each activation's thread enqueued during it."""
    result = np.zeros(len(run.activations.regions), np.int64)
    for rows, work, first, last in _enqueued(run):
        ns = run.device_ns[work]
        spent, timed = running_total(np.maximum(ns, 0)), running_total(ns != MISSING)
        known = (timed[last] > timed[first]) | (last == first)
        result[rows] = np.where(known, spent[last] - spent[first], MISSING)
    return _recorded_whole(run, result)


def moved_bytes(run: RunLedger) -> Column:
    """The bytes that the recording's thread transferred during each activation."""
    calls, regions = run.recording.calls, run.activations.regions
    rows = np.flatnonzero(is_any(calls.phase, *FAMILIES["transfer"]) & (calls.thread == 0))
    first, last = np.searchsorted(calls.start[rows], [regions.start, regions.end])
    moved = running_total(np.maximum(calls.bytes[rows], 0))
    return np.where(regions.thread == 0, moved[last] - moved[first], MISSING)


def settled_at(run: RunLedger) -> Column:
    """When each activation and its work had both ended; missing if untimed work outlived it."""
    calls, commands = run.recording.calls, run.recording.commands
    untimed = (commands.end == MISSING) & ~is_any(commands.state, State.FAILED)
    seen_ended = np.where(untimed, look_up(calls.end, run.held_up, _NEVER), MISSING)
    seen_ended[untimed & is_any(commands.state, State.UNFINISHED)] = _NEVER
    result = run.activations.regions.end.copy()
    for rows, work, first, last in _enqueued(run):
        known = range_max(seen_ended[work], first, last) <= result[rows]
        end = np.maximum(result[rows], range_max(commands.end[work], first, last))
        result[rows] = np.where(known, end, MISSING)
    return _recorded_whole(run, result)


def elapsed_ns(run: RunLedger, rows: Column) -> int | None:
    """The time in which any of these activations, or its work, was under way, less our own."""
    regions, end = run.activations.regions.take(rows), settled_at(run)[rows]
    if not len(rows) or (end == MISSING).any():
        return None
    followed = regions.thread == 0
    in_ledger = Coverage(regions.start[followed], end[followed])
    ours = run.breakdowns(*in_ledger.intervals)[:, Phase.PROFILER].sum()
    return Coverage(regions.start, end).total - int(ours)


def _enqueued(run: RunLedger) -> Iterator[tuple[Column, Column, Column, Column]]:
    """Thread by thread: its activations, its commands, and the range of them in each activation."""
    calls, commands = run.recording.calls, run.recording.commands
    regions = run.activations.regions
    work = np.flatnonzero(is_any(commands.role, Role.WORK) & (commands.call != MISSING))
    thread_of_work = look_up(calls.thread, commands.call[work])
    for thread in np.unique(regions.thread):
        rows, own = regions.thread == thread, work[thread_of_work == thread]
        issued = calls.start[commands.call[own]]
        first, last = np.searchsorted(issued, [regions.start[rows], regions.end[rows]])
        yield rows, own, first, last


def _recorded_whole(run: RunLedger, values: Column) -> Column:
    """A value for each activation, missing for those that went on past the cut."""
    cut_at = run.ledger.cut_at
    if cut_at is not None:
        values[run.activations.regions.end > cut_at] = MISSING
    return values
