"""Starting and stopping. This neither imports pyopencl nor starts a driver: the program does."""

import os
from dataclasses import replace

from offload_nb import interrupts
from offload_nb.capture.after_import import AfterImport
from offload_nb.capture.opencl import notes
from offload_nb.capture.opencl.portable.assemble import assemble
from offload_nb.capture.opencl.portable.journal import Call, Journal, this_thread
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Timebase, now
from offload_nb.model import Op, Phase, Recording

BLIND_SPOTS = (
    "The portable recorder sees only what goes through pyopencl. Calls that other libraries make "
    "from C or ctypes are missing, extension functions among them, and their time, like that of "
    "freeing memory, counts as host."
)
NO_CONSTRUCTORS = (
    "With this build of pyopencl the portable recorder cannot see objects being created, so "
    "contexts, queues, kernels, buffers and COPY_HOST_PTR uploads count as host time."
)


class PortableRecorder:
    def __init__(self, options: Options) -> None:
        self._journal = journal = Journal(options, this_thread(), unmeasured=[Phase.RELEASE])
        journal.note(BLIND_SPOTS)
        if options.workgroups:
            journal.note(notes.WORKGROUPS_NEED_NATIVE)
        self._process = os.getpid()
        self._attached = False
        self._cost_ns = 0

    def start(self) -> None:
        self._cost_ns = self._journal.thread.cost_ns
        self._pyopencl = AfterImport("pyopencl", self._attach)
        self._pyopencl.start()

    def _attach(self) -> None:
        if os.getpid() != self._process:
            return
        journal = self._journal
        call = Call("hook pyopencl", Op.OTHER, Phase.PROFILER, this_thread(), None, now())
        with interrupts.deferred():
            from offload_nb.capture.opencl.portable import patching

            if not patching.sees_constructors():
                journal.note(NO_CONSTRUCTORS)
                journal.unmeasured += [Phase.INIT, Phase.ALLOCATE]
            patching.attach(journal)
            self._attached = True
        call.end = now()
        journal.calls.append(call)

    @property
    def _is_hooked(self) -> bool:
        return self._attached and os.getpid() == self._process  # a fork's driver has no threads

    def wait(self) -> None:
        if self._is_hooked:
            from offload_nb.capture.opencl.portable import waits

            waits.final_wait(self._journal)

    def stop(self) -> None:
        self._pyopencl.cancel()
        self._cost_ns = self._journal.thread.cost_ns - self._cost_ns
        if self._is_hooked:
            from offload_nb.capture.opencl.portable import patching

            patching.detach(self._journal)

    def recording(self, timebase: Timebase) -> Recording:
        journal = self._journal
        journal.start, journal.end = timebase.origin, timebase.end
        return replace(assemble(journal, timebase.threads), overhead_ns=max(self._cost_ns, 0))
