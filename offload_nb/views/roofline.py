"""The roofline of one or more runs, for web/roofline/. Both scales are logarithmic."""

import math
from collections.abc import Sequence

from offload_nb.analysis.formatting import number, percent
from offload_nb.analysis.roofline import Point
from offload_nb.model import Ceilings
from offload_nb.views.page import Answer

_MARGIN = 0.35  # of a decade, around what is drawn
_MOST_TICKS = 7
_PLAIN_POWERS = range(-4, 7)


class _Axis:
    """Positions run from 0 to 1."""

    def __init__(self, values: Sequence[float]) -> None:
        self.low, self.high = math.log10(min(values)) - _MARGIN, math.log10(max(values)) + _MARGIN

    def __call__(self, value: float) -> float:
        return (math.log10(value) - self.low) / (self.high - self.low)

    def ticks(self) -> list[tuple[float, str]]:
        powers = range(math.ceil(self.low), math.floor(self.high) + 1)
        return [
            (self(10.0**n), f"{10.0**n:,.{max(-n, 0)}f}" if n in _PLAIN_POWERS else f"1e{n}")
            for n in powers[:: max(math.ceil(len(powers) / _MOST_TICKS), 1)]
        ]


def chart(points: Sequence[Point | None]) -> Answer | None:
    """Takes a point or None for each row of a comparison. None if no row states both amounts."""
    placed = {
        row: (point, point.intensity, point.gflop_per_s)
        for row, point in enumerate(points)
        if point and point.intensity and point.gflop_per_s and _peaks(point.ceilings)
    }
    if not placed:
        return None
    devices = {point.device: point.ceilings for point, _, _ in placed.values()}
    roofs = [
        (f"{device.name} ({device.runtime}): " * (len(devices) > 1), ceilings, precision, peak)
        for device, ceilings in devices.items()
        for precision, peak in _peaks(ceilings).items()
    ]
    ridges = [peak / _bandwidth(ceilings) for _, ceilings, _, peak in roofs]
    intensities = [intensity for _, intensity, _ in placed.values()]
    x = _Axis([*intensities, min(ridges) / 10, max(ridges) * 10])
    starts = [10**x.low * _bandwidth(ceilings) for ceilings in devices.values()]
    y = _Axis([*(rate for *_, rate in placed.values()), *(peak for *_, peak in roofs), *starts])
    return {
        "xTicks": x.ticks(),
        "yTicks": y.ticks(),
        "roofs": [
            {
                "start": y(10**x.low * _bandwidth(ceilings)),
                "ridge": [x(ridge), y(peak)],
                "double": precision == "double",
                "flat": f"{owner}{precision} {number(peak)} GFLOP/s",
                "slope": f"{owner}memory {number(_bandwidth(ceilings))} GB/s",
            }
            for (owner, ceilings, precision, peak), ridge in zip(roofs, ridges, strict=True)
        ],
        "points": [
            {"row": row, "x": x(intensity), "y": y(rate), "text": _describe(point)}
            for row, (point, intensity, rate) in placed.items()
        ],
    }


def _bandwidth(ceilings: Ceilings) -> float:
    return ceilings.memory_gb_per_s or 0


def _peaks(ceilings: Ceilings) -> dict[str, float]:
    peaks = {"single": ceilings.gflop_per_s, "double": ceilings.gflop64_per_s}
    return {name: peak for name, peak in peaks.items() if peak and _bandwidth(ceilings)}


def _describe(point: Point) -> str:
    limits = point.ceilings
    by_memory = (point.gb_per_s or 0) / _bandwidth(limits)
    share, limit = max((by_memory, "memory"), (point.arithmetic_share or 0, "single-precision"))
    cached = ", but its data may fit in a cache" * (limit == "memory" and point.may_be_cached)
    return (
        f"{number(point.gflop_per_s)} GFLOP/s at {number(point.intensity)} FLOP/byte: "
        f"{percent(share)} of the {limit} roof{cached}"
    )
