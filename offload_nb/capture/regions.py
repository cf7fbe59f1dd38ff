"""Stretches of code that the user names."""

import inspect
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import ParamSpec, TypeVar

from offload_nb.capture.sites import Place, is_user_file, user_place
from offload_nb.errors import OptionError
from offload_nb.model import MISSING, Recording, Regions, Site
from offload_nb.model.numbering import Numbering

P = ParamSpec("P")
R = TypeVar("R")

_LAZY_KINDS = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)

_open_logs: list["RegionLog"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open_logs.clear)


def region(name: str) -> "Region":
    """Name a stretch of code, to get a row in `Trace.regions` each time it runs.

    Use it as `with region("step"):` or as the decorator `@region("step")`. Regions can nest, and
    do nothing outside a recording.
    """
    if not isinstance(name, str):
        raise OptionError(f'A region needs a name, as in region("step"), not {name!r}.')
    return Region(name)


class Region:
    """A context manager and decorator. It keeps no state, so threads and recursion can share it."""

    __slots__ = ("name", "place")

    def __init__(self, name: str, place: Place | None = None) -> None:
        self.name = name
        self.place = place

    def __enter__(self) -> None:
        if _open_logs:
            place = self.place or user_place(sys._getframe(1))
            for log in tuple(_open_logs):
                log.enter(self, place)

    def __exit__(self, *exception: object) -> None:
        if _open_logs:
            for log in tuple(_open_logs):
                log.leave(self)

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        if any(is_lazy(function) for is_lazy in _LAZY_KINDS):
            raise OptionError(
                f"region({self.name!r}) cannot decorate a generator or an `async def`, whose body "
                f"runs after the call returns. Put `with onb.region({self.name!r}):` inside it."
            )
        code = getattr(inspect.unwrap(function), "__code__", None)
        own = code is not None and is_user_file(code.co_filename)
        scope = Region(self.name, (code.co_filename, code.co_firstlineno) if code and own else None)

        @wraps(function)
        def in_region(*args: P.args, **kwargs: P.kwargs) -> R:
            with scope:
                return function(*args, **kwargs)

        return in_region


@dataclass(slots=True, eq=False)
class _Activation:
    region: Region
    place: Place | None
    thread: threading.Thread
    parent: "_Activation | None"
    start: int
    end: int | None = None


class RegionLog:
    """The activations of regions during one recording."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._cut = False
        self._now: Callable[[], int] = int
        self._closed_at = 0
        self._activations: list[_Activation] = []
        self._stacks: dict[threading.Thread, list[_Activation]] = {}

    def open(self, now: Callable[[], int]) -> None:
        self._now = now
        _open_logs.append(self)

    def close(self) -> None:
        self._closed_at = self._now()
        if self in _open_logs:
            _open_logs.remove(self)

    def enter(self, region: Region, place: Place | None) -> None:
        thread = threading.current_thread()
        stack = self._stacks.setdefault(thread, [])
        activation = _Activation(region, place, thread, stack[-1] if stack else None, self._now())
        stack.append(activation)
        if len(self._activations) < self._limit:
            self._activations.append(activation)
        else:
            self._cut = True

    def leave(self, region: Region) -> None:
        # It is not the innermost if generators interleave, and absent if it began before us.
        stack = self._stacks.get(threading.current_thread(), [])
        for activation in reversed(stack):
            if activation.region is region:
                activation.end = self._now()
                stack.remove(activation)
                return

    def add_to(self, recording: Recording) -> Recording:
        """The recording with these regions. One that is still open ends where the code did."""
        if not self._activations:
            return recording
        activations = sorted(self._activations, key=lambda activation: activation.start)
        rows = {activation: row for row, activation in enumerate(activations)}
        names = Numbering(recording.names)
        sites = Numbering(recording.sites)
        threads, thread_ids = _number_threads(recording, list(self._stacks))
        last = self._closed_at
        regions = Regions.from_rows(
            {
                "start": min(a.start, last),
                "end": last if a.end is None else min(a.end, last),
                "name": names[a.region.name],
                "site": sites[Site(*a.place)] if a.place else MISSING,
                "thread": thread_ids[a.thread],
                "parent": rows.get(a.parent, MISSING) if a.parent else MISSING,
            }
            for a in activations
        )
        cut = f"Only the first {self._limit:,} activations of regions were kept (max_calls)."
        return replace(
            recording,
            regions=regions,
            names=names.items(),
            sites=sites.items(),
            threads=threads,
            notes=(*recording.notes, cut) if self._cut else recording.notes,
        )


def _number_threads(
    recording: Recording, threads: list[threading.Thread]
) -> tuple[tuple[str, ...], dict[threading.Thread, int]]:
    """The recording's threads, and after them those that ran a region but made no call."""
    names = list(recording.threads)
    # A new thread can inherit the ident of one that has ended, but hardly its name too.
    idents = recording.meta["thread_idents"]
    by_name = {pair: row for row, pair in enumerate(zip(idents, names, strict=True))}
    by_ident = {ident: row for row, ident in enumerate(idents)}
    rows = {}
    for thread in threads:
        rows[thread] = by_name.get(
            (thread.ident, thread.name), by_ident.get(thread.ident, len(names))
        )
        if rows[thread] == len(names):
            names.append(thread.name)
    return tuple(names), rows
