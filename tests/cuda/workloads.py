"""Real CUDA work for the GPU tests and the benchmarks. Each sets up, and returns a step."""

import numpy as np

SPIN = r"""
extern "C" __global__ void spin(long long ns) {
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < ns);
}
"""


def spinner():
    """`spin(ms)` keeps one thread of the device busy, in CuPy's current stream."""
    import cupy

    kernel = cupy.RawKernel(SPIN, "spin")

    def spin(ms):
        kernel((1,), (1,), (np.int64(ms * 1e6),))

    spin(0)
    cupy.cuda.Device().synchronize()
    return spin


def training(width=256, batch=64):
    import torch

    torch.manual_seed(0)
    layers = [m for _ in range(4) for m in (torch.nn.Linear(width, width), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(width, 10)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    x, y = torch.randn(batch, width, device="cuda"), torch.randint(10, (batch,), device="cuda")

    def step():
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return step


def with_torch():
    import torch

    step = training(2048, 4096)
    return lambda: (step(), torch.cuda.synchronize())


def with_cupy():
    import cupy

    a = cupy.ones((2048, 2048), "f")
    return lambda: float(cupy.tanh(a @ a).sum())


def numba_cuda():
    if not hasattr(np, "row_stack"):  # Numba-CUDA 0.30 needs what NumPy 2.5 removed
        np.row_stack = np.vstack
    from numba import cuda

    return cuda


def with_numba():
    cuda = numba_cuda()

    @cuda.jit
    def iterate(values):
        i = cuda.grid(1)
        for _ in range(200):
            values[i] = values[i] * 0.5 + 1

    values = cuda.to_device(np.ones(1 << 24, np.float32))
    return lambda: (iterate[1 << 16, 256](values), cuda.synchronize())


def with_triton():
    import torch

    from tests.cuda.triton_kernel import double

    values = torch.zeros(1 << 27, device="cuda")
    return lambda: (double[(1 << 17,)](values, 1024), torch.cuda.synchronize())


def with_jax():
    import jax

    a = jax.numpy.ones((12288, 12288))  # long enough for the sampler to see the wait
    product = jax.jit(lambda a: jax.numpy.tanh(a @ a) @ a)
    return lambda: product(a).block_until_ready()


FRAMEWORKS = {
    "torch": with_torch,
    "cupy": with_cupy,
    "numba": with_numba,
    "triton": with_triton,
    "jax": with_jax,
}


def torch_profiler_kernels(step):
    """The durations of the kernels that torch.profiler sees, in ms."""
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        step()
    return [
        event.device_time / 1000
        for event in profile.events()
        if event.device_type == torch.autograd.DeviceType.CUDA
        and not event.name.startswith(("Memcpy", "Memset"))
        and not event.is_user_annotation
    ]
