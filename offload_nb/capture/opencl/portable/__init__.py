"""The portable recorder: it patches pyopencl, and needs no compiler.

patching   puts hooks into pyopencl and takes them out
enqueues   the hooks of calls that make a command
objects    the hooks of all other calls
hook_state   what the hooks share: it writes each call into every open journal
queues     queues, and how those without profiling are timed
progress   follows commands to their end
assemble   turns a journal into a `Recording`
"""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.portable.assemble import assemble
from offload_nb.capture.opencl.portable.journal import Journal, this_thread
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Timeline
from offload_nb.model import Phase, Recording

if TYPE_CHECKING:
    from offload_nb.capture.opencl.portable.hook_state import HookState

BLIND_SPOTS = (
    "The portable recorder sees only what goes through pyopencl. Calls that other libraries make "
    "from C or ctypes are missing, and their time, like that of freeing memory, counts as host."
)
NO_CONSTRUCTORS = (
    "With this build of pyopencl the portable recorder cannot see objects being created, so "
    "contexts, queues, kernels, buffers and COPY_HOST_PTR uploads count as host time."
)


class PortableRecorder:
    def __init__(self, options: Options) -> None:
        self._journal = Journal(options, this_thread())
        self._process = os.getpid()
        self._state: HookState | None = None
        self._cost_ns = 0

    def start(self) -> None:
        journal = self._journal
        if devices.available():
            from offload_nb.capture.opencl.portable import patching

            self._note_blind_spots(journal.options, patching.sees_constructors())
            self._state = patching.attach(journal)
        self._cost_ns = journal.thread.cost_ns

    def _note_blind_spots(self, options: Options, sees_constructors: bool) -> None:
        journal = self._journal
        journal.note(BLIND_SPOTS)
        journal.unmeasured = [Phase.RELEASE]
        if not sees_constructors:
            journal.note(NO_CONSTRUCTORS)
            journal.unmeasured += [Phase.INIT, Phase.ALLOCATE]
        if options.workgroups:
            from offload_nb.capture.opencl.workgroups import NEEDS_NATIVE

            journal.note(NEEDS_NATIVE)

    def wait(self) -> None:
        if self._state and os.getpid() == self._process:
            self._state.drain(self._journal)

    def stop(self) -> None:
        self._cost_ns = self._journal.thread.cost_ns - self._cost_ns
        if self._state and os.getpid() == self._process:  # a fork's driver has lost its threads
            from offload_nb.capture.opencl.portable import patching

            patching.detach(self._journal)
        self._state = None

    def recording(self, timeline: Timeline) -> Recording:
        journal = self._journal
        journal.start, journal.end = timeline.origin, timeline.end
        return replace(assemble(journal, timeline.threads), overhead_ns=max(self._cost_ns, 0))


def make_recorder(options: Options) -> PortableRecorder:
    return PortableRecorder(options)
