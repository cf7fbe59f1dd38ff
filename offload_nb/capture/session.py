"""One recording from start to finish: run the recorders, and make one recording of their rows."""

import os
import platform
import shlex
import sys
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cache
from importlib import metadata
from typing import Any

from offload_nb import interrupts
from offload_nb.capture import sites
from offload_nb.capture.children import child_recorder
from offload_nb.capture.cuda.borrowed_stacks import borrow_stacks
from offload_nb.capture.cuda.recorder import cuda_recorder
from offload_nb.capture.host.recorder import HostRecorder
from offload_nb.capture.opencl.recorder import opencl_recorder
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Recorder, Threads, Timebase, now
from offload_nb.capture.regions import RegionRecorder
from offload_nb.errors import OffloadError
from offload_nb.model import Process, Recording
from offload_nb.model.combine import combine

RECORDERS: list[Callable[[Options], Recorder]] = [
    opencl_recorder,
    cuda_recorder,
    child_recorder,
    RegionRecorder,
    HostRecorder,
]
"""Every recording has one of each. They start and wait in this order, and stop in reverse.

The host's is last: it keeps the samples of the threads that the others have met.
"""


_SESSIONS: "weakref.WeakSet[Session]" = weakref.WeakSet()


def any_running() -> bool:
    return any(session.running for session in list(_SESSIONS))


class Session:
    """Owns the time origin, the threads and the final wait. It records once."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._recorders = [make(options) for make in RECORDERS]
        self._started = ExitStack()
        self._code_end: int | None = None
        self._timebase: Timebase | None = None
        self._recording: Recording | None = None
        self.running = False
        _SESSIONS.add(self)

    @property
    def has_ended(self) -> bool:
        return self._timebase is not None

    def start(self) -> None:
        """If this raises, an interrupt included, nothing is left recording."""
        try:
            with interrupts.deferred():
                self._threads = Threads()
                for recorder in self._recorders:
                    self._started.callback(recorder.stop)
                    recorder.start()
                self._started_unix_ns, self._cpu_ns = time.time_ns(), time.process_time_ns()
                self._origin, self.running = now(), True
        except BaseException:
            self._end()
            raise

    def stop(self, drain: bool = True) -> None:
        """End the recording. With `drain`, first wait for the work in flight.

        That wait can be interrupted, and the recorders stop all the same.
        """
        try:
            if self.running and drain:
                self._code_end = now()
                for recorder in self._recorders:
                    recorder.wait()
            self._end()
        except BaseException:  # which may have come just before `_end` could defer it
            self._end()
            raise

    def _end(self) -> None:
        end, cpu_end = now(), time.process_time_ns()
        with interrupts.deferred(), self._started:
            if self.running:
                self.running = False
                self._cpu_ns = cpu_end - self._cpu_ns
                self._timebase = Timebase(self._origin, self._code_end or end, end, self._threads)

    def recording(self) -> Recording:
        """What was recorded, on the host's clock and under the names that the user knows."""
        if self._timebase is None:
            raise OffloadError("The recording is still running. Stop it before reading it.")
        with interrupts.deferred():  # a recorder may use up its rows in handing them over
            if self._recording is None:
                self._recording = self._assemble(self._timebase)
                self._recorders.clear()
            return self._recording

    def _assemble(self, timebase: Timebase) -> Recording:
        recording = combine([recorder.recording(timebase) for recorder in self._recorders])
        return replace(
            sites.resolve(borrow_stacks(recording)),
            wall_ns=timebase.wall_ns,
            cpu_ns=self._cpu_ns,
            overhead_ns=recording.overhead_ns and min(recording.overhead_ns, timebase.wall_ns),
            started_unix_ns=self._started_unix_ns,
            processes=(Process(os.getpid(), shlex.join(sys.orig_argv)), *recording.processes[1:]),
            threads=tuple(timebase.threads.names),
            meta=self._meta(recording),
        )

    def _meta(self, recording: Recording) -> dict[str, Any]:
        drivers = dict.fromkeys(device.driver for device in recording.devices if device.driver)
        return {
            "devices": [asdict(device) for device in recording.devices],
            "driver": "; ".join(drivers) or None,
            "versions": dict(_versions()),
            "sync": bool(self._options.sync),
            **recording.meta,
        }


def start(options: Options) -> Session:
    """Begin to record. Without a driver or a device, that gives a host-only recording."""
    session = Session(options)
    session.start()
    return session


@cache
def _versions() -> dict[str, str | None]:
    """Of the software that a measurement depends on."""
    found: dict[str, str | None] = {"python": platform.python_version()}
    for name in ("offload_nb", "pyopencl", "numpy"):
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:  # run from a source tree
            found[name] = None
    return found
