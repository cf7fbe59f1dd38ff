"""The widgets that `show` made and nobody else holds: closed once their output is gone.

A page that is reloaded during a running cell lists the kernel's widgets, and then asks each for
its state. If one closes in between, ipywidgets waits for it for ever and restores none
(`_loadFromKernelModels` in packages/base-manager/src/manager-base.ts). So the closing waits for
word from the page.
"""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

CAPACITY = 32
"""Older views fall back to their static output. Not every front end says which cell it runs."""


class Closable(Protocol):
    def close(self) -> None: ...
    def when_restored(self, react: Callable[[], None]) -> None: ...


class _Entry(NamedTuple):
    widget: Closable
    cell: str | None
    request: str | None


class OpenWidgets:
    def __init__(self) -> None:
        self._entries: deque[_Entry] = deque()
        self._outdated: deque[Closable] = deque()

    def add(self, widget: Closable, request: Mapping[str, Any]) -> None:
        """Keep a widget made while the kernel serves this request."""
        metadata = request.get("metadata") or {}
        new = _Entry(widget, metadata.get("cellId"), request.get("header", {}).get("msg_id"))
        deleted = metadata.get("deletedCells") or ()
        for entry in list(self._entries):
            rerun = entry.cell == new.cell and entry.request != new.request
            if entry.cell is not None and (rerun or entry.cell in deleted):
                self._entries.remove(entry)
                self._outdated.append(entry.widget)
        self._entries.append(new)
        if len(self._entries) + len(self._outdated) > CAPACITY:
            (self._outdated.popleft() if self._outdated else self._entries.popleft().widget).close()
        if self._outdated:
            widget.when_restored(self._close_outdated)

    def _close_outdated(self) -> None:
        while self._outdated:
            self._outdated.popleft().close()
