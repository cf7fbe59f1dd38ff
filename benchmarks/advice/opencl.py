"""What the OpenCL programs share."""

from functools import cache

import numpy as np
import pyopencl as cl

from offload_nb.capture.opencl.doctor.best_device import default_device

SOURCE = """
kernel void diffuse(global const float *u, global float *v, int n, float rate) {
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        v[i] = u[i] + rate * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
}
kernel void iterate(global const float *in, global float *out, int n, int rounds) {
    int i = get_global_id(0);
    if (i >= n) return;
    float x = in[i];
    for (int k = 0; k < rounds; k++) x = 3.7f * x * (1 - x);
    out[i] = x;
}
"""
TYPES = {
    "diffuse": [None, None, np.int32, np.float32],
    "iterate": [None, None, np.int32, np.int32],
}


@cache
def context():
    return cl.Context([default_device()])


def queue():
    return cl.CommandQueue(context())


@cache
def program(source=SOURCE):
    return cl.Program(context(), source).build()


def kernel(name, source=SOURCE, types=None):
    made = cl.Kernel(program(source), name)
    made.set_scalar_arg_dtypes(types or TYPES[name])
    return made


def noise(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def buffer(host):
    made = cl.Buffer(context(), cl.mem_flags.READ_WRITE, host.nbytes)
    cl.enqueue_copy(queue(), made, host)
    return made


def pinned(host):
    made = cl.Buffer(context(), cl.mem_flags.ALLOC_HOST_PTR, host.nbytes)
    access = cl.map_flags.READ | cl.map_flags.WRITE
    array, _ = cl.enqueue_map_buffer(queue(), made, access, 0, host.shape, host.dtype)
    array[:] = host
    return array


def pipeline(chunks, results, launch, sets=3):
    """Uploads, `launch(queue, input, output, wait_for)` and downloads, in a queue each."""
    queues = up, compute, down = queue(), queue(), queue()
    buffers = [(buffer(chunks[0]), buffer(results[0])) for _ in range(sets)]

    def run():
        sent, back = [], []
        for i, (chunk, result) in enumerate(zip(chunks, results, strict=True)):
            source, target = buffers[i % sets]
            free = back[i - sets : i - sets + 1] if i >= sets else None
            sent.append(cl.enqueue_copy(up, source, chunk, is_blocking=False, wait_for=free))
            ran = launch(compute, source, target, sent[-1:])
            back.append(cl.enqueue_copy(down, result, target, is_blocking=False, wait_for=[ran]))
            for each in queues:
                each.flush()
        down.finish()

    return run
