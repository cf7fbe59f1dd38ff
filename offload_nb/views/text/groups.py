"""The text reports of comparisons and of merged processes."""

from collections.abc import Iterable, Iterator

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing import sweep
from offload_nb.analysis.comparing.comparison import SIZES_IN_VERDICT, ComparisonAnalysis
from offload_nb.analysis.comparing.group import GroupAnalysis
from offload_nb.analysis.comparing.merged import MergedAnalysis
from offload_nb.analysis.tables.runs import RATE_COLUMNS
from offload_nb.model import FAMILIES
from offload_nb.views.text.table import render

Columns = dict[str, list[str]]


def comparison_report(comparison: ComparisonAnalysis) -> str:
    table, write = comparison.table, _rates if comparison.metric.rate else _numbers
    columns = {
        f"{comparison.metric.time_title} ms": _numbers(table["metric_ms"]),
        "runs": [str(len(samples)) for samples in comparison.samples],
        f"range {comparison.metric.title.split()[-1] if comparison.metric.rate else 'ms'}": [
            "–".join(write([min(s), max(s)])) if len(s) > 1 else formatting.ABSENT
            for s in comparison.samples
        ],
        "speed-up": [formatting.ABSENT if pd.isna(s) else f"{s:,.2f}×" for s in table["speedup"]],
        "significant": [
            formatting.ABSENT if pd.isna(s) else "yes" if s else "no" for s in table["significant"]
        ],
    }
    for name, title in RATE_COLUMNS.items():
        if name in table:
            columns[title] = _rates(table[name])
    columns |= _family_columns(comparison.breakdown_ms)
    report = _report(comparison, columns, marked=comparison.best, mark=comparison.best_tag)
    winners = [] if comparison.one_off_ms else comparison.best_by_size
    closing = [sweep.crossover(comparison)]
    closing += [f"Best: {winner}" for winner in winners if len(winners) > SIZES_IN_VERDICT]
    return "\n".join([report, *(formatting.plain(line) for line in closing if line)])


def merged_report(merged: MergedAnalysis) -> str:
    starts = merged.table["start_ns"].astype(float) / 1e6
    columns = {"start ms": _numbers(starts), "wall ms": _numbers(merged.table["wall_ms"])}
    columns |= _family_columns(merged.breakdown_ms)
    if (merged.table["profiler_ms"] > merged.table["wall_ms"] / 100).any():
        columns["profiler"] = _numbers(merged.table["profiler_ms"])
    late = None if merged.straggler is None else merged.straggler.row
    return _report(merged, columns, marked=late, mark="straggler")


def _report(group: GroupAnalysis, columns: Columns, *, marked: int | None, mark: str) -> str:
    labels = [f"{text} ({mark})" if i == marked else text for i, text in enumerate(group.labels)]
    columns = {group.label or "": labels, **columns}
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    remarks = [*_failures(group), *(f"Note: {note}" for note in group.notes)]
    lines = [
        formatting.plain(group.verdict),
        *render(list(columns), rows),
        *map(formatting.plain, remarks),
    ]
    return "\n".join(lines)


def _failures(group: GroupAnalysis) -> Iterator[str]:
    """Each row's error, and each distinct traceback once."""
    shown = set()
    for row, member in enumerate(group.members):
        if member.error is not None:
            yield f"{member.label} {group.failure(row)}"
            if member.traceback and member.traceback not in shown:
                shown.add(member.traceback)
                yield from (f"  {frame}" for frame in member.traceback.split("\n"))


def _family_columns(phase_ms: pd.DataFrame) -> Columns:
    """The families that take at least 1% of some row."""
    totals = phase_ms.sum(axis=1)
    columns = {}
    for family, phases in FAMILIES.items():
        times = phase_ms.filter([phase.label for phase in phases]).sum(axis=1, min_count=1)
        if (times > totals / 100).any():
            columns[family] = _numbers(times)
    return columns


def _rates(values: Iterable[float]) -> list[str]:
    return [formatting.number(value) for value in values]


def _numbers(values: Iterable[float]) -> list[str]:
    return [formatting.ABSENT if pd.isna(v) else f"{v:,.{3 if v < 10 else 1}f}" for v in values]
