"""The measurements, the same for each runtime. They go by the host's clock, which always works."""

import os
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from offload_nb.capture import trials

CHAINS = 12  # of multiply-adds in each work-item, so that none waits for another
ROUNDS = 2048  # of each chain
READS = 4  # by each work-item of the kernel `read`
GROUP = 256
TRANSFER_BYTES = 32 << 20

_BATCH_S = 0.002  # long against a launch, and short enough to fit between other programs' turns
_BUDGET_S = 0.04
_LEAST_SAMPLES = 3
_STEADY = 0.8  # the median rate, as a share of the best
_ATTEMPTS = 8
_LEAST_OF_CORES = 0.7

Step = Callable[[], object]


class Bench(Protocol):
    """A device with two buffers of `buffer_bytes`. Each method prepares a step to be repeated."""

    buffer_bytes: int
    cache_bytes: int
    cores: int  # of the host, that its kernels run on

    def arithmetic(self, bits: int) -> tuple[Step, int] | None:
        """With its floating-point operations; None if the device lacks that precision."""

    def kernel(self, name: str) -> Step:
        """`copy` one buffer to the other, `read` both, or do `nothing`."""

    def transfer(self, *, upload: bool, pinned: bool) -> Step: ...

    def finish(self) -> None: ...


def buffer_bytes(cache_bytes: int, memory_bytes: int) -> int:
    """Both buffers together overflow the cache four times, in at most 512 MiB."""
    wanted = min(2 * cache_bytes, 256 << 20, memory_bytes // 16)
    return max(wanted >> 20 << 20, TRANSFER_BYTES)


class _Rate(NamedTuple):
    best: float  # work in a nanosecond
    is_steady: bool


def measure(bench: Bench) -> None:
    """Answer with the fields of `Ceilings`, and whether other work left the device alone."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else bench.cores
    cores = min(bench.cores, usable)
    rates = {}
    for name, bits in (("gflop_per_s", 32), ("gflop64_per_s", 64)):
        if prepared := bench.arithmetic(bits):
            rates[name] = _rate(bench, *prepared, cores)
    passes = [
        _rate(bench, bench.kernel(name), 2 * bench.buffer_bytes, cores) for name in ("copy", "read")
    ]
    is_steady = all(rate.is_steady for rate in [*rates.values(), *passes])
    rates["memory_gb_per_s"] = max(passes)
    for memory in ("", "pinned_"):
        for way in ("upload", "download"):
            step = bench.transfer(upload=way == "upload", pinned=bool(memory))
            rates[f"{memory}{way}_gb_per_s"] = _rate(bench, step, TRANSFER_BYTES, attempts=1)
    figures = {name: rate.best for name, rate in rates.items()}
    figures["launch_us"] = 1e-3 / _rate(bench, bench.kernel("nothing"), 1, attempts=1).best
    trials.answer({"figures": figures | {"cache_bytes": bench.cache_bytes}, "steady": is_steady})


def _rate(bench: Bench, step: Step, work: int, cores: int = 0, attempts: int = _ATTEMPTS) -> _Rate:
    """The best of many batches. It is steady if most came near it, with the cores to themselves."""

    def seconds(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            step()
        bench.finish()
        return time.perf_counter() - start

    seconds(1)  # which compiles, and touches memory for the first time
    count = 1
    while min(seconds(count), seconds(count)) < _BATCH_S / 2:
        count *= 2
    least = float("inf")
    for _ in range(attempts):
        times, cpu_start = list[float](), time.process_time()
        while len(times) < _LEAST_SAMPLES or sum(times) < _BUDGET_S:
            times.append(seconds(count))
        least = min(least, *times)
        had_cores = time.process_time() - cpu_start >= _LEAST_OF_CORES * cores * sum(times)
        if is_steady := had_cores and least >= _STEADY * statistics.median(times):
            break
    return _Rate(count * work / least / 1e9, is_steady)
