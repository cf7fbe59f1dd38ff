"""The page of a comparison: its rows and their runs, a sweep's chart, and what changed."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing import differences, sweep
from offload_nb.analysis.comparing.comparison import ComparisonAnalysis
from offload_nb.analysis.comparing.sizes import sizes
from offload_nb.analysis.tables.runs import RATE_COLUMNS
from offload_nb.views import roofline
from offload_nb.views.comparison import charts
from offload_nb.views.comparison import static as comparison_static
from offload_nb.views.group.page import GroupPage
from offload_nb.views.page import Answer
from offload_nb.views.text import groups

_MAX_KERNELS = 12


class ComparisonPage(GroupPage):
    module = "comparison/page.js"
    questions = ("changes",)

    def __init__(self, comparison: ComparisonAnalysis) -> None:
        super().__init__(comparison)
        self.comparison = comparison
        self.parameters = sweep.varied(comparison)
        self.curves = charts.curves(comparison, self.parameters)
        self.heat_map = charts.heat_map(comparison, self.parameters)

    def text(self) -> str:
        return groups.comparison_report(self.comparison)

    def static_html(self) -> str:
        return comparison_static.html(
            self,
            self.comparison,
            varied=len(self.parameters),
            heat_map=self.heat_map,
            curves=self.curves,
            rival=self.rival,
            best_tag=self.best_tag,
        )

    def sentences(self) -> Iterator[str]:
        comparison = self.comparison
        count = formatting.counted(
            len(comparison.labels), "point" if comparison.params else "trace"
        )
        runs = {len(samples) for samples in comparison.samples if samples}
        each = f", {formatting.counted(min(runs), 'run')} each" if len(runs) == 1 else ""
        failed = sum(error is not None for error in comparison.errors)
        yield f"{count}{self._on_devices()}{each}{f'; {failed:,} failed' if failed else ''}."
        yield from self._answers[1:]

    @property
    def verdict(self) -> str:
        return self._answers[0]

    @property
    def best_tag(self) -> str:
        """Where the crossover leads, the points are sizes, and the smallest is not the best."""
        return self.comparison.best_tag if self.verdict == self.comparison.verdict else "quickest"

    @cached_property
    def _answers(self) -> list[str]:
        """In a sweep of sizes the smallest wins, and the crossover is the news."""
        comparison = self.comparison
        if (crossover := sweep.crossover(comparison)) is None:
            return [comparison.verdict]
        if comparison.best is None or comparison.one_off_ms or sizes(comparison):
            return [comparison.verdict, crossover]
        first = sweep.regimes(comparison, self.parameters[0])[0]
        places = self.parameters[0].places
        grows = first.cost == "overhead" and places[comparison.order[0]] <= places[first.last]
        return [crossover, comparison.verdict] if grows else [comparison.verdict, crossover]

    def leading_rows(self) -> list[int]:
        best, *others = self.comparison.order
        return list(dict.fromkeys([best, self.comparison.baseline, *others]))

    @cached_property
    def rival(self) -> int | None:
        """The row that is set against the baseline until the user opens another."""
        traces, base = self.comparison.traces, self.comparison.baseline
        rivals = (r for r in self.comparison.order if r != base and traces[base] and traces[r])
        return next(rivals, None)

    def summary(self) -> Answer:
        summary, comparison = super().summary(), self.comparison
        table = comparison.table
        rates = [name for name in RATE_COLUMNS if name in table]
        ranked = comparison.metric.rate
        for row, figures in enumerate(table.to_dict("records")):
            summary["rows"][row] |= {
                "ns": figures["metric_ms"] * 1e6,
                "speedup": figures["speedup"],
                "significant": figures["significant"],
                "rates": [figures[name] for name in rates],
                "runs": self._describe_runs(row),
            }
        return summary | {
            "metric": comparison.metric.time_title,
            "rankedRate": rates.index(ranked) if ranked in rates else None,
            "baseline": comparison.baseline,
            "best": comparison.best,
            "bestTag": self.best_tag,
            "rates": [RATE_COLUMNS[name] for name in rates],
            "parameters": [
                {"name": p.name, "labels": p.labels, "places": p.places} for p in self.parameters
            ],
            "curves": self.curves,
            "heatMap": self.heat_map,
            "roofline": roofline.chart([t.point if t else None for t in comparison.traces]),
            "changes": None if self.rival is None else self.changes(self.rival),
        }

    def changes(self, row: int) -> Answer:
        kernels = differences.by_kernel(self.comparison, row)
        return {
            "row": row,
            "phases": _describe_changes(differences.by_phase(self.comparison, row)),
            "kernels": _describe_changes(kernels.head(_MAX_KERNELS)),
            "moreKernels": max(len(kernels) - _MAX_KERNELS, 0),
        }

    def prepare(self, share: float) -> Answer:
        return {key: self.changes(int(key)) for key in self.exported_children()}

    def _describe_runs(self, row: int) -> list[Answer]:
        if (trace := self.comparison.traces[row]) is None:
            return []
        times = map(self.comparison.metric.of, trace.analyses)
        return [
            {"ns": ms and ms * 1e6, "warmup": run.warmup, "opens": i == trace.index}
            for i, (run, ms) in enumerate(zip(trace.data.runs, times, strict=True))
        ]


def _describe_changes(table: pd.DataFrame) -> list[Answer]:
    return [
        {"name": name, "before": before, "after": after, "change": change}
        for name, before, after, change in (table * 1e6).itertuples()
    ]
