"""What the real programs share: a queue, and kernels that have been launched before."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void work(global uint *values, uint rounds) {
    uint x = values[get_global_id(0)];
    for (uint i = 0; i < rounds; i++) x = (x ^ (x >> 7)) * 1664525u + 1013904223u;
    values[get_global_id(0)] = x;
}
"""
GROUP = 64


class Bench:
    def __init__(self, context, spin):
        self.context = context
        self.queue = cl.CommandQueue(context)
        self.program = cl.Program(context, SOURCE).build()
        self.kernel = cl.Kernel(self.program, "work")
        self.kernel.set_scalar_arg_dtypes([None, np.uint32])
        self.scratch = self.buffer(self.data(1 << 20))
        self._spin = spin
        self.launch(self.scratch)
        self.launch(self.scratch, items=1 << 18)  # PoCL compiles large ranges separately
        self.queue.finish()

    def data(self, n_bytes):
        return np.arange(n_bytes // 4, dtype=np.uint32)

    def empty(self, n_bytes):
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, n_bytes)

    def buffer(self, host):
        buffer = self.empty(host.nbytes)
        cl.enqueue_copy(self.queue, buffer, host)
        return buffer

    def pinned(self, host):
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
        access = cl.map_flags.READ | cl.map_flags.WRITE
        buffer = cl.Buffer(self.context, flags, host.nbytes)
        array, _ = cl.enqueue_map_buffer(self.queue, buffer, access, 0, host.shape, host.dtype)
        array[:] = host
        return array

    def launch(self, buffer, items=GROUP, kernel=None, queue=None, group=GROUP, rounds=1):
        kernel = kernel or self.kernel
        return kernel(queue or self.queue, (items,), (group,), buffer, np.uint32(rounds))

    def spin(self, ms, wait_for=None):
        return self._spin(self.queue, ms, wait_for)
