"""Loops that poll events: which runs of questions were waits, and from when."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import Coverage, following, is_any, shifted
from offload_nb.analysis.ledger.thread_time import COMPUTATION_NS, Spans, ThreadTime
from offload_nb.model import MISSING, Op, Polls, Table
from offload_nb.model.columns import Column, column, look_up

# A loop that takes no more than this for each question does nothing else.
_SPIN_NS = 200_000


@dataclass(frozen=True, eq=False)
class LoopParts(Table):
    """What waits by polling hold: each row is a command that was awaited, or a flush."""

    wait: Column = column(np.int32)
    command: Column = column(np.int32)
    call: Column = column(np.int32)


class Polling(NamedTuple):
    waits: Spans
    rows: Column  # the run of `polls` whose answer of yes ended each
    parts: LoopParts
    busy: Spans  # the waits, and the calls outside them
    doubtful: Spans  # time in a loop that may have been a wait


def find_polling(time: ThreadTime) -> Polling:
    """A wait ends with a yes, and goes back to the last computation, or call that is no flush."""
    polls = time.recording.polls
    rows = np.flatnonzero((polls.complete != 0) & (polls.count > 1))
    rows = rows[np.argsort(time.key(polls.thread[rows], polls.end[rows]), kind="stable")]
    runs = time.spans(polls.thread[rows], polls.start[rows], polls.end[rows])
    if not len(rows):
        return Polling(runs, rows, LoopParts(), time.calls, runs)
    ns, pauses = runs.end - runs.start, polls.count[rows].astype(np.int64) - 1
    computing, running = time.computations, time.spent(time.samples.running.clip(0), runs)
    known = time.sampled.take(time.is_waiting | (time.samples.running != MISSING))
    is_known = 2 * Coverage(*known).within(*runs) >= ns
    spins = np.where(is_known, running, ns) <= _SPIN_NS * pauses
    rests = 4 * Coverage(*computing).within(*runs) <= 3 * ns
    loops = spins | np.where(is_known, rests, ns <= COMPUTATION_NS * pauses)
    unsure = ~loops & ~is_known & (pauses > 1)

    is_flush = is_any(time.recording.calls.op[time.call_rows], Op.FLUSH)
    calls = time.calls.take(~is_flush)
    since = np.maximum(runs.start, _last_end(calls, runs.end))
    since = np.where(spins, since, np.maximum(since, _last_end(computing, runs.end)))[loops]
    end = runs.end[loops]
    since = np.maximum(since, shifted(end, 0))
    since = np.maximum(since, _last_end(time.calls, since))  # not from the middle of a flush
    parts, rows = Spans(since, end).take(end > since), rows[loops][end > since]
    opens = _opens_a_loop(polls.take(rows), parts, calls)
    closes = following(opens, True)
    waits = Spans(parts.start[opens], parts.end[closes])
    holder = np.where(is_flush, waits.holding(time.calls.end), MISSING)
    held = holder != MISSING
    inside = [
        LoopParts(np.cumsum(opens) - 1, polls.command[rows]),
        LoopParts(holder[held], call=time.call_rows[held]),
    ]

    # Other calls in the loop itself leave it open whether it did anything but wait.
    calls_inside = np.subtract(*np.searchsorted(calls.start, [runs.end, runs.start]))
    doubtful = Coverage(*runs.take(unsure | (loops & (2 * calls_inside >= pauses) & (pauses > 2))))
    return Polling(
        waits,
        rows[closes],
        LoopParts.joined(inside),
        time.calls.take(~held).plus(waits),
        Spans(*doubtful.intervals).minus(waits)[0],
    )


def _opens_a_loop(polls: Polls, parts: Spans, calls: Spans) -> Column:
    """A line that goes on at once to ask after another command, as `all` does, is still waiting."""
    last_yes = shifted(parts.end, 0)
    goes_on = (polls.thread == shifted(polls.thread, MISSING)) & (
        parts.start - last_yes <= _SPIN_NS
    )
    goes_on &= polls.stack == shifted(polls.stack, MISSING)
    goes_on &= np.searchsorted(calls.start, last_yes) == np.searchsorted(calls.start, parts.end)
    opens: Column = ~goes_on
    return opens


def _last_end(spans: Spans, instants: Column) -> Column:
    """That of the last span to begin before each instant."""
    return look_up(spans.end, np.searchsorted(spans.start, instants) - 1, 0)
