"""The rows of a group in order of one metric, and the sentence that says so."""

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing.group import GroupAnalysis
from offload_nb.analysis.comparing.metrics import Metric
from offload_nb.analysis.comparing.significance import differ

_CERTAINTY = {
    True: ", a significant difference",
    False: ", within the noise",
    None: " (too few runs to tell from noise)",
}


class Ranking:
    """Costs are as `Metric.cost` gives them: the lowest is the best."""

    def __init__(self, group: GroupAnalysis, metric: Metric) -> None:
        self._group, self._labels, self.metric = group, group.labels, metric
        runs = ([metric.cost(t, run) for run in t.measured] if t else [] for t in group.traces)
        self.samples = [[cost for cost in costs if cost is not None] for costs in runs]
        self.costs = pd.Series([t and metric.cost(t, t.index) for t in group.traces], dtype=float)
        self.order: list[int] = list(self.costs.sort_values(kind="stable").index)

    def differ(self, first: int, second: int) -> bool | None:
        return differ(self.samples[first], self.samples[second])

    def verdict(self) -> str:
        if len(self._labels) == 2 and self.costs.notna().all():
            return self._against_first()
        row, most = self.order[0], "highest" if self.metric.rate else "lowest"
        lead = f"{self._labels[row]} has the {most} {self._subject}, {self._written(row)}"
        if self.costs.count() == 1:
            return f"{lead}, with nothing to set against it."
        second = self.order[1]
        gap = f"{self._labels[second]} is next, at {self._written(second)}"
        return f"{lead}; {gap}{self._certainty(row, second)}."

    def _against_first(self) -> str:
        (before, after), (first, second) = self.costs, self._labels
        figures = f"{self._subject} {self._written(1)} against {self._written(0)}"
        if self.differ(0, 1) is False or before == after:
            return f"No clear difference between {second} and {first}: {figures}."
        low, high = sorted((before, after))
        factor = f"{formatting.factor(high / low)} " if low > 0 else ""
        way = "faster" if after < before else "slower"
        way += " for its work" if self.metric.rate else ""
        return f"{second} is {factor}{way} than {first}: {figures}{self._certainty(0, 1)}."

    @property
    def _subject(self) -> str:
        return f"rate over {self.metric.time_title}" if self.metric.rate else self.metric.title

    def _written(self, row: int) -> str:
        return self.metric.written(self.costs[row])

    def _certainty(self, *rows: int) -> str:
        if any(map(self._group.was_busy, rows)):
            return ", but the machine was busy, so it may be noise"
        return _CERTAINTY[self.differ(*rows)]
