"""The shape of a sweep: the parameters that vary, and what bounds each point."""

import math
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from offload_nb.analysis.comparing.comparison import ComparisonAnalysis
from offload_nb.model import FAMILIES

COSTS = {
    "kernel": ("kernel",),
    "transfer": ("transfer",),
    "overhead": ("setup", "memory", "dispatch", "host"),
}
"""The families behind each cost that can bound a point."""


@dataclass(frozen=True)
class Parameter:
    name: str
    values: list[Any]  # distinct; numbers in rising order, anything else as it was given
    places: list[int]  # of each row's value among them
    numeric: bool

    @property
    def labels(self) -> list[str]:
        return [_written(value) for value in self.values]


class Regime(NamedTuple):
    """Neighbouring points of a sweep that the same cost bounds."""

    cost: str
    first: int  # rows
    last: int


def varied(comparison: ComparisonAnalysis) -> list[Parameter]:
    parameters = (_parameter(name, comparison.values_of(name)) for name in comparison.params)
    return [parameter for parameter in parameters if len(parameter.values) > 1]


def costs_ms(comparison: ComparisonAnalysis) -> pd.DataFrame:
    """Missing for code that offloads nothing: its host time is the work, not an overhead."""
    costs = pd.DataFrame(index=comparison.breakdown_ms.index)
    for cost, families in COSTS.items():
        phases = [phase.label for family in families for phase in FAMILIES[family]]
        costs[cost] = comparison.breakdown_ms[phases].sum(axis=1, min_count=1)
    costs.loc[[t is None or t.run.host_only for t in comparison.traces]] = math.nan
    return costs


def regimes(comparison: ComparisonAnalysis, parameter: Parameter) -> list[Regime]:
    """Along the parameter. A point whose time is mostly untimed or one-off work is in none."""
    costs = costs_ms(comparison).drop(list(comparison.one_off_ms)).dropna(how="all")
    costs = costs[~(comparison.breakdown_ms["other"][costs.index] >= costs.max(axis=1))]
    largest: dict[int, str] = dict(zip(costs.index, map(str, costs.idxmax(axis=1)), strict=True))
    found = []
    for cost, group in groupby(sorted(largest, key=parameter.places.__getitem__), largest.get):
        rows = list(group)
        found.append(Regime(str(cost), rows[0], rows[-1]))
    # A bound that comes back is noise, rather than a crossover.
    return found if len({regime.cost for regime in found}) == len(found) else []


def crossover(comparison: ComparisonAnalysis) -> str | None:
    """Where the bound changes, if one numeric parameter varies."""
    parameters = varied(comparison)
    if len(parameters) != 1 or not parameters[0].numeric:
        return None
    along, found = parameters[0], regimes(comparison, parameters[0])
    if len(found) < 2:
        return None
    points = [f"{along.name}={label}" for label in along.labels]
    first = f"{found[0].cost.capitalize()}-bound up to {points[along.places[found[0].last]]}"
    later = [f"{cost}-bound from {points[along.places[row]]}" for cost, row, _ in found[1:]]
    return f"{first}, {', '.join(later)}."


def _parameter(name: str, values: list[Any]) -> Parameter:
    # By their text, since True equals 1 and NaN does not equal itself.
    distinct = list({repr(value): value for value in values}.values())
    numeric = all(type(value) in (int, float) and abs(value) < 1e300 for value in distinct)
    if numeric:
        distinct.sort()
    place = {repr(value): i for i, value in enumerate(distinct)}
    return Parameter(name, distinct, [place[repr(value)] for value in values], numeric)


def _written(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
