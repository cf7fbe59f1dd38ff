"""What recording added to each call.

Our callbacks time themselves. CUPTI's part lies inside the driver, where nothing can time it, so it
is taken as a share of the call, which follows the machine's speed. `benchmarks.cuda` checks these
figures against bare runs.
"""

import numpy as np

from offload_nb.capture.cuda.functions import ENQUEUES, Kind
from offload_nb.model import MISSING
from offload_nb.model.columns import Column, grouped
from offload_nb.model.events import MAX_OVERHEAD_NS

_SHARE = 0.35
_USUAL_ENQUEUE_NS, _USUAL_CALL_NS = 12_000, 1_000  # more is the call's own work, or waiting
_GRAPH_SHARE, _NODE_NS = 0.95, 1_500  # CUPTI instruments each node at every launch
_BUFFERS_NS = 500_000  # at a thread's first command, CUPTI clears its buffers


def overhead_columns(calls: Column, kinds: Column, work: Column) -> dict[str, Column]:
    ns, enqueues = calls["end"] - calls["start"], np.isin(kinds, ENQUEUES)
    inside = _SHARE * np.minimum(ns, np.where(enqueues, _USUAL_ENQUEUE_NS, _USUAL_CALL_NS))
    after = calls["noted"] - calls["end"]
    ours = calls["correlation"] == 0  # or a compiler's
    inside[ours] = after[ours] = 0

    made = work[work["call"] != MISSING]
    commands = np.bincount(made["call"], minlength=len(calls))
    graphs = kinds == Kind.GRAPH_LAUNCH
    inside[graphs] = np.minimum(_GRAPH_SHARE * ns, _NODE_NS * commands)[graphs]

    before = np.zeros(len(calls), np.int64)
    for _, own in grouped(calls["thread"]):
        before[own[1:]] = after[own[:-1]]
        for first in own[commands[own] > 0][:1]:
            started = made["start"][np.searchsorted(made["call"], first)]
            lead = min(started, calls["end"][first]) - calls["start"][first] - _USUAL_ENQUEUE_NS
            inside[first] += np.clip(lead - inside[first], 0, _BUFFERS_NS)
    return {
        "overhead": inside.clip(0, MAX_OVERHEAD_NS),
        "overhead_before": before.clip(0, MAX_OVERHEAD_NS),
    }
