"""The bench on a CUDA device, through the driver alone. `main` runs in the child process."""

import ctypes
from ctypes import byref, c_size_t, c_void_p
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from offload_nb.capture import trials
from offload_nb.capture.ceilings import bench
from offload_nb.capture.ceilings.bench import CHAINS, GROUP, READS, ROUNDS, TRANSFER_BYTES, Step
from offload_nb.capture.cuda import driver
from offload_nb.capture.cuda.driver import call
from offload_nb.model import Device

_VECTOR_BYTES = 16
_A_HALF = 0x3F000000

# %a and %b point to this thread's 16 bytes of each buffer, and %n is the bytes of all threads.
_ENTRY = """
.visible .entry {name}(.param .u64 first, .param .u64 second) {{
    .reg .pred %p; .reg .u32 %i, %j, %k; .reg .u64 %a, %b, %at, %n; .reg .f{bits} %x<16>;
    ld.param.u64 %a, [first]; cvta.to.global.u64 %a, %a;
    ld.param.u64 %b, [second]; cvta.to.global.u64 %b, %b;
    mov.u32 %i, %ctaid.x; mov.u32 %j, %ntid.x; mov.u32 %k, %tid.x; mad.lo.u32 %i, %i, %j, %k;
    mul.wide.u32 %at, %i, 16; add.u64 %a, %a, %at; add.u64 %b, %b, %at;
    mov.u32 %k, %nctaid.x; mul.lo.u32 %k, %k, %j; mul.wide.u32 %n, %k, 16;
    {body}
    ret;
}}
"""
_COPY = "ld.global.v4.f32 {%x0, %x1, %x2, %x3}, [%a]; st.global.v4.f32 [%b], {%x0, %x1, %x2, %x3};"
_LOADS = """
    ld.global.v4.f32 {%x0, %x1, %x2, %x3}, [%a]; add.u64 %a, %a, %n;
    ld.global.v4.f32 {%x4, %x5, %x6, %x7}, [%a];
    ld.global.v4.f32 {%x8, %x9, %x10, %x11}, [%b]; add.u64 %b, %b, %n;
    ld.global.v4.f32 {%x12, %x13, %x14, %x15}, [%b];
"""


def ptx() -> bytes:
    """The kernels of `opencl.py`, which the driver compiles."""
    seldom = "setp.lt.f32 %p, %x0, 0.0; @%p st.global.f32 [%a], %x0;"
    bodies = {"copy": _COPY, "read": _LOADS + _sum(16, 32) + seldom, "nothing": ""}
    entries = [_ENTRY.format(name=name, bits=32, body=body) for name, body in bodies.items()]
    entries += [_ENTRY.format(name=f"arithmetic{n}", bits=n, body=_chains(n)) for n in (32, 64)]
    return "".join([".version 6.0\n.target sm_50\n.address_size 64\n", *entries]).encode()


def _sum(count: int, bits: int) -> str:
    return "".join(f"add.f{bits} %x0, %x0, %x{i};\n" for i in range(1, count))


def _chains(bits: int) -> str:
    starts = (f"add.u32 %i, %i, 1; cvt.rn.f{bits}.u32 %x{i}, %i;\n" for i in range(CHAINS))
    steps = "".join(f"fma.rn.f{bits} %x{i}, %x{i}, %x14, %x14;\n" for i in range(CHAINS))
    return (
        f"ld.global.f{bits} %x14, [%a]; {''.join(starts)} mov.u32 %k, 0;\n"
        f"again: {steps * 16} add.u32 %k, %k, 16; setp.lt.u32 %p, %k, {ROUNDS}; @%p bra again;\n"
        f"{_sum(CHAINS, bits)} st.global.f{bits} [%b], %x0;"
    )


class CudaBench:
    cores = 0

    def __init__(self, device: int) -> None:
        self._module = driver.start(device, ptx())
        self._units = driver.describe(device).compute_units or 1
        self.cache_bytes = driver.cache_bytes(device) or 1
        self.buffer_bytes = bench.buffer_bytes(self.cache_bytes, driver.memory_bytes(device) or 0)
        self._buffers = c_void_p(), c_void_p()
        for buffer in self._buffers:
            call("cuMemAlloc_v2", byref(buffer), c_size_t(self.buffer_bytes))
            call("cuMemsetD32_v2", buffer, _A_HALF, c_size_t(self.buffer_bytes // 4))
        self._parameters = (c_void_p * 2)(*map(ctypes.addressof, self._buffers))
        self._pageable, self._pinned = np.ones(TRANSFER_BYTES, np.uint8), c_void_p()
        call("cuMemHostAlloc", byref(self._pinned), c_size_t(TRANSFER_BYTES), 0)

    def arithmetic(self, bits: int) -> tuple[Step, int]:
        threads = min(32 * GROUP * self._units, self.buffer_bytes // _VECTOR_BYTES)
        return self._launch(f"arithmetic{bits}", threads), 2 * CHAINS * ROUNDS * threads

    def kernel(self, name: str) -> Step:
        vectors = self.buffer_bytes // _VECTOR_BYTES
        threads = {"copy": vectors, "read": 2 * vectors // READS, "nothing": GROUP}[name]
        return self._launch(name, threads)

    def _launch(self, name: str, threads: int) -> Step:
        kernel = c_void_p()
        call("cuModuleGetFunction", byref(kernel), self._module, name.encode())
        sizes = (threads // GROUP, 1, 1, GROUP, 1, 1)
        return partial(call, "cuLaunchKernel", kernel, *sizes, 0, None, self._parameters, None)

    def transfer(self, *, upload: bool, pinned: bool) -> Step:
        host = self._pinned if pinned else c_void_p(self._pageable.ctypes.data)
        if upload:
            return partial(
                call, "cuMemcpyHtoD_v2", self._buffers[1], host, c_size_t(TRANSFER_BYTES)
            )
        return partial(call, "cuMemcpyDtoH_v2", host, self._buffers[1], c_size_t(TRANSFER_BYTES))

    def finish(self) -> None:
        call("cuCtxSynchronize")


def list_devices() -> None:
    for device in driver.initialize():
        trials.answer(asdict(driver.describe(device)))


def main(wanted: dict[str, Any]) -> None:
    for device in driver.initialize():
        if driver.describe(device) == Device(**wanted):
            bench.measure(CudaBench(device))
            return
    raise SystemExit("it found no such device")
