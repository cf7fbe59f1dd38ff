"""The OpenCL devices of this machine."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from offload_nb.model import Device

if TYPE_CHECKING:
    import pyopencl as cl

HOW_TO_GET_ONE = (
    "For a GPU, install its vendor's OpenCL driver. To use the CPU, run "
    "`pip install 'offload-nb[cpu]'` and `offload-nb install-cpu` on Linux, or "
    "`conda install -c conda-forge pocl` elsewhere. Then restart Python; `offload-nb doctor` "
    "checks the result."
)
NO_DEVICE = f"No OpenCL device was found. {HOW_TO_GET_ONE}"

POCL = "Portable Computing Language"  # the name of its platform
_KINDS = {4: "gpu", 2: "cpu", 8: "accelerator", 16: "custom"}  # the bits of CL_DEVICE_TYPE


def available() -> list[cl.Device]:
    """Every device of every platform. Empty, and no error, where there is no driver."""
    try:
        import pyopencl as cl
    except ImportError:  # it is installed, but the system has no ICD loader to link it to
        return []
    found: list[cl.Device] = []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):  # a driver whose hardware is absent
                found += platform.get_devices()
    return found


def describe(device: cl.Device) -> Device:
    return Device(
        name=device.name.strip(),
        kind=kind_of(device),
        platform=device.platform.name.strip(),
        driver=device.driver_version.strip(),
        compute_units=device.max_compute_units,
        discrete=_is_discrete(device),
    )


def described_by(wanted: Device) -> cl.Device:
    """In a process that measures a device for its parent."""
    for device in available():
        if describe(device) == wanted:
            return device
    raise SystemExit("it found no such device")


def kind_of(device: cl.Device) -> str | None:
    return kind_of_type(device.type)


def kind_of_type(bits: int) -> str | None:
    return next((kind for bit, kind in _KINDS.items() if bits & bit), None)


def _is_discrete(device: cl.Device) -> bool | None:
    import pyopencl as cl

    try:
        return not device.get_info(cl.device_info.HOST_UNIFIED_MEMORY)
    except cl.Error:  # the query is deprecated, and a driver may drop it
        return None
