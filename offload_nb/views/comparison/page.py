"""The page of a comparison: its rows and their runs, a sweep's chart, and what changed."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing import differences, sweep
from offload_nb.analysis.comparing.comparison import ComparisonAnalysis
from offload_nb.analysis.tables.runs import RATE_COLUMNS
from offload_nb.views.comparison import charts
from offload_nb.views.comparison import static as comparison_static
from offload_nb.views.group.page import GroupPage
from offload_nb.views.page import Answer
from offload_nb.views.text import groups

_MAX_KERNELS = 12


class ComparisonPage(GroupPage):
    module = "comparison/page.js"
    questions = ("changes",)

    def __init__(self, ranking: ComparisonAnalysis) -> None:
        super().__init__(ranking)
        self.ranking = ranking
        self.parameters = sweep.varied(ranking)
        self.curves = charts.curves(ranking, self.parameters)
        self.heat_map = charts.heat_map(ranking, self.parameters)

    def text(self) -> str:
        return groups.comparison_report(self.ranking)

    def static_html(self) -> str:
        return comparison_static.html(self)

    def sentences(self) -> Iterator[str]:
        ranking = self.ranking
        count = formatting.counted(len(ranking.labels), "point" if ranking.params else "trace")
        runs = {len(samples) for samples in ranking.samples if samples}
        each = f", {formatting.counted(min(runs), 'run')} each" if len(runs) == 1 else ""
        failed = sum(error is not None for error in ranking.errors)
        yield f"{count}{self._on_devices()}{each}{f'; {failed:,} failed' if failed else ''}."
        yield from self._answers[1:]

    @property
    def verdict(self) -> str:
        return self._answers[0]

    @cached_property
    def _answers(self) -> list[str]:
        """In a sweep of sizes the smallest wins, and the crossover is the news."""
        ranking = self.ranking
        if (crossover := sweep.crossover(ranking)) is None:
            return [ranking.verdict]
        first = sweep.regimes(ranking, self.parameters[0])[0]
        places = self.parameters[0].places
        grows = first.cost == "overhead" and places[ranking.order[0]] <= places[first.last]
        return [crossover, ranking.verdict] if grows else [ranking.verdict, crossover]

    def leading_rows(self) -> list[int]:
        best, *others = self.ranking.order
        return list(dict.fromkeys([best, 0, *others]))

    @cached_property
    def rival(self) -> int | None:
        """The row that is set against the baseline until the user opens another."""
        profiles = self.ranking.traces
        rivals = (row for row in self.ranking.order if row and profiles[0] and profiles[row])
        return next(rivals, None)

    def summary(self) -> Answer:
        summary, ranking = super().summary(), self.ranking
        table = ranking.table
        rates = [name for name in RATE_COLUMNS if name in table]
        for row, figures in enumerate(table.to_dict("records")):
            summary["rows"][row] |= {
                "ns": figures["metric_ms"] * 1e6,
                "speedup": figures["speedup"],
                "significant": figures["significant"],
                "rates": [figures[name] for name in rates],
                "runs": self._describe_runs(row),
            }
        return summary | {
            "metric": ranking.metric.title,
            "best": ranking.best,
            "rates": [RATE_COLUMNS[name] for name in rates],
            "parameters": [
                {"name": p.name, "labels": p.labels, "places": p.places} for p in self.parameters
            ],
            "curves": self.curves,
            "heatMap": self.heat_map,
            "changes": None if self.rival is None else self.changes(self.rival),
        }

    def changes(self, row: int) -> Answer:
        kernels = differences.by_kernel(self.ranking, row)
        return {
            "row": row,
            "phases": _describe_changes(differences.by_phase(self.ranking, row)),
            "kernels": _describe_changes(kernels.head(_MAX_KERNELS)),
            "moreKernels": max(len(kernels) - _MAX_KERNELS, 0),
        }

    def prepare(self, share: float) -> Answer:
        return {key: self.changes(int(key)) for key in self.exported_children()}

    def _describe_runs(self, row: int) -> list[Answer]:
        if (profile := self.ranking.traces[row]) is None:
            return []
        times = map(self.ranking.metric.of, profile.analyses)
        return [
            {"ns": ms and ms * 1e6, "warmup": run.warmup, "opens": i == profile.index}
            for i, (run, ms) in enumerate(zip(profile.data.runs, times, strict=True))
        ]


def _describe_changes(table: pd.DataFrame) -> list[Answer]:
    return [
        {"name": name, "before": before, "after": after, "change": change}
        for name, before, after, change in (table * 1e6).itertuples()
    ]
