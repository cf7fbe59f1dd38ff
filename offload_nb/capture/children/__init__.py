"""The recorder of child processes. Each child records itself, with the native recorder's own C.

recorder      opens a recording to the children, and collects their journals
control       the page of shared memory that they follow, and the folder that they write to
journal_file  reads a child's journal, and checks it
code_files    names the files of code from `python -c`, and of functions that were pickled
assemble      turns the journals into one `Recording`
descendants   what the watcher in src/ saw: how children ended, and which went unseen
programs      tells from a command whether it runs a program that cannot be recorded
symbols/      gives the calls of a compiled program their source lines
"""

import os
from functools import cache
from importlib import import_module

from offload_nb import interrupts
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Recorder, Silent, Timebase
from offload_nb.model import Recording

__all__ = ["child_recorder"]

_FORKED = (
    "The process forked while recording, and child processes cannot be recorded without the C "
    "extensions. `offload-nb doctor` says why they are missing."
)
_forks = 0


def child_recorder(options: Options) -> Recorder:
    if not options.children:
        return Silent()
    if not _is_built():
        return _Unbuilt()
    from offload_nb.capture.children.recorder import ChildRecorder

    return ChildRecorder(options)


@cache
def _is_built() -> bool:
    with interrupts.deferred():
        from offload_nb.capture.opencl.native.availability import why_not_loaded

        try:
            return not why_not_loaded() and bool(import_module(f"{__name__}.recorder"))
        except ImportError:
            return False


class _Unbuilt(Silent):
    def start(self) -> None:
        self._forks = _forks

    def stop(self) -> None:
        self._forked = _forks > self._forks

    def recording(self, timebase: Timebase) -> Recording:
        if not self._forked:
            return Recording()
        return Recording(notes=(_FORKED,), unseen=("a child process",))


def _count_fork() -> None:
    global _forks
    _forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_parent=_count_fork)
