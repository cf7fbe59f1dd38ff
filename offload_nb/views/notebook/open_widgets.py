"""The widgets that `show` made and nobody else holds: closed once their output is gone."""

from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

CAPACITY = 32
"""Older views fall back to their static output. Not every front end says which cell it runs."""


class Closable(Protocol):
    def close(self) -> None: ...


class _Entry(NamedTuple):
    widget: Closable
    cell: str | None
    request: str | None


class OpenWidgets:
    def __init__(self) -> None:
        self._entries: deque[_Entry] = deque()

    def add(self, widget: Closable, request: Mapping[str, Any]) -> None:
        """Keep a widget made while the kernel serves this request."""
        metadata = request.get("metadata") or {}
        new = _Entry(widget, metadata.get("cellId"), request.get("header", {}).get("msg_id"))
        deleted = metadata.get("deletedCells") or ()
        for entry in list(self._entries):
            rerun = entry.cell == new.cell and entry.request != new.request
            if entry.cell is not None and (rerun or entry.cell in deleted):
                self._entries.remove(entry)
                entry.widget.close()
        self._entries.append(new)
        if len(self._entries) > CAPACITY:
            self._entries.popleft().widget.close()
