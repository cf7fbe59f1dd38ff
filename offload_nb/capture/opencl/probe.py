"""Try a device step by step. The doctor runs this in a child process, as drivers can abort."""

import json
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pyopencl as cl

from offload_nb import capture
from offload_nb.capture.opencl import devices
from offload_nb.errors import OffloadError
from offload_nb.model import MISSING, Phase

_SOURCE = "kernel void count(global int *out) { out[get_global_id(0)] = get_global_id(0); }"
_SIZE = 1024


def why_untimed(device: cl.Device) -> str | None:
    """Time one upload, which needs no compiler and cannot abort the process."""
    try:
        context = cl.Context([device])
        queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        data = np.zeros(1 << 20, np.uint8)
        event = cl.enqueue_copy(queue, cl.Buffer(context, cl.mem_flags.READ_WRITE, data.size), data)
        event.wait()
        start, end = event.profile.start, event.profile.end
    except cl.Error as error:
        return f"The driver gives no timestamps: {error}"
    if not 0 < start <= end:
        return f"The driver's timestamps are not usable: an upload ran from {start} to {end}"
    return None


class Probe:
    """Each step returns what it found, or raises."""

    def __init__(self, device: cl.Device) -> None:
        self.device = device

    @cached_property
    def queue(self) -> cl.CommandQueue:
        return cl.CommandQueue(cl.Context([self.device]))

    def compiler(self) -> str:
        self.kernel = cl.Kernel(cl.Program(self.queue.context, _SOURCE).build(), "count")
        return "built a kernel"

    def launch(self) -> str:
        result = np.zeros(_SIZE, np.int32)
        buffer = cl.Buffer(self.queue.context, cl.mem_flags.WRITE_ONLY, result.nbytes)
        self.kernel(self.queue, (_SIZE,), None, buffer)
        cl.enqueue_copy(self.queue, result, buffer)
        if not np.array_equal(result, np.arange(_SIZE)):
            raise OffloadError("the kernel ran, and its result was wrong")
        return "ran it, and the result was right"

    def timestamps(self) -> str:
        if reason := why_untimed(self.device):
            raise OffloadError(reason)
        return f"the driver states a resolution of {self.device.profiling_timer_resolution} ns"

    def recorder(self) -> str:
        running = capture.start(capture.Options())
        try:
            self.launch()
        finally:
            running.stop()
        recording = running.recording()
        commands = recording.commands
        timed = (commands.phase == Phase.KERNEL) & (commands.start != MISSING)
        if np.count_nonzero(timed) != 1:
            raise OffloadError(" ".join(("a launch was not timed.", *recording.notes)))
        name, error_us = recording.meta["recorder"], recording.meta["clock_error_ns"] / 1e3
        return f"the {name} recorder timed a launch, with clocks aligned to {error_us:.0f} µs"


def _report(step: Callable[[], str]) -> bool:
    try:
        ok, detail = True, step()
    except (cl.Error, OffloadError) as error:
        ok, detail = False, str(error).strip()
    print(json.dumps({"step": step.__name__, "ok": ok, "detail": detail}), flush=True)
    return ok


def main(position: int) -> None:
    """Print a line of JSON for each step, up to the first that fails."""
    probe = Probe(devices.available()[position])
    for step in (probe.compiler, probe.launch, probe.timestamps, probe.recorder):
        if not _report(step):
            return
