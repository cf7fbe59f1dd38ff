"""Faulty CUDA programs. Each gives itself, its fixed twin, and words that the finding must have."""

import collections
import time

import numpy as np

from tests.cuda import workloads


def item_in_training():
    import torch

    train = workloads.training(2048, 12288)

    def step():
        time.sleep(0.012)  # stands for loading the next batch
        return train()

    return (
        lambda: sum(step().item() for _ in range(20)),
        lambda: torch.stack([step().detach() for _ in range(20)]).sum().item(),
        ".item()",
    )


def float_in_iteration():
    import cupy

    a = cupy.ones(1 << 23, "f")
    return (
        lambda: [float((a * 2 + 1).sum()) for _ in range(100)],
        lambda: cupy.stack([(a * 2 + 1).sum() for _ in range(100)]).get(),
        ".get()",
    )


def pageable_batches():
    import torch

    def run(batches):
        return [batch.cuda(non_blocking=True).sum() for batch in batches][-1].item()

    batches = [torch.rand(1 << 23) for _ in range(6)]
    pinned = [batch.pin_memory() for batch in batches]
    return lambda: run(batches), lambda: run(pinned), "pin_memory"


def _there_and_back(x, down, up):
    def run(detour):
        y = x
        for _ in range(10):
            y = detour(y * 1.5)
        return float(y.sum())

    return lambda: run(lambda y: up(down(y))), lambda: run(lambda y: y)


def round_trip_in_torch():
    import torch

    x = torch.rand(1 << 22, device="cuda")
    return *_there_and_back(x, torch.Tensor.cpu, torch.Tensor.cuda), ".to(device)"


def round_trip_in_cupy():
    import cupy

    x = cupy.arange(1 << 22, dtype="f")
    return *_there_and_back(x, cupy.asnumpy, cupy.asarray), "cupy.asarray"


def mask_sent_every_step():
    import torch

    x, mask = torch.rand(1 << 20, device="cuda"), torch.rand(1 << 20)

    def run(get):
        for _ in range(20):
            x.mul_(get())
        torch.cuda.synchronize()

    def once():
        kept = mask.cuda()
        run(lambda: kept)

    return lambda: run(mask.cuda), once, ".to(device)"


def rows_one_by_one():
    import torch

    x = torch.rand(1000, 64, device="cuda")

    def by_rows():
        for row in x:
            row.mul_(2)
        torch.cuda.synchronize()

    return by_rows, lambda: (x.mul_(2), torch.cuda.synchronize()), "torch.compile"


def small_steps_in_cupy():
    import cupy

    x = cupy.asarray(np.ones(256, "f"))

    def steps(times):
        for _ in range(times):
            cupy.add(x, 1000 / times, out=x)
        cupy.cuda.Device().synchronize()

    return lambda: steps(1000), lambda: steps(1), "cupy.fuse"


def batches_in_turn():
    import torch

    batches = [torch.rand(2048, 2048).pin_memory() for _ in range(8)]
    inputs = [batch.cuda() for batch in batches]
    weights, copier = torch.rand(2048, 2048, device="cuda"), torch.cuda.Stream()

    def run(stream):
        for batch, x in zip(batches, inputs, strict=True):
            with torch.cuda.stream(stream):
                x.copy_(batch, non_blocking=True)
            torch.cuda.current_stream().wait_stream(stream)
            x @ weights
        torch.cuda.synchronize()

    return lambda: run(torch.cuda.current_stream()), lambda: run(copier), "torch.cuda.Stream"


def blocks_of_four_threads():
    import cupy

    source = """extern "C" __global__ void bump(float *a) {
        a[blockIdx.x * blockDim.x + threadIdx.x]++;
    }"""
    bump, x = cupy.RawKernel(source, "bump"), cupy.zeros(1 << 24, "f")

    def run(block):
        bump((x.size // block,), (block,), (x,))
        cupy.cuda.Device().synchronize()

    return lambda: run(4), lambda: run(256), "threads"


def result_fetched_for_each_use():
    import cupy

    x, out = cupy.arange(1 << 22, dtype="f"), np.empty(1 << 22, "f")

    def run(fetches):
        cupy.add(x, 1, out=x)
        for _ in range(fetches):
            x.get(out=out)

    return lambda: run(6), lambda: run(1), ".get()"


def states_that_are_kept():
    import cupy

    def run(kept):
        cupy.get_default_memory_pool().free_all_blocks()
        for _ in range(12):
            cupy.add(state, 1, out=state)
            kept.append(state.copy())
        cupy.cuda.Device().synchronize()

    state = cupy.zeros(1 << 22, "f")
    history, latest = [], collections.deque(maxlen=2)
    return lambda: run(history), lambda: run(latest), "list"


PROGRAMS = [
    ("readback-in-loop", item_in_training),
    ("readback-in-loop", float_in_iteration),
    ("slow-transfer", pageable_batches),
    ("round-trip", round_trip_in_torch),
    ("round-trip", round_trip_in_cupy),
    ("repeated-upload", mask_sent_every_step),
    ("tiny-kernels", rows_one_by_one),
    ("tiny-kernels", small_steps_in_cupy),
    ("could-overlap", batches_in_turn),
    ("poor-group-size", blocks_of_four_threads),
    ("repeated-download", result_fetched_for_each_use),
    ("memory-growth", states_that_are_kept),
]
