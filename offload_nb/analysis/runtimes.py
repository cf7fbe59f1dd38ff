"""Which runtimes a recording holds, and how their names are written."""

from offload_nb.model import Device, Recording

_NAMES = {"opencl": "OpenCL", "cuda": "CUDA", "hip": "HIP"}


def runtimes(recording: Recording) -> list[str]:
    """Those of its devices or, where it met none, those that were being recorded."""
    recorded = [Device.runtime, "cuda"] if "cupti" in recording.meta else [Device.runtime]
    return list(dict.fromkeys(device.runtime for device in recording.devices)) or recorded


def runtime_name(runtime: str) -> str:
    return _NAMES.get(runtime, runtime)
