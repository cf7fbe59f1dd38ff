"""Scales that put values between 0 and 1, so that the live and the static chart agree."""

import math
from collections.abc import Iterable

from offload_nb.analysis import formatting

_LOG_RATIO = 16  # values that span this factor get a logarithmic scale
_MAX_DECADES = 5


class Scale:
    def __init__(self, low: float, high: float, *, log: bool) -> None:
        self.low, self.high, self.log = low, high, log

    def __call__(self, value: float) -> float | None:
        """None for what has no place on it."""
        if formatting.is_absent(value) or (self.log and value <= 0):
            return None
        low, high, at = (math.log(v) if self.log else v for v in (self.low, self.high, value))
        return (at - low) / (high - low) if high > low else 0.5

    def round_values(self) -> list[float]:
        """From three to ten of them."""
        if self.log:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            factors = (1, 2, 5) if self.high < 200 * self.low else (1,)
            values = [factor * 10.0**power for power in powers for factor in factors]
        else:
            rough = (self.high - self.low) / 6 or 1
            unit = 10.0 ** math.floor(math.log10(rough))
            step = next(factor * unit for factor in (1, 2, 5, 10) if factor * unit >= rough)
            values = [step * (math.floor(self.low / step) + i) for i in range(8)]
        return [value for value in values if self.low <= value <= self.high]


def for_values(values: list[float]) -> Scale:
    """For a parameter's rising values: whichever scale spaces them more evenly."""
    linear = Scale(values[0], values[-1], log=False)
    if values[0] <= 0:
        return linear
    log, middle = Scale(values[0], values[-1], log=True), values[(len(values) - 1) // 2]
    even = ((len(values) - 1) // 2) / (len(values) - 1)
    return min(linear, log, key=lambda scale: abs((scale(middle) or 0) - even))


def for_times(main: Iterable[float], parts: Iterable[float]) -> Scale:
    """All of `main` fits. Parts far below it are left to run off the bottom."""
    totals = [ms for ms in main if ms > 0] or [1.0]
    times = [*totals, *(ms for ms in parts if ms > 0)]
    if max(times) < _LOG_RATIO * min(totals):
        return Scale(0, max(times) * 1.08, log=False)
    low = min(min(totals), max(min(times), min(totals) / 30, max(times) / 10**_MAX_DECADES))
    return Scale(low / 1.4, max(times) * 1.4, log=True)
