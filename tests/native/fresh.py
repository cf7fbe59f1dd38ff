"""Checks that need a process in which no driver has started and nothing was recorded."""

import ctypes
import multiprocessing
import os
import shutil
import sys
import time
from pathlib import Path

import offload_nb as onb

POINTER = ctypes.c_void_p
UPLOAD = ["clEnqueueWriteBuffer"]


def upload():
    import pyopencl as cl

    context = cl.create_some_context(interactive=False)
    cl.enqueue_copy(cl.CommandQueue(context), cl.Buffer(context, 1, 8), bytes(8))
    return True


def trace_of(work):
    with onb.record() as recorder:
        work()
    return recorder.trace


def unseen(trace):
    return trace._data.runs[0].recording.unseen


def mapped(part):
    paths = (row.split()[-1] for row in Path("/proc/self/maps").read_text().splitlines())
    return next((path for path in paths if part in path), None)


def in_environment(name):
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    return getenv(name.encode())


def a_forked_child_uploads():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(upload).get(timeout=60)


def a_recording_starts_no_driver():
    assert not trace_of(lambda: None).notes
    assert "pyopencl" not in sys.modules
    trace_of(lambda: __import__("pyopencl"))
    trace_of(lambda: None)
    assert not mapped("libpocl")
    assert a_forked_child_uploads()


def a_driver_that_is_only_loaded_stays_unstarted():
    import pyopencl as cl

    ctypes.CDLL(str(next(Path(cl.__file__).parent.glob(".libs/libpocl*"))))
    trace_of(lambda: None)
    assert a_forked_child_uploads()
    assert trace_of(upload).commands.name.tolist() == UPLOAD


def a_driver_that_the_code_starts_is_recorded():
    os.environ["OPENCL_LAYERS"] = "the user's"
    before, drivers = dict(os.environ), in_environment("OCL_ICD_FILENAMES")
    trace = trace_of(upload)
    assert trace.calls.name.iloc[0] == "clCreateContext"
    assert trace.commands.name.tolist() == UPLOAD
    assert not any("driver" in note for note in trace.notes)
    assert os.environ == before
    assert in_environment("OPENCL_LAYERS") == b"the user's"
    assert in_environment("OCL_ICD_FILENAMES") == drivers


def a_driver_that_starts_unseen_is_noted():
    trace = trace_of(lambda: (os.environ.update(OPENCL_LAYERS=""), upload()))
    assert any("could not follow" in note for note in trace.notes)
    assert unseen(trace) == ("an OpenCL driver",)
    assert trace_of(upload).commands.name.tolist() == UPLOAD


def a_second_loader_is_recorded_too():
    """An ICD 2 driver is called through a table of the loader that started last."""
    upload()
    copy = shutil.copy(mapped("libOpenCL"), sys.argv[2])

    def work():
        assert ctypes.CDLL(copy).clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint())) == 0
        upload()

    assert trace_of(work).commands.name.tolist() == UPLOAD


def objects_made_before_another_loader_started_are_recorded():
    """They keep the table of their own loader, which an ICD 2 platform no longer names."""
    import pyopencl as cl

    loader, uploads = mapped("libOpenCL"), []
    for size in (1, 2, 3):
        context = cl.create_some_context(interactive=False)
        uploads.append((cl.CommandQueue(context), cl.Buffer(context, 1, size), bytes(size)))
        other = ctypes.CDLL(shutil.copy(loader, Path(sys.argv[2], f"loader{size}.so")))
        assert other.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint())) == 0
    for _ in range(2):
        trace = trace_of(lambda: [cl.enqueue_copy(*each) for each in uploads])
        assert trace.transfers["bytes"].tolist() == [1, 2, 3]
        assert not unseen(trace)


def a_loader_without_layers_is_recorded():
    trace = trace_of(lambda: ctypes.CDLL(sys.argv[2]).start_and_create_context())
    assert trace.calls.name.tolist() == ["clCreateContext"]
    assert "pyopencl" not in sys.modules


def an_old_platform_is_left_out_with_a_note():
    upload()
    trace = trace_of(upload)
    assert trace.meta["recorder"] == "native"
    assert sum("Fake is older than OpenCL 1.2" in note for note in trace.notes) == 1
    assert not unseen(trace)
    assert unseen(trace_of(lambda: None)) == ("the platform Fake",)


def on_fake_driver():
    """What fetches its extension function, and a queue and a buffer to use."""
    import pyopencl as cl

    platform = next(each for each in cl.get_platforms() if each.name == "Fake")
    context = cl.Context(platform.get_devices())
    fetch = ctypes.CDLL(mapped("libOpenCL")).clGetExtensionFunctionAddressForPlatform
    fetch.restype, fetch.argtypes = POINTER, [POINTER, ctypes.c_char_p]
    queue, buffer = cl.CommandQueue(context), cl.Buffer(context, 1, 8)
    return lambda: fetch(platform.int_ptr, b"clEnqueueMemFillINTEL"), queue, buffer


def idle_kernel(queue):
    import pyopencl as cl

    return cl.Kernel(cl.Program(queue.context, "kernel void idle() {}").build(), "idle")


def keeps_its_place(held_as):
    import pyopencl as cl

    fetch, queue, buffer = on_fake_driver()
    held = held_as(fetch())
    kernel = idle_kernel(queue)
    with onb.record() as recorder:
        fill = ctypes.cast(held, ctypes.CFUNCTYPE(ctypes.c_int, POINTER))
        began = time.monotonic()
        for _ in range(10):
            cl.enqueue_nd_range_kernel(queue, kernel, (1,), None)
            fill(queue.int_ptr)
        cl.enqueue_copy(queue, bytearray(8), buffer)
        assert time.monotonic() - began >= 20 * 0.005  # which they take only one after another
    assert any("extension function of Fake" in note for note in recorder.trace.notes)
    assert unseen(recorder.trace) == ("an OpenCL extension",)


def an_extension_function_held_as_a_pointer_keeps_its_place():
    keeps_its_place(POINTER)


def an_extension_function_held_as_an_integer_keeps_its_place():
    keeps_its_place(int)


def an_extension_function_that_nobody_holds_costs_nothing():
    import pyopencl as cl

    _, queue, buffer = on_fake_driver()
    trace = trace_of(lambda: [cl.enqueue_copy(queue, buffer, bytes(8)) for _ in range(5)])
    assert (trace.calls.name == "fence").sum() == 1
    assert not any("extension" in note for note in trace.notes)


def a_dropped_context_is_named():
    import pyopencl as cl

    _, queue, buffer = on_fake_driver()
    trace = trace_of(lambda: cl.enqueue_copy(queue, buffer, bytes(8)))
    assert any("Keep the Context" in note for note in trace.notes)


def earlier_work_is_not_dispatch():
    import pyopencl as cl

    _, queue, buffer = on_fake_driver()
    kernel = idle_kernel(queue)
    trace_of(lambda: None)
    for _ in range(200):
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), None)
    phases = trace_of(lambda: cl.enqueue_copy(queue, bytearray(8), buffer)).phases.wall_ms
    assert phases["other"] > phases["latency"]


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("passed")
