"""CUDA's recorder. It attaches to CUPTI only in a process that can be seen to use CUDA."""

from __future__ import annotations

import atexit
import os
import threading
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from offload_nb import interrupts
from offload_nb.capture.after_import import AfterImport
from offload_nb.capture.cuda import driver, frameworks
from offload_nb.capture.cuda.library import Unavailable
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Recorder, Silent, Timebase, now
from offload_nb.model import Recording

if TYPE_CHECKING:
    from offload_nb.capture.cuda.attachment import Attachment
    from offload_nb.capture.cuda.capture import Capture

NOT_BUILT = (
    "The C extension for CUDA was not built. Install a C compiler and Python's headers, and "
    "reinstall offload-nb."
)
STARTED_UNSEEN = (
    "The code started CUDA through a library that is not known to use it. Run it again, or ask "
    "for CUDA with --runtime cuda."
)
IN_FORK = "This process is a fork of one that had used CUPTI."

_LARGEST_LIMIT = 2**30  # the extension counts rows in 32 bits

_lock = threading.RLock()
_running: list[CudaRecorder] = []
_attachment: Attachment | None = None
_has_attached = False
_is_fork = False


def cuda_recorder(options: Options) -> Recorder:
    return CudaRecorder(options) if options.records("cuda") else Silent()


class CudaRecorder:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._watches: list[AfterImport] = []
        self._capture: Capture | None = None
        self._why_unseen: str | None = None
        self._in_use = False
        # The first time, CUPTI waits for the running kernels, which `start` must not.
        self._drained = not _has_attached and self._is_wanted()
        if self._drained:
            with _lock, interrupts.deferred(), suppress(Unavailable):
                if not _has_attached:
                    _attach().release()

    def _is_wanted(self) -> bool:
        if self._options.runtimes is None:
            if not driver.is_installed():
                return False
            if not (frameworks.imported() or driver.devices_in_use()):
                return False
        return driver.load() is not None

    def start(self) -> None:
        with _lock:
            _running.append(self)
            self._thread = threading.get_native_id()
            if self._is_wanted():
                self._join()
            elif driver.is_installed():
                self._watches = frameworks.on_import(self._join_after_import)

    def _join_after_import(self) -> None:
        with _lock, interrupts.deferred():
            began = now()
            if self in _running and not (self._capture or self._why_unseen) and self._is_wanted():
                self._join()
                if self._capture:
                    self._capture.note_attaching(began)

    def _join(self) -> None:
        global _attachment
        try:
            _attachment = _attachment or _attach()
        except Unavailable as error:
            self._why_unseen = str(error)
            return
        from offload_nb.capture.cuda.capture import Capture

        self._capture = Capture(_attachment, self._options, self._thread, self._drained)
        _configure()

    def wait(self) -> None:
        if self._capture and self._capture.is_open:
            self._capture.wait()

    def stop(self) -> None:
        with _lock:
            if self in _running:
                _running.remove(self)
                for watch in self._watches:
                    watch.cancel()
                self._in_use = bool(self._why_unseen or not self._capture) and _is_in_use()
                self._leave()

    def _leave(self) -> None:
        global _attachment
        attachment, capture = _attachment, self._capture
        if not (attachment and capture and capture.is_open):
            return
        is_last = not any(other is not capture for other in _open_captures())
        try:
            capture.close(is_last)
        finally:
            if is_last:
                _attachment = None
                attachment.release()
            else:
                _configure()

    def recording(self, timebase: Timebase) -> Recording:
        recording = self._capture.recording(timebase) if self._capture else Recording()
        if not self._in_use:
            return recording
        note = f"CUDA was not recorded. {self._why_unseen or STARTED_UNSEEN}"
        return replace(recording, unseen=("CUDA",), notes=(note, *recording.notes))


def _is_in_use() -> bool:
    return driver.is_installed() and bool(driver.devices_in_use())


def _attach() -> Attachment:
    global _has_attached
    if _is_fork:
        raise Unavailable(IN_FORK)
    try:
        from offload_nb.capture.cuda.attachment import Attachment
    except ImportError:
        raise Unavailable(NOT_BUILT) from None
    attachment = Attachment(_give_way)
    _has_attached = True
    return attachment


def _open_captures() -> list[Capture]:
    return [r._capture for r in _running if r._capture and r._capture.is_open]


def _configure() -> None:
    if _attachment and (captures := _open_captures()):
        limit = min(max(capture.limit for capture in captures), _LARGEST_LIMIT)
        _attachment.configure(limit, any(capture.options.sync for capture in captures))


def _give_way(profiler: str) -> None:
    with _lock, interrupts.deferred():
        for recorder in _running[::-1]:
            recorder._why_unseen = (
                f"{profiler} started and took CUPTI, so only the work before that is here."
            )
            recorder._leave()


@atexit.register
def _stop_all() -> None:
    """No callback may look at Python's frames while the interpreter takes them apart."""
    for recorder in _running[::-1]:
        recorder.stop()


def _disown_recordings() -> None:
    """CUPTI's threads are not in this child, so it is never called again."""
    global _lock, _attachment, _is_fork
    _lock, _attachment, _is_fork = threading.RLock(), None, _has_attached
    for recorder in _running:
        recorder._capture = None
    _running.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_recordings)
