"""Putting hooks in, taking them out, and what they may do to the thread that calls them."""

import ctypes
import gc
import sys
import threading
import time

import numpy as np
import pyopencl as cl
import pytest

from offload_nb.capture.opencl import native
from offload_nb.capture.opencl.native import _hooks, availability
from offload_nb.model import MISSING, Flag, Op
from tests.capture.support import line, read, zeros
from tests.native.support import (
    COMPLETE,
    SLOTS,
    calls_named,
    dispatch_table,
    entry,
    eventually,
    fill,
    fill_arguments,
    handles,
    lines_of,
    recorded,
    signature,
    unset_user_event,
)


def hooked(platform):
    """The functions whose entries lead into the extension."""
    with open("/proc/self/maps") as maps:  # noqa: PTH123
        # Only its code, since ASan may map the file's debug information far away.
        [code] = [row for row in maps if "native/_hooks" in row and " r-xp " in row]
    ours = range(*(int(address, 16) for address in code.split()[0].split("-")))
    table = dispatch_table(platform)
    return {name for name, slot in SLOTS.items() if (table[slot] or 0) in ours}


def test_no_enqueue_or_wait_is_hooked_outside_a_recording(device, queue, spin):
    with recorded():
        spin(queue, 0)
        assert {"clEnqueueNDRangeKernel", "clFinish"} <= hooked(device.platform)
    assert hooked(device.platform) == {
        "clCreateUserEvent",
        "clGetEventInfo",
        "clReleaseCommandQueue",
        "clGetExtensionFunctionAddressForPlatform",
    }


def test_a_hook_that_is_called_late_just_forwards(device, context, queue):
    buffer = zeros(context)
    with recorded():
        fill(queue, buffer, 1)
        late = entry(device.platform, "clEnqueueFillBuffer")
    assert late(*fill_arguments(queue, buffer, 7)) == 0
    assert (read(queue, buffer) == 7).all()


def test_a_stale_extension_is_refused(monkeypatch):
    assert native.unavailable() is None
    monkeypatch.setattr(_hooks, "row_sizes", dict)
    assert "another version" in availability.why_not_loaded.__wrapped__()


def test_a_hook_never_takes_the_gil(device, context, queue):
    """One thread holds the GIL until another's call has gone through the hook, and ended."""
    buffer, libc = zeros(context), ctypes.PyDLL(None)
    thread, deadline = ctypes.c_ulong(), (ctypes.c_long * 2)(int(time.time()) + 20, 0)
    with recorded() as recording:
        fill(queue, buffer, 1)
        finish = ctypes.c_void_p(dispatch_table(device.platform)[SLOTS["clFinish"]])
        libc.pthread_create(ctypes.byref(thread), None, finish, ctypes.c_void_p(queue.int_ptr))
        assert libc.pthread_timedjoin_np(thread, None, deadline) == 0
    finished = calls_named(recording, "clFinish")
    assert (finished.thread.tolist(), finished.site.tolist()) == ([1], [MISSING])


def test_calls_without_the_gil_have_their_lines_in_any_thread(queue):
    def work():
        for _ in range(50):
            queue.finish()
            queue.finish()
        lines.extend([line() - 2, line() - 1] * 50)

    lines = []
    with recorded() as recording:
        thread = threading.Thread(target=work, name="worker")
        thread.start()
        thread.join()
    assert lines_of(recording, calls_named(recording, "clFinish")) == lines


def test_a_thread_keeps_its_name_after_it_has_ended(context, queue):
    with recorded() as recording:
        thread = threading.Thread(target=fill, args=(queue, zeros(context), 1), name="filler")
        thread.start()
        thread.join()
    assert recording.threads == (threading.current_thread().name, "filler")


@pytest.mark.parametrize("statement", ["queue.flush()", "queue.finish()"])
def test_code_that_takes_the_place_of_freed_code_has_its_own_lines(queue, statement):
    with recorded() as recording:
        for blank_lines in range(20):
            exec(compile("\n" * blank_lines + statement, "/cell \N{SNOWMAN}.py", "exec"))
    own = recording.calls.take(np.isin(recording.calls.op, (Op.FLUSH, Op.FINISH)))
    assert lines_of(recording, own) == list(range(1, 21))
    assert recording.sites[own.site[0]].file == "/cell \N{SNOWMAN}.py"


@pytest.mark.parametrize("statement", ["queue.flush()", "queue.finish()"])
def test_long_code_has_its_lines_in_either_direction(queue, statement):
    branches = "".join(f"    if turn == {n}: {statement}\n" for n in range(1000))
    turns = [3, 999, 500, 0, 998, 501]
    with recorded() as recording:
        exec(compile(f"for turn in {turns}:\n{branches}", "/long.py", "exec"))
    own = recording.calls.take(np.isin(recording.calls.op, (Op.FLUSH, Op.FINISH)))
    assert lines_of(recording, own) == [turn + 2 for turn in turns]


def test_a_deep_stack_keeps_its_innermost_line(queue):
    def descend(depth):
        return descend(depth - 1) if depth else (queue.flush(), line())[1]

    with recorded() as recording:
        where = descend(500)
    assert lines_of(recording, calls_named(recording, "clFlush")) == [where]


def test_a_hook_runs_no_python_and_starts_no_collection(queue):
    def flush_from_a_new_frame():
        before = gc.get_count()[0]
        flush()
        return gc.get_count()[0] - before

    flush, entered = queue.flush, []
    gc.disable()
    try:
        bare = min(flush_from_a_new_frame() for _ in range(3))
        with recorded():
            allocated = min(flush_from_a_new_frame() for _ in range(3))
            sys.setprofile(lambda frame, event, _: entered.append(event))
            flush()
            sys.setprofile(None)
    finally:
        gc.enable()
    assert allocated == bare
    assert "call" not in entered


def test_a_release_during_unwinding_leaves_the_exception_alone(context):
    with recorded() as recording, pytest.raises(ZeroDivisionError):
        _ = [zeros(context), 1 / 0]
    assert len(calls_named(recording, "clReleaseMemObject")) == 1


def test_a_callback_may_call_opencl(device, context, queue):
    buffer, target, ran = zeros(context), zeros(context), []
    callback = signature(2, result=None)(lambda *_: ran.append(fill(queue, target, 5)))
    set_destructor = signature(3)(dispatch_table(device.platform)[83])
    with recorded() as recording, unset_user_event(context) as user_event:
        fill(queue, target, 1, after=user_event)
        set_destructor(buffer.int_ptr, ctypes.cast(callback, ctypes.c_void_p), None)
        entry(device.platform, "clRetainMemObject")(buffer)
        handle = buffer.int_ptr
        buffer.release()
        entry(device.platform, "clReleaseMemObject")(handle)
        assert eventually(lambda: ran)
    assert (read(queue, target) == 5).all()
    own = recording.calls.take(recording.calls.thread == 0)
    assert (own.start[1:] >= own.end[:-1]).all()


def test_only_the_wait_of_a_dropped_event_is_hidden(device, context, queue):
    buffer, host = zeros(context), np.zeros(16, np.int32)
    with recorded() as recording:
        event = cl.enqueue_copy(queue, host, buffer, is_blocking=False)
        event.wait()
        cl.wait_for_events([event])
        entry(device.platform, "clWaitForEvents")(1, handles(event))
        entry(device.platform, "clWaitForEvents", holding_gil=True)(1, handles(event))
        del event
    assert calls_named(recording, "clWaitForEvents").flags.tolist() == [0, 0, 0, 0, Flag.HIDDEN]
    assert recording.awaits.command.tolist() == [len(recording.commands) - 1] * 5


def test_the_older_markers_and_barriers_and_tasks(device, context, queue, add_one):
    add_one.set_args(buffer := zeros(context))
    marker = ctypes.c_void_p()
    with recorded() as recording:
        event = fill(queue, buffer, 1)
        assert entry(device.platform, "clEnqueueBarrier")(queue) == 0
        assert entry(device.platform, "clEnqueueWaitForEvents")(queue, 1, handles(event)) == 0
        assert entry(device.platform, "clEnqueueTask")(queue, add_one, 0, None, None) == 0
        assert entry(device.platform, "clEnqueueMarker")(queue, ctypes.byref(marker)) == 0
    assert cl.Event.from_int_ptr(marker.value, retain=False).command_execution_status == COMPLETE
    names = [recording.names[name] for name in recording.commands.name[-4:]]
    assert names == ["clEnqueueBarrier", "clEnqueueWaitForEvents", "add_one", "clEnqueueMarker"]
    assert read(queue, buffer)[:2].tolist() == [2, 1]
