"""The work that regions enqueue, which may run on after they have ended."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from offload_nb.analysis.arrays import Coverage, is_any, range_max, running_total
from offload_nb.analysis.ledger import windows
from offload_nb.analysis.ledger.ledger import Ledger
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.ledger.thread_time import NEVER, ThreadTime
from offload_nb.model import FAMILIES, MISSING, Phase, Role, State
from offload_nb.model.columns import Column, grouped, look_up
from offload_nb.model.references import renumbered

# A thread that the ledger did not follow needs a ledger of its own. So many get one.
_MAX_LEDGERS = 32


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
    """The bytes that were transferred during each activation."""
    calls, result = run.recording.calls, np.zeros(len(run.activations.regions), np.int64)
    transfers = np.flatnonzero(is_any(calls.phase, *FAMILIES["transfer"]))
    for rows, order, first, last in _made(run, transfers):
        moved = running_total(np.maximum(calls.bytes[transfers[order]], 0))
        result[rows] = moved[last] - moved[first]
    return result


def phase_ns(run: RunLedger) -> Column:
    """The ledger of each activation: a row for each. A worker's is by that thread's own time."""
    regions, ledger = run.activations.regions, run.ledger
    result = run.breakdowns(regions.start, regions.end)
    if not run.has_ledger:
        return np.full_like(result, MISSING)
    if not regions.thread.any():
        return result
    segments, spans = ledger.segments, ledger.threads.time.spans
    followed = Coverage(*spans(segments.thread, segments.start, segments.end))
    own_ns = followed.within(*spans(regions.thread, regions.start, regions.end))
    aside = np.flatnonzero((own_ns < regions.end - regions.start) & (regions.thread != 0))
    result[aside] = MISSING
    for thread, rows in islice(grouped(regions.thread[aside]), _MAX_LEDGERS):
        swapped = np.arange(len(run.recording.threads))
        swapped[[0, thread]] = thread, 0
        own = Ledger(renumbered(run.recording, {"threads": swapped.take}), ledger.wall_ns)
        chosen = regions.take(aside[rows])
        result[aside[rows]] = windows.breakdowns(own.segments, chosen.start, chosen.end)
    return result


def settled_at(run: RunLedger) -> Column:
    """When each activation and its work had both ended; missing if untimed work outlived it."""
    calls, commands = run.recording.calls, run.recording.commands
    untimed = (commands.end == MISSING) & ~is_any(commands.state, State.FAILED)
    seen_ended = np.where(untimed, look_up(calls.end, run.held_up, NEVER), MISSING)
    seen_ended[untimed & is_any(commands.state, State.UNFINISHED)] = NEVER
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
    in_ledger = Coverage(regions.start, end)
    ours = run.breakdowns(*in_ledger.intervals)[:, Phase.PROFILER].sum()
    return in_ledger.total - int(ours)


def _enqueued(run: RunLedger) -> Iterator[tuple[Column, Column, Column, Column]]:
    """Some activations, some commands, and the range of those that each activation enqueued."""
    commands = run.recording.commands
    work = np.flatnonzero(is_any(commands.role, Role.WORK) & (commands.call != MISSING))
    for rows, order, first, last in _made(run, commands.call[work]):
        yield rows, work[order], first, last


def _made(run: RunLedger, chosen: Column) -> Iterator[tuple[Column, Column, Column, Column]]:
    """The same for these calls, by their positions.

    An activation holds the calls that its thread owns. One that the user named on thread 0 also
    holds those of the threads that thread 0 depends on.
    """
    calls, regions, threads = run.recording.calls, run.activations.regions, run.ledger.threads
    key, thread = threads.time.key, run.activations.owner[chosen]
    wide = (regions.thread == 0) & bool(len(run.recording.regions) and run.has_ledger)
    if not run.has_ledger:
        key = ThreadTime(run.recording, int(regions.end.max(initial=0))).key
    for rows in (np.flatnonzero(wide), np.flatnonzero(~wide)):
        if len(rows):
            owner = thread * ~threads.depended_on[chosen] if wide[rows[0]] else thread
            keys = key(owner, calls.start[chosen])
            order = np.argsort(keys, kind="stable")
            bounds = key(regions.thread[rows], np.array([regions.start[rows], regions.end[rows]]))
            first, last = np.searchsorted(keys[order], bounds)
            yield rows, order, first, last


def _recorded_whole(run: RunLedger, values: Column) -> Column:
    """A value for each activation, missing for those that went on past the cut."""
    cut_at = run.ledger.cut_at
    if cut_at is not None:
        values[run.activations.regions.end > cut_at] = MISSING
    return values
