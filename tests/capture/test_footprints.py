"""The bytes of a launch's buffer arguments, where it may touch them whole."""

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest

import offload_nb as onb
from offload_nb.model import MISSING, Phase

N = 4096
SOURCE = """
kernel void add(global float *a, global float *b, long n, local float *unused) {
    for (long i = get_global_id(0); i < n; i += get_global_size(0)) a[i] += b[i];
}"""


@pytest.fixture(scope="module")
def add(context):
    return cl.Kernel(cl.Program(context, SOURCE).build(), "add")


def footprints(code):
    with onb.record(sample=False, children=False) as recorded:
        code()
    commands = recorded._run.recording.commands
    assert (commands.footprint[commands.phase != Phase.KERNEL] == MISSING).all()
    return commands.footprint[commands.phase == Phase.KERNEL].tolist()


def buffer(queue, floats):
    return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4 * floats)


def test_distinct_buffers_count_if_the_range_or_an_integer_covers_them(recorder, queue, add):
    a, b, large = buffer(queue, N), buffer(queue, N), buffer(queue, 64 * N)

    def launch(items, a, b, n):
        add(queue, (items,), (1,), a, b, np.int64(n), cl.LocalMemory(8))

    def code():
        launch(N, a, b, N)
        launch(N, a, a, N)
        launch(8, large, large, 64 * N)  # the count looks like an address
        launch(N, a, large, N)
        launch(N, a, large.get_sub_region(0, 4 * N), N)
        launch(N, a, None, 0)
        launch(N // 2, a, b, 0)  # which may be the offset of the first half
        cl.enqueue_copy(queue, a, b)

    assert footprints(code) == [8 * N, 4 * N, 256 * N, MISSING, 8 * N, 4 * N, MISSING]


def test_arguments_from_before_the_recording_are_unknown(recorder, queue, add):
    a, b = buffer(queue, N), buffer(queue, N)
    assert footprints(lambda: add(queue, (N,), (1,), a, b, np.int64(N), cl.LocalMemory(8))) == [
        8 * N
    ]

    def code():
        add.set_arg(0, a)
        cl.enqueue_nd_range_kernel(queue, add, (N,), (1,))

    assert footprints(code) == [MISSING]


def test_a_handle_that_is_used_again_has_its_new_size(recorder, queue, add):
    def code():
        for floats in (N, 2 * N, N):
            a = buffer(queue, floats)
            add(queue, (floats,), (1,), a, a, np.int64(0), cl.LocalMemory(8)).wait()
            a.release()

    assert footprints(code) == [4 * N, 8 * N, 4 * N]


def test_pyopencls_own_kernels_loop_over_their_arrays(recorder, queue):
    a = pyopencl.array.to_device(queue, np.ones(1 << 20, np.float32))
    wide = a.astype(np.float64)
    assert footprints(lambda: (a + a.copy(), wide + 1)) == [3 * a.nbytes, 4 * a.nbytes]
    half = len(a) // 2
    parts = a[:1000], a[-1000:], a[:half], a[half:], a[: len(a) // 3]
    assert footprints(lambda: [part + part for part in parts]) == [MISSING] * len(parts)


def test_a_range_with_an_offset_is_a_part(recorder, queue, add_one):
    a = buffer(queue, N)

    def code():
        for offset in (0, N // 2):
            add_one(queue, (N // 2,), None, a, global_offset=(offset,))

    assert footprints(code) == [4 * N, MISSING]


@pytest.mark.svm
def test_shared_virtual_memory_counts_by_its_allocation(recorder, queue, add):
    def code():
        a = cl.SVM(cl.csvm_empty(queue.context, N, np.float32))
        add(queue, (N,), (1,), a, a, np.int64(0), cl.LocalMemory(8)).wait()

    assert footprints(code) == [4 * N]
