"""Choosing the device for the demo, the lessons and the tests."""

import os
import platform
import shutil
import sys

import pyopencl as cl

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.doctor.health import Health, examine
from offload_nb.errors import OffloadError
from offload_nb.files import recall, remember


def default_device() -> cl.Device:
    """The device that PYOPENCL_CTX names, or else one that works: a GPU if there is one."""
    found = devices.available()
    if not found:
        raise OffloadError(devices.NO_DEVICE)
    if not os.environ.get("PYOPENCL_CTX"):
        return best_of(found)
    try:
        return cl.choose_devices(interactive=False)[0]
    except (cl.Error, RuntimeError) as error:
        raise OffloadError(f"PYOPENCL_CTX names no device ({error}). Unset it.") from None


def best_of(found: list[cl.Device]) -> cl.Device:
    """The first device that runs and times a kernel, GPUs first. Else one that only runs it."""
    failures: dict[cl.Device, Health] = {}
    for device in sorted(found, key=lambda device: devices.kind_of(device) != "gpu"):
        if recall("launch", _facts(device)) is not None:
            return device
        health = examine(found.index(device), "timestamps")
        if health.failure is None:
            remember("launch", _facts(device), "")
            return device
        failures[device] = health
    for device, health in failures.items():
        if health.launches:
            return device
    raise OffloadError(" ".join(["No OpenCL device works.", *map(str, failures.values())]))


def _facts(device: cl.Device) -> object:
    """What a device's pass depends on."""
    machine = (platform.node(), sys.prefix, shutil.which("ld"))
    return machine, device.platform.version, device.name, device.driver_version
