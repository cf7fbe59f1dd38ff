"""Other people's libraries, unmodified, that call OpenCL without pyopencl."""

import ctypes
import ctypes.util
import importlib.util
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import offload_nb as onb
from tests.capture.support import assert_timed, launches, line, noted, record, run_python, work
from tests.needs import require


@pytest.fixture(scope="module")
def saxpy():
    """`y += alpha * x`, from CLBlast: C++ that enqueues on the queue it is given."""
    name = ctypes.util.find_library("clblast")
    require(name, "CLBlast: apt install libclblast1")
    function = ctypes.CDLL(name).CLBlastSaxpy
    size, handle = ctypes.c_size_t, ctypes.c_void_p
    function.argtypes = [size, ctypes.c_float, *[handle, size, size] * 2, handle, handle]

    def arguments(alpha, x, y):
        queue = ctypes.pointer(handle(y.queue.int_ptr))
        return x.size, alpha, x.data.int_ptr, 0, 1, y.data.int_ptr, 0, 1, queue, None

    return function, arguments


def test_a_c_library_keeps_its_place_in_the_queue(recorder, queue, spin, saxpy):
    function, arguments = saxpy
    x, y = (cla.to_device(queue, np.ones(100, np.float32)) for _ in range(2))
    assert function(*arguments(1, x, y)) == 0  # builds its kernel
    with record() as recording:
        spin(queue, 20)
        cl.enqueue_fill_buffer(queue, x.data, np.float32(5), 0, x.nbytes)
        status, where = function(*arguments(2, x, y)), line()
        result = y.get()
    assert status == 0
    assert (result == 12).all()
    seen = launches(recording.trace).iloc[1:]
    if recorder == "native":
        assert seen[["name", "file", "line"]].to_numpy().tolist() == [["Xaxpy", __file__, where]]
        assert_timed(recording.trace, seen, queue.device)
    else:
        assert seen.empty
        assert noted(recording.trace, "from C or ctypes")


TINYGRAD = """\
import sys, numpy as np, offload_nb as onb
import pyopencl  # without which its loader cannot find the PoCL of the wheel
from tinygrad import Tensor
with onb.record() as recording:
    x = Tensor(np.arange(1000, dtype=np.float32))
    doubled = (x + x).realize()
    result = doubled.numpy()
assert (result == 2 * np.arange(1000)).all()
recording.trace.save(sys.argv[1])
"""


def loaded_loader():
    """The ICD loader that pyopencl uses, which knows where its drivers are."""
    mapped = (row.split()[-1] for row in Path("/proc/self/maps").read_text().splitlines())
    return min((path for path in mapped if "libOpenCL" in path), key=lambda p: "pyopencl" not in p)


@pytest.mark.tinygrad
def test_a_ctypes_library_is_seen_on_the_users_lines(tmp_path):
    require(importlib.util.find_spec("tinygrad"), "tinygrad: pip install tinygrad")
    script, saved = tmp_path / "script.py", tmp_path / "trace.offload"
    script.write_text(TINYGRAD)
    settings = {"DEV": "CL", "OPENCL_PATH": loaded_loader(), "CACHELEVEL": "0"}
    run_python(script, saved, OFFLOAD_NB_RECORDER="native", **settings)
    trace = onb.load(saved)
    assert work(trace) == [("upload", 4000), ("download", 4000)]
    assert launches(trace)[["file", "line"]].to_numpy().tolist() == [[str(script), 6]]
    assert trace.commands.start_ns.notna().all()
