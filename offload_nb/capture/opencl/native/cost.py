"""What the hooks added to each call, from the few whose hooks timed themselves."""

import numpy as np

from offload_nb.capture.opencl.native import functions
from offload_nb.capture.opencl.native.journal import Columns
from offload_nb.model import MISSING, Calls, Phase
from offload_nb.model.columns import Column
from offload_nb.model.events import MAX_OVERHEAD_NS

_PREEMPTED_NS = 30_000  # a typical hook that took longer had lost its core


def of_hooks(rows: Columns, costs: Column, call: Column) -> dict[str, Column]:
    """The overhead columns of `Calls`. `call` is the row that each of `costs` belongs to."""
    costs, call = costs[call != MISSING], call[call != MISSING]
    function, typical = rows["function"], costs["typical"]
    samples = np.bincount(function[call[typical]], minlength=len(functions.OPS)).clip(1)

    def side(name: str) -> Column:
        measured = costs[name].clip(0, MAX_OVERHEAD_NS)
        sums = np.bincount(
            function[call[typical]], measured[typical].clip(max=_PREEMPTED_NS), len(samples)
        )
        ns: Column = (sums / samples).astype(np.int32).take(function)
        np.maximum.at(ns, call[~typical], measured[~typical])
        return ns

    before, after = side("before"), side("after")
    # The hooks between the calls of a run lie inside its row.
    inside = before + after
    np.minimum(inside, _PREEMPTED_NS, out=inside)
    inside *= rows["count"].clip(1) - 1
    reads = np.flatnonzero(function == functions.READ_TIMESTAMPS)
    inside[reads] = (rows["end"][reads] - rows["start"][reads]).clip(0, MAX_OVERHEAD_NS)

    thread = rows["thread"]
    if (thread == thread[:1]).all():
        before[1:] += after[:-1]
    else:
        order = np.argsort(thread, kind="stable")
        before[order[1:]] += after[order[:-1]] * (thread[order[1:]] == thread[order[:-1]])
    return {"overhead": inside, "overhead_before": before}


def own_calls_ns(calls: Calls, among: Column) -> int:
    """The time of the calls that are wholly ours, besides what those columns hold."""
    ours = calls.take(np.flatnonzero(among & (calls.phase == Phase.PROFILER.value)))
    return int((ours.end - ours.start - ours.overhead).clip(0).sum())
