"""What recording costs, against the same code unrecorded: python benchmarks/overhead.py

Runs on the GPU if there is one. Recorded and bare rounds alternate, and each figure is the median
of their ratios, so that a machine whose speed wanders still gives a fair one. Linux only.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from contextlib import nullcontext
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import pyopencl as cl

import offload_nb as onb
from offload_nb.capture.opencl.doctor.best_device import default_device

SOURCE = """
kernel void spin(global uint *state, uint rounds) {
    uint x = state[0];
    for (uint i = 0; i < rounds; i++) x = (x ^ (x >> 7)) * 1664525u + 1013904223u;
    state[0] = x;
}
"""
BATCH = 250  # launches between finishes, so that the driver's own backlog stays small


class Bench:
    def __init__(self, device):
        self.context = context = cl.Context([device])
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self.plain = cl.CommandQueue(context)
        self.profiling = cl.CommandQueue(context, properties=profiling)
        self.program = cl.Program(context, SOURCE).build()
        self.kernel = cl.Kernel(self.program, "spin")
        self.kernel.set_scalar_arg_dtypes([None, np.uint32])
        self.state = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4096)
        self.stream(1, 0)

    def launch(self, count, rounds=0):
        queue, kernel, state, size = self.plain, self.kernel, self.state, (1,)
        for _ in range(count):
            kernel(queue, size, size, state, rounds)

    def tiny_launches(self, count=5000):
        for _ in range(count // BATCH):
            self.launch(BATCH)
            self.plain.finish()
        return count

    def awaited_launches(self, count=2000):
        for _ in range(count):
            self.kernel(self.plain, (1,), (1,), self.state, 0).wait()
        return count

    def uploads(self, count=2000):
        host = np.zeros(self.state.size, np.uint8)
        for _ in range(count):
            cl.enqueue_copy(self.plain, self.state, host)
        return count

    def stream(self, count, rounds):
        self.launch(count, rounds)
        self.plain.finish()
        return count

    def rounds_for(self, nanoseconds):
        trial = 100_000
        size = (1,)
        events = [self.kernel(self.profiling, size, size, self.state, trial) for _ in range(20)]
        self.profiling.finish()
        return trial * nanoseconds // min(e.profile.end - e.profile.start for e in events)


def report(what, figure, target=None, unit=""):
    verdict = "" if target is None else f"  {'ok' if figure <= target else 'MISSED'} (<= {target})"
    print(f"{what:<66}{figure:>9.3f} {unit:<3}{verdict}", flush=True)


def timed(program, context):
    with context:
        began = time.perf_counter()
        count = program()
        return (time.perf_counter() - began) * 1e3, count


def distortion(bench, name, program, rounds, target=None):
    """Against a queue without profiling. The driver's part is what a queue with it shows."""
    rows = []
    for _ in range(1 + rounds):
        bare_ms, count = timed(program, nullcontext())
        bench.plain, bench.profiling = bench.profiling, bench.plain
        profiling_ms, _ = timed(program, nullcontext())
        bench.plain, bench.profiling = bench.profiling, bench.plain
        timed(program, recorder := onb.record())
        wall_ms, overhead_ms = recorder.trace.wall_ms, recorder.trace.meta["overhead_ms"]
        ratios = np.array([profiling_ms, wall_ms, wall_ms - overhead_ms]) / bare_ms
        rows.append([bare_ms / count * 1e3, *ratios])
    each_us, profiling, recorded, corrected = np.median(rows[1:], axis=0)
    report(f"{name}: bare, each", each_us, unit="us")
    report(f"{name}: unrecorded, on a queue with profiling", profiling, unit="x")
    report(f"{name}: recorded", recorded, target, "x")
    report(f"{name}: recorded, less overhead_ms", corrected, unit="x")
    report(f"{name}: the error of that", 100 * abs(corrected - 1), 15, "%")


def programs(bench, rounds):
    distortion(bench, "5,000 tiny launches", bench.tiny_launches, rounds, 1.5)
    distortion(bench, "2,000 launches, each awaited", bench.awaited_launches, rounds, 1.35)
    distortion(bench, "2,000 uploads of 4 KiB", bench.uploads, rounds, 1.8)
    for us, count, target in ((50, 1000, None), (500, 100, 1.01)):
        stream = partial(bench.stream, count, bench.rounds_for(1000 * us))
        distortion(bench, f"{count:,} kernels of {us} us", stream, rounds, target)


def empty_ms():
    began = time.perf_counter()
    with onb.record():
        pass
    return (time.perf_counter() - began) * 1e3


def one_launch_ms(bench):
    began = time.perf_counter()
    with onb.record() as recorder:
        bench.launch(1)
    _ = recorder.trace.phases
    return (time.perf_counter() - began) * 1e3


def fixed_cost(bench, rounds):
    report("An empty recording", median(empty_ms() for _ in range(10 * rounds)), unit="ms")
    cost = median(one_launch_ms(bench) for _ in range(3 * rounds))
    report("One launch recorded, to phases", cost, 20, "ms")


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def long_run(count):
    """Bytes a launch while recording, seconds from the end to `phases`, and the system's part."""
    bench = Bench(default_device())
    one_launch_ms(bench)  # for the imports
    before = resident_bytes()
    with onb.record() as recorder:
        bench.tiny_launches(count)
        grown = resident_bytes() - before
        ended, system_s = time.perf_counter(), os.times().system
    assert recorder.trace.phases["count"]["kernel"] == count
    return grown / count, time.perf_counter() - ended, os.times().system - system_s


def long_runs():
    """Each in a new process: a small run would otherwise reuse memory that a large one paged in."""
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        large, *small = pool.map(long_run, [1_000_000] + 3 * [100_000], 1)
    (per_launch, large_s, system_s), small_s = large, median(seconds for _, seconds, _ in small)
    report("A million launches: memory for each", per_launch, 250, "B")
    report("A million launches: from the end to phases", large_s, 1, "s")
    report("A million launches: of that, the system's, to supply memory", system_s, unit="s")
    report("A million launches: the whole, over the time for 100,000", large_s / small_s, 12, "x")


def loading():
    script = (
        "import sys; from IPython import InteractiveShell; "
        "InteractiveShell.instance().run_line_magic('load_ext', 'offload_nb'); "
        "print(len({'pandas', 'bokeh'} & set(sys.modules)))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    report("%load_ext: of pandas and Bokeh, imported", int(printed.stdout), 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    device = default_device()
    bench = Bench(device)
    with onb.record() as recorder:
        bench.launch(1)
    print(f"{device.name}; {device.platform.version}; {recorder.trace.meta['recorder']} recorder")
    fixed_cost(bench, rounds)
    programs(bench, rounds)
    long_runs()
    loading()


if __name__ == "__main__":
    main()
