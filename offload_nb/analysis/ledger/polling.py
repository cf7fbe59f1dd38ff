"""Loops that poll an event: which runs of questions were waits, and from when."""

from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import Coverage, look_up, shifted
from offload_nb.analysis.ledger.thread_time import COMPUTATION_NS, Spans, ThreadTime
from offload_nb.model import MISSING
from offload_nb.model.columns import Column

# A loop that takes no more than this for each question does nothing else.
_SPIN_NS = 200_000


class Polling(NamedTuple):
    waits: Spans
    rows: Column  # the run of `polls` whose answer of yes ended each
    doubtful: Spans  # time in a loop that may have been a wait


def find_polling(time: ThreadTime) -> Polling:
    """A wait ends with a yes, and goes back to the last call, computation or other yes."""
    polls = time.recording.polls
    rows = np.flatnonzero((polls.complete != 0) & (polls.count > 1))
    rows = rows[np.argsort(time.key(polls.thread[rows], polls.end[rows]), kind="stable")]
    runs = time.spans(polls.thread[rows], polls.start[rows], polls.end[rows])
    if not len(rows):
        return Polling(runs, rows, runs)
    ns, pauses = runs.end - runs.start, polls.count[rows].astype(np.int64) - 1
    computing, running = time.computations, time.spent(time.samples.running.clip(0), runs)
    known = time.sampled.take(time.is_waiting | (time.samples.running != MISSING))
    is_known = 2 * Coverage(*known).within(*runs) >= ns
    spins = np.where(is_known, running, ns) <= _SPIN_NS * pauses
    rests = 4 * Coverage(*computing).within(*runs) <= 3 * ns
    loops = spins | np.where(is_known, rests, ns <= COMPUTATION_NS * pauses)
    unsure = ~loops & ~is_known & (pauses > 1)

    since = np.maximum(runs.start, _last_end(time.calls, runs.end))
    since = np.where(spins, since, np.maximum(since, _last_end(computing, runs.end)))[loops]
    end = runs.end[loops]
    since = np.maximum(since, shifted(end, 0))
    waits = Spans(since, end).take(end > since)

    # Calls in the loop itself, such as a flush, leave it open whether it did anything but wait.
    calls_inside = np.subtract(*np.searchsorted(time.calls.start, [runs.end, runs.start]))
    doubtful = Coverage(*runs.take(unsure | (loops & (2 * calls_inside >= pauses) & (pauses > 2))))
    return Polling(waits, rows[loops][end > since], Spans(*doubtful.intervals).minus(waits)[0])


def _last_end(spans: Spans, instants: Column) -> Column:
    """That of the last span to begin before each instant."""
    return look_up(spans.end, np.searchsorted(spans.start, instants) - 1, 0)
