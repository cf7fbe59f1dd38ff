"""The table behind `offload_nb.devices()`."""

from __future__ import annotations

import warnings
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from offload_nb.capture.opencl import devices, notes
from offload_nb.capture.opencl.choice import Choice, choose
from offload_nb.capture.opencl.workgroups.support import self_test

if TYPE_CHECKING:
    import pyopencl as cl

_COLUMNS = {
    "name": "string",
    "kind": "string",
    "platform": "string",
    "driver": "string",
    "compute_units": "Int64",
    "memory_bytes": "Int64",
    "discrete": "boolean",
    "recorder": "string",
    "timestamps": "bool",
    "timer_resolution_ns": "Int64",
    "workgroups": "bool",
    "note": "string",
}


def table() -> pd.DataFrame:
    """Each OpenCL device, and what can be measured on it.

    `timestamps` and `workgroups` come from trying, which takes a moment the first time.
    `recorder` is the one that `record` would use, and `note` says what is missing and why.
    """
    found, choice = devices.available(), choose()
    if not found:
        warnings.warn(devices.NO_DEVICE, stacklevel=2)
    rows = [_row(device, choice) for device in found]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS).rename_axis("device")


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
