"""Try a device step by step. `health` runs this in a child process, as drivers can abort."""

import ctypes
import os
import time

import numpy as np
import pyopencl as cl

from offload_nb import capture
from offload_nb.capture import trials
from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.doctor.health import STEPS
from offload_nb.errors import OffloadError
from offload_nb.model import MISSING, Phase

_SOURCE = "kernel void count(global int *out) { out[get_global_id(0)] = get_global_id(0); }"
_SIZE = 1024
_CLOCK_TICK_S = 0.02  # even a coarse clock advances in this time


def why_untimed(device: cl.Device) -> str | None:
    """Time two uploads, which need no compiler and cannot abort the process."""
    try:
        context = cl.Context([device])
        queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        start, end = _time_upload(queue)
        time.sleep(_CLOCK_TICK_S)
        later, _ = _time_upload(queue)
    except cl.Error as error:
        return f"The driver gives no timestamps: {error}"
    if not 0 < start <= end:
        return f"The driver's timestamps are not usable: an upload ran from {start} to {end}"
    if later <= start:
        return (
            f"The driver's timestamps are placeholders: an upload started at {start}, "
            f"and a later one at {later}"
        )
    return None


def _time_upload(queue: cl.CommandQueue) -> tuple[int, int]:
    data = np.zeros(1 << 20, np.uint8)
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, data.size)
    event = cl.enqueue_copy(queue, buffer, data)
    event.wait()
    return event.profile.start, event.profile.end


class Probe:
    """Each step returns what it found, or raises."""

    def __init__(self, position: int, library: str | None) -> None:
        self.position, self.library = position, library
        self.listing: dict[str, object] = {}

    def driver(self) -> str:
        if self.library is not None:
            ctypes.CDLL(self.library)  # the ICD loader would not say why it cannot load it
            os.environ["OCL_ICD_VENDORS"] = self.library  # unlike a folder, it hides all others
            os.environ.pop("OCL_ICD_FILENAMES", None)
        found = devices.available()
        if self.position >= len(found):
            raise OffloadError("it lists no device")
        self.device = found[self.position]
        self.listing = {"name": self.device.name.strip(), "device_count": len(found)}
        return "listed the device"

    def compiler(self) -> str:
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)
        self.program = cl.Program(self.context, _SOURCE).build()
        self.kernel = cl.Kernel(self.program, "count")
        return "built a kernel"

    def launch(self) -> str:
        result = np.zeros(_SIZE, np.int32)
        buffer = cl.Buffer(self.context, cl.mem_flags.WRITE_ONLY, result.nbytes)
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
        running = capture.start(capture.Options(sample=False, children=False, runtimes=["opencl"]))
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


def main(position: int, until: str, library: str | None) -> None:
    """Answer for each step, up to `until` or the first that fails."""
    probe = Probe(position, library)
    for step in STEPS[: STEPS.index(until) + 1]:
        try:
            ok, detail = True, getattr(probe, step)()
        except (cl.Error, OffloadError, OSError) as error:
            ok, detail = False, str(error).strip()
        trials.answer({"step": step, "ok": ok, "detail": detail, "listing": probe.listing})
        if not ok:
            return
