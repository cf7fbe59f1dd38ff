"""Which variant is fastest, by how much, and whether the runs can tell."""

import statistics
from functools import cached_property
from typing import Any

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing.group import GroupAnalysis
from offload_nb.analysis.comparing.metrics import Metric
from offload_nb.analysis.comparing.significance import differ
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.runs import RATE_COLUMNS
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.errors import OptionError
from offload_nb.model import ComparisonData


class ComparisonAnalysis(GroupAnalysis):
    def __init__(self, data: ComparisonData) -> None:
        super().__init__(data.variants, data.label)
        self.data = data
        self.params = list(dict.fromkeys(name for v in data.variants for name in v.params))

    @cached_property
    def metric(self) -> Metric:
        metric = Metric.parse(self.data.metric)
        lacks_wall = any(t is not None and t.wall_ms is None for t in self.traces)
        return Metric("busy") if metric.kind == "wall" and lacks_wall else metric

    @cached_property
    def samples(self) -> list[list[float]]:
        """For each row, the metric of each measured run, in ms."""
        return [[] if trace is None else self._samples(trace) for trace in self.traces]

    def _samples(self, trace: TraceAnalysis) -> list[float]:
        values = (self.metric.of(trace.analyses[i]) for i in trace.measured)
        return [value for value in values if value is not None]

    @cached_property
    def medians(self) -> "pd.Series[float]":
        return pd.Series(
            [statistics.median_low(s) if s else None for s in self.samples], dtype=float
        )

    @cached_property
    def typical_runs(self) -> list[RunAnalysis | None]:
        """Those with the median of the metric, so that a breakdown agrees with its figure."""
        rows = zip(self.traces, self.medians, strict=True)
        return [None if t is None else self._run_of(t, median) for t, median in rows]

    def _run_of(self, trace: TraceAnalysis, ms: float) -> RunAnalysis:
        runs = (trace.run, *(trace.analyses[i] for i in trace.measured))
        return next((run for run in runs if self.metric.of(run) == ms), trace.run)

    @cached_property
    def best(self) -> int | None:
        return int(self.medians.argmin()) if self.medians.notna().any() else None

    @cached_property
    def order(self) -> list[int]:
        """The rows from the best to the worst, and then those without a value."""
        return list(self.medians.sort_values(kind="stable").index)

    @cached_property
    def table(self) -> pd.DataFrame:
        table = self.common_columns()
        for position, name in enumerate(self.params, start=1):
            table.insert(position, f"param_{name}", self._param(name))
        table["metric_ms"] = self.medians
        table["speedup"] = self.medians[0] / self.medians.where(self.medians > 0)
        verdicts = [None] + [differ(self.samples[0], other) for other in self.samples[1:]]
        table["significant"] = pd.Series(verdicts, dtype="boolean")
        table["best"] = table.index == self.best
        table["peak_bytes"] = pd.Series([t and t.peak_bytes for t in self.traces], dtype="Int64")
        for name in RATE_COLUMNS:
            rates = pd.Series([t and _rate(t, name) for t in self.traces], dtype=float)
            if rates.notna().any():
                table[name] = rates
        return table

    def values_of(self, param: str) -> list[Any]:
        return [_hashable(variant.params.get(param)) for variant in self.data.variants]

    def _param(self, name: str) -> "pd.Series[Any]":
        values = self.values_of(name)
        huge = any(isinstance(value, int) and value.bit_length() > 63 for value in values)
        alike = len(set(map(type, values))) == 1 and not huge
        return pd.Series(values, dtype=None if alike else object)

    def require_metric(self) -> None:
        """Refuse a kernel or region that no trace has."""
        if self.best is None and self.metric.name and any(self.traces):
            raise OptionError(self.verdict)

    @cached_property
    def verdict(self) -> str:
        if self.best is None:
            return self._why_nothing_is_best()
        row = self.best
        if len(self.labels) == 2 and all(self.samples):
            return self._against_baseline(1)
        time = formatting.millis(self.medians[row])
        lead = f"{self.labels[row]} has the lowest {self.metric.title}, {time}"
        if self.medians.count() == 1:
            return f"{lead}, with nothing to set against it."
        second = self.order[1]
        gap = f"{self.labels[second]} is next, at {formatting.millis(self.medians[second])}"
        return f"{lead}; {gap}{_CERTAINTY[differ(self.samples[row], self.samples[second])]}."

    def _against_baseline(self, row: int) -> str:
        before, after = self.medians[0], self.medians[row]
        times = (
            f"{self.metric.title} {formatting.millis(after)} against {formatting.millis(before)}"
        )
        real = differ(self.samples[0], self.samples[row])
        if real is False or before == after:
            return f"No clear difference between {self.labels[row]} and {self.labels[0]}: {times}."
        low, high = sorted((before, after))
        factor = f"{formatting.factor(high / low)} " if low > 0 else ""
        way = "faster" if after < before else "slower"
        return (
            f"{self.labels[row]} is {factor}{way} than {self.labels[0]}: {times}{_CERTAINTY[real]}."
        )

    def _why_nothing_is_best(self) -> str:
        if not any(self.traces):
            return "Every row failed: see the error column."
        names = {name for t in self.traces if t for name in self.metric.choices(t.run)}
        known = f" Choose from {', '.join(sorted(names))}." if names else " Choose another metric."
        return f"No trace has any {self.metric.title}.{known}"

    @cached_property
    def notes(self) -> tuple[str, ...]:
        notes = list(self.data.notes)
        if self.metric.kind == "busy":
            notes.append("A log states no wall time, so the rows are ranked by their busy time.")
        if self.best is not None and not self.samples[0]:
            notes.append(f"The baseline has no {self.metric.title}, so speed-ups are missing.")
        return (*notes, *self.common_notes())


_CERTAINTY = {
    True: ", a significant difference",
    False: ", within the noise",
    None: " (too few runs to tell from noise)",
}


def _rate(trace: TraceAnalysis, column: str) -> float | None:
    if all(run.flops is None and run.bytes is None for run in trace.data.runs):
        return None
    rate: float | None = trace.table("runs").iloc[trace.index].get(column)
    return rate


def _hashable(value: Any) -> Any:
    """Tuples come back from a saved file as lists."""
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
