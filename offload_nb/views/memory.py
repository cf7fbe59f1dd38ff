"""Device memory as steps, for the timeline and Perfetto."""

from dataclasses import dataclass

import numpy as np

from offload_nb.analysis.arrays import following
from offload_nb.analysis.memory import live_bytes
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import Table
from offload_nb.model.columns import Column, column


@dataclass(frozen=True, eq=False)
class Steps(Table):
    """Each lasts from a call that allocated or freed until the next."""

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    call: Column = column(np.int32)
    bytes: Column = column(np.int64)


def memory_steps(run: RunAnalysis) -> Steps:
    """There are none where nothing was allocated, or allocations were not recorded."""
    calls = run.recording.calls
    rows, held = live_bytes(calls) if run.peak_bytes else np.empty((2, 0), int)
    start = np.maximum.accumulate(calls.end[rows])  # the calls of two threads may cross
    return Steps(start, following(start, start.max(initial=run.wall_ns or 0)), rows, held)
