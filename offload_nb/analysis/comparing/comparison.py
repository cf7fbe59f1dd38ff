"""Which variant is fastest, by how much, and whether the runs can tell."""

import statistics
from functools import cached_property
from typing import Any

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing.group import GroupAnalysis, listed
from offload_nb.analysis.comparing.metrics import Metric, rate_of
from offload_nb.analysis.comparing.one_off import one_off_ms
from offload_nb.analysis.comparing.ranking import Ranking
from offload_nb.analysis.comparing.sizes import best_by_size, rate_for, sizes
from offload_nb.analysis.tables.runs import RATE_COLUMNS
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.errors import OptionError
from offload_nb.model import ComparisonData

SIZES_IN_VERDICT = 4


class ComparisonAnalysis(GroupAnalysis):
    def __init__(self, data: ComparisonData) -> None:
        super().__init__(data.variants, data.label)
        self.data = data
        self.params = list(dict.fromkeys(name for v in data.variants for name in v.params))
        self.metric = Metric.parse(data.metric)
        if self.metric == Metric("wall") and any(t and t.wall_ms is None for t in self.traces):
            self.metric = Metric("busy")
        self.traces = [trace and self._typical(trace) for trace in self.traces]

    def _typical(self, trace: TraceAnalysis) -> TraceAnalysis:
        """The trace, showing the run with the median of the metric."""
        if len(trace.measured) == 1:
            return trace
        costs = {run: self.metric.cost(trace, run) for run in trace.measured}
        known = [cost for cost in costs.values() if cost is not None]
        if not known or costs[trace.index] == (median := statistics.median_low(known)):
            return trace
        return trace.showing(next(run for run in costs if costs[run] == median), self.metric.title)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self, self.metric)

    @property
    def costs(self) -> "pd.Series[float]":
        return self.ranking.costs

    @property
    def order(self) -> list[int]:
        return self.ranking.order

    @cached_property
    def best(self) -> int | None:
        return self.order[0] if self.costs.notna().any() else None

    @cached_property
    def baseline(self) -> int:
        """The first row that has the metric."""
        return int(self.costs.notna().argmax())

    @cached_property
    def samples(self) -> list[list[float]]:
        """For each row, the metric of each measured run: in ms, or a rate."""
        return [[self.value(cost) for cost in costs] for costs in self.ranking.samples]

    @cached_property
    def medians(self) -> "pd.Series[float]":
        return self.costs.map(self.value)

    def value(self, cost: float) -> float:
        return 1 / cost if self.metric.rate else cost

    @cached_property
    def one_off_ms(self) -> dict[int, float]:
        """The points of a sweep whose time is no guide, with what they paid for compiling."""
        counts_it = self.params and self.metric.kind in ("wall", "region")
        return one_off_ms(self.traces, self.metric) if counts_it else {}

    @cached_property
    def best_tag(self) -> str:
        """What the best row is called: a time is not the best for being that of less work."""
        unlike = self.one_off_ms or (not self.metric.rate and len(sizes(self)) > 1)
        return "quickest" if unlike else "best"

    @cached_property
    def table(self) -> pd.DataFrame:
        table, base = self.common_columns(), self.baseline
        for position, name in enumerate(self.params, start=1):
            table.insert(position, f"param_{name}", self._param(name))
        times = [run and self.metric.of(run) for run in self.typical_runs]
        table["metric_ms"] = pd.Series(times, dtype=float)
        fair = [row == base or not {row, base} & self.one_off_ms.keys() for row in table.index]
        table["speedup"] = (self.costs[base] / self.costs.where(self.costs > 0)).where(
            pd.Series(fair)
        )
        verdicts = [None if row == base else self.ranking.differ(base, row) for row in table.index]
        table["significant"] = pd.Series(verdicts, dtype="boolean")
        table["best"] = table.index == self.best
        table["peak_bytes"] = pd.Series([t and t.peak_bytes for t in self.traces], dtype="Int64")
        for name in RATE_COLUMNS:
            rates = pd.Series([t and rate_of(t, t.index, name) for t in self.traces], dtype=float)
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
        """Refuse a kernel, region or rate that no trace has."""
        if self.best is None and (self.metric.name or self.metric.rate) and any(self.traces):
            raise OptionError(self.verdict)

    @cached_property
    def verdict(self) -> str:
        if self.best is None:
            return self._why_nothing_is_best()
        if self.one_off_ms and self.costs.count() > 1:
            return self._why_unranked()
        if len(sizes(self)) > 1:
            return self._by_rate()
        return self.ranking.verdict()

    def _why_unranked(self) -> str:
        row, ms = next(iter(self.one_off_ms.items()))
        more = len(self.one_off_ms) - 1
        others = f", as did {formatting.counted(more, 'other point')}" if more else ""
        whole = formatting.millis(self.table["metric_ms"][row])
        return (
            f"{self.labels[row]} paid for compiling and first use (about {formatting.millis(ms)} "
            f"of its {whole}){others}, so the points cannot be ranked. "
            "Add a warm-up run: -w 1, or warmup=1."
        )

    def _by_rate(self) -> str:
        """The rows do different amounts of work, so the least time would only find the least."""
        by_rate = self.ranking if self.metric.rate else Ranking(self, rate_for(self, self.metric))
        if by_rate.costs.count() < 2:
            lead = f"{self.ranking.verdict()} The rows do different amounts of work."
        else:
            lead = by_rate.verdict()
        winners = self.best_by_size
        if len(winners) > SIZES_IN_VERDICT:
            more = formatting.counted(len(winners) - SIZES_IN_VERDICT, "more size")
            winners = [*winners[:SIZES_IN_VERDICT], f"and {more} in the text report"]
        return f"{lead} Best for each size: {'; '.join(winners)}." if winners else lead

    @cached_property
    def best_by_size(self) -> list[str]:
        return best_by_size(self, self.ranking, {p: self.values_of(p) for p in self.params})

    def _why_nothing_is_best(self) -> str:
        if not any(self.traces):
            noun = "point" if self.params else "trace"
            return self.all_failed(noun, f"{noun}s")
        return f"No trace has any {self.metric.title}. {self._remedy()}"

    def _remedy(self) -> str:
        work = self.metric.work
        if work and not any(getattr(t.data.runs[t.index], work) for t in self.traces if t):
            return f"State the work with {work}=, or choose another metric."
        names = {name for t in self.traces if t for name in self.metric.choices(t.run)}
        return f"Choose from {', '.join(sorted(names))}." if names else "Choose another metric."

    @cached_property
    def notes(self) -> tuple[str, ...]:
        notes = list(self.data.notes)
        if self.metric.kind == "busy":
            notes.append("A log states no wall time, so the rows are ranked by their busy time.")
        if self.baseline:
            notes.append(
                f"{self.labels[0]} has no {self.metric.title}, "
                f"so the baseline is {self.labels[self.baseline]}."
            )
        rows = [row for row, trace in enumerate(self.traces) if trace]
        lacking = [self.labels[row] for row in rows if pd.isna(self.costs[row])]
        if lacking and self.best is not None and self.metric.name:
            notes.append(f"{listed(lacking)}: no {self.metric.title}. {self._remedy()}")
        if busy := [self.labels[row] for row in rows if self.was_busy(row)]:
            notes.append(f"The machine was busy during {listed(busy)}: differences may be noise.")
        return (*notes, *self.common_notes())


def _hashable(value: Any) -> Any:
    """Tuples come back from a saved file as lists."""
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
