"""The bench on an OpenCL device. `main` runs in the child process."""

from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl

from offload_nb.capture.ceilings import bench
from offload_nb.capture.ceilings.bench import CHAINS, GROUP, READS, ROUNDS, TRANSFER_BYTES, Step
from offload_nb.capture.opencl import devices
from offload_nb.model import Device

# NVIDIA's driver states the size of the first-level caches: 4 MiB on an H100, whose L2 has 50.
_LEAST_GPU_CACHE = 64 << 20
_LEAST_CACHE = 16 << 20

_MEMORY = """
kernel void copy(global {T} *a, global {T} *b) {{ b[get_global_id(0)] = a[get_global_id(0)]; }}
kernel void read(global {T} *a, global {T} *b) {{
    size_t i = get_global_id(0), n = get_global_size(0);
    {T} x = a[i] + a[i + n] + b[i] + b[i + n];
    if (any({four_lanes} < 0.0f)) a[i] = x;
}}
kernel void nothing(global {T} *a, global {T} *b) {{}}
"""
_ARITHMETIC = """
kernel void arithmetic{bits}(global {T} *a, global {T} *b) {{
    {T} m = a[0], c = a[1], {starts};
    for (int i = 0; i < {rounds}; i += 8) {{ {steps} }}
    b[get_global_id(0)] = {total};
}}
"""


class OpenclBench:
    def __init__(self, device: cl.Device) -> None:
        self._is_cpu = devices.kind_of(device) == "cpu"
        self.cores = device.max_compute_units if self._is_cpu else 0
        least = _LEAST_CACHE if self._is_cpu else _LEAST_GPU_CACHE
        self.cache_bytes = max(device.global_mem_cache_size, least)
        self.buffer_bytes = bench.buffer_bytes(self.cache_bytes, device.global_mem_size)
        self._device, context = device, cl.Context([device])
        self._queue = cl.CommandQueue(context)
        self._lanes = 16 if self._is_cpu else 4  # floats in each access to memory
        self._widths = {32: _width(device.native_vector_width_float)}
        # For some CPUs, PoCL 3.0 takes 18 s to compile a kernel with `any` of 16 lanes.
        four_lanes = "x.lo.lo + x.lo.hi + x.hi.lo + x.hi.hi" if self._is_cpu else "x"
        source = _MEMORY.format(T=f"float{self._lanes}", four_lanes=four_lanes)
        source += self._arithmetic("float", 32)
        if "cl_khr_fp64" in device.extensions:
            self._widths[64] = _width(device.native_vector_width_double)
            source += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable"
            source += self._arithmetic("double", 64)
        self._program = cl.Program(context, source).build()
        flags = cl.mem_flags
        self._buffers = [cl.Buffer(context, flags.READ_WRITE, self.buffer_bytes) for _ in "ab"]
        noise = np.random.default_rng(0).uniform(0.5, 1, TRANSFER_BYTES // 32).astype(np.float32)
        for buffer in self._buffers:  # a GPU may compress what is constant
            for offset in range(0, self.buffer_bytes, noise.nbytes):
                piece = noise[: (self.buffer_bytes - offset) // 4]
                cl.enqueue_copy(self._queue, buffer, piece, dst_offset=offset)
        self._pageable = np.ones(TRANSFER_BYTES, np.uint8)
        self._staging = cl.Buffer(context, flags.ALLOC_HOST_PTR, TRANSFER_BYTES)
        access: Any = cl.map_flags.READ | cl.map_flags.WRITE
        mapped: Any = cl.enqueue_map_buffer(
            self._queue, self._staging, access, 0, (TRANSFER_BYTES,), self._pageable.dtype
        )
        self._pinned = mapped[0]
        self._pinned.fill(1)

    def _arithmetic(self, scalar: str, bits: int) -> str:
        chains, width = [f"x{i}" for i in range(CHAINS)], self._widths[bits]
        return _ARITHMETIC.format(
            bits=bits,
            T=f"{scalar}{width if width > 1 else ''}",
            starts=", ".join(f"{x} = get_global_id(0) + {i}" for i, x in enumerate(chains)),
            rounds=ROUNDS,
            steps=" ".join(f"{x} = {x} * m + c;" for x in chains) * 8,
            total=" + ".join(chains),
        )

    def arithmetic(self, bits: int) -> tuple[Step, int] | None:
        if bits not in self._widths:
            return None
        width, units = self._widths[bits], self._device.max_compute_units
        wanted = units * (GROUP if self._is_cpu else 32 * GROUP)
        items = min(wanted, self.buffer_bytes // (width * bits // 8) // GROUP * GROUP)
        group = 16 if self._is_cpu else GROUP
        return self._launch(f"arithmetic{bits}", items, group), 2 * CHAINS * ROUNDS * width * items

    def kernel(self, name: str) -> Step:
        vectors = self.buffer_bytes // (4 * self._lanes)
        items = {"copy": vectors, "read": 2 * vectors // READS, "nothing": 1}[name]
        return self._launch(name, items, min(items, GROUP))

    def _launch(self, name: str, items: int, group: int) -> Step:
        kernel = cl.Kernel(self._program, name)
        kernel.set_args(*self._buffers)
        most = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device)
        local = (group,) if group <= most else None
        return partial(cl.enqueue_nd_range_kernel, self._queue, kernel, (items,), local)

    def transfer(self, *, upload: bool, pinned: bool) -> Step:
        ends: list[Any] = [self._pinned if pinned else self._pageable, self._buffers[1]]
        return partial(cl.enqueue_copy, self._queue, *(reversed(ends) if upload else ends))

    def finish(self) -> None:
        self._queue.finish()


def _width(stated: int) -> int:
    return stated if stated in (2, 4, 8, 16) else 1


def main(wanted: dict[str, Any]) -> None:
    bench.measure(OpenclBench(devices.described_by(Device(**wanted))))
