"""Recordings as the model holds them, and OpenCL as a C program calls it."""

import ctypes
import re
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyopencl as cl

from offload_nb import capture

SOURCES = Path(capture.__file__).parent / "opencl" / "native" / "src"
COMPLETE = cl.command_execution_status.COMPLETE

_ENTRIES = re.findall(
    r"^([A-Z]+)\((\d+), [^,]+, (\w+),", (SOURCES / "functions.def").read_text(), re.MULTILINE
)
SLOTS = {name: int(slot) for _, slot, name in _ENTRIES}


@contextmanager
def recorded(drain=True, **options):
    """Yields an object that afterwards has the attributes of the `Recording`."""
    result = SimpleNamespace()
    running = capture.start(capture.Options(**options))
    try:
        yield result
    finally:
        running.stop(drain)
    vars(result).update(vars(running.recording()))


def calls_named(recording, name):
    return recording.calls.take(np.array(recording.names)[recording.calls.name] == name)


def lines_of(recording, calls):
    return [recording.sites[site].line for site in calls.site]


def eventually(condition):
    """For what the driver's threads, or ours, do in their own time."""
    give_up = time.monotonic() + 20
    while not condition() and time.monotonic() < give_up:
        time.sleep(0.002)
    return condition()


@contextmanager
def unset_user_event(context):
    """A user event that is set on the way out, if not before: a failed test must not hang."""
    user_event = cl.UserEvent(context)
    try:
        yield user_event
    finally:
        if user_event.command_execution_status != COMPLETE:
            user_event.set_status(COMPLETE)


def dispatch_table(platform):
    """The array that the loader calls through."""
    table = ctypes.POINTER(ctypes.c_void_p)
    words = ctypes.cast(platform.int_ptr, ctypes.POINTER(table))
    return words[1] if words[0][0] == 0x4F50454E434C3331 and words[1] else words[0]


def signature(count, holding_gil=False, result=ctypes.c_int):
    """Of a function of so many arguments, each a pointer or an integer."""
    return (ctypes.PYFUNCTYPE if holding_gil else ctypes.CFUNCTYPE)(
        result, *[ctypes.c_void_p] * count
    )


def entry(platform, name, holding_gil=False):
    """What the table holds for this function right now, hook or not."""
    address = dispatch_table(platform)[SLOTS[name]]

    def call(*arguments):
        raw = [getattr(argument, "int_ptr", argument) for argument in arguments]
        return signature(len(raw), holding_gil)(address)(*raw)

    return call


def fill_arguments(queue, buffer, value, after=None):
    """For clEnqueueFillBuffer, with no event asked for."""
    wait_list = (1, handles(after)) if after else (0, None)
    return queue, buffer, ctypes.byref(ctypes.c_int32(value)), 4, 0, buffer.size, *wait_list, None


def handles(*objects):
    return (ctypes.c_void_p * len(objects))(*(item.int_ptr for item in objects))


def fill(queue, buffer, value, after=None):
    wait_for = [after] if after else None
    return cl.enqueue_fill_buffer(queue, buffer, np.int32(value), 0, buffer.size, wait_for=wait_for)
