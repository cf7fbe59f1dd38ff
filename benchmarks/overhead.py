"""What recording costs, against the same code unrecorded: python benchmarks/overhead.py

Runs on the GPU if there is one. Recorded and bare rounds alternate, and each figure is the median
of their ratios, so that a machine whose speed wanders still gives a fair one. Linux only.
"""

import argparse
import resource
import subprocess
import sys
import time
from contextlib import nullcontext
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import pyopencl as cl

import offload_nb as onb
from offload_nb import capture
from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.doctor.best_device import default_device

SOURCE = """
kernel void spin(global uint *state, uint rounds) {
    uint x = state[0];
    for (uint i = 0; i < rounds; i++) x = (x ^ (x >> 7)) * 1664525u + 1013904223u;
    state[0] = x;
}
"""
LAUNCHES = 10_000  # in a round of tiny launches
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
        self.state = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
        self.launch_with_arguments(self.plain, 1)
        self.plain.finish()

    def launch(self, queue, count):
        enqueue, kernel, size = cl.enqueue_nd_range_kernel, self.kernel, (1,)
        for _ in range(count):
            enqueue(queue, kernel, size, size)

    def launch_with_arguments(self, queue, count, rounds=0):
        kernel, state, size = self.kernel, self.state, (1,)
        for _ in range(count):
            kernel(queue, size, size, state, rounds)

    def launching_cpu_ns(self, launch, count):
        """The thread's CPU time inside the launching loops."""
        total = 0
        for _ in range(count // BATCH):
            began = time.thread_time_ns()
            launch(self.profiling, BATCH)
            total += time.thread_time_ns() - began
            self.profiling.finish()
        return total

    def rounds_for(self, nanoseconds):
        trial = 100_000
        size = (1,)
        events = [self.kernel(self.profiling, size, size, self.state, trial) for _ in range(20)]
        self.profiling.finish()
        return trial * nanoseconds // min(e.profile.end - e.profile.start for e in events)


def report(what, figure, target=None, unit=""):
    verdict = "" if target is None else f"  {'ok' if figure <= target else 'MISSED'} (<= {target})"
    print(f"{what:<66}{figure:>9.3f} {unit:<3}{verdict}", flush=True)


def thread_ids():
    return {int(task.name) for task in Path("/proc/self/task").iterdir()}


def cpu_ns_of(thread_id):
    return time.clock_gettime_ns(~thread_id << 3 | 6)  # as pthread_getcpuclockid makes it


def tiny_round(bench, launch):
    """Per launch: bare, recorded, the later reading of timestamps, and our own estimate."""
    bare = bench.launching_cpu_ns(launch, LAUNCHES)
    others = thread_ids()
    running = capture.start(capture.Options())
    recorded = bench.launching_cpu_ns(launch, LAUNCHES)
    time.sleep(0.03)  # for the recorder's thread to catch up, while it can still be asked
    later = sum(map(cpu_ns_of, thread_ids() - others)) - time.thread_time_ns()
    running.stop()
    later += time.thread_time_ns()
    return np.array([bare, recorded, later, running.recording().overhead_ns]) / LAUNCHES


def tiny_launches(bench, rounds):
    kinds = {"Tiny launch": bench.launch, "Tiny launch, 2 arguments": bench.launch_with_arguments}
    for name, launch in kinds.items():
        tiny_round(bench, launch)
        bare, recorded, later, estimate = np.array(
            [tiny_round(bench, launch) for _ in range(rounds)]
        ).T
        report(f"{name}: bare", median(bare) / 1e3, unit="us")
        report(f"{name}: added", median(recorded - bare) / 1e3, unit="us")
        report(f"{name}: added, by the recorder's estimate", median(estimate) / 1e3, unit="us")
        report(f"{name}: in the loop", median(recorded / bare), 1.35, "x")
        report(f"{name}: with timestamps read", median((recorded + later) / bare), 2, "x")


def stream(bench, rounds, on_gpu):
    work = bench.rounds_for(500_000)

    def wall_s(context):
        with context:
            began = time.perf_counter()
            bench.launch_with_arguments(bench.plain, 200, work)
            bench.plain.finish()
            return time.perf_counter() - began

    ratio = median(wall_s(onb.record()) / wall_s(nullcontext()) for _ in range(rounds))
    report("Stream of 500 us kernels: more wall time", 100 * (ratio - 1), on_gpu or None, "%")


def one_launch_ms(bench):
    began = time.perf_counter()
    with onb.record() as recorder:
        bench.launch_with_arguments(bench.plain, 1)
    _ = recorder.trace.phases
    return (time.perf_counter() - began) * 1e3


def fixed_cost(bench, rounds):
    cost = median(one_launch_ms(bench) for _ in range(3 * rounds))
    report("One launch recorded, to phases", cost, 20, "ms")


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def long_run(count):
    """Bytes a launch while recording, and seconds from the end to `phases`."""
    bench = Bench(default_device())
    one_launch_ms(bench)  # for the imports
    before = resident_bytes()
    with onb.record() as recorder:
        bench.launching_cpu_ns(bench.launch_with_arguments, count)
        grown = resident_bytes() - before
        ended = time.perf_counter()
    assert recorder.trace.phases["count"]["kernel"] == count
    return grown / count, time.perf_counter() - ended


def long_runs():
    """Each in a new process: a small run would otherwise reuse memory that a large one paged in."""
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        (per_launch, large_s), *small = pool.map(long_run, [1_000_000] + 3 * [100_000], 1)
    small_s = median(seconds for _, seconds in small)
    report("A million launches: memory for each", per_launch, 250, "B")
    report("A million launches: from the end to phases", large_s, 2, "s")
    report("A million launches: that, over the time for 100,000", large_s / small_s, 12, "x")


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
        bench.launch(bench.plain, 1)
    print(f"{device.name}; {device.platform.version}; {recorder.trace.meta['recorder']} recorder")
    fixed_cost(bench, rounds)
    long_runs()
    tiny_launches(bench, rounds)
    stream(bench, rounds, on_gpu=int(devices.describe(device).kind == "gpu"))
    loading()


if __name__ == "__main__":
    main()
