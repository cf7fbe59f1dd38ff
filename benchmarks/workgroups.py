"""What tracing work-groups costs on the default device, and how fast a million are analysed.

Run `python benchmarks/workgroups.py`. Plain and traced launches alternate, and are compared by
the device's own time for the whole kernel.
"""

import sys
import time

import numpy as np
import pyopencl as cl

import offload_nb as onb
from offload_nb.capture.opencl.doctor.best_device import default_device

SLOWDOWN_TARGET = 1.10
TARGET_FROM_US = 20
ROUNDS = 11
KERNEL_MS = 10
MOST_GROUPS = 50_000
SOURCE = """
kernel void compute(global float *values, uint rounds) {
    size_t i = get_global_id(0) % (1 << 24);
    float x = values[i];
    for (uint k = 0; k < rounds; k++) x = x * 0.999f + 1;
    values[i] = x;
}
kernel void stream(global float *values, uint rounds) {
    size_t i = get_global_id(0);
    float x = 0;
    for (uint k = 0; k < rounds; k++) x += values[(i + k * 40960) % (1 << 24)];
    if (x == 0.5f) values[0] = x;
}
kernel void barriers(global float *values, uint rounds) {
    local float shared[128];
    size_t i = get_global_id(0) % (1 << 24), item = get_local_id(0);
    float x = values[i];
    for (uint k = 0; k < rounds; k++) {
        shared[item] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        x = 0.5f * (x + shared[(item + k) % 128]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    values[i] = x;
}
"""


class Bench:
    def __init__(self):
        self.context = cl.Context([default_device()])
        self.queue = cl.CommandQueue(self.context)
        self.program = cl.Program(self.context, SOURCE).build()
        self.kernels = self.program.all_kernels()
        self.values = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 4 << 24)
        cl.enqueue_copy(self.queue, self.values, np.ones(1 << 24, np.float32))

    def trace(self, kernel, groups, rounds, traced=True, local=128):
        with onb.record(workgroups=traced) as recorder:
            for _ in range(2):  # the first wakes the device
                kernel(self.queue, (groups * local,), (local,), self.values, np.uint32(rounds))
        return recorder.trace

    def calibrate(self, kernel, group_us):
        """The groups and rounds that make a group last that long, and a kernel `KERNEL_MS`."""
        groups, rounds = 64 * self.queue.device.max_compute_units, 16
        for _ in range(4):
            launch = self.trace(kernel, groups, rounds).balance.iloc[-1]
            rounds = max(1, round(rounds * group_us / (1e3 * launch.median_ms)))
            groups = min(int(launch.peak_in_flight * 1e3 * KERNEL_MS / group_us), MOST_GROUPS)
        return groups, rounds

    def slowdown(self, kernel, group_us):
        """The groups' median duration in µs, and the median of traced time over plain time."""
        groups, rounds = self.calibrate(kernel, group_us)
        ratios = []
        for _ in range(ROUNDS):
            plain, traced = (self.trace(kernel, groups, rounds, on) for on in (False, True))
            ratios.append(traced.kernels.min_ms.iloc[0] / plain.kernels.min_ms.iloc[0])
        return 1e3 * traced.balance.median_ms.iloc[-1], np.median(ratios)


def main():
    bench, missed = Bench(), False
    print(f"{bench.queue.device.name}\nkernel     group µs  traced/plain")
    for kernel in bench.kernels:
        for wanted_us in (2, TARGET_FROM_US, 200):
            group_us, ratio = bench.slowdown(kernel, wanted_us)
            judged = wanted_us >= TARGET_FROM_US
            missed |= judged and ratio > SLOWDOWN_TARGET
            target = f"  (target {SLOWDOWN_TARGET:.2f})" if judged else ""
            print(f"{kernel.function_name:10} {group_us:8.1f}  {ratio:12.3f}{target}")

    trace = bench.trace(bench.kernels[0], 500_000, 1, local=32)
    print(f"clock resolution {trace.meta['workgroups']['resolution_ns']} ns")
    for name in ("workgroups", "balance"):
        began = time.thread_time()
        getattr(trace, name)
        print(f"trace.{name} of a million groups: {time.thread_time() - began:.2f} s")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
