"""An estimate of what recording cost the thread that started it."""

import numpy as np

from offload_nb.capture.opencl.native.journal import Columns, PrivateFlag, Snapshot
from offload_nb.model import Calls, Op, Phase
from offload_nb.model.columns import Column

_FEWEST = 50  # launches, for a median to mean something
_ENOUGH = 10_000


def estimate_ns(snapshot: Snapshot, calls: Calls, rows: Columns) -> int:
    """The hooks' sampled time, the calls that are wholly ours, and what we slow the driver by."""
    hooks = int(snapshot.threads["cost_ns"][snapshot.start.thread]) - snapshot.start.cost_ns
    own = rows["thread"] == snapshot.start.thread
    ours = np.flatnonzero(own & (calls.phase == Phase.PROFILER))
    launches = own & (calls.op == Op.ENQUEUE) & (calls.phase == Phase.LAUNCH)
    contended = rows["private_flags"] & PrivateFlag.CONTENDED.value != 0
    slowed = _slowing_ns(
        calls, *(np.flatnonzero(launches & part) for part in (contended, ~contended))
    )
    return hooks + int(_durations(calls, ours).sum()) + slowed


def _slowing_ns(calls: Calls, contended: Column, alone: Column) -> int:
    """A driver with one lock for all launches more slowly while our thread reads timestamps."""
    if min(len(contended), len(alone)) < _FEWEST:
        return 0
    slower, usual = (
        np.median(_durations(calls, rows[:: len(rows) // _ENOUGH + 1]))
        for rows in (contended, alone)
    )
    return max(int((slower - usual) * len(contended)), 0)


def _durations(calls: Calls, rows: Column) -> Column:
    durations: Column = calls.end[rows] - calls.start[rows]
    return durations
