"""The samples of whichever thread the ledger follows, cut to the time for which it does."""

from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import expand, following, shifted
from offload_nb.analysis.ledger.ledger import Ledger, Segments
from offload_nb.model import MISSING, Samples
from offload_nb.model.columns import Column, look_up


class FollowedSamples(NamedTuple):
    samples: Samples  # none overlaps another
    counts: Column  # of samples in each; a stretch that was cut has a fraction of its own
    wait: Column  # the inferred wait that each lies in


def followed_samples(ledger: Ledger) -> FollowedSamples:
    samples = ledger.recording.samples
    if not len(samples):
        return FollowedSamples(samples, samples.count, samples.count)
    follows = (ledger.waits.call == MISSING).any()
    segments = ledger.segments if follows else Segments(np.zeros(1), np.array([ledger.wall_ns]))
    opens = segments.thread != shifted(segments.thread, MISSING)
    opens |= segments.wait != shifted(segments.wait, MISSING)
    start, end = segments.start[opens], segments.end[following(opens, True)]

    # On an axis that lays the threads end to end, each stretch has a range of the samples.
    stride = np.int64(ledger.wall_ns + 1)
    thread, wait = segments.thread[opens], segments.wait[opens]
    if follows:
        samples = Samples.joined([samples, _on_waiting_lines(ledger, start, end, thread, wait)])
    samples = samples.take(np.argsort(samples.thread, kind="stable"))
    own, offset = samples.thread * stride, thread * stride
    first = np.searchsorted(samples.end.clip(max=ledger.wall_ns) + own, start + offset, "right")
    last = np.searchsorted(samples.start.clip(max=ledger.wall_ns) + own, end + offset)
    stretch, rows = expand(first, last)
    whole = samples.take(rows)
    start = np.clip(whole.start, start[stretch], end[stretch])
    end = np.clip(whole.end, start, end[stretch])
    kept = (end - start) / np.maximum(whole.end - whole.start, 1)
    running, ready = (
        np.where(ns == MISSING, ns, np.rint(ns * kept)) for ns in (whole.running, whole.ready)
    )
    cut = Samples(start, end, whole.thread, whole.stack, running=running, ready=ready)
    return FollowedSamples(cut, whole.count * kept, wait[stretch])


def _on_waiting_lines(
    ledger: Ledger, start: Column, end: Column, thread: Column, wait: Column
) -> Samples:
    """Stretches for a framework's own threads, whose calls have the stack that waits for them."""
    calls, stride = ledger.recording.calls, np.int64(len(ledger.recording.stacks) + 1)
    stack = look_up(ledger.waits.stack, wait)
    borrows = (stack != MISSING) & ~np.isin(thread, ledger.recording.samples.thread)
    if borrows.any():
        borrows &= np.isin(thread * stride + stack, calls.thread * stride + calls.stack)
    return Samples(start, end, thread, stack, count=np.zeros(len(start))).take(borrows)
