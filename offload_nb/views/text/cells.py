"""What the tables of the text report share: their length, and how their cells are written."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.tables.columns import PHASE_LABELS
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.views.text.table import render

Row = Mapping[Hashable, Any]

TOP_ROWS = 5
_NAME_END = 16
_NAME_WIDTH = 40
# Less than this share of the wall time is not worth a row.
NOTABLE = 0.02


def section(
    header: Sequence[str],
    table: pd.DataFrame,
    cells: Callable[[Row], Sequence[str]],
    *,
    left: Collection[int] = (0,),
    limit: int = TOP_ROWS,
) -> list[str]:
    if table.empty:
        return []
    shown = render(header, map(cells, table.head(limit).to_dict("records")), left)
    return shown if len(table) <= limit else [*shown, f"and {len(table) - limit:,} more"]


def notable_rows(trace: TraceAnalysis, table: pd.DataFrame, column: str) -> pd.DataFrame:
    notable = table[table[column] >= NOTABLE * (trace.wall_ms or 0)]
    return notable.sort_values(column, ascending=False, kind="stable")


def split_cell(row: Row, limit: int, *, estimated: bool = False) -> str:
    """The largest phases of a row, in ms. Its host time may be an estimate."""
    parts = {label: row[f"{label}_ms"] for label in PHASE_LABELS if row[f"{label}_ms"] > 0}
    least = sum(parts.values()) / 1000
    largest = sorted(parts, key=parts.__getitem__, reverse=True)[:limit]
    return ", ".join(
        f"{label} {'~' * (estimated and label == 'host')}{ms_cell(parts[label])}"
        for label in largest
        if parts[label] >= least
    )


def ms_cell(ms: Any) -> str:
    if formatting.is_absent(ms) or ms == 0 or ms >= 0.1:
        return formatting.number(ms)
    return f"{ms:.3f}" if ms >= 0.0005 else "<0.001"


def count_cell(count: Any) -> str:
    return formatting.ABSENT if formatting.is_absent(count) else f"{count:,}"


def name_cell(name: Any) -> str:
    """A long name loses its middle: its end tells it from its namesakes."""
    if formatting.is_absent(name):
        return formatting.ABSENT
    if len(name) <= _NAME_WIDTH:
        return str(name)
    return formatting.abridged(name, _NAME_WIDTH - _NAME_END) + str(name[-_NAME_END:])


def place_cell(row: Row) -> str:
    """A long path loses its beginning, which says the least."""
    return formatting.abridged(formatting.place(row["file"], row["line"])[::-1], _NAME_WIDTH)[::-1]
