"""Faulty CUDA programs: those of the tests, and more. Each returns itself and its fixed twin."""

import numpy as np

from tests.cuda import faults


def cache_emptied_at_each_step():
    import torch

    x = torch.rand(1 << 24, device="cuda")

    def run(empties):
        for _ in range(10):
            (x * 2 + 1).sum()
            if empties:
                torch.cuda.empty_cache()
        torch.cuda.synchronize()

    return lambda: run(True), lambda: run(False)


def labels_one_by_one():
    import torch

    labels = torch.arange(500, device="cuda")
    return lambda: [label.item() for label in labels], labels.tolist


def synchronized_layers():
    import torch

    x, weights = torch.rand(2, 512, 512, device="cuda")

    def run(waits):
        for _ in range(300):
            x @ weights
            if waits:
                torch.cuda.synchronize()
        torch.cuda.synchronize()

    return lambda: run(True), lambda: run(False)


def small_steps_and_a_graph():
    import torch

    x = torch.rand(4096, device="cuda")

    def steps():
        for _ in range(200):
            x.mul_(0.5)
            x.add_(1)
            x.sqrt_()

    steps()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        steps()
    return (
        lambda: (steps(), torch.cuda.synchronize()),
        lambda: (graph.replay(), torch.cuda.synchronize()),
    )


def half_warps():
    import cupy

    source = """extern "C" __global__ void iterate(float *a, int rounds) {
        float *x = a + blockIdx.x * blockDim.x + threadIdx.x, y = *x;
        for (int k = 0; k < rounds; k++) y = 3.7f * y * (1 - y);
        *x = y;
    }"""
    iterate, x = cupy.RawKernel(source, "iterate"), cupy.full(1 << 22, 0.3, "f")

    def run(block):
        iterate((x.size // block,), (block,), (x, np.int32(5000)))
        cupy.cuda.Device().synchronize()

    return lambda: run(16), lambda: run(256)


PROGRAMS = [
    *((rule, prepare) for rule, prepare in faults.PROGRAMS if rule != "memory-growth"),
    ("allocation-in-loop", cache_emptied_at_each_step),
    ("small-transfers", labels_one_by_one),
    ("wait-in-loop", synchronized_layers),
    ("tiny-kernels", small_steps_and_a_graph),
    ("poor-group-size", half_warps),
]
