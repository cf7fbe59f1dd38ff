"""How well `what_if` predicts: predict a change, really make it, and compare.

Run `python benchmarks/what_if.py`. It uses the GPU if there is one, and the targets are for a
GPU: on a CPU device, kernels and the host compete for cores, which no replay accounts for.
"""

import statistics
import sys
import time
from functools import partial

import numpy as np
import pyopencl as cl

import offload_nb as onb
from offload_nb.capture.opencl.doctor.best_device import default_device

MEDIAN_TARGET = 0.05
WORST_TARGET = 0.15
RUNS = 9
MIB = 2**20
SOURCE = """
kernel void spin(global uint *state, ulong rounds) {
    uint x = state[0];
    for (ulong i = 0; i < rounds; i++) x = (x ^ (x >> 7)) * 1664525u + 1013904223u;
    state[1] = x;
}
"""


class Bench:
    """Kernels, transfers and host work of a chosen length."""

    def __init__(self):
        self.context = cl.Context([default_device()])
        self.queue, self.second_queue = (cl.CommandQueue(self.context) for _ in range(2))
        self.kernel = cl.Kernel(cl.Program(self.context, SOURCE).build(), "spin")
        self.kernel.set_scalar_arg_dtypes([None, np.uint64])
        flags = cl.mem_flags.READ_WRITE
        self.states = {
            q: cl.Buffer(self.context, flags, 8) for q in (self.queue, self.second_queue)
        }
        self.buffer = cl.Buffer(self.context, flags, 256 * MIB)
        self.pageable = np.ones(256 * MIB, np.uint8)
        pinned = cl.Buffer(self.context, flags | cl.mem_flags.ALLOC_HOST_PTR, 256 * MIB)
        self.pinned, _ = cl.enqueue_map_buffer(
            self.queue, pinned, cl.map_flags.WRITE, 0, 256 * MIB, np.uint8
        )
        self.empty_ms = self._time_ms(0)
        self.rounds_per_ms = 10**6 / (self._time_ms(10**6) - self.empty_ms)

    def spin(self, ms, queue=None, wait_for=None):
        queue = queue or self.queue
        rounds = int(max(ms - self.empty_ms, 0) * self.rounds_per_ms)
        return self.kernel(queue, (1,), (1,), self.states[queue], rounds, wait_for=wait_for)

    def _time_ms(self, rounds):
        with onb.record() as recorder:
            for _ in range(50):
                self.kernel(self.queue, (1,), (1,), self.states[self.queue], rounds).wait()
        return recorder.trace.kernels["median_ms"]["spin"]


def work_on_host(ms):
    until = time.perf_counter() + ms / 1e3
    while time.perf_counter() < until:
        pass


def serial(bench, kernel_ms, mib, *, kernel=1, transfer=1):
    data = bench.pageable[: int(mib * MIB * transfer)]
    cl.enqueue_copy(bench.queue, bench.buffer, data)
    bench.spin(kernel_ms * kernel)
    cl.enqueue_copy(bench.queue, data, bench.buffer)


def overlapped(bench, kernel_ms, host_ms, *, kernel=1, host=1):
    for _ in range(5):
        bench.spin(kernel_ms * kernel)
        bench.queue.flush()
        work_on_host(host_ms * host)
        bench.queue.finish()


def side_by_side(bench, *, kernel=1):
    for _ in range(5):
        bench.spin(10 * kernel)
        bench.spin(6 * kernel, bench.second_queue)
        bench.second_queue.flush()
        bench.queue.finish()
        bench.second_queue.finish()
        work_on_host(2)


def pipeline(bench, kernel_ms, *, kernel=1, transfer=1):
    """One queue uploads each chunk, and another computes on it once it has arrived."""
    data = bench.pinned[: int(128 * MIB * transfer)]
    uploads = []  # a dropped event would wait for its copy
    for _ in range(12):
        uploads.append(cl.enqueue_copy(bench.second_queue, bench.buffer, data, is_blocking=False))
        bench.second_queue.flush()
        bench.spin(kernel_ms * kernel, wait_for=uploads[-1:])
        bench.queue.flush()
    bench.queue.finish()


def stream(bench, launches, kernel_ms, *, kernel=1):
    for _ in range(launches):
        bench.spin(kernel_ms * kernel)
    bench.queue.finish()


def waiting_each(bench, *, kernel=1):
    for _ in range(500):
        bench.spin(0.1 * kernel).wait()


CASES = [
    ("serial, kernel-bound", serial, (60, 32), {"kernel": 0.5}),
    ("serial, transfer-bound", serial, (10, 256), {"transfer": 0.5}),
    ("serial, transfer-bound", serial, (1, 256), {"kernel": 0.1}),
    ("overlapped, kernel hidden", overlapped, (6, 12), {"kernel": 0.5}),
    ("overlapped, host hidden", overlapped, (16, 10), {"kernel": 0.25}),
    ("overlapped, host hidden", overlapped, (16, 10), {"host": 0.5}),
    ("overlapped, kernel hidden", overlapped, (8, 14), {"host": 0.25}),
    ("two queues, side by side", side_by_side, (), {"kernel": 0.5}),
    ("two queues, pipeline", pipeline, (5,), {"kernel": 0.2}),
    ("two queues, pipeline", pipeline, (5,), {"transfer": 0.5}),
    ("two queues, pipeline", pipeline, (0.5,), {"transfer": 0.5}),
    ("launch-bound", stream, (4000, 0.014), {"kernel": 0.5}),
    ("launch-bound", stream, (4000, 0.014), {"kernel": 8}),
    ("full queue", stream, (4000, 0.1), {"kernel": 0.5}),
    ("full queue", stream, (4000, 0.1), {"kernel": 0.1}),
    ("wait after each launch", waiting_each, (), {"kernel": 0.25}),
]


def measure_cases(bench):
    """Each case's name and change, and its median times before, as predicted, and after.

    Runs before and after alternate, since the machine's speed wanders.
    """
    for name, program, arguments, change in CASES:
        run = partial(program, bench, *arguments)
        rounds = []
        for _ in range(1 + RUNS):
            before = onb.measure(run, repeat=1, warmup=0)
            after = onb.measure(partial(run, **change), repeat=1, warmup=0)
            rounds.append((before.wall_ms, before.what_if(change).wall_ms, after.wall_ms))
        yield name, change, *np.median(rounds[1:], axis=0)


def judge(cases):
    """Print each error, as a share of the wall time that the changed program really took."""
    print(f"{'program':26} {'change':16} {'before ms':>9} {'predicted':>9} {'after ms':>9}  error")
    errors = []
    for name, change, before, predicted, after in cases:
        errors.append(abs(predicted - after) / after)
        what = ", ".join(f"{phase} × {factor}" for phase, factor in change.items())
        times = " ".join(f"{ms:9.1f}" for ms in (before, predicted, after))
        print(f"{name:26} {what:16} {times} {errors[-1]:6.1%}")
    median, worst = statistics.median(errors), max(errors)
    print(f"median error {median:.1%} (target {MEDIAN_TARGET:.0%})")
    print(f"worst error {worst:.1%} (target {WORST_TARGET:.0%})")
    return median < MEDIAN_TARGET and worst < WORST_TARGET


if __name__ == "__main__":
    print(default_device().name)
    sys.exit(not judge(measure_cases(Bench())))
