"""Times by phase, and by the families that phases form."""

from collections.abc import Sequence

import numpy as np

from offload_nb.model import FAMILIES, MISSING, Phase, PhaseTotal
from offload_nb.model.columns import Column

NOT_BUSY = ["sync", "host", "profiler"]
"""Left out of busy time: waits span the work that they wait for, and the rest is not offloading."""

# Which phases count towards which family. Our own time counts towards none.
_MEMBERSHIP = np.array(
    [[p in phases and p != Phase.PROFILER for phases in FAMILIES.values()] for p in Phase], np.int64
)


def by_phase(totals: Sequence[PhaseTotal], field: str) -> Column:
    sums = [MISSING] * len(Phase)
    for total in totals:
        value = getattr(total, field)
        if value is not None:
            sums[total.phase] = max(sums[total.phase], 0) + value
    return np.array(sums, np.int64)


def decisive_families(phase_ns: Column) -> Column:
    """For each row of times by phase, the position in `FAMILIES` of the largest family."""
    family_ns = np.maximum(phase_ns, 0) @ _MEMBERSHIP
    known = np.count_nonzero(phase_ns != MISSING, axis=1) > 1
    return np.where(known & family_ns.any(axis=1), family_ns.argmax(axis=1), MISSING)


def by_family(phase_ns: Column) -> dict[str, float]:
    return dict(zip(FAMILIES, (np.maximum(phase_ns, 0) @ _MEMBERSHIP).tolist(), strict=True))
