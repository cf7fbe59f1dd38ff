"""Faulty pyopencl programs. Each sets up, and returns itself and its twin with the fix."""

import warnings

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.tools as cl_tools
from pyopencl.reduction import ReductionKernel

from benchmarks.advice.opencl import (
    SOURCE,
    buffer,
    context,
    kernel,
    noise,
    pinned,
    pipeline,
    program,
    queue,
)

warnings.filterwarnings("ignore", message=".*retrieved more than once")


def heat(n):
    """`step(i)` diffuses one field into the other."""
    q, diffuse, fields = queue(), kernel("diffuse"), [buffer(noise(n, n)) for _ in range(2)]

    def step(i, local=(32, 8)):
        return diffuse(q, (n, n), local, fields[i % 2], fields[1 - i % 2], n, 0.2)

    return q, fields, step


def reduction_made_at_each_call():
    q = queue()
    x = cl_array.to_device(q, noise(1 << 20))

    def make():
        return ReductionKernel(context(), np.float32, "0", "a+b", "x[i]*x[i]", "float *x")

    kept = make()
    return lambda: [make()(x).get() for _ in range(3)], lambda: [kept(x).get() for _ in range(3)]


def build_in_a_helper():
    q, data, n = queue(), buffer(noise(1 << 20)), 1 << 20

    def run(get):
        for _ in range(8):
            get()(q, (n,), None, data, data, np.int32(n), np.int32(100))
        q.finish()

    kept = cl.Kernel(program(), "iterate")
    return (
        lambda: run(lambda: cl.Program(context(), SOURCE).build().iterate),
        lambda: run(lambda: kept),
    )


def kernel_by_attribute():
    q, (u, v), _ = heat(1024)
    built, kept = program(), cl.Kernel(program(), "diffuse")

    def run(get):
        for _ in range(100):
            get()(q, (1024, 1024), None, u, v, np.int32(1024), np.float32(0.2))
        q.finish()

    return lambda: run(lambda: built.diffuse), lambda: run(lambda: kept)


def expressions_without_a_pool():
    q = queue()
    pool = cl_tools.MemoryPool(cl_tools.ImmediateAllocator(q))
    plain, pooled = (cl_array.to_device(q, noise(1 << 23), allocator=a) for a in (None, pool))

    def run(x):
        for _ in range(15):
            x = x * 0.5 + 1
        q.finish()

    return lambda: run(plain), lambda: run(pooled)


def stages_that_return_numpy():
    q, iterate, n = queue(), kernel("iterate"), 1 << 21
    start = cl_array.to_device(q, noise(n))

    def run(detour):
        x = start
        for _ in range(6):
            iterate(q, (n,), None, x.data, x.data, n, 500)
            x = cl_array.to_device(q, x.get()) if detour else x
        iterate(q, (n,), None, x.data, x.data, n, 500).wait()

    return lambda: run(True), lambda: run(False)


def weights_sent_at_each_step():
    q, iterate, n = queue(), kernel("iterate"), 1 << 20
    weights, out = noise(n), buffer(noise(n))

    def run(every):
        for step in range(20):
            if step % every == 0:
                on_device = cl_array.to_device(q, weights)
            iterate(q, (n,), None, on_device.data, out, n, 2000)
        q.finish()

    return lambda: run(1), lambda: run(20)


def both_fields_compared_on_the_host():
    q, fields, step = heat(1024)
    new, old = (cl_array.Array(q, (1024, 1024), np.float32, data=field) for field in fields)

    def run(keeps):
        arrays, last = [new, old], new.get()
        for i in range(10):
            step(i)
            now = arrays[1 - i % 2].get()
            np.abs(now - (last if keeps else arrays[i % 2].get())).max()
            last = now

    return lambda: run(False), lambda: run(True)


def particles_one_by_one():
    q, positions = queue(), noise(300, 4)
    on_device = cl_array.to_device(q, positions)

    def faulty():
        for i, position in enumerate(positions):
            on_device[i].set(position)

    return faulty, lambda: on_device.set(positions)


def _chunks(rounds):
    iterate, n = kernel("iterate"), 1 << 22

    def launch(q, source, target, wait_for=None):
        return iterate(q, (n,), None, source, target, n, rounds, wait_for=wait_for)

    q, source, target = queue(), buffer(noise(n)), buffer(noise(n))

    def in_turn(chunks, results):
        for chunk, result in zip(chunks, results, strict=True):
            cl.enqueue_copy(q, source, chunk)
            launch(q, source, target)
            cl.enqueue_copy(q, result, target)

    return noise(8, n), launch, in_turn


def pageable_chunks():
    chunks, _, in_turn = _chunks(100)
    results, twins = chunks.copy(), (pinned(chunks), pinned(chunks))
    return lambda: in_turn(chunks, results), lambda: in_turn(*twins)


def pinned_chunks_in_turn():
    chunks, launch, in_turn = _chunks(1000)
    chunks, results = pinned(chunks), pinned(chunks)
    return lambda: in_turn(chunks, results), pipeline(chunks, results, launch)


def pageable_chunks_in_turn():
    chunks, launch, in_turn = _chunks(8000)
    results = chunks.copy()
    return lambda: in_turn(chunks, results), pipeline(pinned(chunks), pinned(chunks), launch)


def sorting_network():
    source = """kernel void exchange(global float *a, int size, int stride) {
        int i = get_global_id(0), j = i ^ stride;
        if (j > i && (a[i] > a[j]) == !(i & size)) { float t = a[i]; a[i] = a[j]; a[j] = t; }
    }"""
    q, keys = queue(), buffer(noise(1 << 20))

    def run(exchange):
        for stage in list(range(1, 21)) * 2:
            for level in reversed(range(stage)):
                exchange(q, (1 << 20,), None, keys, np.int32(1 << stage), np.int32(1 << level))
        q.finish()

    untyped = cl.Kernel(program(source), "exchange")
    typed = kernel("exchange", source, [None, np.int32, np.int32])
    return lambda: run(untyped), lambda: run(typed)


def rows_scaled_one_by_one():
    q = queue()
    matrix = cl_array.to_device(q, noise(300, 1024))

    def run(parts):
        for part in parts:
            part *= 0.999
        q.finish()

    rows = list(matrix)
    return lambda: run(rows), lambda: run([matrix])


def wait_after_each_step():
    q, _, step = heat(2048)

    def run(waits):
        for i in range(400):
            event = step(i)
            if waits:
                event.wait()
        q.finish()

    return lambda: run(True), lambda: run(False)


def probe_read_at_each_step():
    q, fields, step = heat(1024)
    probe = np.empty(1, np.float32)

    def run(every):
        for i in range(1, 501):
            step(i)
            if i % every == 0:
                cl.enqueue_copy(q, probe, fields[0], src_offset=4 * 5000)

    return lambda: run(1), lambda: run(100)


def narrow_groups():
    q, _, step = heat(2048)

    def run(local):
        for i in range(20):
            step(i, local)
        q.finish()

    return lambda: run((4, 2)), lambda: run((32, 8))


def prime_length():
    q, iterate, n = queue(), kernel("iterate"), 1_000_003
    data = buffer(noise(n))

    def run(size):
        for _ in range(3):
            iterate(q, (size,), None, data, data, n, 200)
        q.finish()

    return lambda: run(n), lambda: run(-(-n // 256) * 256)


def dropped_download():
    q, iterate, n = queue(), kernel("iterate"), 1 << 22
    data, samples = buffer(noise(n)), noise(1 << 19)
    result = pinned(noise(n))

    def run(keep):
        for _ in range(3):
            iterate(q, (n,), None, data, data, n, 10_000)
            keep(cl.enqueue_copy(q, result, data, is_blocking=False))
            q.flush()
            np.sort(np.sin(samples))
            q.finish()

    return lambda: run(id), lambda: run([].append)


PROGRAMS = [
    ("rebuilt-program", reduction_made_at_each_call),
    ("rebuilt-program", build_in_a_helper),
    ("recreated-kernel", kernel_by_attribute),
    ("allocation-in-loop", expressions_without_a_pool),
    ("round-trip", stages_that_return_numpy),
    ("repeated-upload", weights_sent_at_each_step),
    ("repeated-download", both_fields_compared_on_the_host),
    ("small-transfers", particles_one_by_one),
    ("slow-transfer", pageable_chunks),
    ("could-overlap", pinned_chunks_in_turn),
    ("could-overlap", pageable_chunks_in_turn),
    ("untyped-scalars", sorting_network),
    ("tiny-kernels", rows_scaled_one_by_one),
    ("wait-in-loop", wait_after_each_step),
    ("readback-in-loop", probe_read_at_each_step),
    ("poor-group-size", narrow_groups),
    ("poor-group-size", prime_length),
    ("hidden-wait", dropped_download),
]
