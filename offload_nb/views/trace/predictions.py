"""The answers to the what-if sliders: one at a time, or a grid of them for an exported file."""

from collections.abc import Mapping
from itertools import product

from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.views.page import Answer

_FAMILIES = ("kernel", "transfer", "host")
_LARGEST_FACTOR = 2
_STEPS = (0.25, 0.5, 1)
# A replay costs as much as its calls and so many more. A file gets about a second's worth.
_OVERHEAD_CALLS = 5_000
_EXPORTED_CALLS = 8_000_000


def predict(run: RunAnalysis, factors: Mapping[str, float]) -> Answer:
    """Without the profiler's own time, like the speed-up."""
    wall_ms, _, speedup = run.what_if(factors)
    return {"ns": None if wall_ms is None else wall_ms * 1e6 - run.profiler_ns, "speedup": speedup}


def grid(run: RunAnalysis, share: float) -> Answer:
    """The finest that there is time for; its keys count the steps of each slider."""
    replays = share * _EXPORTED_CALLS / (len(run.recording.calls) + _OVERHEAD_CALLS)
    for step in _STEPS if run.has_shares else ():
        stops = range(round(_LARGEST_FACTOR / step) + 1)
        if len(stops) ** len(_FAMILIES) <= replays:
            points = product(stops, repeat=len(_FAMILIES))
            return {"step": step, "grid": dict(_point(run, point, step) for point in points)}
    return {"step": None, "grid": {}}


def _point(run: RunAnalysis, steps: tuple[int, ...], step: float) -> tuple[str, Answer]:
    factors = {family: count * step for family, count in zip(_FAMILIES, steps, strict=True)}
    return ",".join(map(str, steps)), predict(run, factors)
