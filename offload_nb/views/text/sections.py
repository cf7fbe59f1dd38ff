"""The tables of the text report. Each is empty where it would add nothing."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.tables.columns import PHASE_COLUMNS, PHASE_LABELS
from offload_nb.analysis.tables.regions import outermost
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import Phase
from offload_nb.views.text.table import render

_Row = Mapping[Hashable, Any]

_TOP_ROWS = 5
_TOP_LAUNCHES = 10
_NAME_WIDTH = 40
# Less than this share of the wall time is not worth a row.
_NOTABLE = 0.02


def phases(trace: TraceAnalysis) -> list[str]:
    table = trace.table("phases").reset_index()
    figures = table[["wall_ms", "busy_ms", "count", "bytes"]].astype(float)
    table = table[(figures > 0).any(axis="columns")]
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "phase": ("phase", str),
        "wall_ms": ("wall ms", _ms),
        "share": ("share", formatting.percent),
        "busy_ms": ("busy ms", _ms),
        "count": ("count", lambda count: "" if formatting.is_absent(count) else f"{count:,}"),
        "bytes": (
            "bytes",
            lambda size: "" if formatting.is_absent(size) else formatting.size(size),
        ),
    }
    shown = {name: column for name, column in columns.items() if table[name].notna().any()}
    return _section(
        [title for title, _ in shown.values()],
        table,
        lambda row: [write(row[name]) for name, (_, write) in shown.items()],
        limit=len(table),
    )


def timers(trace: TraceAnalysis, limit: int | None = None) -> list[str]:
    """The totals, each indented under its parent."""
    table = trace.table("timers")
    table = table[table["region"].isna()]
    lineage: dict[object, tuple[int, ...]] = {}
    for position, (row, parent) in enumerate(table["parent"].items()):
        lineage[row] = (*lineage.get(parent, ()), position)
    outline = sorted(lineage.values())
    return _section(
        ["timer", "side", "ms", "count"],
        table.iloc[[path[-1] for path in outline]].assign(
            depth=[len(path) - 1 for path in outline]
        ),
        lambda row: [
            "  " * row["depth"] + _name(row["name"]),
            row["side"],
            formatting.ABSENT if formatting.is_absent(row["ms"]) else f"{row['ms']:.3f}",
            _count(row["count"]),
        ],
        left={0, 1},
        limit=limit or len(table),
    )


def kernels(trace: TraceAnalysis) -> list[str]:
    return _section(
        ["kernel", "count", "total ms", "median ms", "min ms", "max ms"],
        trace.table("kernels").reset_index(),
        lambda row: [_name(row["kernel"]), *_statistics(row)],
    )


def launches(trace: TraceAnalysis) -> list[str]:
    """Kernels that were launched with several ranges, quickest first: a tuning loop's result."""
    table = trace.table("launches")
    tuned = table[table.duplicated(["kernel", "global_size"], keep=False)]
    return _section(
        ["kernel", "global", "local", "count", "total ms", "median ms", "min ms", "max ms"],
        tuned.sort_values(["kernel", "median_ms"], kind="stable"),
        lambda row: [
            _name(row["kernel"]),
            _range(row["global_size"]),
            _range(row["local_size"]),
            *_statistics(row),
        ],
        limit=_TOP_LAUNCHES,
    )


def waits(trace: TraceAnalysis) -> list[str]:
    """The waits of each line, taken together."""
    table = trace.table("waits")
    groups = table.groupby(["name", "kind", "file", "line"], dropna=False, sort=False)
    sums = groups[["wait_ms", *PHASE_COLUMNS]].sum().assign(count=groups.size()).reset_index()
    return _section(
        ["wait", "at", "count", "ms", "spent on"],
        _notable(trace, sums, "wait_ms"),
        lambda row: [
            _name(row["name"])
            + ("" if row["kind"] in ("wait", "blocking") else f" ({row['kind']})"),
            _place(row),
            _count(row["count"]),
            _ms(row["wait_ms"]),
            _split(row, limit=4),
        ],
        left={0, 1, 4},
    )


def regions(trace: TraceAnalysis) -> list[str]:
    if not trace.run.repeats_regions and not len(trace.run.recording.regions):
        return []
    every, region = trace.table("regions"), ["name", "file", "line"]
    table = outermost(every)
    groups = table.groupby(region, dropna=False, sort=False)
    summary = groups[["total_ms", "device_ms", *PHASE_COLUMNS]].sum(min_count=1)
    later = table["total_ms"].where(table["activation"] > 1).groupby(groups.ngroup()).median()
    summary = summary.assign(
        count=every.groupby(region, dropna=False, sort=False).size().to_numpy(),
        first_ms=groups["total_ms"].first(),
        later_ms=later.to_numpy(),
    )
    return _section(
        ["region", "at", "count", "total ms", "device ms", "first ms", "later ms", "spent on"],
        summary.reset_index().sort_values("total_ms", ascending=False, kind="stable"),
        lambda row: [
            _name(row["name"]),
            _place(row),
            _count(row["count"]),
            *(_ms(row[f"{name}_ms"]) for name in ("total", "device", "first", "later")),
            _split(row, limit=2),
        ],
        left={0, 1, 7},
    )


def lines(trace: TraceAnalysis) -> list[str]:
    return _section(
        ["line", "wall ms", "spent on", "source"],
        _notable(trace, trace.table("lines"), "wall_ms"),
        lambda row: [
            _place(row),
            _ms(row["wall_ms"]),
            _split(row, limit=2),
            "" if formatting.is_absent(row["source"]) else formatting.abridged(row["source"], 48),
        ],
        left={0, 2, 3},
    )


def predictions(trace: TraceAnalysis) -> list[str]:
    """What halving the largest families would gain."""
    shares = trace.table("phases")["share"].drop("profiler")
    by_family = shares.groupby({phase.label: phase.family for phase in Phase})
    largest = by_family.sum().drop("other").nlargest(2)
    gains = []
    for family in largest.index[largest >= 5 * _NOTABLE]:
        wall_ms, _, speedup = trace.what_if({family: 0.5})
        if speedup is not None:
            gains.append(f"half the {family} time, {formatting.millis(wall_ms)} ({speedup:.2f}×)")
    return [f"Estimated wall time with {'; with '.join(gains)}."] if gains else []


def _section(
    header: Sequence[str],
    table: pd.DataFrame,
    cells: Callable[[_Row], Sequence[str]],
    *,
    left: Collection[int] = (0,),
    limit: int = _TOP_ROWS,
) -> list[str]:
    if table.empty:
        return []
    shown = render(header, map(cells, table.head(limit).to_dict("records")), left)
    return shown if len(table) <= limit else [*shown, f"and {len(table) - limit:,} more"]


def _notable(trace: TraceAnalysis, table: pd.DataFrame, column: str) -> pd.DataFrame:
    notable = table[table[column] >= _NOTABLE * (trace.wall_ms or 0)]
    return notable.sort_values(column, ascending=False, kind="stable")


def _split(row: _Row, limit: int) -> str:
    """The largest phases of a row, in ms."""
    parts = {label: row[f"{label}_ms"] for label in PHASE_LABELS if row[f"{label}_ms"] > 0}
    least = sum(parts.values()) / 1000
    largest = sorted(parts, key=parts.__getitem__, reverse=True)[:limit]
    return ", ".join(f"{label} {_ms(parts[label])}" for label in largest if parts[label] >= least)


def _statistics(row: _Row) -> list[str]:
    times = [_ms(row[f"{name}_ms"]) for name in ("total", "median", "min", "max")]
    return [_count(row["count"]), *times]


def _ms(ms: Any) -> str:
    if formatting.is_absent(ms) or ms == 0 or ms >= 0.1:
        return formatting.number(ms)
    return f"{ms:.3f}" if ms >= 0.0005 else "<0.001"


def _count(count: Any) -> str:
    return formatting.ABSENT if formatting.is_absent(count) else f"{count:,}"


def _name(name: Any) -> str:
    return (
        formatting.ABSENT if formatting.is_absent(name) else formatting.abridged(name, _NAME_WIDTH)
    )


def _place(row: _Row) -> str:
    """A long path loses its beginning, which says the least."""
    return formatting.abridged(formatting.place(row["file"], row["line"])[::-1], _NAME_WIDTH)[::-1]


def _range(sizes: tuple[int, ...] | None) -> str:
    return "auto" if sizes is None else "×".join(map(str, sizes))
