"""Tries each CUDA device under a recording, and answers for it. Run as a child."""

from ctypes import byref, c_void_p
from dataclasses import asdict
from typing import Any

from offload_nb.capture import trials
from offload_nb.capture.cuda import driver
from offload_nb.capture.cuda.recorder import CudaRecorder
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Threads, Timebase, now
from offload_nb.errors import OffloadError
from offload_nb.model import MISSING, Recording

_PTX = b".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry probe() { ret; }\n"


def _record_a_launch(device: int) -> Recording:
    kernel = c_void_p()
    driver.call("cuModuleGetFunction", byref(kernel), driver.start(device, _PTX), b"probe")
    recorder = CudaRecorder(Options(runtimes=["cuda"]))
    recorder.start()
    origin = now()
    try:
        driver.call("cuLaunchKernel", kernel, *[1] * 6, 0, None, None, None)
        driver.call("cuCtxSynchronize")
    finally:
        end = now()
        recorder.stop()
    return recorder.recording(Timebase(origin, end, end, Threads()))


def _try(device: int) -> dict[str, Any]:
    row = {**asdict(driver.describe(device)), "memory_bytes": driver.memory_bytes(device)}
    try:
        recording = _record_a_launch(device)
    except OffloadError as error:
        return row | {"timestamps": False, "note": f"{error} See what `nvidia-smi` says of it."}
    timed = bool((recording.commands.end != MISSING).any())
    note = None if timed else " ".join(recording.notes) or "CUPTI did not time a kernel."
    return row | {"timestamps": timed, "note": note}


def main() -> None:
    for device in driver.initialize():
        trials.answer(_try(device))
