"""Do two sets of timings really differ? The Mann-Whitney rank test, two-sided.

Timings are skewed and have outliers, so the test assumes no distribution.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LEVEL = 0.05
_EXACT_UP_TO = 60  # runs in all; beyond it the normal approximation is as good


def differ(first: Sequence[float], second: Sequence[float], level: float = LEVEL) -> bool | None:
    """None where there are too few runs for any outcome to be significant."""
    orders = math.comb(len(first) + len(second), len(first))
    if min(len(first), len(second)) < 2 or 2 / orders > level:
        return None
    return p_value(first, second) <= level


def p_value(first: Sequence[float], second: Sequence[float]) -> float:
    """The chance of ranks this lopsided, were both sets drawn alike."""
    pooled = np.array([*first, *second])
    ordered = np.sort(pooled)
    # Twice each rank, so that tied runs share theirs and it stays whole.
    ranks = np.searchsorted(ordered, pooled, "left") + np.searchsorted(ordered, pooled, "right") + 1
    size, total = len(first), len(pooled)
    expected = size * (total + 1)
    distance = abs(int(ranks[:size].sum()) - expected)
    if total <= _EXACT_UP_TO:
        ways = _ways_to_sum(ranks, size)
        return float(ways[np.abs(np.arange(len(ways)) - expected) >= distance].sum() / ways.sum())
    variance = float(ranks.var()) * size * (total - size) / (total - 1)
    return math.erfc(max(distance - 1, 0) / math.sqrt(2 * variance)) if variance else 1.0


def _ways_to_sum(ranks: NDArray[np.intp], size: int) -> NDArray[np.float64]:
    """For each sum, how many choices of `size` ranks give it."""
    ways = np.zeros((size + 1, int(ranks.sum()) + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] = ways[1:, rank:] + ways[:-1, :-rank]
    return np.asarray(ways[size])
