"""Faulty CUDA programs. Each gives itself, its fixed twin, and words that the finding must have."""

import numpy as np

from tests.cuda import workloads


def item_in_training():
    import torch

    train, samples = workloads.training(2048, 4096), np.random.default_rng(0).random(1 << 19)

    def step():
        np.sort(np.sin(samples))  # stands for preparing the next batch
        return train()

    return (
        lambda: sum(step().item() for _ in range(20)),
        lambda: torch.stack([step().detach() for _ in range(20)]).sum().item(),
        ".item()",
    )


def float_in_iteration():
    import cupy

    a = cupy.ones(1 << 24, "f")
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


PROGRAMS = [
    ("read-in-loop", item_in_training),
    ("read-in-loop", float_in_iteration),
    ("slow-transfer", pageable_batches),
    ("round-trip", round_trip_in_torch),
    ("round-trip", round_trip_in_cupy),
    ("repeated-upload", mask_sent_every_step),
    ("tiny-kernels", rows_one_by_one),
    ("tiny-kernels", small_steps_in_cupy),
]
