"""The costly lines and functions, in the text report. `~` marks what rests on samples."""

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.views.text.cells import (
    NOTABLE,
    Row,
    ms_cell,
    name_cell,
    notable_rows,
    place_cell,
    section,
    split_cell,
)

_TOP_LINES = 10
_TOP_FUNCTIONS = 8
_SOURCE_WIDTH = 48
_HOST_PARTS = {
    "host_blocked_ms": "blocked",
    "host_ready_ms": "waiting for a core",
    "host_library_ms": "in libraries",
}
_NOTABLE_PART = 0.2  # of a line's host time


def tables(trace: TraceAnalysis) -> list[list[str]]:
    parts = [part for part in (_lines(trace), _functions(trace)) if part]
    if parts and trace.run.host_time.sample_count:
        samples = formatting.counted(trace.run.host_time.sample_count, "sample")
        parts[-1].append(f"~ An estimate, from {samples} of the host time.")
    return parts


def _lines(trace: TraceAnalysis) -> list[str]:
    """By their own time, and then those that only call costly code."""
    table, sampled = trace.table("lines"), trace.run.host_time.sampled
    least_ms = NOTABLE * (trace.wall_ms or 0)
    calls_others = table["inclusive_ms"] - table["wall_ms"] >= max(least_ms, 1e-6)
    own = notable_rows(trace, table, "wall_ms")
    callers = notable_rows(
        trace, table[calls_others].drop(own.index, errors="ignore"), "inclusive_ms"
    )
    inclusive = ["inclusive ms"] if calls_others.any() else []

    def cells(row: Row) -> list[str]:
        estimated = sampled and not formatting.is_absent(row["host_library_ms"])
        source = "" if formatting.is_absent(row["source"]) else row["source"]
        return [
            place_cell(row),
            *_times(row, estimated)[: 1 + len(inclusive)],
            _spent_on(row, estimated) if row["wall_ms"] >= least_ms else "",
            formatting.abridged(source, _SOURCE_WIDTH),
        ]

    header = ["line", "wall ms", *inclusive, "spent on", "source"]
    left = {0, len(header) - 2, len(header) - 1}
    limit = min(len(own), _TOP_LINES) + min(len(callers), _TOP_LINES // 2)
    shown = [own[:_TOP_LINES], callers, own[_TOP_LINES:]]
    return section(header, pd.concat(shown), cells, left=left, limit=limit)


def _functions(trace: TraceAnalysis) -> list[str]:
    """Without a cell or a module itself, which its lines stand for."""
    table, sampled = trace.table("functions"), trace.run.host_time.sampled
    table = table[(table["name"] != "<module>") | table["package"].notna()]
    return section(
        ["function", "in", "wall ms", "inclusive ms", "spent on"],
        notable_rows(trace, table, "inclusive_ms"),
        lambda row: [
            name_cell(row["name"]),
            place_cell(row) if formatting.is_absent(row["package"]) else name_cell(row["package"]),
            *_times(row, sampled),
            split_cell(row, limit=2, estimated=sampled),
        ],
        left={0, 1, 4},
        limit=_TOP_FUNCTIONS,
    )


def _times(row: Row, estimated: bool) -> list[str]:
    own = estimated and row["host_ms"] > 0
    whole = own or (estimated and row["inclusive_ms"] > row["wall_ms"])
    return ["~" * own + ms_cell(row["wall_ms"]), "~" * whole + ms_cell(row["inclusive_ms"])]


def _spent_on(row: Row, estimated: bool) -> str:
    text, host_ms = split_cell(row, limit=2, estimated=estimated), row["host_ms"]
    if host_ms < _NOTABLE_PART * row["wall_ms"] or not host_ms:
        return text
    parts = [
        f"{formatting.percent(min(row[column] / host_ms, 1))} {words}"
        for column, words in _HOST_PARTS.items()
        if row[column] >= _NOTABLE_PART * host_ms
    ]
    host = f"host ~{ms_cell(host_ms)}"
    return text.replace(host, f"{host} ({', '.join(parts)})") if parts else text
