"""The ceilings, and what rests on them against the truth: `python -m benchmarks.ceilings [PART]`.

Each kernel states the distinct bytes that it touches. Its footprint may be missing, but not wrong.
The parts are `ceilings`, `opencl` and, with those packages and a GPU, `cupy`, `torch` and `numba`.
"""

import sys
import time

import numpy as np

import offload_nb as onb
from benchmarks.timing import elapsed_ms
from offload_nb.capture import ceilings as limits
from tests.cuda.workloads import numba_cuda

N = 1 << 26
SOURCE = """
kernel void triad(global float *a, global float *b, global float *c) {
    int i = get_global_id(0); c[i] = a[i] + 2 * b[i];
}
kernel void wide(global float4 *a, global float4 *b) { b[get_global_id(0)] = a[get_global_id(0)]; }
kernel void transpose(global float *a, global float *b, int n) {
    int x = get_global_id(0), y = get_global_id(1); b[x * n + y] = a[y * n + x];
}
kernel void rows(global float *a, global float *b, int n) {
    float s = 0; for (int j = 0; j < n; j++) s += a[get_global_id(0) * n + j];
    b[get_global_id(0)] = s;
}
kernel void chunk(global float *a, global float *b, int at) {
    int i = at + get_global_id(0); b[i] = a[i];
}
"""


def judge(name, step, touched):
    trace = onb.measure(lambda: [step() is None for _ in range(10)], repeat=3, warmup=1)
    row = trace.kernels.iloc[0]
    known = trace.kernels.footprint_bytes.notna().iloc[0]
    ratio = f"{row.footprint_bytes / touched:.2f} of the truth" if known else "missing"
    true_rate = touched / row.median_ms / 1e6
    print(f"{name:26} {ratio:18} share {row.share_of_ceiling:.2f}, truly {true_rate:,.0f} GB/s")
    if "bandwidth" in trace.verdict:
        print(f"    {trace.verdict}")


def judge_transfer(name, pageable, pinned):
    def estimate(step):
        return onb.measure(step, repeat=1).findings.query("rule == 'slow-transfer'").saving_ms.sum()

    turns = [(elapsed_ms(pageable) - elapsed_ms(pinned), estimate(pageable)) for _ in range(7)]
    real, estimated = np.median(turns, axis=0)
    print(f"{name:26} saves {real:.1f} ms; estimated {estimated:.1f}; then {estimate(pinned):.1f}")


def ceilings():
    for device in limits._devices():
        start = time.perf_counter()
        figures, doubt = limits._known[device] = limits._measure(device)
        print(f"{device.name} ({device.runtime}): {time.perf_counter() - start:.2f} s", doubt or "")
        print("   ", {name: round(value, 1) for name, value in vars(figures).items() if value})


def opencl():
    import pyopencl as cl
    import pyopencl.array as cla
    from pyopencl.tools import ImmediateAllocator, MemoryPool

    from offload_nb.capture.opencl.doctor.best_device import default_device

    queue = cl.CommandQueue(cl.Context([default_device()]))
    program = cl.Program(queue.context, SOURCE).build()
    kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
    pool = MemoryPool(ImmediateAllocator(queue))
    a, b, c = (cla.zeros(queue, N, np.float32) + 1 for _ in range(3))
    odd, side = cla.zeros(queue, 50_000_001, np.float64, allocator=pool), np.int32(1 << 13)

    def launch(name, size, *more):
        return kernels[name](queue, size, None, a.data, b.data, *more)

    def chunks(count):
        return [launch("chunk", (N // count,), np.int32(i * N // count)) for i in range(count)]

    judge("triad", lambda: launch("triad", (N,), c.data), 12 * N)
    judge("float4 copy", lambda: launch("wide", (N // 4,)), 8 * N)
    judge("transpose", lambda: launch("transpose", (side, side), side), 8 * N)
    judge("sums of rows", lambda: launch("rows", (side,), side), 4 * N)
    judge("four chunks", lambda: chunks(4), 2 * N)
    judge("two chunks", lambda: chunks(2), 4 * N)
    judge("array + array", lambda: a + b, 12 * N)
    judge("halves", lambda: a[: N // 2] + b[: N // 2], 6 * N)
    judge("pooled doubles", lambda: 2 * odd, 2 * odd.nbytes)
    judge("sum", lambda: cla.sum(a), 4 * N)
    host = np.ones(N, np.float32)
    staging = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, host.nbytes)
    pinned, _ = cl.enqueue_map_buffer(queue, staging, cl.map_flags.WRITE, 0, N, np.float32)
    judge_transfer("upload", lambda: a.set(host), lambda: a.set(pinned))
    judge_transfer("download", lambda: a.get(ary=host), lambda: a.get(ary=pinned))


def cupy():
    import cupy as cp
    import cupyx

    a, b = cp.ones(N, cp.float32), cp.ones(N, cp.float32)
    judge("cupy add", lambda: a + b, 12 * N)
    judge("cupy halves", lambda: a[: N // 2] + b[: N // 2], 6 * N)
    judge("cupy strided", lambda: a[::4] * 2, 2 * N)
    judge("cupy sum", a.sum, 4 * N)
    doubles = cp.ones(N)
    judge("cupy doubles", lambda: doubles * 2, 16 * N)
    judge("cupy, in a larger block", lambda: (a + b) * a, 12 * N)
    host, pinned = np.ones(N, np.float32), cupyx.zeros_pinned(N, np.float32)
    wait = cp.cuda.Device().synchronize
    judge_transfer("cupy upload", lambda: (a.set(host), wait()), lambda: (a.set(pinned), wait()))
    judge_transfer("cupy download", lambda: a.get(out=host), lambda: a.get(out=pinned))


def torch():
    import torch

    a, b = torch.ones(N, device="cuda"), torch.ones(N, device="cuda")
    judge("torch add", lambda: a + b, 12 * N)
    half = a.half()
    judge("torch float16", half.relu, 4 * N)
    judge("torch halves", lambda: a[: N // 2] + b[: N // 2], 6 * N)
    judge("torch softmax", lambda: a.view(1 << 13, -1).softmax(1), 8 * N)
    judge("torch matmul", lambda: a.view(1 << 13, -1) @ b.view(1 << 13, -1), 12 * N)
    index = torch.arange(1 << 16, device="cuda")
    judge("torch rows of a table", lambda: a.view(-1, 64)[index], 2 << 24)


def numba():
    cuda = numba_cuda()

    @cuda.jit
    def scale(a, b):
        for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
            b[i] = 2 * a[i]

    a, b = cuda.to_device(np.ones(N)), cuda.device_array(N)
    judge("numba doubles", lambda: scale[4096, 256](a, b), 16 * N)
    judge("numba halves", lambda: scale[4096, 256](a[: N // 2], b[: N // 2]), 8 * N)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["ceilings", "opencl"]:
        {f.__name__: f for f in (ceilings, opencl, cupy, torch, numba)}[part]()
