"""Stretches of many threads' time on one axis, so that one search serves every thread."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import Coverage, expand, following, is_any, sum_by
from offload_nb.model import MISSING, Activity, Recording, Samples
from offload_nb.model.columns import Column, look_up

NEVER = np.iinfo(np.int64).max
# Less than this on a core may be no more than a thread's waking.
COMPUTATION_NS = 2_000_000


class Spans(NamedTuple):
    """In order and apart, on the axis of a `ThreadTime`."""

    start: Column
    end: Column

    @classmethod
    def none(cls) -> "Spans":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64))

    def take(self, rows: Column) -> "Spans":
        return Spans(self.start[rows], self.end[rows])

    def plus(self, other: "Spans") -> "Spans":
        return Spans(
            *(np.sort(np.append(*pair), kind="stable") for pair in zip(self, other, strict=True))
        )

    def minus(self, cuts: "Spans") -> tuple["Spans", Column]:
        """What is left, and the span that each piece comes from. An empty cut still divides."""
        first = np.searchsorted(cuts.end, self.start, "right")
        last = np.maximum(np.searchsorted(cuts.start, self.end), first)
        row, cut = expand(first, last + 1)
        start = np.where(cut == first[row], self.start[row], look_up(cuts.end, cut - 1))
        end = np.where(cut == last[row], self.end[row], look_up(cuts.start, cut))
        return Spans(start, end).take(end > start), row[end > start]

    def holding(self, instants: Column) -> Column:
        """The span that each instant is in, counting its end but not its start; or missing."""
        rows = np.searchsorted(self.end, instants)
        return np.where(look_up(self.start, rows, NEVER) < instants, rows, MISSING)


@dataclass(frozen=True, eq=False)
class ThreadTime:
    """Each thread's time follows that of the one before: a key is a thread and an instant."""

    recording: Recording
    wall_ns: int

    def key(self, thread: Column | int, instant: Column | int) -> Column:
        keys: Column = thread * np.int64(self.wall_ns + 2) + np.clip(instant, 0, self.wall_ns)
        return keys

    def thread(self, keys: Column) -> Column:
        return keys // (self.wall_ns + 2)

    def instant(self, keys: Column) -> Column:
        return keys % (self.wall_ns + 2)

    def spans(self, thread: Column, start: Column, end: Column) -> Spans:
        return Spans(self.key(thread, start), self.key(thread, end))

    @cached_property
    def call_rows(self) -> Column:
        """The calls, thread by thread."""
        return np.argsort(self.recording.calls.thread, kind="stable")

    @cached_property
    def calls(self) -> Spans:
        calls, rows = self.recording.calls, self.call_rows
        return self.spans(calls.thread[rows], calls.start[rows], calls.end[rows])

    @cached_property
    def samples(self) -> Samples:
        """Thread by thread."""
        samples = self.recording.samples
        rows = np.flatnonzero(samples.end > samples.start)
        return samples.take(rows[np.argsort(samples.thread[rows], kind="stable")])

    @cached_property
    def sampled(self) -> Spans:
        """Each stretch, with any time after it in which the sampler was held up."""
        return self.spans(self.samples.thread, self.samples.start, self.samples.end + self.lapse)

    @cached_property
    def lapse(self) -> Column:
        samples = self.samples
        goes_on = (samples.thread == following(samples.thread, MISSING)) & (samples.count > 0)
        return np.where(goes_on, following(samples.start, 0) - samples.end, 0)

    @cached_property
    def period(self) -> Column:
        """The time between the samples of each stretch; 0 if it is known exactly."""
        samples = self.samples
        return np.where(
            samples.count > 0, (samples.end - samples.start) // samples.count.clip(1), 0
        )

    @cached_property
    def is_waiting(self) -> Column:
        return is_any(self.samples.activity, Activity.WAITING)

    @cached_property
    def is_computing(self) -> Column:
        """Which stretches were on a core for most of the time in which they could have had one."""
        samples = self.samples
        blocked = samples.end - samples.start - samples.running - samples.ready.clip(0)
        computing: Column = (samples.running > blocked.clip(0)) & ~self.is_waiting
        return computing

    @cached_property
    def has_samples(self) -> Column:
        return np.bincount(self.samples.thread, minlength=len(self.recording.threads)) > 0

    @cached_property
    def has_calls(self) -> Column:
        thread, threads = self.recording.calls.thread, len(self.recording.threads)
        return np.bincount(thread if thread.any() else thread[:1], minlength=threads) > 0

    @cached_property
    def process(self) -> Column:
        """That of each thread."""
        process = np.zeros(len(self.recording.threads), np.int32)
        process[self.recording.calls.thread] = self.recording.calls.process
        return process

    @cached_property
    def computations(self) -> Spans:
        """When threads were on a core for long, without a pause of their own."""
        stack = self.samples.stack
        # A function in which threads wait, such as an event loop, is on a core only to do so.
        chosen = self.is_computing & ~np.isin(stack, stack[self.is_waiting & (stack != MISSING)])
        parts = self.sampled.take(chosen)
        whole = Spans(*Coverage(*parts).intervals)
        row = np.searchsorted(whole.start, parts.start, "right") - 1
        running = sum_by(row, self.samples.running[chosen], len(whole.start))
        return whole.take(running >= COMPUTATION_NS)

    def spent(self, ns: Column, spans: Spans) -> Column:
        """An estimate of how much of each stretch's `ns` falls in each of these spans."""
        if not len(ns):
            return np.zeros(len(spans.start))
        total, keys = np.cumsum(ns), np.column_stack(self.sampled).ravel()
        start, end = np.interp(spans, keys, np.column_stack([total - ns, total]).ravel())
        spent: Column = end - start
        return spent
