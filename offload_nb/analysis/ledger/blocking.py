"""When each thread was blocked outside any call, and when it worked."""

import re
from dataclasses import dataclass, replace

import numpy as np

from offload_nb.analysis.arrays import following, running_total, shifted
from offload_nb.analysis.ledger.thread_time import NEVER, Spans, ThreadTime
from offload_nb.model import MISSING, Table
from offload_nb.model.columns import Column, column, grouped, look_up

# Waits that a thread ends by handing something over, as it goes on with its work. Others, such
# as `Event.wait` or an event loop's, are as likely to have been ended by the clock.
_HANDOVER = re.compile(
    r"(Queue\.(get|put)|\.result|Result\.get|as_completed|result_iterator|Iterator\.next"
    r"|(Semaphore|Condition|Barrier)\.\w+|^wait)$"
)
_JOIN = re.compile(r"(Thread\.join|Executor\.(shutdown|__exit__))$")
# A thread that made no call and ran none of the user's code must be seen this often to count.
_LEAST_SAMPLES = 3
# A thread that only looks up from a wait is seen at work for no longer than this.
_PAUSE_NS = 3_000_000
# We may learn of a child's end this much later than the code that waits for it does.
_LEARNT_NS = 50_000_000


@dataclass(frozen=True, eq=False)
class Blocked(Table):
    """By `start`, on the axis of a `ThreadTime`. The time before a thread began is one too."""

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    stack: Column = column(np.int32)
    early: Column = column(np.int64, 0)  # how much sooner than `end` it may have been released
    late: Column = column(np.int64, 0)  # how much later
    handover: Column = column(np.int8, 1)
    is_birth: Column = column(np.int8, 0)

    @property
    def spans(self) -> Spans:
        return Spans(self.start, self.end)

    def resumes(self, time: ThreadTime, busy: Spans, *, any_line: bool = False) -> Column:
        """Which waits began again at once on the same line, as a loop with a timeout does.

        With `any_line`, also those for a handover that the next wait follows at once.
        """
        start = following(self.start, NEVER)
        pause = start - self.end - time.spent(_excused_ns(time), Spans(self.end, start))
        again = (self.stack == following(self.stack, MISSING)) | (self.handover != 0) & any_line
        again &= pause <= _PAUSE_NS
        again &= np.searchsorted(busy.start, self.end) == np.searchsorted(busy.start, start)
        resumes: Column = again & (following(self.is_birth, 1) == 0) & (self.is_birth == 0)
        return resumes

    def joined_to_next(self, chosen: Column) -> "Blocked":
        """Each keeps the line of its longest part."""
        opens = ~shifted(chosen, False)
        longest = np.lexsort((self.end - self.start, np.cumsum(opens)))[~chosen]
        return replace(self.take(~chosen), start=self.start[opens], stack=self.stack[longest])


@dataclass(frozen=True, eq=False)
class Stops(Table):
    """The instants at which threads ended or blocked after real work, in order."""

    instant: Column = column(np.int64)
    thread: Column = column(np.int32)
    final: Column = column(np.int8, 0)


def find_blocked(time: ThreadTime, busy: Spans) -> tuple[Blocked, Stops]:
    """`busy` holds the calls, and the loops that poll."""
    sampled = _sampled_waits(time, busy)
    lives, ended = _lives(time, busy, sampled.spans)
    workers = time.thread(lives.start) != 0
    born = lives.start[workers]
    period = look_up(time.period, time.sampled.holding(born + 1), 0)
    births = Blocked(
        time.key(time.thread(born), 0), born, early=period, late=period, is_birth=np.ones(len(born))
    )
    blocked = Blocked.joined([births, sampled, _idle_gaps(time, busy, sampled, lives)])
    blocked = blocked.take(np.lexsort((blocked.end, blocked.start)))

    work, life = lives.minus(blocked.spans)
    thread, final = time.thread(work.end), life != following(life, MISSING)
    samples = time.samples
    weight = np.where(
        (samples.stack != MISSING) | (samples.count == 0), _LEAST_SAMPLES, samples.count
    )
    seen = running_total(weight)[np.searchsorted(time.sampled.start, work)]
    real = time.has_calls[thread] | (thread == 0) | (seen[1] - seen[0] >= _LEAST_SAMPLES)
    real &= ended[life] | (work.end < lives.end[life])
    stops = Stops(time.instant(work.end), thread, final).take(real)
    return blocked, stops.take(np.argsort(stops.instant, kind="stable"))


def _excused_ns(time: ThreadTime) -> Column:
    """The part of each stretch spent waiting for a core, or in a library's function that waits."""
    samples, stacks = time.samples, time.recording.stacks
    waits = np.isin(samples.stack, samples.stack[time.is_waiting])
    in_library = look_up(stacks.site == MISSING, samples.stack, False)
    return np.where(
        waits & in_library, time.sampled.end - time.sampled.start, samples.ready.clip(0)
    )


def _sampled_waits(time: ThreadTime, busy: Spans) -> Blocked:
    samples, rows = time.samples, np.flatnonzero(time.is_waiting)
    parts, stack = time.sampled.take(rows), samples.stack[rows]
    opens = (parts.start != shifted(parts.end, MISSING)) | (stack != shifted(stack, MISSING))
    waits, row = Spans(parts.start[opens], parts.end[following(opens, True)]).minus(busy)
    # A piece that is shorter than the time between samples may never have been seen.
    first, last = time.sampled.holding(waits.start + 1), time.sampled.holding(waits.end)
    seen = waits.end - waits.start >= np.minimum(time.period[first], time.period[last])
    waits, first, last, stack = waits.take(seen), first[seen], last[seen], stack[opens][row[seen]]
    ready = running_total(samples.ready.clip(0))
    after = look_up(time.period, time.sampled.holding(waits.end + 1), 0)
    unsure = np.maximum(time.period[last], after)
    on_line = look_up(_is_in(time, _HANDOVER), stack, False)
    # A thread that ends just as the recording does may never be seen to.
    at_end = time.wall_ns - time.instant(waits.end) <= _PAUSE_NS + unsure
    on_line |= look_up(_is_in(time, _JOIN), stack, False) & at_end
    unplaced = (stack == MISSING) & (time.thread(waits.start) != 0)
    return Blocked(
        *waits,
        stack,
        early=unsure + time.lapse[last] + ready[last + 1] - ready[np.maximum(first, last - 1)],
        late=unsure,
        handover=on_line | unplaced | (samples.count[last] == 0),
    )


def _is_in(time: ThreadTime, names: re.Pattern[str]) -> Column:
    """For each stack. A wait in the user's own frame is for a bare lock, and may be any kind."""
    found = [f.package is None or bool(names.search(f.name)) for f in time.recording.functions]
    return look_up(np.array(found, bool), time.recording.stacks.function, False)


def _lives(time: ThreadTime, busy: Spans, waits: Spans) -> tuple[Spans, Column]:
    """From the first to the last that is known of each thread, and whether that was its end."""
    threads = np.arange(len(time.recording.threads))
    start, end = np.full(len(threads), NEVER), np.full(len(threads), MISSING)
    for spans in (busy, time.sampled):
        first, last = np.searchsorted(
            spans.start, [time.key(threads, 0), time.key(threads, 0) + time.wall_ns + 1]
        )
        seen = last > first
        start[seen] = np.minimum(start[seen], time.instant(spans.start[first[seen]]))
        end[seen] = np.maximum(end[seen], time.instant(spans.end[last[seen] - 1]))
    ended = end < np.where(time.has_samples, time.samples.end.max(initial=0), time.wall_ns)
    ended |= (end < time.wall_ns) & ~(time.samples.count > 0).any()
    # A child's first thread to call stands for it from its start, and the last until its end.
    for row, own in grouped(time.process):
        child = time.recording.processes[row]
        if row and child.start_ns is not None:
            first = own[start[own].argmin()]
            start[first] = min(start[first], child.start_ns)
        if row and child.end_ns is not None:
            last = own[end[own].argmax()]
            end[last], ended[last] = max(end[last], _exit(child.end_ns, waits)), True
    start[0], end[0], ended[0] = 0, time.wall_ns, False
    seen = end != MISSING
    return time.spans(threads[seen], start[seen], end[seen]), ended[seen]


def _exit(learnt: int, waits: Spans) -> int:
    """When a child ended: no later than a wait of thread 0's that had only just returned."""
    row = int(np.searchsorted(waits.start, learnt)) - 1
    returned = int(waits.end[row]) if row != MISSING else learnt
    return returned if learnt - _LEARNT_NS <= returned < learnt else learnt


def _idle_gaps(time: ThreadTime, busy: Spans, sampled: Blocked, lives: Spans) -> Blocked:
    """A thread with no samples is taken to be idle after a call if thread 0 had a turn."""
    own = sampled.take(time.thread(sampled.start) == 0)
    if not len(own):
        return Blocked()
    gaps = lives.take(~time.has_samples[time.thread(lives.start)]).minus(busy)[0]
    gaps = gaps.take(busy.holding(gaps.start) != MISSING)
    start, end = time.instant(np.array(gaps))

    def holds(turns: Column) -> Column:
        held: Column = np.searchsorted(turns, end) > np.searchsorted(turns, start, "right")
        return held

    pauses = (own.end + following(own.start, time.wall_ns))[~own.resumes(time, busy)] // 2
    calls = busy.start[: np.searchsorted(busy.start, time.key(1, 0))]
    is_ours = time.process[time.thread(gaps.start)] == 0
    return Blocked(*gaps.take(holds(pauses) | (holds(calls) & is_ours)))
