"""Starting and stopping. Recordings may nest or overlap: each is a part of the one journal."""

from __future__ import annotations

import atexit
import os
import threading
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from offload_nb.capture.opencl.native import _hooks, final_wait, journal, loaders, platforms
from offload_nb.capture.opencl.native.assemble import Assembly
from offload_nb.capture.opencl.native.catalog import Catalog
from offload_nb.capture.opencl.native.journal import Snapshot
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Timebase
from offload_nb.model import MISSING, Recording

if TYPE_CHECKING:
    from offload_nb.capture.opencl.workgroups.tracing import Tracing

IN_CHILD = "This process is a fork of the one that began the recording, so nothing was recorded."
TRACER_IN_USE = "No work-groups were traced, because another recording was already tracing them."

_lock = threading.RLock()
_running: list[NativeRecorder] = []
_threads: dict[int, threading.Thread] = {}  # by the journal's row


class NativeRecorder:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._max_calls = min(int(options.max_calls), journal.MOST_CALLS)
        self._notes: list[str] = []
        self._unseen: tuple[str, ...] = ()
        self._cut_at = MISSING
        self._seen: tuple[Snapshot, list[platforms.Platform], dict[int, str]] | None = None
        self._workgroups: Tracing | None = None
        if options.workgroups:
            with _lock:
                self._prepare_workgroups()

    def _prepare_workgroups(self) -> None:
        from offload_nb.capture.opencl.workgroups.tracing import Tracing

        if any(other._workgroups for other in _running):
            self._notes.append(TRACER_IN_USE)
        else:
            self._workgroups = Tracing(self._options)

    def start(self) -> None:
        with _lock:
            self._join()

    def _join(self) -> None:
        loaders.watch()
        _hooks.attach()
        if _running:
            _hooks.collect()  # so that only what is really in flight counts as earlier work
            _note_cuts()
        else:
            _hooks.open(threading._active, _threads)  # type: ignore[attr-defined]
        if self._workgroups and self._workgroups.api:
            _hooks.trace_workgroups(self._workgroups.api)
        self._start = journal.mark()
        _threads[self._start.thread] = threading.current_thread()
        _running.append(self)
        _hooks.new_epoch()
        _configure()
        self._start = journal.mark()

    def wait(self) -> None:
        if self in _running:
            final_wait.wait(self._start, _hooks.now(), self._notes)

    def stop(self) -> None:
        with _lock:
            if self in _running:
                self._leave(journal.mark())
            elif not _running:  # `start` failed part of the way
                _close()

    def _leave(self, end: journal.Mark) -> None:
        """Keep the rows up to `end`. A failure in one step skips none of the later ones."""
        with ExitStack() as steps:  # they run last to first
            is_last = all(other is self for other in _running)
            steps.callback(_close if is_last else _configure)
            steps.callback(self._keep, end)
            steps.callback(_hooks.unhook if is_last else _hooks.collect)
            if self._workgroups:
                steps.callback(_hooks.trace_workgroups, None)
            steps.callback(_running.remove, self)
            _note_cuts()

    def _keep(self, end: journal.Mark) -> None:
        blind = list(platforms.blind_spots(saw_calls=end.calls > self._start.calls))
        self._notes += [spot.note for spot in blind]
        self._unseen = tuple(dict.fromkeys(spot.unseen for spot in blind if spot.unseen))
        snapshot = Snapshot.between(self._start, end)
        names = {row: thread.name for row, thread in _threads.copy().items()}
        self._seen = snapshot, platforms.found(), names
        if self._workgroups and not (snapshot.commands["status"] == journal.PENDING).any():
            self._workgroups.gather(drained=True)

    def recording(self, timebase: Timebase) -> Recording:
        if self._seen is None:
            return Recording(notes=tuple(self._notes))
        (snapshot, found, names), self._seen = self._seen, None

        def thread(index: int) -> int:
            """One that never called with the GIL held has no name: it may not be Python's."""
            if index == snapshot.start.thread:
                return 0
            return timebase.threads.row(int(snapshot.threads["ident"][index]), names.get(index))

        catalog = Catalog(snapshot, found, thread, timebase)
        assembly = Assembly(catalog, self._max_calls, self._cut_at)
        recording = assembly.recording()
        recording = replace(recording, notes=(*self._notes, *recording.notes), unseen=self._unseen)
        if self._workgroups:
            return self._workgroups.finish(recording, assembly.command_rows)
        return recording


def _configure() -> None:
    limit = max(recorder._start.calls + recorder._max_calls for recorder in _running)
    _hooks.configure(limit, any(recorder._options.sync for recorder in _running))


def _note_cuts() -> None:
    """The journal is cut once every recording is full, and forgets that when a new one starts."""
    cut_at = journal.mark().cut_at
    for recorder in _running:
        if recorder._cut_at == MISSING:
            recorder._cut_at = cut_at


def _close() -> None:
    loaders.stop_watching()
    _hooks.close()
    _threads.clear()


def _disown_recordings() -> None:
    """The extension has already removed its hooks from this child."""
    global _lock
    _lock = threading.RLock()
    for recorder in _running:
        recorder._notes = [IN_CHILD]
    if _running:
        loaders.stop_watching()
    _running.clear()
    _threads.clear()


@atexit.register
def _stop_all() -> None:
    """No hook may look at Python's frames while the interpreter takes them apart."""
    for recorder in _running[::-1]:
        recorder.stop()


os.register_at_fork(after_in_child=_disown_recordings)
