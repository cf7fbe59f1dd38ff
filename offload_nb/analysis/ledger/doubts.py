"""Rule 6: host time that may have been a wait for work, without the evidence to tell."""

from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import Coverage, is_any
from offload_nb.analysis.ledger.ledger import Ledger
from offload_nb.analysis.ledger.thread_time import Spans
from offload_nb.model import Phase
from offload_nb.model.columns import Column, look_up

_UNSAMPLED = "other threads or processes worked meanwhile, and that code was not sampled"
_UNEXPLAINED = "other threads or processes worked meanwhile, and nothing shows what ended it"
_POLLED = "that code kept asking whether a command had ended"


class Doubt(NamedTuple):
    ns: int = 0
    reason: str = ""  # for most of it
    kind: str = "host time"


def find_doubt(ledger: Ledger) -> Doubt:
    time, inference = ledger.threads.time, ledger.threads.inference
    if not (time.has_calls[1:].any() or len(inference.maybe_polling.start)):
        return Doubt()
    gaps = ledger.gaps.take(np.flatnonzero(ledger.gaps.ns))
    unsampled = gaps.take(~time.has_samples[gaps.thread])
    sampled = gaps.take(time.has_samples[gaps.thread])
    start, end, process = _work_aside(ledger)

    # A child waits for its own threads. Thread 0 may wait for anything.
    anywhere, in_process = Coverage(start, end), Coverage(*time.spans(process, start, end))
    own = time.spans(time.process[unsampled.thread], unsampled.start, unsampled.end)
    blind = np.where(
        unsampled.thread == 0,
        anywhere.within(unsampled.start, unsampled.end),
        in_process.within(*own),
    )

    def inside(spans: Spans, thread: Column, start: Column, end: Column) -> Column:
        """The instants that bound the parts of these gaps which lie in the spans."""
        host = Spans(*Coverage(*time.spans(thread, start, end)).intervals)
        return time.instant(np.array(host.minus(host.minus(spans)[0])[0]))

    waited = inside(inference.unexplained, sampled.thread, sampled.start, sampled.end)
    polled = inside(inference.maybe_polling, gaps.thread, gaps.start, gaps.end)
    ns = {
        _UNSAMPLED: blind,
        _UNEXPLAINED: anywhere.within(*waited),
        _POLLED: ledger.graph.coverage.within(*polled),
    }
    totals = {reason: int(parts.sum()) for reason, parts in ns.items()}
    return Doubt(min(sum(totals.values()), int(gaps.ns.sum())), max(totals, key=totals.__getitem__))


def _work_aside(ledger: Ledger) -> tuple[Column, Column, Column]:
    """The calls that the ledger did not follow, and their commands: start, end and process."""
    calls, graph = ledger.recording.calls, ledger.graph
    aside = ~ledger.followed & ~is_any(calls.phase, Phase.PROFILER)
    rows = graph.running[look_up(aside, ledger.recording.commands.call[graph.running], False)]
    return (
        np.append(calls.start[aside], graph.start[rows]),
        np.append(calls.end[aside], graph.end[rows]),
        np.append(calls.process[aside], graph.process[rows]),
    )
