"""What ended each wait of a blocked thread.

Nothing records that, so each method here looks for one kind of evidence, near the wait's end.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from offload_nb.analysis.arrays import following, is_any
from offload_nb.analysis.ledger.blocking import Blocked, Stops
from offload_nb.analysis.ledger.command_graph import CommandGraph
from offload_nb.analysis.ledger.thread_time import NEVER, Spans, ThreadTime
from offload_nb.model import MISSING, Op, Role, Table
from offload_nb.model.columns import Column, column, look_up, stated

# How long a thread may take to wake, beyond what the samples leave open.
WAKING_NS = 3_000_000
# A sampler that is held up can misplace the end of a stretch by this much.
_HELD_UP_NS = 5_000_000
# What has stopped for good may have done so this share of the wait before its end.
_SHARE = 0.05
# A child's end is learnt by polling: IPython's `!` returns a tenth of a second after it.
_CHILD_NS = 250_000_000
# A callback can come this long after its command's end: NVIDIA's driver takes up to 20 ms.
_CALLBACK_NS = 40_000_000
# The end of a call is no coincidence if the thread has no other for this many times the margin.
_RARITY = 8


@dataclass(frozen=True, eq=False)
class Wakers(Table):
    """For each wait: a thread or a command, and when it ended the wait. All may be missing."""

    instant: Column = column(np.int64)
    thread: Column = column(np.int32)
    command: Column = column(np.int32)

    def otherwise(self, other: "Wakers") -> "Wakers":
        known, others = self.instant != MISSING, other.columns()
        if known.all() or (other.instant == MISSING).all():
            return self
        return Wakers(**{k: np.where(known, v, others[k]) for k, v in self.columns().items()})

    def only(self, chosen: Column) -> "Wakers":
        if chosen.all():
            return self
        return Wakers(**{k: np.where(chosen, v, MISSING) for k, v in self.columns().items()})


class Evidence:
    """What the threads and devices did that can end a wait."""

    def __init__(self, time: ThreadTime, graph: CommandGraph, busy: Spans, stops: Stops) -> None:
        self._time, self._graph, self._busy, self._stops = time, graph, busy, stops

    def wakers(self, blocked: Blocked, rows: Column) -> Wakers:
        """Of these waits, by the strongest evidence that there is."""
        if not len(rows):
            return Wakers()
        time, waits = self._time, blocked.take(rows)
        thread, start, end = time.thread(waits.end), *time.instant(np.array(waits.spans))
        # The samples may date a wait's end too early, but it is before the thread's next step.
        next_call = look_up(self._busy.start, np.searchsorted(self._busy.start, waits.end), NEVER)
        room = np.minimum(next_call, following(blocked.start, NEVER)[rows]) - 1 - waits.end
        margin = WAKING_NS + waits.early
        lasted = (end - start) * (waits.is_birth == 0)

        def since(ns: Column) -> Column:
            return np.asarray(np.maximum(end - ns, start))

        def up_to(ns: Column) -> Column:
            return np.asarray(np.minimum(end + np.clip(room, 0, ns), time.wall_ns))

        loosely = margin + (_SHARE * lasted).astype(np.int64)
        until, held_up = up_to(waits.late), _HELD_UP_NS * (waits.late > 0)
        spare = (waits.stack == MISSING) & (thread != 0)
        stop = self._stop(since(loosely), until)
        rare = self._rare_call(since(margin), until, _RARITY * margin)
        # A lock is often released just after a call, while a third thread's stop is chance.
        released = self._rare_call(since(margin), until, WAKING_NS).only(waits.handover != 0)
        rival = np.maximum(rare.instant, released.instant - waits.early)
        needed = self._needed(waits.end, since(margin), end).only(spare)
        strong = (
            self._main_thread(blocked, end, until)
            .only(spare)
            .otherwise(needed.only(needed.instant > stop.instant))
            .otherwise(stop.only(stop.instant >= rival))
            .otherwise(
                self._child(since(margin + _CHILD_NS), until, lasted).only(stop.instant == MISSING)
            )
            .otherwise(rare)
            .otherwise(released)
            .otherwise(self._stop(since(loosely + held_up), up_to(held_up)))
        )
        if (strong.instant != MISSING).all():
            return strong.only(strong.thread != thread)
        call = self._call(since(margin), end, np.where(waits.is_birth, end, until)).only(
            waits.handover != 0
        )
        latest = up_to(np.maximum(waits.late, held_up))
        command = self._command(since(loosely), latest)
        # What another of Python's threads enqueued is that thread's to wait for.
        calls, commands = time.recording.calls, time.recording.commands
        owner = look_up(calls.thread, look_up(commands.call, command.command))
        foreign = look_up(time.has_samples, owner, False) & (owner != thread)
        command = command.only(~foreign & ~spare)
        computing = self._computing(end).only(waits.handover != 0)
        callback = _last(self._called_back, since(margin + _CALLBACK_NS), latest)
        found = strong.otherwise(call).otherwise(callback).otherwise(command).otherwise(computing)
        return found.only(found.thread != thread)  # its own end may come just after its wait's

    def _main_thread(self, blocked: Blocked, end: Column, until: Column) -> Wakers:
        """A new thread, or a pool's idle one, is set going by thread 0 if that is at work."""
        whole = Spans(np.array([0]), np.array([self._time.wall_ns]))
        free = whole.minus(blocked.spans)[0].minus(self._busy)[0]
        instant = np.maximum(look_up(free.start + 1, np.searchsorted(free.end, end), NEVER), end)
        return Wakers(instant, np.zeros(len(end))).only(instant <= until)

    def _needed(self, key: Column, since: Column, end: Column) -> Wakers:
        """A command ended that the thread's next one depends on, as XLA's downloads wait."""
        time, recording = self._time, self._time.recording
        calls, commands, depends = recording.calls, recording.commands, recording.depends
        if not len(depends):
            return Wakers(np.full(len(key), MISSING))
        rows = np.flatnonzero(commands.call != MISSING)
        enqueued = time.key(calls.thread[commands.call[rows]], calls.start[commands.call[rows]])
        order = np.argsort(enqueued, kind="stable")
        at = look_up(order, np.searchsorted(enqueued[order], key))
        last = self._graph.last_to_end(depends.command, depends.on, len(commands))
        command = look_up(last, look_up(rows, at))
        ended = look_up(self._graph.end, command)
        soon = look_up(enqueued, at, NEVER) <= key + np.minimum(WAKING_NS, time.wall_ns - end)
        return Wakers(ended, command=command).only(soon & (since < ended) & (ended <= end))

    def _stop(self, since: Column, until: Column) -> Wakers:
        """A thread ended or blocked."""
        return _last(Wakers(self._stops.instant, self._stops.thread), since, until)

    def _child(self, since: Column, until: Column, lasted: Column) -> Wakers:
        """A child ended or, for at most half of the wait, made no more calls."""
        time = self._time
        stops = self._stops.take(time.process[self._stops.thread] != 0)
        found = _last(Wakers(stops.instant, stops.thread), since, until)
        ends = stated(process.end_ns for process in time.recording.processes)
        exited = ends[time.process[found.thread]] == found.instant
        return found.only(exited | (2 * (until - found.instant) <= lasted))

    def _rare_call(self, since: Column, until: Column, least: Column | int) -> Wakers:
        """A thread's call returned that took at `least` so long, or was its last for as long."""
        ends, quiet = self._call_ends
        rows = np.flatnonzero(quiet >= np.min(least, initial=NEVER))
        found = look_up(rows, np.searchsorted(ends.instant[rows], until, "right") - 1)
        return _last(ends.take(rows), since, until).only(look_up(quiet, found) >= least)

    def _call(self, since: Column, end: Column, until: Column) -> Wakers:
        """Any call returned: the one nearest to the wait's end."""
        ends = self._call_ends[0]
        before, after = (
            _last(ends, since, end),
            _at(ends, np.searchsorted(ends.instant, end, "right")),
        )
        nearer = (end < after.instant) & (after.instant - end < end - before.instant)
        return after.only(nearer & (after.instant <= until)).otherwise(before)

    def _command(self, since: Column, until: Column) -> Wakers:
        """A command ended, and left its queue empty."""
        return _last(self._last_commands, since, until)

    def _computing(self, end: Column) -> Wakers:
        """A thread was on a core, outside any call."""
        time = self._time
        spans = time.sampled.take(time.is_computing).minus(self._busy)[0]
        spans = spans.take(np.argsort(time.instant(spans.start), kind="stable"))
        start, stop = time.instant(np.array(spans))
        longest = np.maximum.accumulate(
            np.arange(len(stop)) * (stop == np.maximum.accumulate(stop))
        )
        row = look_up(longest, np.searchsorted(start, end) - 1)
        return Wakers(end, look_up(time.thread(spans.end), row)).only(look_up(stop, row) >= end)

    @cached_property
    def _call_ends(self) -> tuple[Wakers, Column]:
        """In order, and the longer of each call and the time until its thread's next."""
        time, (start, end) = self._time, self._busy
        thread, instant = time.thread(end), time.instant(end)
        after = np.where(thread == following(thread, MISSING), following(start, 0) - end, NEVER)
        rows = np.flatnonzero(instant < time.wall_ns)  # the others were cut off
        rows = rows[np.argsort(instant[rows], kind="stable")]
        return Wakers(instant[rows], thread[rows]), np.maximum(end - start, after)[rows]

    @cached_property
    def _called_back(self) -> Wakers:
        """The ends of this process's commands that have a callback."""
        graph, calls = self._graph, self._time.recording.calls
        named = calls.subject[is_any(calls.op, Op.CALLBACK) & (calls.process == 0)]
        rows = named[look_up(graph.end, named) != MISSING]
        rows = rows[np.argsort(graph.end[rows], kind="stable")]
        return Wakers(graph.end[rows], command=rows)

    @cached_property
    def _last_commands(self) -> Wakers:
        graph, recording = self._graph, self._time.recording
        commands = recording.commands
        enqueued = look_up(recording.calls.start, commands.call)
        enqueued = np.where(enqueued == MISSING, graph.start - WAKING_NS, enqueued)
        later, earlier = graph.edges
        held = is_any(commands.role[later], Role.WORK) & (enqueued[later] < graph.end[earlier])
        last = np.zeros(len(commands), bool)
        last[graph.running] = graph.process[graph.running] == 0
        last[earlier[held]] = False
        rows = np.flatnonzero(last)
        rows = rows[np.argsort(graph.end[rows], kind="stable")]
        return Wakers(graph.end[rows], command=rows)


def _last(events: Wakers, since: Column, until: Column) -> Wakers:
    """Of these events in order, the last in each window, which holds its end but not its start."""
    found = _at(events, np.searchsorted(events.instant, until, "right") - 1)
    return found.only(found.instant > since)


def _at(events: Wakers, rows: Column) -> Wakers:
    return Wakers(**{name: look_up(values, rows) for name, values in events.columns().items()})
