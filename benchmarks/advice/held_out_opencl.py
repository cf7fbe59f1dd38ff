"""Faulty pyopencl programs, written after the rules. Each returns itself and its fixed twin."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.tools as cl_tools
from pyopencl import clmath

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
kernel void price(global const float *spot, global float *value, int steps, float strike,
                  float volatility) {
    size_t i = get_global_id(0);
    uint seed = i;
    float s = spot[i] + 0.5f, sum = 0;
    for (int k = 0; k < steps; k++) {
        seed = seed * 1664525u + 1013904223u;
        sum += s *= exp(volatility * (seed * 0x1p-32f - 0.5f));
    }
    value[i] = fmax(sum / steps - strike, 0);
}
kernel void wave(global const float *now, global float *before, int n, float speed) {
    int i = get_global_id(0);
    float curve = now[max(i - 1, 0)] + now[min(i + 1, n - 1)] - 2 * now[i];
    before[i] = 2 * now[i] - before[i] + speed * curve;
}
"""
PRICE, WAVE = [None, None, np.int32, np.float32, np.float32], [None, None, np.int32, np.float32]
TERMS = np.float32(1), np.float32(0.02)


def _options(n):
    """A queue, the kernel, and arrays for its input and output."""
    q = queue()
    return q, kernel("price", SOURCE, PRICE), *(cl_array.to_device(q, noise(n)) for _ in range(2))


def _string(n):
    """`step(i)` moves a wave on, in the two fields by turns."""
    q, wave, fields = queue(), kernel("wave", SOURCE, WAVE), [buffer(noise(n)) for _ in range(2)]
    scalars = np.int32(n), np.float32(0.25)

    def step(i, launch=wave):
        return launch(q, (n,), None, fields[i % 2], fields[1 - i % 2], *scalars)

    return q, fields, step


def program_built_for_each_strike():
    q, _, spot, value = _options(1 << 18)

    def build():
        return cl.Kernel(cl.Program(context(), SOURCE).build(), "price")

    def run(get):
        for strike in np.linspace(0.8, 1.2, 6, dtype=np.float32):
            get()(q, spot.shape, None, spot.data, value.data, np.int32(500), strike, TERMS[1])
        q.finish()

    kept = build()
    return lambda: run(build), lambda: run(lambda: kept)


def wave_with_a_new_kernel_object():
    q, _, step = _string(1 << 22)
    kept = cl.Kernel(program(SOURCE), "wave")

    def run(anew):
        for i in range(120):
            step(i, cl.Kernel(program(SOURCE), "wave") if anew else kept)
        q.finish()

    return lambda: run(True), lambda: run(False)


def strikes_with_untyped_scalars():
    q, typed, spot, value = _options(1 << 16)
    untyped, steps = cl.Kernel(program(SOURCE), "price"), np.int32(100)

    def run(price):
        for strike in np.linspace(0.5, 1.5, 400, dtype=np.float32):
            price(q, spot.shape, None, spot.data, value.data, steps, strike, TERMS[1])
        q.finish()

    return lambda: run(untyped), lambda: run(typed)


def options_in_groups_of_four():
    q, price, spot, value = _options(1 << 20)

    def run(local):
        price(q, spot.shape, (local,), spot.data, value.data, 2000, *TERMS).wait()

    return lambda: run(4), lambda: run(256)


def wave_finished_at_each_step():
    q, _, step = _string(1 << 22)

    def run(finishes):
        for i in range(600):
            step(i)
            if finishes:
                q.finish()
        q.finish()

    return lambda: run(True), lambda: run(False)


def microphone_read_at_each_step():
    q, fields, step = _string(1 << 21)
    sound = np.empty(400, np.float32)
    on_device = buffer(sound)

    def faulty():
        for i in range(len(sound)):
            step(i)
            cl.enqueue_copy(q, sound[i : i + 1], fields[1 - i % 2], src_offset=4096)

    def fixed():
        for i in range(len(sound)):
            step(i)
            places = {"src_offset": 4096, "dst_offset": 4 * i}
            cl.enqueue_copy(q, on_device, fields[1 - i % 2], byte_count=4, **places)
        cl.enqueue_copy(q, sound, on_device)

    return faulty, fixed


def temporaries_of_a_discount():
    q = queue()
    pool = cl_tools.MemoryPool(cl_tools.ImmediateAllocator(q))

    def run(rates):
        for years in range(1, 16):
            value = 100 * clmath.exp(rates * -years) + 1
        value.finish()

    plain, pooled = (cl_array.to_device(q, noise(1 << 23), allocator=a) for a in (None, pool))
    return lambda: run(plain), lambda: run(pooled)


def compound_options_through_the_host():
    q, price, spot, value = _options(1 << 21)

    def run(detour):
        source, target = spot, value
        for _ in range(8):
            price(q, spot.shape, None, source.data, target.data, 300, *TERMS)
            if detour:
                source.set(target.get())
            else:
                source, target = target, source
        price(q, spot.shape, None, source.data, target.data, 300, *TERMS).wait()

    return lambda: run(True), lambda: run(False)


def spots_sent_for_each_volatility():
    q, price, spot, value = _options(3 << 20)
    spots = noise(spot.size)

    def run(once):
        for i, volatility in enumerate(np.linspace(0.01, 0.05, 12)):
            if not (once and i):
                spot.set(spots)
            price(q, spot.shape, None, spot.data, value.data, 200, 1, volatility)
        q.finish()

    return lambda: run(False), lambda: run(True)


def values_fetched_for_each_desk():
    *_, value = _options(1 << 21)
    desks = [slice(i << 18, (i + 1) << 18) for i in range(8)]

    def fixed():
        host = value.get()
        return [host[desk].sum() for desk in desks]

    return lambda: [value.get()[desk].sum() for desk in desks], fixed


def curves_sent_one_by_one():
    q, curves = queue(), noise(700, 64)
    on_device = buffer(curves)

    def faulty():
        for i, curve in enumerate(curves):
            cl.enqueue_copy(q, on_device, curve, dst_offset=i * curve.nbytes)

    return faulty, lambda: cl.enqueue_copy(q, on_device, curves)


def portfolios_priced_one_by_one():
    q, price, spot, value = _options(800 * 256)

    def run(size):
        for start in range(0, spot.size, size):
            price(q, (size,), None, spot.data, value.data, 30, *TERMS, global_offset=(start,))
        q.finish()

    return lambda: run(256), lambda: run(spot.size)


def markets_priced_in_turn():
    q, price, spot, value = _options(1 << 22)
    markets, results = pinned(noise(10, spot.size)), pinned(noise(10, spot.size))

    def launch(q, source, target, wait_for=None):
        return price(q, spot.shape, None, source, target, 300, *TERMS, wait_for=wait_for)

    def faulty():
        for market, result in zip(markets, results, strict=True):
            cl.enqueue_copy(q, spot.data, market)
            launch(q, spot.data, value.data)
            cl.enqueue_copy(q, result, value.data)

    return faulty, pipeline(markets, results, launch)


PROGRAMS = [
    ("rebuilt-program", program_built_for_each_strike),
    ("recreated-kernel", wave_with_a_new_kernel_object),
    ("untyped-scalars", strikes_with_untyped_scalars),
    ("poor-group-size", options_in_groups_of_four),
    ("wait-in-loop", wave_finished_at_each_step),
    ("readback-in-loop", microphone_read_at_each_step),
    ("allocation-in-loop", temporaries_of_a_discount),
    ("round-trip", compound_options_through_the_host),
    ("repeated-upload", spots_sent_for_each_volatility),
    ("repeated-download", values_fetched_for_each_desk),
    ("small-transfers", curves_sent_one_by_one),
    ("tiny-kernels", portfolios_priced_one_by_one),
    ("could-overlap", markets_priced_in_turn),
]
