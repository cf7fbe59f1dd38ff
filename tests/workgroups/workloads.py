"""Kernels whose groups do a known amount of work."""

import numpy as np
import pyopencl as cl

LOCAL = 32
SOURCE = """
uint churn(uint x, uint rounds) {
    for (uint i = 0; i < rounds; i++) x = (x ^ (x >> 7)) * 1664525u + i;
    return x;
}
kernel void uneven(global uint *out, uint rounds, uint every, uint factor) {
    uint slow = get_group_id(0) % every == every - 1;
    out[get_global_id(0) % 1024] = churn(get_global_id(0), slow ? factor * rounds : rounds);
}
kernel void straggler(global uint *out, uint rounds) {
    uint last = get_group_id(0) == 1 && get_local_id(0) == get_local_size(0) - 1;
    out[get_global_id(0) % 1024] = churn(1, last ? rounds : 1);
}
kernel void mark(global uint *out) { out[0] = 1; }
"""


class Workloads:
    def __init__(self, queue):
        self.queue = queue
        self.program = cl.Program(queue.context, SOURCE).build()
        self.kernels = {kernel.function_name: kernel for kernel in self.program.all_kernels()}
        self.out = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4096)
        self.units = queue.device.max_compute_units

    def uneven(self, groups, rounds, every=1, factor=1, *, queue=None, local=LOCAL):
        """The last of each `every` groups does `factor` times the rounds."""
        scalars = np.array([rounds, every, factor], np.uint32)
        kernel = self.kernels["uneven"]
        return kernel(queue or self.queue, (groups * local,), (local,), self.out, *scalars)

    def straggler(self, rounds):
        """Three groups. The last work-item of the middle one does all the work."""
        kernel = self.kernels["straggler"]
        return kernel(self.queue, (3 * 128,), (128,), self.out, np.uint32(rounds))

    def mark(self, size, local, **options):
        return self.kernels["mark"](self.queue, size, local, self.out, **options)
