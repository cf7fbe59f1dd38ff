"""Programs that should get no finding. Each sets up, and returns the function to be recorded."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pyopencl.tools as cl_tools

from benchmarks.advice.opencl import buffer, context, kernel, noise, pinned, pipeline, queue
from tests.cuda import workloads


def _pooled(host):
    q = queue()
    return cl_array.to_device(q, host, cl_tools.MemoryPool(cl_tools.ImmediateAllocator(q)))


def _pipeline(rounds, sets):
    iterate, n = kernel("iterate"), 1 << 22

    def launch(q, source, target, wait_for):
        return iterate(q, (n,), None, source, target, n, rounds, wait_for=wait_for)

    return pipeline(pinned(noise(8, n)), pinned(noise(8, n)), launch, sets)


def three_queue_pipeline():
    return _pipeline(1000, 3)


def double_buffered_pipeline():
    return _pipeline(300, 2)


def solver_that_checks_now_and_then():
    q, diffuse, n = queue(), kernel("diffuse"), 2048
    u, v = _pooled(noise(n, n)), _pooled(noise(n, n))

    def run():
        for _ in range(10):
            for _ in range(50):
                diffuse(q, (n, n), (32, 8), u.data, v.data, n, 0.2)
                diffuse(q, (n, n), (32, 8), v.data, u.data, n, 0.2)
            cl_array.max(u).get()

    return run


def one_offload():
    q, iterate, n = queue(), kernel("iterate"), 1 << 24
    host, result, data = pinned(noise(n)), pinned(noise(n)), buffer(noise(n))

    def run():
        cl.enqueue_copy(q, data, host)
        iterate(q, (n,), None, data, data, n, 2000)
        cl.enqueue_copy(q, result, data)

    return run


def host_step_in_each_iteration():
    q, iterate, n = queue(), kernel("iterate"), 1 << 18
    state, data = pinned(noise(n)), buffer(noise(n))

    def run():
        for _ in range(10):
            cl.enqueue_copy(q, data, state)
            iterate(q, (n,), None, data, data, n, 20_000)
            cl.enqueue_copy(q, state, data)
            state.sort()

    return run


def group_size_tuning():
    q, iterate, n = queue(), kernel("iterate"), 1 << 20
    data = buffer(noise(n))

    def run():
        for local in (8, 16, 32, 64, 128, 256):
            for _ in range(5):
                iterate(q, (n,), (local,), data, data, n, 500).wait()

    return run


def pooled_array_expressions():
    x = _pooled(noise(1 << 26))

    def run():
        y = x
        for _ in range(10):
            y = y * 0.5 + x
        cl_array.sum(y).get()

    return run


def pyopencl_scan():
    from pyopencl.scan import InclusiveScanKernel

    x = _pooled(noise(1 << 26))
    scan, out = InclusiveScanKernel(context(), np.float32, "a+b", "0"), cl_array.empty_like(x)
    return lambda: [scan(x, out, allocator=x.allocator) for _ in range(5)] and x.queue.finish()


def pyopencl_monte_carlo():
    from pyopencl.clrandom import PhiloxGenerator
    from pyopencl.reduction import ReductionKernel

    x, generator = _pooled(noise(1 << 26)), PhiloxGenerator(context(), seed=1)
    hits = ReductionKernel(context(), np.int32, "0", "a+b", "x[i] * x[i] < 0.5f", "float *x")

    def run():
        counts = []
        for _ in range(6):
            generator.fill_uniform(x)
            counts.append(hits(x, allocator=x.allocator))
        sum(counts).get()

    return run


def two_independent_queues():
    iterate, n = kernel("iterate"), 1 << 16
    lanes = [(queue(), buffer(noise(n))) for _ in range(2)]

    def run():
        for _ in range(20):
            for q, data in lanes:
                iterate(q, (n,), (256,), data, data, n, 50_000)
        for q, _ in lanes:
            q.finish()

    return run


def torch_training():
    import torch

    step = workloads.training(2048, 4096)
    return lambda: torch.stack([step().detach() for _ in range(5)]).mean().item()


def torch_convolutions():
    import torch

    block = [(torch.nn.Conv2d(64, 64, 3, padding=1), torch.nn.ReLU()) for _ in range(6)]
    model = torch.nn.Sequential(*(layer for pair in block for layer in pair)).cuda()
    x = torch.rand(32, 64, 112, 112, device="cuda")
    return torch.no_grad()(lambda: [model(x).mean() for _ in range(4)][-1].item())


def torch_attention():
    import torch

    layer = torch.nn.TransformerEncoderLayer(1024, 16, batch_first=True).cuda().bfloat16()
    x = torch.rand(32, 1024, 1024, device="cuda", dtype=torch.bfloat16)

    def run():
        for _ in range(3):
            layer(x).sum().backward()
        torch.cuda.synchronize()

    return run


def torch_prefetching():
    import torch

    batches = [torch.rand(2048, 2048).pin_memory() for _ in range(12)]
    weights, copier = torch.rand(2048, 2048, device="cuda"), torch.cuda.Stream()

    def run():
        total = 0
        for batch in batches:
            with torch.cuda.stream(copier):
                x = batch.cuda(non_blocking=True)
            torch.cuda.current_stream().wait_stream(copier)
            x.record_stream(torch.cuda.current_stream())
            total += (x @ weights).sum()
        total.item()

    return run


def torch_graph():
    import torch

    x, graph = torch.rand(1 << 16, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(200):
            x.sqrt_()
    return lambda: ([graph.replay() for _ in range(20)], torch.cuda.synchronize())


def cupy_spectral_filter():
    import cupy

    image, mask = cupy.asarray(noise(2, 4096, 4096))

    def run():
        x = image
        for _ in range(10):
            x = cupy.fft.ifft2(cupy.fft.fft2(x) * mask).real
        float(x.sum())

    return run


def cupy_linear_algebra():
    import cupy

    a = cupy.asarray(noise(2048, 2048)) + 2048 * cupy.eye(2048, dtype="f")
    return lambda: float(cupy.linalg.solve(a @ a.T, a).sum())


def cupy_streams():
    import cupy
    import cupyx

    chunks, results = (cupyx.empty_pinned((9, 1 << 22), "f") for _ in range(2))
    chunks[:] = noise(9, 1 << 22)
    lanes = [(cupy.cuda.Stream(non_blocking=True), cupy.empty(1 << 22, "f")) for _ in range(3)]

    def run():
        for (stream, x), chunk, result in zip(lanes * 3, chunks, results, strict=True):
            with stream:
                x.set(chunk)
                cupy.sin(x, out=x)
                x.get(out=result, blocking=False)
        cupy.cuda.Device().synchronize()

    return run


def numba_time_steps():
    cuda = workloads.numba_cuda()

    @cuda.jit
    def smooth(u, v):
        i = cuda.grid(1)
        if 0 < i < u.size - 1:
            v[i] = (u[i - 1] + u[i] + u[i + 1]) / 3

    u, v = (cuda.to_device(noise(1 << 26)) for _ in range(2))

    def run():
        for _ in range(20):
            smooth[1 << 18, 256](u, v)
            smooth[1 << 18, 256](v, u)
        cuda.synchronize()

    return run


def jax_jitted_steps():
    import jax

    step, x = jax.jit(lambda x: jax.numpy.tanh(x @ x / 4096)), jax.numpy.ones((4096, 4096))

    def run():
        y = x
        for _ in range(20):
            y = step(y)
        y.block_until_ready()

    return run


PROGRAMS = [
    three_queue_pipeline,
    double_buffered_pipeline,
    solver_that_checks_now_and_then,
    one_offload,
    host_step_in_each_iteration,
    group_size_tuning,
    pooled_array_expressions,
    pyopencl_scan,
    pyopencl_monte_carlo,
    two_independent_queues,
    torch_training,
    torch_convolutions,
    torch_attention,
    torch_prefetching,
    torch_graph,
    cupy_spectral_filter,
    cupy_linear_algebra,
    cupy_streams,
    numba_time_steps,
    jax_jitted_steps,
]
