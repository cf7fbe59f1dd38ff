"""Rule 5: the waits outside any call that recorded work ended, whoever did that work."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from offload_nb.analysis.arrays import Coverage, expand, following
from offload_nb.analysis.ledger.blocking import Blocked, Stops, find_blocked
from offload_nb.analysis.ledger.command_graph import CommandGraph
from offload_nb.analysis.ledger.polling import LoopParts, Polling, find_polling
from offload_nb.analysis.ledger.thread_time import NEVER, Spans, ThreadTime
from offload_nb.analysis.ledger.wakers import WAKING_NS, Evidence, Wakers
from offload_nb.model import MISSING, Table
from offload_nb.model.columns import Column, column, look_up

# A loop that sleeps until a thread is done outlasts it by no more than this share.
_OVERSLEPT = 0.2
# That a call of this length returns just as a sleep ends is seldom chance.
_LONG_CALL_NS = 8 * WAKING_NS
# A thread that is seen in these is asking whether another is done.
_ASKS = re.compile(r"(Future\.(done|running)|\.is_alive|Event\.is_set|Result\.ready|Popen\.poll)$")


@dataclass(frozen=True, eq=False)
class InferredWaits(Table):
    """Thread by thread. A thread's first is the time before it began, unless it is thread 0."""

    thread: Column = column(np.int32)
    start: Column = column(np.int64)
    end: Column = column(np.int64)
    stack: Column = column(np.int32)
    command: Column = column(np.int32)  # that ended it
    follows: Column = column(np.int32)  # the thread that ended it
    released: Column = column(np.int64)  # when that thread did


@dataclass(frozen=True, eq=False)
class Joins(Table):
    """Points in threads' progress that a wait cannot end before."""

    wait: Column = column(np.int32)  # missing for the end of the recording
    thread: Column = column(np.int32)
    instant: Column = column(np.int64)


@dataclass(frozen=True, eq=False)
class Inference:
    """Only what thread 0 depends on is here, however indirectly."""

    until: Column  # for each thread, how far it is depended on; missing if not at all
    waits: InferredWaits = field(default_factory=InferredWaits)
    joins: Joins = field(default_factory=Joins)
    # What may have been a wait for another thread, and for a command.
    unexplained: Spans = field(default_factory=Spans.none)
    maybe_polling: Spans = field(default_factory=Spans.none)
    loop_parts: LoopParts = field(default_factory=LoopParts)


def infer_waits(time: ThreadTime, graph: CommandGraph) -> Inference:
    recording = time.recording
    until = np.full(len(recording.threads), MISSING)
    until[0] = NEVER
    has_company = len(recording.polls) or (time.has_calls | time.has_samples)[1:].any()
    if not (has_company or _may_have_waited(time)):
        return Inference(until)
    polling = find_polling(time)
    blocked, stops = _without_timeouts(time, graph, polling.busy)
    blocked, wakers = _explain(time, blocked, Evidence(time, graph, polling.busy, stops))
    thread, start, end = time.thread(blocked.end), *time.instant(np.array(blocked.spans))
    known = wakers.instant != MISSING
    # With no line and no evidence, a thread waits for its next task, and thread 0 hands those out.
    spare = ~known & (blocked.stack == MISSING) & (thread != 0)
    joins = _joins(time, blocked, wakers, stops, spare)
    joins = _depended_on(joins, thread, end, until)

    found = InferredWaits(
        thread, start, end, blocked.stack, wakers.command, wakers.thread, wakers.instant
    )
    every = InferredWaits.joined([found, _polling_waits(time, polling)])
    rows = np.flatnonzero(np.append(known | spare, np.ones(len(polling.rows), bool)))
    rows = rows[every.end[rows] <= until[every.thread[rows]]]
    rows = rows[np.lexsort((every.end[rows], every.start[rows], every.thread[rows]))]
    position = np.full(len(every), MISSING)
    position[rows] = np.arange(len(rows))
    parts = replace(polling.parts, wait=position[len(found) + polling.parts.wait])
    unexplained = _still_open(time, blocked.spans.take(~known & ~spare), stops)
    unexplained = unexplained.plus(_sleeps_until_stops(time, stops, blocked)).plus(_asking(time))
    return Inference(
        until,
        every.take(rows),
        replace(joins, wait=look_up(position, joins.wait)),
        Spans(*Coverage(*unexplained).intervals),
        polling.doubtful,
        parts.take(parts.wait != MISSING),
    )


def _may_have_waited(time: ThreadTime) -> bool:
    """Whether a lone thread was seen waiting in a gap between calls as long as a sample's."""
    if not time.is_waiting.any():
        return False
    calls, waiting = time.recording.calls, time.sampled.take(time.is_waiting)
    long = np.flatnonzero(calls.start[1:] - calls.end[:-1] >= time.period[time.is_waiting].min())
    start = np.concatenate([[0], calls.end[long], calls.end[-1:]])
    end = np.concatenate([calls.start[:1], calls.start[long + 1], [time.wall_ns]])
    return bool(Coverage(start, end).within(*waiting).any())


def _without_timeouts(time: ThreadTime, graph: CommandGraph, busy: Spans) -> tuple[Blocked, Stops]:
    """A wait that began again at once, with nothing to show for it, is one with the next."""
    blocked, stops = find_blocked(time, busy)
    timed_out = blocked.resumes(time, busy, any_line=True)
    if timed_out.any():
        wakers = Evidence(time, graph, busy, stops).wakers(blocked, np.flatnonzero(timed_out))
        timed_out[timed_out] = wakers.instant == MISSING
    blocked = blocked.joined_to_next(timed_out)
    inside = blocked.spans.holding(time.key(stops.thread, stops.instant)) != MISSING
    return blocked, stops.take(~inside)


def _explain(time: ThreadTime, blocked: Blocked, evidence: Evidence) -> tuple[Blocked, Wakers]:
    """Each wait lasts at least until it was released. Thread 0's decide when it was at work."""
    parts = []
    is_main = time.thread(blocked.end) == 0
    for rows in (np.flatnonzero(is_main), np.flatnonzero(~is_main)):
        parts.append(evidence.wakers(blocked, rows))
        end = blocked.end.copy()
        end[rows] += (parts[-1].instant - time.instant(end[rows])).clip(0)
        blocked = replace(blocked, end=end)
    wakers = Wakers.joined(parts)
    asleep = blocked.spans.holding(time.key(wakers.thread, wakers.instant)) != MISSING
    return blocked, wakers.only(~asleep)


def _joins(
    time: ThreadTime, blocked: Blocked, wakers: Wakers, stops: Stops, spare: Column
) -> Joins:
    """Each wait's waker, and the threads that stopped sooner but might have been the last."""
    thread, start, end = time.thread(blocked.end), *time.instant(np.array(blocked.spans))
    rows = np.flatnonzero(wakers.thread != MISSING)
    woken = Joins(rows, wakers.thread[rows], wakers.instant[rows])
    started = Joins(np.flatnonzero(spare), np.zeros(spare.sum()), end[spare])

    # A thread that wakes by the clock is in the background, and nothing waits for it.
    last_wait = np.searchsorted(blocked.start, time.key(stops.thread, stops.instant)) - 1
    caused = look_up((wakers.instant != MISSING) | spare, last_wait, False)
    stops = stops.take(caused & (stops.thread != 0))
    final = stops.take(stops.final != 0)
    of_main = rows[thread[rows] == 0]
    of_workers = rows[(thread[rows] != 0) & (blocked.stack[rows] != MISSING)]
    of_workers = of_workers[np.isin(wakers.instant[of_workers], final.instant)]
    parts = [woken, started]
    for waits, chosen in ((of_main, stops), (of_workers, final)):
        bounds = np.searchsorted(chosen.instant, [start[waits], wakers.instant[waits]], "right")
        wait, stop = expand(*bounds)
        parts.append(Joins(waits[wait], chosen.thread[stop], chosen.instant[stop]))
    # A join that found its thread done left no trace, but it came before the end.
    exited = np.array([p.end_ns is not None for p in time.recording.processes])[time.process]
    final = final.take((time.has_samples | exited)[final.thread])
    joins = Joins.joined([*parts, Joins(thread=final.thread, instant=final.instant)])
    awake = blocked.spans.holding(time.key(joins.thread, joins.instant)) == MISSING
    return joins.take(awake | (joins.thread == 0))


def _depended_on(joins: Joins, thread: Column, end: Column, until: Column) -> Joins:
    """Those that lead to thread 0. Fills in `until`, going back from the end."""
    waiter, at = look_up(thread, joins.wait, 0), look_up(end, joins.wait, NEVER)
    order, reach = np.argsort(at, kind="stable")[::-1], until.tolist()
    columns = (values[order].tolist() for values in (waiter, at, joins.thread, joins.instant))
    for who, when, other, instant in zip(*columns, strict=True):
        if when <= reach[who] and instant > reach[other]:
            reach[other] = instant
    until[:] = reach
    return joins.take(at <= until[waiter])


def _still_open(time: ThreadTime, waits: Spans, stops: Stops) -> Spans:
    """Leave out the waits that went on long after this process's workers had stopped for good."""
    workers = np.flatnonzero(time.has_calls[1:]) + 1
    final = stops.take((stops.final != 0) & np.isin(stops.thread, workers))
    if len(final) < len(workers) or time.process.any():
        return waits
    start, end = time.instant(np.array(waits))
    return waits.take(end - final.instant.max(initial=0) <= WAKING_NS + _OVERSLEPT * (end - start))


def _polling_waits(time: ThreadTime, polling: Polling) -> InferredWaits:
    polls = time.recording.polls.take(polling.rows)
    start, end = time.instant(np.array(polling.waits))
    return InferredWaits(polls.thread, start, end, polls.stack, polls.command)


def _asking(time: ThreadTime) -> Spans:
    """The time spent in asking after a thread or a process, as a loop that spins does."""
    asks = np.array([bool(_ASKS.search(f.name)) for f in time.recording.functions], bool)
    function = look_up(time.recording.stacks.function, time.samples.stack)
    return time.sampled.take(look_up(asks, function, False))


def _sleeps_until_stops(time: ThreadTime, stops: Stops, blocked: Blocked) -> Spans:
    """Thread 0's sleeps that ended just after a worker did: it may have been asking after it."""
    samples = time.samples
    chosen = ~time.is_waiting & (samples.running != MISSING) & (samples.thread == 0)
    sleeps = Spans(*Coverage(*time.sampled.take(chosen)).intervals).minus(time.computations)[0]
    start, end = sleeps
    ends = stops.instant[(stops.thread != 0) & time.has_calls[stops.thread]]
    # The samples may miss a worker's stop, or date it after the sleep, but not so its last call.
    calls = time.calls.take(time.thread(time.calls.end) != 0)
    thread, returned = time.thread(calls.end), time.instant(calls.end)
    final = (thread != following(thread, MISSING)) & (returned < time.wall_ns)
    final &= calls.end - calls.start >= _LONG_CALL_NS
    ends = np.sort(np.append(ends, returned[final] - WAKING_NS))
    last = look_up(ends, np.searchsorted(ends, end, "right") - 1)
    late = WAKING_NS + _OVERSLEPT * (end - start)
    return sleeps.take((last > start) & (end - last <= late)).minus(blocked.spans)[0]
