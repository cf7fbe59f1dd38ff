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


def frees(calls: Calls) -> tuple[Column, Column]:
    """The calls that gave such memory back, and how many bytes each did."""
    made = allocations(calls)
    rows = np.flatnonzero(is_any(calls.op, Op.FREE))
    rows = rows[(calls.subject[rows] != MISSING) & (calls.error[rows] == 0)]
    _, freeing, making = np.intersect1d(
        calls.subject[rows], calls.subject[made], return_indices=True
    )
    return rows[freeing], calls.bytes[made[making]]


def peak_bytes(calls: Calls) -> int:
    made = allocations(calls)
    freed, freed_bytes = frees(calls)
    changes = np.append(calls.bytes[made], -freed_bytes)
    return int(np.cumsum(changes[np.argsort(np.append(made, freed))]).max(initial=0))
