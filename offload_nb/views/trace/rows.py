"""Some rows of a table, written out for table.js."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.tables.columns import PHASE_COLUMNS
from offload_nb.analysis.tables.runs import RATE_COLUMNS
from offload_nb.model import Phase
from offload_nb.model.columns import Column
from offload_nb.views.page import Answer
from offload_nb.views.trace.selection import Selection
from offload_nb.views.trace.tables import LinkedTable

_TITLES = {
    **RATE_COLUMNS,
    "gb_per_s": "GB/s",
    "passed_gb_per_s": "~GB/s",
    "share_of_ceiling": "~of ceiling",
    "local_sizes": "local size",
    "where": "line",
    "split": "by phase",
    "ms": "time",
    "device_ms": "on device",
    "call_ms": "in call",
    "host_running_ms": "running",
    "host_blocked_ms": "blocked",
    "host_ready_ms": "waiting for a core",
    "host_library_ms": "in libraries",
    "allocated_bytes": "allocated",
    "local_mem_bytes": "local memory",
    "private_mem_bytes": "private memory",
}
_SORTED_BY = {"where": "line", "split": None, "global_size": None, "local_size": None}


class Rows:
    def __init__(self, table: LinkedTable) -> None:
        self._table = table
        self._columns = [name for name in table.columns if self._has_values(name)]
        self._orders: dict[tuple[str, bool], Column] = {}

    def page(
        self, selection: Selection, sort: Sequence[Any] | None, first: int, count: int
    ) -> Answer:
        """The selected rows from `first` on; `sort` is a column and whether it descends."""
        order = self._order(sort)
        selected = order[self._table.selected(selection)[order]]
        first = max(0, min(first, (len(selected) - 1) // count * count))
        return {
            **self._write(selected[first : first + count]),
            "first": first,
            "total": len(selected),
        }

    def leading(self, count: int, members: int) -> Answer:
        """The first rows of the whole table and of each phase, for a file to filter and sort."""
        order = self._order(None)
        kept = np.arange(len(order)) < count
        if "phases" in self._table.facts:
            phases = self._table.facts["phases"][order]
            for phase in Phase:
                kept[np.flatnonzero(phases & (1 << phase))[:count]] = True
        rows, summed = order[kept], self._table.members
        in_table = np.argsort(rows)  # ties keep the table's order, as they do live
        orders = {
            name: [in_table[self._sorted(name, way, rows[in_table])] for way in (False, True)]
            for name in self._columns
            if _SORTED_BY.get(name, name)
        }
        exported = {**self._write(rows), "first": 0, "total": len(rows), "orders": orders}
        return exported | (summed.export(rows, members) if summed else {})

    def _order(self, sort: Sequence[Any] | None) -> Column:
        name, descending = sort or (self._table.longest, True)
        if name not in self._columns:
            return np.arange(len(self._table.frame))
        if (name, descending) not in self._orders:
            self._orders[name, descending] = self._sorted(name, descending, slice(None))
        return self._orders[name, descending]

    def _sorted(self, name: str, descending: bool, rows: Column | slice) -> Column:
        values = self._table.frame[_SORTED_BY.get(name) or name].iloc[rows].reset_index(drop=True)
        return values.sort_values(ascending=not descending, kind="stable").index.to_numpy()

    def _has_values(self, name: str) -> bool:
        frame = self._table.frame
        if name == "split":
            return bool(frame[list(PHASE_COLUMNS)].notna().any(axis=None))
        name = "file" if name == "where" else name
        return name in frame and bool(frame[name].notna().any())

    def _write(self, rows: Column) -> Answer:
        table, frame = self._table, self._table.frame.iloc[rows]
        cells = zip(*(_cells(frame, name) for name in self._columns), strict=True)
        facts = {name: values[rows].tolist() for name, values in table.facts.items()}
        return {
            "columns": [self._heading(name) for name in self._columns],
            "rows": [
                {"cells": row, "facts": {name: values[i] for name, values in facts.items()}}
                for i, row in enumerate(cells)
            ],
            "length": len(table.frame),
            "longest": table.longest,
            "selects": table.selects,
            "note": table.note,
            "sums": table.members is not None,
        }

    def _heading(self, name: str) -> Answer:
        frame = self._table.frame
        numeric = name in frame and pd.api.types.is_numeric_dtype(frame[name])
        title = name.removesuffix("_ms").removesuffix("_ns").replace("_", " ")
        return {
            "name": name,
            "title": _TITLES.get(name, title),
            "kind": name if name in ("split", "phase", "source") else "number" * numeric or "text",
            "sortable": _SORTED_BY.get(name, name) is not None,
        }


def _cells(frame: pd.DataFrame, name: str) -> list[Any]:
    if name == "where":
        return [
            formatting.place(*where) for where in zip(frame["file"], frame["line"], strict=True)
        ]
    if name == "split":
        return list((frame[list(PHASE_COLUMNS)].fillna(0).to_numpy() * 1e6).tolist())
    return [
        formatting.ABSENT if formatting.is_absent(v) else _cell(name, v)
        for v in frame[name].tolist()
    ]


def _cell(name: str, value: Any) -> str:
    if value == 0 and name.startswith(("host_", "own_", "allocated_")):
        return "0"
    if name == "ms" or name.endswith("_ms"):
        return formatting.millis(value)
    if name.endswith("_ns"):
        return f"{value / 1e6:,.3f} ms"
    if name.endswith("bytes"):
        return formatting.size(value)
    if name == "share_of_ceiling":
        return formatting.percent(value)
    if isinstance(value, float):
        return formatting.number(value)
    if isinstance(value, tuple):
        return "×".join(map(str, value))
    return f"{value:,}" if isinstance(value, int) else str(value)
