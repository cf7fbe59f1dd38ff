"""The ledger's host time, split by the samples of the thread that it belongs to.

Samples also fall inside calls, and a loop's gaps can be far shorter than their period. So a
line's host time is its sampled time less the measured time of its calls, rather than the part of
its samples that happens to overlap gaps.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import Coverage, shifted, sum_by
from offload_nb.analysis.ledger.followed_samples import followed_samples
from offload_nb.analysis.ledger.ledger import Ledger, Segments
from offload_nb.analysis.ledger.stacks import own_sites
from offload_nb.model import MISSING, Table
from offload_nb.model.columns import Column, column, look_up

FEW_SAMPLES = 20
"""With fewer, one sample more or less moves a line's share by over 5%."""
_LEAST_SAMPLES = 3
_AWAKE_NS = 1_000_000  # a CPU device's threads also run before and after each command


@dataclass(frozen=True, eq=False)
class HostSpans(Table):
    """Sampled stretches that hold host time, by `start`. They may overlap calls."""

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    thread: Column = column(np.int32)
    stack: Column = column(np.int32)
    site: Column = column(np.int32)
    wait: Column = column(np.int32)  # as in `Segments`
    ns: Column = column(np.int64)  # the estimated host time in it
    running: Column = column(np.int64)  # of that
    ready: Column = column(np.int64)


@dataclass(frozen=True, eq=False)
class Unplaced(Table):
    """Gaps with host time that no sample speaks for, and the lines of the calls around each."""

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    wait: Column = column(np.int32)
    before: Column = column(np.int32)
    after: Column = column(np.int32)
    call: Column = column(np.int32)  # the next one, if the gap lies within that call's line
    ns: Column = column(np.int64)


class HostTime:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._recording = ledger, ledger.recording
        self._samples, self._count, self._wait = followed_samples(ledger)
        self.sampled = bool(
            self._recording.samples.count.any() or self._recording.meta.get("sampler")
        )

    @cached_property
    def sample_count(self) -> int:
        """About how many samples the split rests on."""
        samples = self._samples
        share = self._within(self._gaps) / np.maximum(samples.end - samples.start, 1)
        return round(float(share @ self._count))

    @property
    def few_samples(self) -> bool:
        is_exact = len(self._samples) > 0 and not self.sampled  # a log states its stretches
        return self.sample_count < FEW_SAMPLES and not is_exact

    @property
    def too_short(self) -> bool:
        """Whether the sampler ran, and had next to no chance."""
        return self.sampled and self.sample_count < _LEAST_SAMPLES

    def site_ns(self, start: int, end: int) -> Column:
        """The estimated host time of each site in a window."""
        spans = self.spans
        inside = np.clip(spans.end, start, end) - np.clip(spans.start, start, end)
        ns = spans.ns * (inside / (spans.end - spans.start))
        return sum_by(spans.site + 1, ns, len(self._recording.sites) + 1)[1:]

    def costliest_line(self) -> tuple[int, int] | None:
        """The site with the most host time, and that time, if there are samples enough to tell."""
        if self.few_samples:
            return None
        ns = self.site_ns(0, self._ledger.wall_ns)
        return (int(ns.argmax()), int(ns.max())) if ns.any() else None

    @cached_property
    def ready_ns(self) -> int:
        """How long the thread waited for a core, less what a CPU device's work can explain.

        The samples and the recording's totals each give a lower bound.
        """
        recording, samples, graph = self._recording, self._samples, self._ledger.graph
        is_cpu = recording.device_is_cpu
        rows = graph.running[look_up(is_cpu, graph.device[graph.running], False)]
        working = Coverage((graph.start[rows] - _AWAKE_NS).clip(0), graph.end[rows] + _AWAKE_NS)
        sampled = (samples.ready - working.within(samples.start, samples.end)).clip(0).sum()
        other_threads = max((recording.cpu_ns or 0) - (recording.running_ns or 0), 0)
        return max(int(sampled), (recording.ready_ns or 0) - (other_threads if len(rows) else 0))

    @cached_property
    def spans(self) -> HostSpans:
        samples = self._samples
        if not len(samples):
            return HostSpans()
        overlap = self._within(self._gaps)
        site = look_up(own_sites(self._recording.stacks), samples.stack)
        ns = _whole_ns(self._estimate(overlap, site), int(overlap.sum()))
        where = samples.start, samples.end, samples.thread, samples.stack, site, self._wait
        return HostSpans(*where, ns, *self._states(ns)).take(np.flatnonzero(ns))

    def _estimate(self, overlap: Column, site: Column) -> Column:
        """The host time of each stretch. Lines settle theirs first, and then their stacks."""
        calls, busy = self._recording.calls, self.busy
        called = busy.take(np.flatnonzero(look_up(calls.site, busy.call) != MISSING))
        over_calls = self._within(called)
        measured = self._sampled_ns(called)

        def surplus(keys: Column, call_keys: Column, size: int) -> Column:
            """Sampled time beside calls that the key's own calls do not explain."""
            explained = sum_by(call_keys[called.call] + 1, measured, size)
            ns: Column = sum_by(keys, over_calls, size) - explained
            return ns

        site, stack = site + 1, self._samples.stack + 1
        sites, stacks = len(self._recording.sites) + 1, len(self._recording.stacks) + 1
        site_ns = sum_by(site, overlap, sites)
        change = surplus(site, calls.site, sites)
        lost, gained = np.clip(-change, 0, site_ns), change.clip(0) * (site_ns > 0)
        moved = min(lost.sum(), gained.sum())
        site_ns = site_ns + moved * (_ratio(gained, gained.sum()) - _ratio(lost, lost.sum()))

        stack_overlap = sum_by(stack, overlap, stacks)
        stack_ns = (stack_overlap + surplus(stack, calls.stack, stacks)).clip(0)
        weight = overlap * _ratio(stack_ns, stack_overlap)[stack]
        weight = np.where(np.bincount(site, weight, sites)[site] > 0, weight, overlap)
        ns: Column = weight * _ratio(site_ns, np.bincount(site, weight, sites))[site]
        return ns

    def _states(self, ns: Column) -> tuple[Column, Column]:
        """How much of that time was spent on a core, and waiting for one."""
        samples, waits = self._samples, self._ledger.wait_pieces
        running, ready = samples.running.clip(0), samples.ready.clip(0)
        length = samples.end - samples.start
        # The waits in a stretch explain its blocked time before its host code does.
        blocked = (length - running - ready - self._within(waits)).clip(0)
        whole = running + ready + blocked
        on_core = np.rint(ns * _ratio(running, whole))
        for_core = np.minimum(np.rint(ns * _ratio(ready, whole)), ns - on_core)
        known = samples.running != MISSING
        return (
            np.where(known, on_core, MISSING),
            np.where(known & (samples.ready != MISSING), for_core, MISSING),
        )

    @cached_property
    def unplaced(self) -> Unplaced:
        calls, gaps = self._recording.calls, self._gaps
        ns = gaps.ns - self._sampled_ns(gaps)
        gaps, ns = gaps.take(np.flatnonzero(ns)), ns[ns > 0]
        rows = np.flatnonzero(calls.site != MISSING)
        rows = rows[np.argsort(calls.thread[rows], kind="stable")]
        stride = np.int64(self._ledger.wall_ns + 1)
        starts = calls.start[rows].clip(max=stride - 1) + calls.thread[rows] * stride
        position = np.searchsorted(starts, gaps.start + gaps.thread * stride, side="right")
        before, after = (
            np.where(look_up(calls.thread, row) == gaps.thread, look_up(calls.site, row), MISSING)
            for row in (look_up(rows, position - 1), look_up(rows, position))
        )
        call = np.full(len(gaps), MISSING)
        if not self.sampled:
            call = look_up(np.where(self._continues_line(rows), rows, MISSING), position)
        return Unplaced(gaps.start, gaps.end, gaps.wait, before, after, call, ns)

    def _continues_line(self, rows: Column) -> Column:
        """Whether each call belongs to the same execution of its line as the one before.

        Where a line makes the same call again, a loop may have run other lines in between.
        """
        calls = self._recording.calls
        same = np.ones(len(rows), bool)
        for values in (calls.site[rows], calls.stack[rows], calls.thread[rows]):
            same &= values == shifted(values, MISSING)
        streak = np.cumsum(~same)
        again = pd.Index(streak * len(self._recording.names) + calls.name[rows]).duplicated()
        continues: Column = same & (np.bincount(streak, again)[streak] == 0)
        return continues

    @cached_property
    def busy(self) -> Segments:
        """All that is not host time, in no order."""
        return Segments.joined([self._ledger.plain_calls, self._ledger.wait_pieces])

    @cached_property
    def _gaps(self) -> Segments:
        return self._ledger.gaps

    def _within(self, segments: Segments) -> Column:
        """How much of each sampled stretch lies in these segments."""
        return Coverage(segments.start, segments.end).within(self._samples.start, self._samples.end)

    def _sampled_ns(self, segments: Segments) -> Column:
        """How much of each of these segments the samples speak for."""
        return Coverage(self._samples.start, self._samples.end).within(segments.start, segments.end)


def _ratio(parts: Column, wholes: Column) -> Column:
    ratio: Column = parts / np.where(wholes > 0, wholes, 1)
    return ratio


def _whole_ns(ns: Column, total: int) -> Column:
    """Rounded so that the sum is exact."""
    until = np.minimum(np.rint(np.cumsum(ns)).astype(np.int64), total)
    until[until == until[-1]] = total
    whole: Column = np.diff(until, prepend=0)
    return whole
