"""Tracing leaves nothing behind, and starts no driver."""

import time

import pyopencl as cl
import pytest

import offload_nb as onb
from tests.capture.support import run_python
from tests.workgroups.workloads import Workloads


@pytest.mark.parametrize("ending", ["finished", "left to the final wait", "held"])
def test_a_recording_that_is_never_read_keeps_no_program(device, ending):
    def record():
        user_event = cl.UserEvent(context)
        with onb.record(workgroups=True):
            work.mark((4,), (2,), wait_for=[user_event] if ending == "held" else None)
            if ending == "finished":
                work.queue.finish()
        user_event.set_status(cl.command_execution_status.COMPLETE)
        work.queue.finish()

    if ending == "held" and device.type & cl.device_type.GPU:
        ending = "finished"  # there, freeing what an unfinished launch uses could block
    context = cl.Context([device])
    work = Workloads(cl.CommandQueue(context))
    record()
    before = context.reference_count
    for _ in range(12):
        record()
    give_up = time.monotonic() + 5  # the driver lets go from a thread of its own
    while context.reference_count > before + 4 and time.monotonic() < give_up:
        time.sleep(0.01)
    assert context.reference_count <= before + 4


def test_only_the_program_starts_a_driver_and_is_then_traced():
    script = """
import sys, offload_nb as onb
with onb.record(workgroups=True) as recording:
    assert "pyopencl" not in sys.modules and "libpocl" not in open("/proc/self/maps").read()
    import pyopencl as cl
    from offload_nb.capture.opencl.doctor.best_device import default_device
    from tests.workgroups.workloads import Workloads
    context = cl.Context([default_device()])
    Workloads(cl.CommandQueue(context)).uneven(5, 1)
print(len(recording.trace.workgroups))
"""
    assert run_python("-c", script) == "5\n"
