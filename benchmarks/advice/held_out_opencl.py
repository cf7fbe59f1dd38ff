"""Faulty pyopencl programs, written after the rules. Each returns itself and its fixed twin."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.tools as cl_tools
from pyopencl import clmath
from pyopencl.elementwise import ElementwiseKernel

from benchmarks.advice.opencl import (
    buffer,
    context,
    kernel,
    noise,
    pinned,
    pipeline,
    program,
    queue,
)

SOURCE = """
kernel void attract(global const float4 *at, global float4 *to, int n, float dt, float softening) {
    float4 me = at[get_global_id(0)], sum = 0;
    for (int j = 0; j < n; j++) {
        float4 d = at[j] - me;
        float r = rsqrt(dot(d, d) + softening);
        sum += d * r * r * r;
    }
    to[get_global_id(0)] = me + dt * sum;
}
kernel void blur(global const float *in, global float *out, int n, int radius) {
    int i = get_global_id(0);
    float sum = 0;
    for (int k = -radius; k <= radius; k++) sum += in[clamp(i + k, 0, n - 1)];
    out[i] = sum / (2 * radius + 1);
}
"""
ATTRACT, BLUR = [None, None, np.int32, np.float32, np.float32], [None, None, np.int32, np.int32]


def _bodies(n):
    """`step(i)` moves them from one array into the other."""
    q, attract = queue(), kernel("attract", SOURCE, ATTRACT)
    states = [cl_array.to_device(q, noise(n, 4)) for _ in range(2)]
    scalars = np.int32(n), np.float32(1e-9), np.float32(0.01)

    def step(i, launch=attract, local=128):
        return launch(q, (n,), (local,), states[i % 2].data, states[1 - i % 2].data, *scalars)

    return q, states, step


def elementwise_made_in_the_loop():
    q = queue()
    x = cl_array.to_device(q, noise(1 << 22))

    def run(get):
        for _ in range(5):
            get()(x, np.float32(0.5))
        q.finish()

    def make():
        return ElementwiseKernel(context(), "float *x, float a", "x[i] = a * x[i] + 1")

    kept = make()
    return lambda: run(make), lambda: run(lambda: kept)


def bodies_with_a_new_kernel_object():
    q, _, step = _bodies(2048)
    kept = cl.Kernel(program(SOURCE), "attract")

    def run(anew):
        for i in range(80):
            step(i, cl.Kernel(program(SOURCE), "attract") if anew else kept)
        q.finish()

    return lambda: run(True), lambda: run(False)


def bodies_with_untyped_scalars():
    q, _, step = _bodies(512)

    def run(launch):
        for i in range(300):
            step(i, launch)
        q.finish()

    untyped, typed = cl.Kernel(program(SOURCE), "attract"), kernel("attract", SOURCE, ATTRACT)
    return lambda: run(untyped), lambda: run(typed)


def bodies_in_groups_of_two():
    *_, step = _bodies(1 << 15)
    return lambda: step(0, local=2).wait(), lambda: step(0).wait()


def bodies_finished_at_each_step():
    q, _, step = _bodies(4096)
    samples = noise(20_000)

    def run(finishes):
        for i in range(100):
            step(i)
            (q.finish if finishes else q.flush)()
            np.sort(samples)
        q.finish()

    return lambda: run(True), lambda: run(False)


def energy_printed_at_each_step():
    q, states, step = _bodies(2048)
    pool = cl_tools.MemoryPool(cl_tools.ImmediateAllocator(q))
    flat = cl_array.Array(q, 4 * 2048, np.float32, data=states[0].data, allocator=pool)

    def run(reads):
        energies = []
        for i in range(100):
            step(i)
            energy = cl_array.dot(flat, flat)
            energies.append(energy.get() if reads else energy)
        q.finish()

    return lambda: run(True), lambda: run(False)


def temporaries_of_a_formula():
    q = queue()
    pool = cl_tools.MemoryPool(cl_tools.ImmediateAllocator(q))

    def run(x):
        for _ in range(10):
            x = clmath.exp(-x * x) / 2
        q.finish()

    plain, pooled = (cl_array.to_device(q, noise(1 << 22), allocator=a) for a in (None, pool))
    return lambda: run(plain), lambda: run(pooled)


def filters_chained_through_the_host():
    q, blur, n = queue(), kernel("blur", SOURCE, BLUR), 1 << 22
    signal, first, second = noise(n), buffer(noise(n)), buffer(noise(n))

    def run(detour):
        source, target = first, second
        for _ in range(6):
            blur(q, (n,), None, source, target, n, 200)
            if detour:
                cl.enqueue_copy(q, signal, target)
                cl.enqueue_copy(q, source, signal)
            else:
                source, target = target, source
        blur(q, (n,), None, source, target, n, 200).wait()

    return lambda: run(True), lambda: run(False)


def signal_sent_for_each_radius():
    q, blur, n = queue(), kernel("blur", SOURCE, BLUR), 1 << 21
    signal, out = noise(n), buffer(noise(n))

    def send():
        return cl.Buffer(context(), cl.mem_flags.COPY_HOST_PTR, hostbuf=signal)

    def run(once):
        kept = send() if once else None
        for radius in range(50, 60):
            blur(q, (n,), None, kept or send(), out, n, radius).wait()

    return lambda: run(False), lambda: run(True)


def statistics_each_with_a_download():
    x = cl_array.to_device(queue(), noise(1 << 22))

    def faulty():
        low = x.get().min()
        high = x.get().max()
        mean = x.get().mean()
        return low, high, mean

    def fixed():
        host = x.get()
        return host.min(), host.max(), host.mean()

    return faulty, fixed


def image_read_by_rows():
    q, image = queue(), noise(512, 512)
    on_device = buffer(image)

    def faulty():
        for y in range(512):
            cl.enqueue_copy(q, image[y], on_device, src_offset=y * 2048)

    return faulty, lambda: cl.enqueue_copy(q, image, on_device)


def segments_blurred_one_by_one():
    q, blur, n = queue(), kernel("blur", SOURCE, BLUR), 1 << 20
    source, target = buffer(noise(n)), buffer(noise(n))

    def run(length):
        for start in range(0, n, length):
            blur(q, (length,), None, source, target, n, 2, global_offset=(start,))
        q.finish()

    return lambda: run(1024), lambda: run(n)


def recordings_filtered_in_turn():
    q, blur, n = queue(), kernel("blur", SOURCE, BLUR), 1 << 23
    signals, results = pinned(noise(6, n)), pinned(noise(6, n))
    source, target = buffer(signals[0]), buffer(signals[0])

    def launch(q, source, target, wait_for=None):
        return blur(q, (n,), None, source, target, n, 300, wait_for=wait_for)

    def faulty():
        events = []
        for signal, result in zip(signals, results, strict=True):
            events.append(cl.enqueue_copy(q, source, signal, is_blocking=False))
            launch(q, source, target)
            events.append(cl.enqueue_copy(q, result, target, is_blocking=False))
        q.finish()

    return faulty, pipeline(signals, results, launch)


PROGRAMS = [
    ("rebuilt-program", elementwise_made_in_the_loop),
    ("recreated-kernel", bodies_with_a_new_kernel_object),
    ("untyped-scalars", bodies_with_untyped_scalars),
    ("poor-group-size", bodies_in_groups_of_two),
    ("wait-in-loop", bodies_finished_at_each_step),
    ("readback-in-loop", energy_printed_at_each_step),
    ("allocation-in-loop", temporaries_of_a_formula),
    ("round-trip", filters_chained_through_the_host),
    ("repeated-upload", signal_sent_for_each_radius),
    ("repeated-download", statistics_each_with_a_download),
    ("small-transfers", image_read_by_rows),
    ("tiny-kernels", segments_blurred_one_by_one),
    ("could-overlap", recordings_filtered_in_turn),
]
