"""Points of a sweep that were measured cold, and so paid for what later runs get for free."""

from collections.abc import Sequence

import numpy as np

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.comparing.metrics import Metric
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import FAMILIES, Op, Phase

_NOTABLE_SHARE = 0.2


def one_off_ms(traces: Sequence[TraceAnalysis | None], metric: Metric) -> dict[int, float]:
    """By row, where the run shown is the first and that cost is a notable part of its metric.

    Any point can pay at a first launch. The first point also pays for what it builds, if the
    next one builds less.
    """
    runs = {row: t.run for row, t in enumerate(traces) if t is not None and t.run.has_ledger}
    first, second = [*runs, None, None][:2]
    found = {}
    for row, run in runs.items():
        if not run.first_run:
            continue
        ns = int(run.warmup.ns.sum())
        if row == first and second is not None and _builds(run) > _builds(runs[second]):
            # The host code that generates a program counts too.
            extra = (run.phase_ns - runs[second].phase_ns).clip(0)
            ns += int(extra[[*FAMILIES["setup"], Phase.HOST]].sum())
        if ns and (ms := metric.of(run)) and ns / 1e6 >= _NOTABLE_SHARE * ms:
            found[row] = min(ns / 1e6, ms)
    return found


def _builds(run: RunAnalysis) -> int:
    return int(np.count_nonzero(is_any(run.recording.calls.op, Op.BUILD, Op.CREATE_KERNEL)))
