"""The portable recorder: it patches pyopencl, and needs no compiler.

patching   puts hooks into pyopencl and takes them out
enqueues   the hooks of calls that make a command
objects    the hooks of all other calls
tap        what the hooks share: it writes each call into every open journal
lanes      queues, and how those without profiling are timed
progress   follows commands to their end
assemble   turns a journal into a `Recording`
"""

import os
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.portable.assemble import assemble
from offload_nb.capture.opencl.portable.journal import Journal, now, this_thread
from offload_nb.capture.options import Options
from offload_nb.model import Recording

if TYPE_CHECKING:
    from offload_nb.capture.opencl.portable.tap import Tap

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
        self._journal = journal = Journal(options, this_thread())
        self._process = os.getpid()
        self._tap: Tap | None = None
        if devices.available():
            from offload_nb.capture.opencl.portable import patching

            self._note_blind_spots(options, patching.sees_constructors())
            self._tap = patching.attach(journal)
        self._cost_ns = journal.thread.cost_ns
        self._started_unix_ns = time.time_ns()
        self._cpu_ns = time.process_time_ns()
        journal.start = now()

    def _note_blind_spots(self, options: Options, sees_constructors: bool) -> None:
        journal = self._journal
        journal.note(BLIND_SPOTS)
        journal.unmeasured = ["release"]
        if not sees_constructors:
            journal.note(NO_CONSTRUCTORS)
            journal.unmeasured += ["init", "allocate"]
        if options.workgroups:
            from offload_nb.capture.opencl.workgroups import NEEDS_NATIVE

            journal.note(NEEDS_NATIVE)

    def now(self) -> int:
        return now() - self._journal.start

    def stop(self, drain: bool = True) -> None:
        journal = self._journal
        tap, self._tap = self._tap, None
        if os.getpid() != self._process:  # a forked child, whose driver has lost its threads
            tap = None
        try:
            if tap and drain:
                tap.drain(journal)
        finally:
            journal.end = now()
            self._cpu_ns = time.process_time_ns() - self._cpu_ns
            self._cost_ns = journal.thread.cost_ns - self._cost_ns
            if tap:
                from offload_nb.capture.opencl.portable import patching

                patching.detach(journal)

    def recording(self) -> Recording:
        return replace(
            assemble(self._journal),
            cpu_ns=self._cpu_ns,
            started_unix_ns=self._started_unix_ns,
            overhead_ns=max(self._cost_ns, 0),
        )


def start(options: Options) -> PortableRecorder:
    return PortableRecorder(options)
