"""Well-written programs that look like faulty ones. Each returns the function to be recorded."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.tools as cl_tools

MIB = 1 << 20


def a_residual_read_now_and_then(bench):
    residual = np.empty(1, np.uint32)

    def run():
        for _ in range(5):
            for _ in range(20):
                bench.launch(bench.scratch)
            bench.queue.finish()
            cl.enqueue_copy(bench.queue, residual, bench.scratch)

    return run


def changed_data_from_one_array(bench):
    frame = bench.data(MIB)

    def run():
        for _ in range(10):
            frame[:] += 1
            cl.enqueue_copy(bench.queue, bench.scratch, frame)
            bench.launch(bench.scratch)
        bench.queue.finish()

    return run


def host_step_between_kernels(bench):
    state = bench.data(MIB)

    def run():
        for _ in range(10):
            bench.launch(bench.scratch)
            cl.enqueue_copy(bench.queue, state, bench.scratch)
            state[:] += 1
            cl.enqueue_copy(bench.queue, bench.scratch, state)
        bench.queue.finish()

    return run


def arrays_that_start_alike(bench):
    start = bench.data(MIB)

    def run():
        fields = [bench.buffer(start) for _ in range(5)]
        for field in fields:
            bench.launch(field)
        bench.queue.finish()

    return run


def memory_pool(bench):
    pool = cl_tools.MemoryPool(cl_tools.ImmediateAllocator(bench.queue))

    def run():
        for _ in range(20):
            bench.launch(cl_array.empty(bench.queue, MIB, np.uint32, allocator=pool).data)
        bench.queue.finish()

    return run


def tuning_loop(bench):
    def run():
        for group in (32, 64):
            for _ in range(40):
                bench.launch(bench.scratch, group=group).wait()

    run()
    return run


def double_buffering(bench):
    chunks = bench.pinned(bench.data(12 * MIB)).reshape(12, -1)
    buffers = [bench.buffer(chunks[0]) for _ in range(2)]
    copier = cl.CommandQueue(bench.context)

    def run():
        uploads, kernels = [], []
        for i, chunk in enumerate(chunks):
            if i >= 2:
                kernels[i - 2].wait()
            uploads.append(cl.enqueue_copy(copier, buffers[i % 2], chunk, is_blocking=False))
            copier.flush()
            kernels.append(bench.spin(1, wait_for=uploads[-1:]))
            bench.queue.flush()
        bench.queue.finish()

    return run


def one_long_kernel(bench):
    host = bench.data(MIB)

    def run():
        buffer = bench.buffer(host)
        bench.spin(10)
        cl.enqueue_copy(bench.queue, host, buffer)

    return run


PROGRAMS = (
    a_residual_read_now_and_then,
    changed_data_from_one_array,
    host_step_between_kernels,
    arrays_that_start_alike,
    memory_pool,
    tuning_loop,
    double_buffering,
    one_long_kernel,
)
