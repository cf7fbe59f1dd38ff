"""For each rule, a real program with that fault, and its twin with the fix.

A program prepares its data, and returns the two as functions to be recorded.
"""

import collections
import time
import uuid

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.tools as cl_tools

from tests.findings.bench import SOURCE

MIB = 1 << 20


def rebuilt_program(bench):
    def build_and_launch(builds, launches):
        for _ in range(builds):
            kernel = cl.Kernel(cl.Program(bench.context, SOURCE).build(), "work")
            for _ in range(launches):
                bench.launch(bench.scratch, kernel=kernel)
            bench.queue.finish()

    return lambda: build_and_launch(4, 1), lambda: build_and_launch(1, 4)


def recreated_kernel(bench):
    def faulty():
        for _ in range(100):
            bench.launch(bench.scratch, kernel=cl.Kernel(bench.program, "work"))
        bench.queue.finish()

    def fixed():
        kernel = cl.Kernel(bench.program, "work")
        for _ in range(100):
            bench.launch(bench.scratch, kernel=kernel)
        bench.queue.finish()

    return faulty, fixed


def first_launch(bench):
    """PoCL compiles at the first launch, and NVIDIA uploads COPY_HOST_PTR's data there."""
    # Long, because PoCL 7 can compile a short kernel in less time than the rule asks for.
    steps = "".join(f"; x = (x ^ (x >> 7)) * {uuid.uuid4().int % 10**9 | 1}u" for _ in range(400))
    unseen = SOURCE.replace("1013904223u", f"1u{steps}")
    kernel = cl.Kernel(cl.Program(bench.context, unseen).build(), "work")
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffer = cl.Buffer(bench.context, flags, hostbuf=bench.data(64 * MIB))

    def launch():
        bench.launch(buffer, kernel=kernel).wait()

    return launch, launch


def allocation_in_loop(bench):
    n = 10 * MIB  # so large that the C library hands it back to the system
    pool = cl_tools.MemoryPool(cl_tools.ImmediateAllocator(bench.queue))

    def steps(allocator):
        # Gaps that earlier tests left in the heap would make allocating cheap, so fill them.
        _untouched = [np.empty(n, np.uint32) for _ in range(32)]
        for _ in range(6):
            temporary = cl_array.empty(bench.queue, n, np.uint32, allocator=allocator)
            cl.enqueue_fill_buffer(bench.queue, temporary.data, np.uint32(1), 0, temporary.nbytes)
            bench.launch(temporary.data)
            cl.enqueue_copy(bench.queue, np.empty(1, np.uint32), temporary.data)
            time.sleep(0.001)  # the driver lets go of the buffer, so that it is we who free it
            del temporary

    return lambda: steps(None), lambda: steps(pool)


def round_trip(bench):
    host = bench.pinned(bench.data(16 * MIB))
    buffer = bench.buffer(host)

    def steps(through_host):
        for _ in range(6):
            bench.launch(buffer)
            if through_host:
                cl.enqueue_copy(bench.queue, host, buffer)
                cl.enqueue_copy(bench.queue, buffer, host)
        bench.launch(buffer)
        cl.enqueue_copy(bench.queue, host, buffer)

    return lambda: steps(True), lambda: steps(False)


def repeated_upload(bench):
    table = bench.data(16 * MIB)
    buffer = bench.buffer(table)

    def steps(uploads):
        for step in range(6):
            if step < uploads:
                cl.enqueue_copy(bench.queue, buffer, table)
            bench.launch(buffer, rounds=0)
        bench.queue.finish()

    return lambda: steps(6), lambda: steps(1)


def small_transfers(bench):
    rows = bench.data(500 * 256).reshape(500, -1)

    def faulty():
        for i, row in enumerate(rows):
            cl.enqueue_copy(bench.queue, bench.scratch, row, dst_offset=i * row.nbytes)
        bench.launch(bench.scratch).wait()

    def fixed():
        cl.enqueue_copy(bench.queue, bench.scratch, rows)
        bench.launch(bench.scratch).wait()

    return faulty, fixed


def slow_transfer(bench):
    pageable = bench.data(256 * MIB)
    pinned, buffer = bench.pinned(pageable), bench.buffer(pageable)

    def offload(host):
        cl.enqueue_copy(bench.queue, buffer, host)
        bench.launch(buffer)
        cl.enqueue_copy(bench.queue, host, buffer)

    return lambda: offload(pageable), lambda: offload(pinned)


def tiny_kernels(bench):
    def launches(count, rounds):
        for _ in range(count):
            bench.launch(bench.scratch, rounds=rounds)
        bench.queue.finish()

    return lambda: launches(2000, 1), lambda: launches(1, 2000)


def wait_in_loop(bench):
    def steps(wait):
        for _ in range(10):
            bench.spin(15)
            bench.queue.flush()
            if wait:
                bench.queue.finish()
            time.sleep(0.015)  # the host's own work
        bench.queue.finish()

    return lambda: steps(True), lambda: steps(False)


def hidden_wait(bench):
    host = bench.pinned(bench.data(MIB))

    def overlap(events):
        bench.spin(40)
        events.append(cl.enqueue_copy(bench.queue, host, bench.scratch, is_blocking=False))
        bench.queue.flush()
        time.sleep(0.04)  # the host's own work
        bench.queue.finish()

    class Discard:
        def append(self, event):
            pass

    return lambda: overlap(Discard()), lambda: overlap([])


def could_overlap(bench):
    chunks = bench.pinned(bench.data(64 * MIB)).reshape(4, -1)
    results = bench.pinned(chunks)
    buffers = [bench.buffer(chunk) for chunk in chunks]
    up, down = cl.CommandQueue(bench.context), cl.CommandQueue(bench.context)

    def faulty():
        for chunk, buffer, result in zip(chunks, buffers, results, strict=True):
            cl.enqueue_copy(bench.queue, buffer, chunk)
            bench.spin(1)
            cl.enqueue_copy(bench.queue, result, buffer)

    def fixed():
        events = []
        for chunk, buffer, result in zip(chunks, buffers, results, strict=True):
            sent = cl.enqueue_copy(up, buffer, chunk, is_blocking=False)
            ran = bench.spin(1, wait_for=[sent])
            back = cl.enqueue_copy(down, result, buffer, is_blocking=False, wait_for=[ran])
            events += [sent, back]
            for queue in (up, bench.queue, down):
                queue.flush()
        down.finish()

    return faulty, fixed


def poor_group_size(bench):
    buffer = bench.buffer(bench.data(4 * MIB))

    def launch(group):
        bench.launch(buffer, items=MIB, group=group).wait()

    launch(1)
    launch(256)
    return lambda: launch(1), lambda: launch(256)


def readback_in_loop(bench):
    residual = np.empty(1, np.uint32)

    def steps(every):
        for step in range(1, 201):
            bench.launch(bench.scratch)
            if step % every == 0:
                cl.enqueue_copy(bench.queue, residual, bench.scratch)

    return lambda: steps(1), lambda: steps(50)


def untyped_scalars(bench):
    def launches(kernel):
        for _ in range(300):
            bench.launch(bench.scratch, kernel=kernel)
        bench.queue.finish()

    untyped = cl.Kernel(bench.program, "work")
    return lambda: launches(untyped), lambda: launches(bench.kernel)


def repeated_download(bench):
    host = bench.data(4 * MIB)
    fields = [bench.buffer(host) for _ in range(2)]
    copies = [host.copy() for _ in fields]

    def steps(both):
        for step in range(8):
            new, old = step % 2, 1 - step % 2
            bench.launch(fields[new])
            cl.enqueue_copy(bench.queue, copies[new], fields[new])
            if both:
                cl.enqueue_copy(bench.queue, copies[old], fields[old])

    return lambda: steps(True), lambda: steps(False)


def memory_growth(bench):
    def steps(kept):
        for _ in range(12):
            kept.append(bench.empty(2 * MIB))
            bench.launch(kept[-1]).wait()

    history, latest = [], collections.deque(maxlen=2)
    return lambda: steps(history), lambda: steps(latest)


def unfinished_work(bench):
    return lambda: bench.spin(60), lambda: bench.spin(60).wait()


def earlier_work(bench):
    def launch():
        bench.launch(bench.scratch).wait()

    bench.spin(200)
    bench.queue.flush()
    return launch, launch


PROGRAMS = {
    program.__name__.replace("_", "-"): program
    for program in (
        rebuilt_program,
        recreated_kernel,
        first_launch,
        allocation_in_loop,
        round_trip,
        repeated_upload,
        small_transfers,
        slow_transfer,
        tiny_kernels,
        wait_in_loop,
        hidden_wait,
        could_overlap,
        poor_group_size,
        readback_in_loop,
        untyped_scalars,
        repeated_download,
        memory_growth,
        unfinished_work,
        earlier_work,
    )
}
