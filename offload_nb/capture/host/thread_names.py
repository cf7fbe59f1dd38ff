"""The names of threads, which may have ended by the time that their samples are read."""

import os
import threading
import weakref
from collections.abc import Callable
from functools import wraps

_MOST = 100_000

Start = Callable[[threading.Thread], None]

_watching: list["ThreadNames"] = []
_patches: list[tuple[Start, Start]] = []  # ours, and what it stands in for


class ThreadNames:
    """By native id, since a new thread often gets the ident of the last. It keeps none alive."""

    def __init__(self) -> None:
        self._threads: dict[int | None, tuple[str, weakref.ref[threading.Thread]]] = {}
        self._names: dict[int | None, str] = {}
        self.earlier: frozenset[int | None] = frozenset()  # were there before the recording
        self.later: frozenset[int | None] = frozenset()  # were there after it

    def name(self, native_id: int) -> str | None:
        return self._names.get(native_id)

    def start(self) -> None:
        _watching.append(self)
        if not _patches:
            _patch_start()
        running = threading.enumerate()
        self.earlier = frozenset(thread.native_id for thread in running)
        self._add(*running)

    def stop(self) -> None:
        if self in _watching:
            _watching.remove(self)
        _restore_start()
        running = threading.enumerate()
        self.later = frozenset(thread.native_id for thread in running)
        self._add(*running)
        for native_id, (first_name, reference) in self._threads.copy().items():
            thread = reference()
            self._names[native_id] = first_name if thread is None else thread.name
        self._threads.clear()

    def _add(self, *threads: threading.Thread) -> None:
        if len(self._threads) < _MOST:
            self._threads |= {t.native_id: (t.name, weakref.ref(t)) for t in threads}


def _patch_start() -> None:
    original = threading.Thread.start

    @wraps(original)
    def start(self: threading.Thread) -> None:
        original(self)
        for names in tuple(_watching):
            names._add(self)

    _patches.append((start, original))
    threading.Thread.start = start  # type: ignore[method-assign]


def _restore_start() -> None:
    """Ours stays if another library has wrapped it in turn."""
    for ours, original in [] if _watching else tuple(_patches):
        if threading.Thread.start is ours:
            threading.Thread.start = original  # type: ignore[method-assign, assignment]
            _patches.clear()


def _forget() -> None:
    _watching.clear()
    _restore_start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
