"""Starting and stopping."""

from __future__ import annotations

import atexit
import os
import threading
from contextlib import ExitStack
from typing import Any

from offload_nb.capture.children import _watch, descendants, programs
from offload_nb.capture.children.assemble import assemble
from offload_nb.capture.children.code_files import CodeFiles
from offload_nb.capture.children.control import Control
from offload_nb.capture.children.descendants import Descendant
from offload_nb.capture.children.journal_file import JournalFile, read_journal
from offload_nb.capture.opencl.native import loaders
from offload_nb.capture.opencl.native.journal import MOST_CALLS
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Timebase
from offload_nb.model import Recording
from offload_nb.model.combine import combine

_NO_WORKGROUPS = (
    "Work-groups cannot be traced in a child process, so its kernels have none. To trace one, "
    "launch it from this process."
)

_lock = threading.RLock()
_running: list[ChildRecorder] = []
_control: Control | None = None
_parent_pipe: str | None = None  # in a fork of a process that was recording


class ChildRecorder:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._max_calls = min(int(options.max_calls), MOST_CALLS) * options.records("opencl")
        self._before: list[Descendant] = []
        self._after: list[Descendant] = []
        self._commands: set[programs.Command] = set()
        self._journals: list[JournalFile] = []
        self._failures: list[str] = []

    def start(self) -> None:
        global _control
        with _lock:
            try:
                if not _control or not (_running or _watch.is_open()):
                    _control = Control()
            except OSError as error:
                self._failures.append(f"Child processes cannot be recorded ({error.strerror}).")
                return
            _running.append(self)
            if len(_running) == 1:
                _control.start(_on_event)
            _configure()
            self._before = descendants.look(closely=False)

    def wait(self) -> None:
        """A child is the program's to wait for."""

    def stop(self) -> None:
        with _lock, ExitStack() as steps:
            if self not in _running or _control is None:
                return
            _running.remove(self)
            steps.callback(_configure if _running else _control.stop)
            self._after = descendants.look(closely=True)
            self._after += programs.unreachable(self._commands)
            if any(descendant.joined for descendant in self._after):
                self._read_journals(_control)

    def _read_journals(self, control: Control) -> None:
        files = CodeFiles()
        for path in control.journals():
            try:
                if journal := read_journal(path, files):
                    self._journals.append(journal)
            except (OSError, ValueError) as error:
                pid = path.name.partition("-")[0]
                self._failures.append(descendants.damaged(f"process {pid}", error))

    def recording(self, timebase: Timebase) -> Recording:
        if not self._after and not self._failures:
            return Recording()
        journals, self._journals = self._journals, []
        parts = assemble(journals, self._after, timebase, self._max_calls)
        if self._options.workgroups and any(len(part.kernels) for part in parts):
            parts.append(Recording(notes=(_NO_WORKGROUPS,)))
        if self._failures:
            parts.append(Recording(notes=tuple(self._failures), unseen=("a child process",)))
        found = {int(journal.header["pid"]) for journal in journals} if not self._failures else None
        unseen = descendants.unseen(self._before, self._after, found, timebase, self._options)
        return combine([*parts, unseen])


def _configure() -> None:
    max_calls = max(recorder._max_calls for recorder in _running)
    _watch.configure(max_calls, any(recorder._options.sync for recorder in _running))


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    """It runs before each program starts, so it only takes note. A fork has no later chance."""
    if event == "os.putenv":
        loaders.yield_to_icd_file(os.fsdecode(b"=".join(arguments)))
        return
    command = programs.command_of(event, arguments)
    environment = None if event == "os.system" else arguments[-1]
    loaders.yield_to_icd_file(command.script, environment)
    for recorder in _running:
        recorder._commands.add(command)
    if _parent_pipe and event == "os.exec":
        descendants.tell(_parent_pipe, programs.unreachable([command]))


def _become_child() -> None:
    global _lock, _control, _parent_pipe
    _lock = threading.RLock()
    if _control:
        _parent_pipe = _control.pipe if _running else None
        _control.become_child()
    _control = None
    _running.clear()


@atexit.register
def _stop_all() -> None:
    for recorder in _running[::-1]:
        recorder.stop()


os.register_at_fork(
    before=_watch.pause, after_in_parent=_watch.resume, after_in_child=_become_child
)
