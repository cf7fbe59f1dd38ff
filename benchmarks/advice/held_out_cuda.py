"""Faulty CUDA programs, written after the rules. Each returns itself and its fixed twin."""

from benchmarks.advice.opencl import noise


def accuracy_summed_on_the_host():
    import torch

    batches, weights = torch.rand(150, 1024, 1024, device="cuda"), torch.rand(1024, 1000).cuda()
    labels = torch.randint(1000, (1024,), device="cuda")

    def run(read):
        right = 0
        for batch in batches:
            hits = ((batch @ weights).argmax(1) == labels).sum()
            right += read(hits)
        return int(right)

    return lambda: run(torch.Tensor.item), lambda: run(lambda hits: hits)


def positions_sent_for_each_layer():
    import torch

    positions, x = torch.rand(2048, 1024), torch.rand(8, 2048, 1024, device="cuda")

    def run(once):
        kept = positions.cuda() if once else None
        for _ in range(16):
            (x + (kept if once else positions.cuda())).softmax(-1)
        torch.cuda.synchronize()

    return lambda: run(False), lambda: run(True)


def spectrum_kept_as_numpy_between_stages():
    import cupy

    image, window = cupy.asarray(noise(1536, 1536)), cupy.asarray(noise(1536, 1))

    def run(keep):
        x = image
        for _ in range(6):
            x = keep(abs(cupy.fft.fft2(x)))
            x = cupy.log1p(cupy.asarray(x) * window)
        cupy.cuda.Device().synchronize()

    return lambda: run(cupy.asnumpy), lambda: run(lambda x: x)


def volume_fetched_for_each_slice():
    import cupy

    volume = cupy.asarray(noise(12, 512, 512))

    def fixed():
        host = volume.get()
        return [host[z].max() for z in range(12)]

    return lambda: [volume.get()[z].max() for z in range(12)], fixed


def tokens_sent_sentence_by_sentence():
    import torch

    sentences = torch.randint(50_000, (600, 128))
    batch = sentences.cuda()

    def faulty():
        for row, sentence in zip(batch, sentences, strict=True):
            row.copy_(sentence)

    return faulty, lambda: batch.copy_(sentences)


def channels_scaled_one_by_one():
    import cupy

    signals, gains = cupy.asarray(noise(900, 2048)), noise(900)

    def faulty():
        for signal, gain in zip(signals, gains, strict=True):
            cupy.multiply(signal, gain, out=signal)
        cupy.cuda.Device().synchronize()

    def fixed():
        cupy.multiply(signals, cupy.asarray(gains)[:, None], out=signals)
        cupy.cuda.Device().synchronize()

    return faulty, fixed


def frames_into_pageable_memory():
    import torch

    frame, pageable = torch.rand(3, 2160, 3840, device="cuda"), torch.ones(3, 3, 2160, 3840)
    pinned = pageable.pin_memory()

    def run(film):
        for target in film:
            target.copy_(frame.sqrt_())

    return lambda: run(pageable), lambda: run(pinned)


def shards_loaded_in_turn():
    import torch

    shards, weights = torch.rand(12, 4096, 2048).pin_memory(), torch.rand(2048, 2048).cuda()
    places, loader = shards.cuda(), torch.cuda.Stream()

    def run(stream):
        for shard, place in zip(shards, places, strict=True):
            with torch.cuda.stream(stream):
                place.copy_(shard, non_blocking=True)
            torch.cuda.current_stream().wait_stream(stream)
            place @ weights
        torch.cuda.synchronize()

    return lambda: run(torch.cuda.current_stream()), lambda: run(loader)


def eight_threads_in_each_block():
    import cupy

    source = """extern "C" __global__ void kepler(float *angles) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        float mean = angles[i], e = mean;
        for (int k = 0; k < 200; k++) e = mean + 0.6f * sinf(e);
        angles[i] = e;
    }"""
    kepler, angles = cupy.RawKernel(source, "kepler"), cupy.asarray(noise(1 << 23))

    def run(block):
        kepler((angles.size // block,), (block,), (angles,))
        cupy.cuda.Device().synchronize()

    return lambda: run(8), lambda: run(256)


def synchronized_after_each_activation():
    import torch

    x = torch.rand(1 << 23, device="cuda")

    def run(waits):
        for _ in range(500):
            x.tanh_()
            if waits:
                torch.cuda.current_stream().synchronize()
        torch.cuda.synchronize()

    return lambda: run(True), lambda: run(False)


PROGRAMS = [
    ("readback-in-loop", accuracy_summed_on_the_host),
    ("repeated-upload", positions_sent_for_each_layer),
    ("round-trip", spectrum_kept_as_numpy_between_stages),
    ("repeated-download", volume_fetched_for_each_slice),
    ("small-transfers", tokens_sent_sentence_by_sentence),
    ("tiny-kernels", channels_scaled_one_by_one),
    ("slow-transfer", frames_into_pageable_memory),
    ("could-overlap", shards_loaded_in_turn),
    ("poor-group-size", eight_threads_in_each_block),
    ("wait-in-loop", synchronized_after_each_activation),
]
