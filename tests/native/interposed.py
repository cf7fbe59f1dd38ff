"""Checks that must get between the hooks and the driver, or that could abort the process.

Each runs in a process of its own, where it can change the table before the recorder reads it.
"""

import ctypes
import sys
import threading
import time

import pyopencl as cl

from offload_nb.capture.devices import default_device
from tests.capture.support import OUT_OF_ORDER, read, zeros
from tests.native.support import (
    COMPLETE,
    SLOTS,
    closed_gate,
    dispatch_table,
    entry,
    eventually,
    fill,
    fill_arguments,
    recorded,
    signature,
)

context = cl.Context([default_device()])
platform = context.devices[0].platform
queue, buffer = cl.CommandQueue(context), zeros(context)
_alive = []


def interpose(name, kind, function):
    _alive.append(kind(function))
    dispatch_table(platform)[SLOTS[name]] = ctypes.cast(_alive[-1], ctypes.c_void_p)


def a_call_that_outlives_the_recording_fences_again():
    def stall(*arguments):
        if threading.current_thread() is thread:
            arrived.set()
            stopped.wait()
        return real_fill(*arguments)

    def enqueue():
        entry(platform, "clEnqueueFillBuffer")(*fill_arguments(queue, buffer, 1, after=gate))

    real_fill = entry(platform, "clEnqueueFillBuffer")
    interpose("clEnqueueFillBuffer", signature(9), stall)
    arrived, stopped = threading.Event(), threading.Event()
    thread = threading.Thread(target=enqueue)
    with closed_gate(context) as gate:
        with recorded():
            thread.start()
            arrived.wait()
        stopped.set()
        thread.join()
        fill(queue, buffer, 2)
        queue.flush()
        time.sleep(0.05)
    time.sleep(0.05)
    assert (read(queue, buffer) == 2).all()


def an_extension_function_keeps_its_place():
    real_fill = entry(platform, "clEnqueueFillBuffer")
    address = dispatch_table(platform)[SLOTS["clEnqueueFillBuffer"]]
    fetch = "clGetExtensionFunctionAddressForPlatform"
    interpose(fetch, signature(2, result=ctypes.c_void_p), lambda *_: address)
    loose, other = cl.CommandQueue(context, properties=OUT_OF_ORDER), zeros(context)

    def assert_in_order(first, second):
        with closed_gate(context) as gate:
            first(*fill_arguments(queue, buffer, 1, after=gate))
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
    assert sum("extension function" in note for note in recording.notes) == 2
    assert (recording.commands.start[recording.commands.queue == 1] >= 0).all()


def a_failure_may_reach_the_fences():
    gate = cl.UserEvent(context)
    with recorded():
        held = fill(queue, buffer, 1, after=gate)
    with recorded():
        cl.CommandQueue(context).finish()
    gate.set_status(-1)
    assert eventually(lambda: held.command_execution_status <= COMPLETE)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("passed")
