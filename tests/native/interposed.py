"""Checks that must get between the hooks and the driver, or that could abort the process.

Each runs in a process of its own, where it can change the table before the recorder reads it.
"""

import ctypes
import sys
import threading
import time

import pyopencl as cl

from offload_nb.capture.opencl.doctor.best_device import default_device
from tests.capture.support import OUT_OF_ORDER, read, zeros
from tests.native.support import (
    COMPLETE,
    SLOTS,
    dispatch_table,
    entry,
    eventually,
    fill,
    fill_arguments,
    recorded,
    signature,
    unset_user_event,
)

context = cl.Context([default_device()])
platform = context.devices[0].platform
queue, buffer = cl.CommandQueue(context), zeros(context)
_alive = []


def interpose(name, kind, function):
    _alive.append(kind(function))
    dispatch_table(platform)[SLOTS[name]] = ctypes.cast(_alive[-1], ctypes.c_void_p)


class StalledFill(threading.Thread):
    """Another thread's fill, which stops after the hook and before the driver."""

    def __init__(self, after=None):
        super().__init__(daemon=True)
        self.arguments = fill_arguments(queue, buffer, 1, after)
        self.arrived, self.may_go_on = threading.Event(), threading.Event()
        self.real = entry(platform, "clEnqueueFillBuffer")
        interpose("clEnqueueFillBuffer", signature(9), self.stall)

    def stall(self, *arguments):
        if threading.current_thread() is self:
            self.arrived.set()
            self.may_go_on.wait()
        return self.real(*arguments)

    def run(self):
        entry(platform, "clEnqueueFillBuffer")(*self.arguments)

    def begin(self):
        self.start()
        self.arrived.wait()

    def end(self):
        self.may_go_on.set()
        self.join()


def a_call_that_outlives_the_recording_fences_again():
    with unset_user_event(context) as user_event:
        stalled = StalledFill(after=user_event)
        with recorded(drain=False):
            stalled.begin()
        stalled.end()
        fill(queue, buffer, 2)
        queue.flush()
        time.sleep(0.05)
    time.sleep(0.05)
    assert (read(queue, buffer) == 2).all()


def commands_are_listed_in_the_order_they_ran():
    stalled = StalledFill()
    with recorded() as recording:
        stalled.begin()
        fill(queue, buffer, 2).wait()
        stalled.end()
    assert recording.calls.thread[recording.commands.call[-2:]].tolist() == [0, 1]


def an_extension_function_keeps_its_place():
    real_fill = entry(platform, "clEnqueueFillBuffer")
    address = dispatch_table(platform)[SLOTS["clEnqueueFillBuffer"]]
    fetch = "clGetExtensionFunctionAddressForPlatform"
    interpose(fetch, signature(2, result=ctypes.c_void_p), lambda *_: address)
    loose, other = cl.CommandQueue(context, properties=OUT_OF_ORDER), zeros(context)

    def assert_in_order(first, second):
        with unset_user_event(context) as user_event:
            first(*fill_arguments(queue, buffer, 1, after=user_event))
            second(*fill_arguments(queue, buffer, 2))
            queue.flush()
            time.sleep(0.05)
        queue.finish()
        assert (read(queue, buffer) == 2).all()

    with recorded() as recording:
        fill(loose, other, 1).wait()
        entry(platform, fetch)(platform, b"clEnqueueFillBufferTEST")
        hooked_fill = entry(platform, "clEnqueueFillBuffer")
        assert_in_order(hooked_fill, real_fill)
        assert_in_order(real_fill, hooked_fill)
        fill(loose, other, 2).wait()
    assert sum("extension function" in note for note in recording.notes) == 3
    assert (recording.commands.start[recording.commands.queue == 1] >= 0).all()


def a_failure_may_reach_the_fences():
    user_event = cl.UserEvent(context)
    with recorded():
        held = fill(queue, buffer, 1, after=user_event)
    with recorded():
        cl.CommandQueue(context).finish()
    user_event.set_status(-1)
    assert eventually(lambda: held.command_execution_status <= COMPLETE)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("passed")
