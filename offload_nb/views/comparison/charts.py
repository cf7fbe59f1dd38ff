"""A sweep as curves or as a heat map, laid out once for the live view and the static output."""

from collections.abc import Sequence
from itertools import pairwise

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing import sweep
from offload_nb.analysis.comparing.comparison import ComparisonAnalysis
from offload_nb.analysis.comparing.sweep import Parameter, Regime
from offload_nb.views.comparison import scales
from offload_nb.views.page import Answer
from offload_nb.views.palette import FAMILY_COLORS

_MAX_CURVES = 6
_MAX_CELLS = 10_000
_MAX_OWN_TICKS = 24  # up to this many points, the ticks are the parameter's own values
_BELOW = -0.1  # where zero goes on a logarithmic scale: off the bottom
_LEFT = -0.02  # and a point that failed at zero: off the left
_COST_COLORS = {**FAMILY_COLORS, "overhead": FAMILY_COLORS["dispatch"]}


def heat_map(comparison: ComparisonAnalysis, parameters: Sequence[Parameter]) -> Answer | None:
    """For two parameters: `cells` has the row of each pair of values, line by line."""
    if len(parameters) != 2 or comparison.best is None:
        return None
    across, down = sorted(parameters, key=lambda parameter: -len(parameter.values))
    rows = {pair: row for row, pair in enumerate(zip(down.places, across.places, strict=True))}
    if len(rows) < len(comparison.labels) or len(across.values) * len(down.values) > _MAX_CELLS:
        return None
    times = comparison.costs[comparison.costs > 0]
    scale = scales.Scale(times.min(), times.max(), log=True)
    return {
        "across": {"name": across.name, "labels": across.labels},
        "down": {"name": down.name, "labels": down.labels},
        "cells": [
            [rows.get((i, j)) for j in range(len(across.values))] for i in range(len(down.values))
        ],
        "heat": [0 if ms == 0 else scale(ms) for ms in comparison.costs],
        "ends": [comparison.metric.written(cost) for cost in (times.min(), times.max())],
    }


def curves(comparison: ComparisonAnalysis, parameters: Sequence[Parameter]) -> Answer | None:
    """Along a numeric parameter: the metric and its costs, or a curve per value of a second one.

    Positions run from 0 to 1. `x` and `y` have an entry per row, and so has a curve's own `y`.
    """
    numeric = [parameter for parameter in parameters if parameter.numeric]
    if not numeric or len(parameters) > 2 or comparison.best is None:
        return None
    along = max(numeric, key=lambda parameter: len(parameter.values))
    other = next((parameter for parameter in parameters if parameter is not along), None)
    if len(along.values) < 3 or (other and len(other.values) > _MAX_CURVES):
        return None
    costs = {} if other or comparison.metric.rate else _visible_costs(comparison)
    # A point that failed, such as n=0, does not choose the scale.
    measured = sorted({along.values[along.places[r]] for r in comparison.costs.dropna().index})
    log = scales.for_values(measured if len(measured) > 2 else along.values).log
    placed = [value for value in along.values if value > 0 or not log]
    x_scale = scales.Scale(placed[0], placed[-1], log=log)
    y_scale = scales.for_times(
        (ms for samples in comparison.samples for ms in samples),
        (ms for times in costs.values() for ms in times),
    )
    x = [_LEFT if (at := x_scale(along.values[p])) is None else at for p in along.places]
    y = [y_scale(ms) for ms in comparison.medians]
    rows = sorted(range(len(x)), key=x.__getitem__)
    if other:
        lines = [
            _curve(f"{other.name}={label}", [r for r in rows if other.places[r] == i], y, dash=i)
            for i, label in enumerate(other.labels)
        ]
    else:
        lines = [_curve(comparison.metric.title, rows, y)]
        for cost, times in costs.items():
            own = [_BELOW if y_scale.log and ms == 0 else y_scale(ms) for ms in times]
            lines.append(_curve(cost, rows, own, _COST_COLORS[cost]))
    tick = (lambda rate: f"{rate:g}") if comparison.metric.rate else _round_time
    return {
        "x": x,
        "y": y,
        "samples": [list(map(y_scale, samples)) for samples in comparison.samples],
        "curves": [line for line in lines if any(at is not None for at in line["y"])],
        "bands": [] if other else _bands(sweep.regimes(comparison, along), x),
        "along": along.name + (" (log scale)" if x_scale.log else ""),
        "log": y_scale.log,
        "xTicks": _parameter_ticks(along, x_scale),
        "yTicks": [(y_scale(value), tick(value)) for value in y_scale.round_values()],
    }


def _visible_costs(comparison: ComparisonAnalysis) -> dict[str, list[float]]:
    costs = sweep.costs_ms(comparison)
    matters = costs.gt(costs.sum(axis=1) / 100, axis=0).any()
    return {cost: costs[cost].tolist() for cost in sweep.COSTS if matters[cost]}


def _curve(
    name: str, rows: list[int], y: list[float | None], color: str | None = None, dash: int = 0
) -> Answer:
    """Without a colour it is one of the metric, in the colour of the text."""
    return {"name": name, "rows": rows, "y": [y[r] for r in rows], "color": color, "dash": dash}


def _bands(regimes: Sequence[Regime], x: Sequence[float]) -> list[Answer]:
    """The crossover lies somewhere between two measured points; the bands meet halfway."""
    if not regimes:
        return []
    borders = [(x[left.last] + x[right.first]) / 2 for left, right in pairwise(regimes)]
    edges = pairwise([x[regimes[0].first], *borders, x[regimes[-1].last]])
    return [
        {"name": f"{cost}-bound", "color": _COST_COLORS[cost], "left": left, "right": right}
        for (cost, _, _), (left, right) in zip(regimes, edges, strict=True)
    ]


def _parameter_ticks(along: Parameter, scale: scales.Scale) -> list[tuple[float | None, str]]:
    if len(along.values) <= _MAX_OWN_TICKS:
        own = zip(along.values, along.labels, strict=True)
        return [(scale(value), label) for value, label in own if scale.low <= value <= scale.high]
    return [(scale(value), f"{value:.10g}") for value in scale.round_values()]


def _round_time(ms: float) -> str:
    figure, unit = formatting.millis(ms).split()
    return f"{float(figure.replace(',', '')):g} {unit}" if ms else "0"
