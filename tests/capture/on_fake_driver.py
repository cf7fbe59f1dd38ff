"""Run as a script, where the loader can find the fake driver. Saves one trace for each fault."""

import os
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

import offload_nb as onb
from offload_nb.capture.opencl import devices


def save_trace(path, device, launches, earlier):
    queue = cl.CommandQueue(cl.Context([device]))
    kernel = cl.Kernel(cl.Program(queue.context, "kernel void idle() {}").build(), "idle")
    buffer, host = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 8), np.zeros(8, np.uint8)
    for _ in range(earlier):
        kernel(queue, (1,), None)
    with onb.record() as recording:
        cl.enqueue_copy(queue, buffer, host)
        for _ in range(launches):
            kernel(queue, (1,), None)
            cl.enqueue_copy(queue, host, buffer)
    recording.trace.save(path)


def save_trace_of_two_platforms(path, *both):
    queues = [cl.CommandQueue(cl.Context([device])) for device in both]
    host = np.zeros(8, np.uint8)
    with onb.record() as recording:
        for queue in queues * 2:
            cl.enqueue_copy(queue, cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 8), host)
    recording.trace.save(path)


def main(folder, *faults):
    found = devices.available()
    fake = next(device for device in found if device.name == "Fake")
    real = next(device for device in found if device != fake)
    save_trace_of_two_platforms(Path(folder, "two platforms.offload"), fake, real)
    for fault in faults:
        os.environ["FAKE_DRIVER_FAULT"] = fault
        launches, earlier = {"drift": (60, 0), "stale markers": (0, 60)}.get(fault, (4, 0))
        save_trace(Path(folder, f"{fault}.offload"), fake, launches, earlier)


if __name__ == "__main__":
    main(*sys.argv[1:])
