"""OpenCL's rows of `offload_nb.devices()`."""

from __future__ import annotations

from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any

from offload_nb.capture.opencl import devices, notes
from offload_nb.capture.opencl.choice import Choice, choose
from offload_nb.capture.opencl.workgroups.support import self_test

if TYPE_CHECKING:
    import pyopencl as cl


def rows() -> list[dict[str, Any]]:
    choice = choose()
    return [_row(device, choice) for device in devices.available()]


def _row(device: cl.Device, choice: Choice) -> dict[str, Any]:
    untimed = _why_untimed(device)
    is_native = choice.recorder == "native"
    untraced = self_test(device) if is_native else notes.WORKGROUPS_NEED_NATIVE
    reasons = (reason.rstrip(".") + "." for reason in (choice.note, untimed, untraced) if reason)
    return {
        **asdict(devices.describe(device)),
        "memory_bytes": device.global_mem_size,
        "recorder": choice.recorder,
        "timestamps": untimed is None,
        "timer_resolution_ns": device.profiling_timer_resolution or None,
        "workgroups": untraced is None,
        "note": " ".join(reasons) or None,
    }


@cache
def _why_untimed(device: cl.Device) -> str | None:
    from offload_nb.capture.opencl.doctor.probe import why_untimed

    return why_untimed(device)
