"""Predictions on CUDA against the real change: `python -m benchmarks.cuda_what_if`.

It judges `what_if` on eight programs, and then the savings that findings estimate.
"""

import sys
from functools import partial

import cupy
import jax
import numpy as np
import torch

import offload_nb as onb
from benchmarks.what_if import judge, measure_cases, work_on_host
from tests.cuda import faults, workloads


class Bench:
    def __init__(self):
        self.spin = workloads.spinner()
        self.side = cupy.cuda.Stream(non_blocking=True)
        self.copying = torch.cuda.Stream()
        self.pageable = torch.ones(1 << 25)
        self.pinned = self.pageable.pin_memory()
        self.on_device = self.pageable.cuda()
        self.matrix = torch.rand(4096, 4096, device="cuda")
        self.steps = {kernel: workloads.training(4096, int(8192 * kernel)) for kernel in (1, 0.5)}
        self.graphs = {kernel: self._graph(0.2 * kernel) for kernel in (1, 0.25)}
        self.weights = jax.numpy.ones((8192, 8192))
        self.rows = {kernel: self.weights[: int(8192 * kernel)] + 0 for kernel in (1, 0.5)}

    def _graph(self, ms):
        with self.side:
            self.side.begin_capture()
            for _ in range(20):
                self.spin(ms)
            return self.side.end_capture()


def training(bench, *, kernel=1):
    for _ in range(2):
        bench.steps[kernel]().item()


def inference(bench, *, transfer=1):
    count = int(len(bench.pageable) * transfer)
    bench.on_device[:count].copy_(bench.pageable[:count])
    bench.matrix @ bench.matrix
    bench.pageable[:count].copy_(bench.on_device[:count])


def prefetching(bench, *, kernel=1):
    for _ in range(10):
        with torch.cuda.stream(bench.copying):
            bench.on_device.copy_(bench.pinned, non_blocking=True)
        torch.cuda.current_stream().wait_stream(bench.copying)
        bench.spin(5 * kernel)
    torch.cuda.synchronize()


def slow_loader(bench, *, host=1):
    for _ in range(8):
        work_on_host(6 * host)
        bench.spin(4)
    torch.cuda.synchronize()


def replays(bench, *, kernel=1):
    for _ in range(10):
        bench.graphs[kernel].launch(bench.side)
        bench.side.synchronize()
        work_on_host(1)


def freeing(bench, *, kernel=1):
    for _ in range(8):
        address = cupy.cuda.runtime.malloc(1 << 20)
        with bench.side:
            bench.spin(6 * kernel)
        cupy.cuda.runtime.free(address)
        work_on_host(2)


def full_queue(bench, *, kernel=1):
    for _ in range(2500):
        bench.spin(0.05 * kernel)
    work_on_host(20)
    torch.cuda.synchronize()


def blocking_in_jax(bench, *, kernel=1):
    for _ in range(8):
        (bench.rows[kernel] @ bench.weights).block_until_ready()
        work_on_host(1)


CASES = [
    ("training, half the batch", training, (), {"kernel": 0.5}),
    ("pageable inference", inference, (), {"transfer": 0.5}),
    ("prefetching stream", prefetching, (), {"kernel": 0.2}),
    ("slow loader", slow_loader, (), {"host": 0.25}),
    ("graph replays", replays, (), {"kernel": 0.25}),
    ("cudaFree in a loop", freeing, (), {"kernel": 0.5}),
    ("full queue", full_queue, (), {"kernel": 0.5}),
    ("JAX, blocking", blocking_in_jax, (), {"kernel": 0.5}),
]


def savings():
    print(f"\n{'program':24} {'rule':16} {'wall ms':>8} {'estimate':>8} {'real':>8}")
    measure = partial(onb.measure, repeat=3, warmup=1)
    for rule, prepare in faults.PROGRAMS:
        before, after = map(measure, prepare()[:2])
        estimate = before.findings.query("rule == @rule").saving_ms.sum() or np.nan
        figures = (before.wall_ms, estimate, before.wall_ms - after.wall_ms)
        print(f"{prepare.__name__:24} {rule:16}", *(f"{ms:8.1f}" for ms in figures))


if __name__ == "__main__":
    met = judge(measure_cases(Bench(), CASES))
    savings()
    sys.exit(not met)
