"""Stretches of code that the user names."""

import inspect
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import ParamSpec, TypeVar

from offload_nb.capture.options import Options
from offload_nb.capture.ownership import is_user_file
from offload_nb.capture.recorder import Timebase, now
from offload_nb.capture.sites import Place, user_place
from offload_nb.errors import OptionError
from offload_nb.model import MISSING, Recording, Regions, Site
from offload_nb.model.numbering import Numbering

P = ParamSpec("P")
R = TypeVar("R")

_LAZY_KINDS = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)

_running: list["RegionRecorder"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_running.clear)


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
        if _running:
            place = self.place or user_place(sys._getframe(1))
            for recorder in tuple(_running):
                recorder.enter(self, place)

    def __exit__(self, *exception: object) -> None:
        if _running:
            for recorder in tuple(_running):
                recorder.leave(self)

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


class RegionRecorder:
    """The activations of regions during one recording."""

    def __init__(self, options: Options) -> None:
        self._limit = options.max_calls
        self._cut = False
        self._activations: list[_Activation] = []
        self._stacks: dict[threading.Thread, list[_Activation]] = {}

    def start(self) -> None:
        _running.append(self)

    def wait(self) -> None:
        """Regions have no work of their own."""

    def stop(self) -> None:
        if self in _running:
            _running.remove(self)

    def enter(self, region: Region, place: Place | None) -> None:
        thread = threading.current_thread()
        stack = self._stacks.setdefault(thread, [])
        activation = _Activation(region, place, thread, stack[-1] if stack else None, now())
        stack.append(activation)
        if len(self._activations) < self._limit:
            self._activations.append(activation)
        else:
            self._cut = True

    def leave(self, region: Region) -> None:
        # It is not the innermost if generators interleave, and absent if it began before us.
        stack = self._stacks.get(threading.current_thread(), [])
        for depth in reversed(range(len(stack))):
            if stack[depth].region is region:
                stack.pop(depth).end = now()
                return

    def recording(self, timebase: Timebase) -> Recording:
        """A region that is still open ends where the code did."""
        activations = sorted(self._activations, key=lambda activation: activation.start)
        rows = {activation: row for row, activation in enumerate(activations)}
        names: Numbering[str] = Numbering()
        sites: Numbering[Site] = Numbering()

        def instant(at: int | None) -> int:
            last = timebase.code_end
            return max(min(last if at is None else at, last) - timebase.origin, 0)

        regions = Regions.from_rows(
            {
                "start": instant(a.start),
                "end": instant(a.end),
                "name": names[a.region.name],
                "site": sites[Site(*a.place)] if a.place else MISSING,
                "thread": timebase.threads.row(a.thread.ident or 0, a.thread.name),
                "parent": rows.get(a.parent, MISSING) if a.parent else MISSING,
            }
            for a in activations
        )
        cut = f"Only the first {self._limit:,} activations of regions were kept (max_calls)."
        return Recording(
            regions=regions,
            names=names.items(),
            sites=sites.items(),
            notes=(cut,) if self._cut else (),
        )
