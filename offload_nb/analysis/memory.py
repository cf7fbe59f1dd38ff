"""Device memory held over time."""

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any
from offload_nb.model import MISSING, Calls, Flag, Op
from offload_nb.model.columns import Column


def allocations(calls: Calls) -> Column:
    """The calls that took memory of their own."""
    rows = np.flatnonzero(is_any(calls.op, Op.ALLOCATE))
    real = (calls.error[rows] == 0) & (calls.bytes[rows] != MISSING)
    taken: Column = rows[real & ~has_flag(calls.flags[rows], Flag.ALIAS)]
    return taken


def frees(calls: Calls, made: Column | None = None) -> tuple[Column, Column]:
    """The calls that gave such memory back, and how many bytes each did."""
    made = allocations(calls) if made is None else made
    rows = np.flatnonzero(is_any(calls.op, Op.FREE))
    rows = rows[(calls.subject[rows] != MISSING) & (calls.error[rows] == 0)]
    _, freeing, making = np.intersect1d(
        calls.subject[rows], calls.subject[made], return_indices=True
    )
    return rows[freeing], calls.bytes[made[making]]


def live_bytes(calls: Calls, owners: Column | None = None) -> tuple[Column, Column]:
    """Each call that allocated or freed, in order, and the bytes held after it.

    Memory from before the recording is not counted. `owners` limits it to those allocations.
    """
    made = allocations(calls) if owners is None else owners
    freed, freed_bytes = frees(calls, made)
    rows = np.append(made, freed)
    order = np.argsort(rows)
    return rows[order], np.cumsum(np.append(calls.bytes[made], -freed_bytes)[order])


def peak_bytes(calls: Calls) -> int:
    return int(live_bytes(calls)[1].max(initial=0))
