"""The recorder of host time: it picks a sampler, and reads the recording thread's own clocks."""

import os
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Protocol

from offload_nb import interrupts
from offload_nb.capture.host.portable import PortableSampler
from offload_nb.capture.host.stretches import Sampled, assemble
from offload_nb.capture.host.thread_clocks import gained, ready_ns, running_ns
from offload_nb.capture.host.thread_names import ThreadNames
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Timebase, now
from offload_nb.model import MISSING, Recording

_FALLBACK = (
    "Host time was sampled by a Python thread, because {}. It needs the GIL, so it may favour the "
    "lines that release it, and charge a long operator to the line after."
)
_FULL = "The sampler ran out of room, so the host's later time has no lines."


class Sampler(Protocol):
    """It samples from when it is made."""

    name: str

    def stop(self) -> Sampled: ...


class HostRecorder:
    def __init__(self, options: Options) -> None:
        self._sample = options.sample
        self._threads = ThreadNames()
        self._sampler: Sampler | None = None
        self._sampled: Sampled | None = None
        self._notes: list[str] = []
        self._pid, self._tid = os.getpid(), threading.get_native_id()
        self._running = self._ready = MISSING
        self._read_from = self._read_until = 0
        if self._sample:
            with interrupts.deferred():
                _native_sampler()

    def start(self) -> None:
        self._tid = threading.get_native_id()
        if self._sample:
            self._threads.start()
            self._sampler = self._start_sampler()
        self._read_from = now()
        self._ready, self._running = ready_ns(self._tid), running_ns(self._tid)

    def _start_sampler(self) -> Sampler | None:
        reason = "the sampler in C was not built (run `offload-nb doctor`)"
        if sys.platform != "linux":
            reason = "the sampler in C runs only on Linux"
        try:
            if native := _native_sampler():
                return native()
        except OSError as error:
            reason = f"the system refused the sampler in C ({error.strerror})"
        try:
            sampler = PortableSampler()
        except RuntimeError as error:  # no thread can be started
            self._notes.append(f"Host time was not sampled: {error}.")
            return None
        self._notes.append(_FALLBACK.format(reason))
        return sampler

    def wait(self) -> None:
        """Host threads are not waited for."""

    def stop(self) -> None:
        self._running = gained(self._running, running_ns(self._tid))
        self._ready = gained(self._ready, ready_ns(self._tid))
        self._read_until = now()
        try:
            if self._sampler is not None and os.getpid() == self._pid:
                self._sampled = self._sampler.stop()
        finally:
            if self._sample:
                self._threads.stop()

    def recording(self, timebase: Timebase) -> Recording:
        sampled, self._sampled = self._sampled, None
        meta: dict[str, object] = {"sampler": None}
        recording = Recording()
        if self._sampler is not None and sampled is not None:
            meta = {"sampler": self._sampler.name, "sample_interval_ns": sampled.interval_ns}
            self._notes += [_FULL] if sampled.full else []
            if len(sampled.rows):
                recording = assemble(sampled, timebase, self._tid, self._threads)
        # The clocks were read a little outside the recording, where a core may be lost for long.
        outside = self._read_until - self._read_from - timebase.wall_ns
        running = min(self._running, timebase.wall_ns)
        ready = min(self._ready, max(self._ready - outside, 0), timebase.wall_ns - max(running, 0))
        return replace(
            recording,
            running_ns=None if running == MISSING else running,
            ready_ns=None if ready == MISSING else ready,
            notes=tuple(self._notes),
            meta=meta,
        )


@cache
def _native_sampler() -> Callable[[], Sampler] | None:
    try:
        from offload_nb.capture.host.native import NativeSampler
    except ImportError:
        return None
    return NativeSampler
