"""Opening this process's recordings to its descendants. `native/src/control.h` is their side.

Recordings may nest or overlap. They share one generation: one folder, and one watcher.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from offload_nb.capture.children import _watch
from offload_nb.capture.opencl.native import _hooks, loaders
from offload_nb.capture.recorder import PARENTS_VARIABLE


class Control:
    """There is one for the life of the process, so that warm workers join later recordings."""

    def __init__(self) -> None:
        token = os.urandom(8).hex()
        page, pipe = _watch.open(token)
        self.owner = os.getpid()
        self.pipe = f"/proc/{self.owner}/fd/{pipe}"
        self.folder = ""  # of the generation that runs
        self._entry = f"{self.owner}.{page}.{token}"
        self._joins = 0
        self._waitpid, self._noting_waitpid = os.waitpid, None

    def start(self, on_event: Callable[[str, tuple[Any, ...]], None]) -> None:
        parent = os.environ.get("TMPDIR", "")
        parent = parent if parent.startswith("/") else "/tmp"
        self.folder = f"{parent}/offload_nb-{os.urandom(8).hex()}"
        self._joins = _watch.joins()
        _watch.start(os.fsencode(self.folder), on_event)
        # Before Linux 6.15, only the one who waits for a process learns what killed it.
        self._waitpid = os.waitpid
        os.waitpid = self._noting_waitpid = _watch.noting(os.waitpid)
        loaders.share({PARENTS_VARIABLE: self._entry})

    def journals(self) -> list[Path]:
        return sorted(Path(self.folder).glob("*"))

    def stop(self) -> None:
        """A child that joins too late to be counted here removes its own journal."""
        loaders.stop_sharing()
        self._restore_waitpid()
        _watch.stop()
        if _watch.joins() != self._joins:
            shutil.rmtree(self.folder, ignore_errors=True)
        self.folder = ""

    def become_child(self) -> None:
        """After a fork. One made during a recording follows it, and keeps its environment."""
        if self.folder:
            self._restore_waitpid()
            loaders.keep_shared()
            _hooks.find_parents()
        _watch.after_fork()

    def _restore_waitpid(self) -> None:
        if os.waitpid is self._noting_waitpid:
            os.waitpid = self._waitpid
