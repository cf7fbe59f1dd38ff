"""The devices of every runtime: the table of `offload_nb.devices()`, and the doctor's checks."""

import warnings
from collections.abc import Iterator

import pandas as pd

from offload_nb.capture.cuda import survey as cuda
from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.doctor import survey as opencl
from offload_nb.capture.opencl.doctor.checks import Check
from offload_nb.capture.opencl.doctor.checks import checks as opencl_checks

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
    "runtime": "string",
}


def table() -> pd.DataFrame:
    """Each device of OpenCL and then of CUDA, and what can be measured on it.

    `timestamps` and `workgroups` come from trying, which takes a moment the first time.
    `recorder` is the one that `record` would use, and `note` says what is missing and why.
    """
    rows = [*opencl.rows(), *cuda.rows()]
    if not rows:
        warnings.warn(devices.NO_DEVICE, stacklevel=2)
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS).rename_axis("device")


def checks() -> Iterator[Check]:
    """One runtime that works is enough: the other's failures are then warnings."""
    cuda_works = any(row["timestamps"] for row in cuda.rows())
    opencl_works = True
    for check in opencl_checks():
        opencl_works &= not check.fails
        yield check._replace(warning=True) if cuda_works and not check.ok else check
    for row in cuda.rows():
        ok = row["timestamps"]
        detail = f"{row['name']}: a kernel was {'' if ok else 'not '}recorded through CUPTI"
        yield Check("cuda", ok, detail, row["note"], not ok and (cuda_works or opencl_works))
