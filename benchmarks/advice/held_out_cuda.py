"""Faulty CUDA programs, written after the rules. Each returns itself and its fixed twin."""

import numpy as np

from benchmarks.advice.opencl import noise


def power_iteration():
    import torch

    matrix, start = torch.rand(6144, 6144, device="cuda"), torch.rand(6144, device="cuda")

    def run(read):
        x = start
        for _ in range(200):
            x = matrix @ x
            x = x / read(x.norm())
        torch.cuda.synchronize()

    return lambda: run(torch.Tensor.item), lambda: run(lambda norm: norm)


def codebook_sent_for_each_query():
    import cupy

    codebook, queries = noise(4096, 512), cupy.asarray(noise(12, 1024, 512))

    def run(once):
        kept = cupy.asarray(codebook) if once else None
        for query in queries:
            codes = kept if once else cupy.asarray(codebook)
            (query @ codes.T).argmax(axis=1)
        cupy.cuda.Device().synchronize()

    return lambda: run(False), lambda: run(True)


def features_kept_as_numpy_between_stages():
    import torch

    start, weights = torch.rand(4096, 1024, device="cuda"), torch.rand(1024, 1024, device="cuda")

    def run(detour):
        x = start
        for _ in range(5):
            x = torch.tanh(x @ weights)
            if detour:
                features = x.cpu().numpy()
                x = torch.from_numpy(features).to("cuda")
        x.sum().item()

    return lambda: run(True), lambda: run(False)


def scores_fetched_for_each_class():
    import torch

    scores = torch.rand(100_000, 16, device="cuda")

    def faulty():
        return [scores.cpu()[0, label] for label in range(16)]

    def fixed():
        host = scores.cpu()
        return [host[0, label] for label in range(16)]

    return faulty, fixed


def embeddings_sent_one_by_one():
    import cupy

    rows, table = noise(400, 256), cupy.empty((400, 256), "f")

    def faulty():
        for i in range(400):
            table[i].set(rows[i])
        cupy.cuda.Device().synchronize()

    return faulty, lambda: (table.set(rows), cupy.cuda.Device().synchronize())


def parameters_updated_one_by_one():
    import torch

    parameters, gradients = ([torch.rand(256, device="cuda") for _ in range(800)] for _ in range(2))

    def faulty():
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.add_(gradient, alpha=-0.1)
        torch.cuda.synchronize()

    whole, all_gradients = torch.stack(parameters), torch.stack(gradients)
    return faulty, lambda: (whole.add_(all_gradients, alpha=-0.1), torch.cuda.synchronize())


def volumes_from_pageable_memory():
    import cupy
    import cupyx

    volumes, target = noise(4, 1 << 23), cupy.empty(1 << 23, "f")
    pinned = cupyx.empty_pinned(volumes.shape, "f")
    pinned[:] = volumes

    def run(source):
        for volume in source:
            target.set(volume)
            float(target.max())

    return lambda: run(volumes), lambda: run(pinned)


def results_saved_in_turn():
    import torch

    x, results = torch.rand(2048, 2048, device="cuda"), torch.empty(10, 2048, 2048).pin_memory()
    outputs, copier = torch.empty(10, 2048, 2048, device="cuda"), torch.cuda.Stream()

    def run(stream):
        for output, result in zip(outputs, results, strict=True):
            torch.mm(x, x, out=output)
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                result.copy_(output, non_blocking=True)
        torch.cuda.synchronize()

    return lambda: run(torch.cuda.current_stream()), lambda: run(copier)


def one_thread_in_each_block():
    import cupy

    source = """extern "C" __global__ void escape(int *counts) {
        int i = blockIdx.x * blockDim.x + threadIdx.x, k = 0;
        float a = i % 1024 / 400.f - 2, b = i / 1024 / 400.f - 1.28f, x = 0, y = 0;
        for (; k < 500 && x * x + y * y < 4; k++) {
            float t = x * x - y * y + a;
            y = 2 * x * y + b, x = t;
        }
        counts[i] = k;
    }"""
    escape, counts = cupy.RawKernel(source, "escape"), cupy.empty(1 << 20, np.int32)

    def run(block):
        escape((counts.size // block,), (block,), (counts,))
        cupy.cuda.Device().synchronize()

    return lambda: run(1), lambda: run(128)


def stream_synchronized_at_each_step():
    import cupy

    x = cupy.asarray(noise(1 << 23))

    def run(waits):
        for _ in range(300):
            cupy.sqrt(x, out=x)
            if waits:
                cupy.cuda.get_current_stream().synchronize()
        cupy.cuda.Device().synchronize()

    return lambda: run(True), lambda: run(False)


PROGRAMS = [
    ("readback-in-loop", power_iteration),
    ("repeated-upload", codebook_sent_for_each_query),
    ("round-trip", features_kept_as_numpy_between_stages),
    ("repeated-download", scores_fetched_for_each_class),
    ("small-transfers", embeddings_sent_one_by_one),
    ("tiny-kernels", parameters_updated_one_by_one),
    ("slow-transfer", volumes_from_pageable_memory),
    ("could-overlap", results_saved_in_turn),
    ("poor-group-size", one_thread_in_each_block),
    ("wait-in-loop", stream_synchronized_at_each_step),
]
