"""The tables of the text report. Each is empty where it would add nothing."""

from collections.abc import Callable
from typing import Any

from offload_nb.analysis import formatting
from offload_nb.analysis.tables.columns import PHASE_COLUMNS
from offload_nb.analysis.tables.kernel_labels import distinctions, range_text, stem, with_labels
from offload_nb.analysis.tables.regions import outermost
from offload_nb.analysis.tables.timers import outline
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import Phase
from offload_nb.views.text.cells import (
    NOTABLE,
    TOP_ROWS,
    Row,
    count_cell,
    ms_cell,
    name_cell,
    notable_rows,
    place_cell,
    section,
    split_cell,
)

_TOP_LAUNCHES = 10
_RATED_BYTES = 1 << 20  # the rate of a smaller kernel says only how long a launch takes
_STATISTICS = ("count", "total ms", "median ms", "min ms", "max ms")


def phases(trace: TraceAnalysis) -> list[str]:
    table = trace.table("phases").reset_index()
    if trace.run.profiler_ns and trace.run.users_ns:
        shares = table["wall_ms"] * 1e6 / trace.run.users_ns
        table["share"] = shares.where(table["phase"] != "profiler")
    figures = table[["wall_ms", "busy_ms", "count", "bytes"]].astype(float)
    table = table[(figures > 0).any(axis="columns")]
    columns: dict[str, tuple[str, Callable[[Any], str]]] = {
        "phase": ("phase", str),
        "wall_ms": ("wall ms", ms_cell),
        "share": ("share", formatting.percent),
        "busy_ms": ("busy ms", ms_cell),
        "count": ("count", lambda count: "" if formatting.is_absent(count) else f"{count:,}"),
        "bytes": (
            "bytes",
            lambda size: "" if formatting.is_absent(size) else formatting.size(size),
        ),
    }
    shown = {name: column for name, column in columns.items() if table[name].notna().any()}
    return section(
        [title for title, _ in shown.values()],
        table,
        lambda row: [write(row[name]) for name, (_, write) in shown.items()],
        limit=len(table),
    )


def timers(trace: TraceAnalysis, limit: int | None = None) -> list[str]:
    """The totals, each indented under its parent."""
    table = trace.table("timers")
    table = table[table["region"].isna()]
    rows, depth = outline(table)
    return section(
        ["timer", "side", "ms", "count"],
        table.iloc[rows].assign(depth=depth),
        lambda row: [
            "  " * row["depth"] + name_cell(row["name"]),
            row["side"],
            formatting.ABSENT if formatting.is_absent(row["ms"]) else f"{row['ms']:.3f}",
            count_cell(row["count"]),
        ],
        left={0, 1},
        limit=limit or len(table),
    )


def kernels(trace: TraceAnalysis) -> list[str]:
    table = with_labels(trace.table("kernels"), trace.table("launches"))
    table["gb_per_s"] = table["gb_per_s"].where(table["footprint_bytes"].fillna(0) >= _RATED_BYTES)
    extras: dict[str, tuple[str, Callable[[Any], str]]] = {
        "local_sizes": ("local", name_cell),
        "gb_per_s": ("GB/s", lambda rate: _estimate(formatting.number(rate))),
        "share_of_ceiling": ("of ceiling", lambda share: _estimate(formatting.percent(share))),
        "differs_by": ("differs by", name_cell),
    }
    extras = {name: extras[name] for name in extras if table[name].head(TOP_ROWS).notna().any()}
    header = ["kernel", *_STATISTICS, *(title for title, _ in extras.values())]
    return section(
        header,
        table,
        lambda row: [
            name_cell(row["kernel"]),
            *_statistics(row),
            *(write(row[name]) for name, (_, write) in extras.items()),
        ],
        left={0, len(header) - 1} if "differs_by" in extras else {0},
    )


def launches(trace: TraceAnalysis) -> list[str]:
    """Kernels with several local sizes or many builds, quickest first: a tuning loop's result."""
    table, every = trace.table("launches"), trace.table("kernels")
    family = (
        table["kernel"].map(stem, na_action="ignore") if len(every) > TOP_ROWS else table["kernel"]
    )
    table = table.assign(family=family, differs_by=table["kernel"].map(distinctions(every)))
    tuned = table[table.duplicated(["family", "global_size"], keep=False)]
    last = ["differs by"] if tuned["differs_by"].notna().any() else []
    header = ["kernel", "global", "local", *_STATISTICS, *last]
    return section(
        header,
        tuned.sort_values(["family", "median_ms"], kind="stable"),
        lambda row: [
            name_cell(row["kernel"]),
            range_text(row["global_size"]),
            range_text(row["local_size"]),
            *_statistics(row),
            *(name_cell(row["differs_by"]) for _ in last),
        ],
        left={0, len(header) - 1} if last else {0},
        limit=_TOP_LAUNCHES,
    )


def waits(trace: TraceAnalysis) -> list[str]:
    """The waits of each line, taken together."""
    table = trace.table("waits")
    groups = table.groupby(["name", "kind", "file", "line"], dropna=False, sort=False)
    sums = groups[["wait_ms", *PHASE_COLUMNS]].sum().assign(count=groups.size()).reset_index()
    return section(
        ["wait", "at", "count", "ms", "spent on"],
        notable_rows(trace, sums, "wait_ms"),
        lambda row: [
            name_cell(row["name"])
            + ("" if row["kind"] in ("wait", "blocking") else f" ({row['kind']})"),
            place_cell(row),
            count_cell(row["count"]),
            ms_cell(row["wait_ms"]),
            split_cell(row, limit=4),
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
    return section(
        ["region", "at", "count", "total ms", "device ms", "first ms", "later ms", "spent on"],
        summary.reset_index().sort_values("total_ms", ascending=False, kind="stable"),
        lambda row: [
            name_cell(row["name"]),
            place_cell(row),
            count_cell(row["count"]),
            *(ms_cell(row[f"{name}_ms"]) for name in ("total", "device", "first", "later")),
            split_cell(row, limit=2),
        ],
        left={0, 1, 7},
    )


def processes(trace: TraceAnalysis) -> list[str]:
    table = trace.table("processes")
    return section(
        ["process", "pid", "ms", "exit status", "command"],
        table.reset_index() if len(table) > 1 else table[:0],
        lambda row: [
            str(row["index"]),
            _plain_number(row["pid"]),
            ms_cell(_lifetime_ms(row)),
            _plain_number(row["exit_status"]),
            name_cell(row["command"]),
        ],
        left={0, 4},
    )


def _lifetime_ms(row: Row) -> float | None:
    start, end = row["start_ns"], row["end_ns"]
    return None if formatting.is_absent(start) or formatting.is_absent(end) else (end - start) / 1e6


def _plain_number(value: Any) -> str:
    return formatting.ABSENT if formatting.is_absent(value) else str(value)


def predictions(trace: TraceAnalysis) -> list[str]:
    """What halving the largest families would gain."""
    shares = trace.table("phases")["share"].drop("profiler")
    by_family = shares.groupby({phase.label: phase.family for phase in Phase})
    largest = by_family.sum().drop("other").nlargest(2)
    gains = []
    for family in largest.index[largest >= 5 * NOTABLE]:
        wall_ms, _, speedup = trace.what_if({family: 0.5})
        if wall_ms is not None and speedup is not None:
            # Without the profiler's own time, like the headline and the speed-up.
            wall = formatting.duration(wall_ms * 1e6 - trace.run.profiler_ns)
            gains.append(f"half the {family} time, {wall} ({speedup:.2f}×)")
    return [f"Estimated wall time with {'; with '.join(gains)}."] if gains else []


def _statistics(row: Row) -> list[str]:
    times = [ms_cell(row[f"{name}_ms"]) for name in ("total", "median", "min", "max")]
    return [count_cell(row["count"]), *times]


def _estimate(text: str) -> str:
    return text if text == formatting.ABSENT else f"~{text}"
