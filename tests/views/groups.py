"""Hand-made comparisons and merged traces, for the views' tests and the pictures in the docs."""

import itertools
import math

import numpy as np

import offload_nb as onb
from offload_nb.model import ComparisonData, MergedData, MergedProcess, Run, TraceData, Variant
from tests.build import MS, Builder
from tests.views.examples import HOSTILE

JITTER = (1, 1.02, 0.97, 1.05, 0.99)  # of five runs; the first is the median


def offload(*, host=1, upload=0, download=0, **kernels):
    """Host time, an upload, the kernels and a download, one after the other. Times are ms."""
    b = Builder()
    queue, now = b.queue(), round(host * MS)

    def next_span(ms):
        nonlocal now
        start, now = now, now + round(ms * MS)
        return start, now

    if upload:
        span = next_span(upload)
        b.upload(queue, span, span, bytes=1 << 20, blocking=True)
    for name, ms in kernels.items():
        span = next_span(ms)
        b.launch(queue, (span[0], span[0]), span, name=name)
        b.finish(queue, span)
    if download:
        span = next_span(download)
        b.download(queue, span, span, bytes=1 << 20, blocking=True)
    return b.recording(wall=now)


def repeated(label=None, **times):
    """A slow warm-up, and then five runs around these times."""
    scaled = ({name: ms * factor for name, ms in times.items()} for factor in (9, *JITTER))
    runs = (Run(offload(**own), warmup=i == 0) for i, own in enumerate(scaled))
    return TraceData(tuple(runs), label)


def pair():
    """50 ms before and 25 ms after: the transfers shrink, and one kernel replaces two."""
    before = repeated("naive", host=4, upload=18, blur=10, scale=4, download=14)
    after = repeated("fused", host=5, upload=6, fused=9, download=5)
    return onb.compare(onb.Trace(before), onb.Trace(after))


def swept(times, *, once=False, **values):
    """`times(**point)` gives the arguments of `offload`, or the error of a point that fails."""
    variants = []
    for combination in itertools.product(*values.values()):
        point = dict(zip(values, combination, strict=True))
        label = ", ".join(f"{name}={value}" for name, value in point.items())
        if isinstance(own := times(**point), str):
            variants.append(Variant(label, None, point, own))
        else:
            data = TraceData((Run(offload(**own)),), label) if once else repeated(label, **own)
            variants.append(Variant(label, data, point))
    return onb.Comparison(ComparisonData(tuple(variants)))


def sizes():
    """The kernel overtakes 0.1 ms of host time between n=16384 and n=65536; the last fails."""

    def times(n):
        if n > 1 << 22:
            return "MemoryError: clCreateBuffer failed: MEM_OBJECT_ALLOCATION_FAILURE"
        return {"host": 0.1, "upload": 0.008 + n * 4e-7, "step": 0.004 + n * 3e-6}

    return swept(times, n=[4**power for power in range(4, 13)])


def tiles(widths=(2, 4, 8, 16, 32, 64), heights=(1, 4, 16, 32), **more):
    """Best at 16 by 4; over 1,024 items fail."""

    def times(x, y, unroll=1):
        if x * y > 1024:
            return "LogicError: clEnqueueNDRangeKernel failed: INVALID_WORK_GROUP_SIZE"
        off = math.log2(x / 16) ** 2 + 0.7 * math.log2(y / 4) ** 2
        return {"host": 0.3, "upload": 1, "matmul": (2 + off) * (1 + 1 / unroll) / 2}

    return swept(times, once=len(widths) > 6, x=widths, y=heights, **more)


def ranks(count, *, late=1, failed=()):
    """Ranks that start up to 3 ms apart; the kernel of rank `late` takes 30 ms rather than 10."""
    rng = np.random.default_rng(0)
    processes = []
    for rank in range(count):
        label, start = f"rank {rank}", rank % 4 * MS
        if rank in failed:
            processes.append(MergedProcess(label, None, error="EngineError: the engine died"))
            continue
        upload = 6 + (rng.uniform(-1, 2) if count > 4 else 0)
        recording = offload(host=2, upload=upload, solve=30 if rank == late else 10, download=4)
        processes.append(MergedProcess(label, TraceData((Run(recording),), label), start, 150_000))
    return onb.MergedTrace(MergedData(tuple(processes)))


def hostile_sweep(**more):
    """Markup in the parameters' names and values, the kernel's name and an error."""

    def times(**point):
        return HOSTILE if point[HOSTILE] == 3 else {HOSTILE: point[HOSTILE]}

    return swept(times, once=True, **{HOSTILE: [1, 2, 3]}, **more)
