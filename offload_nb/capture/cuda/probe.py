"""Tries each CUDA device under a recording, and prints a line of JSON for it. Run as a child."""

import json
from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p
from dataclasses import asdict
from typing import Any

from offload_nb.capture.cuda import driver
from offload_nb.capture.cuda.recorder import CudaRecorder
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Threads, Timebase, now
from offload_nb.model import MISSING, Recording

_PTX = b".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry probe() { ret; }\n"


class _Failed(Exception):
    pass


def _call(library: CDLL, function: str, *arguments: object) -> None:
    if error := getattr(library, function)(*arguments):
        name = c_char_p()
        library.cuGetErrorName(error, byref(name))
        raise _Failed(f"{function} failed with {(name.value or b'').decode() or error}.")


def _record_a_launch(library: CDLL, device: int) -> Recording:
    context, module, kernel = c_void_p(), c_void_p(), c_void_p()
    _call(library, "cuDevicePrimaryCtxRetain", byref(context), device)
    _call(library, "cuCtxSetCurrent", context)
    _call(library, "cuModuleLoadData", byref(module), _PTX)
    _call(library, "cuModuleGetFunction", byref(kernel), module, b"probe")
    recorder = CudaRecorder(Options(runtimes=["cuda"]))
    recorder.start()
    origin = now()
    try:
        _call(library, "cuLaunchKernel", kernel, *[1] * 6, 0, None, None, None)
        _call(library, "cuCtxSynchronize")
    finally:
        end = now()
        recorder.stop()
    return recorder.recording(Timebase(origin, end, end, Threads()))


def _try(library: CDLL, device: int) -> dict[str, Any]:
    memory = c_size_t()
    library.cuDeviceTotalMem_v2(byref(memory), device)
    row = {**asdict(driver.describe(device)), "memory_bytes": memory.value or None}
    try:
        recording = _record_a_launch(library, device)
    except _Failed as error:
        return row | {"timestamps": False, "note": f"{error} See what `nvidia-smi` says of it."}
    timed = bool((recording.commands.end != MISSING).any())
    note = None if timed else " ".join(recording.notes) or "CUPTI did not time a kernel."
    return row | {"timestamps": timed, "note": note}


def main() -> None:
    library = driver.load()
    if library and not library.cuInit(0):
        for device in range(driver.device_count()):
            print(json.dumps(_try(library, device)), flush=True)
