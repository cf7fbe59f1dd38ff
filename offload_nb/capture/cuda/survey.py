"""The CUDA devices of this machine. A child process tries them, so CUDA does not start here."""

from functools import cache
from typing import Any

from offload_nb.capture import trials
from offload_nb.capture.cuda import driver


@cache
def rows() -> list[dict[str, Any]]:
    """Columns of `onb.devices()`. `note` says why a device has no `timestamps`."""
    if not driver.is_installed():
        return []
    found, _, mishap = trials.run(f"{__package__}.probe.main")
    if mishap:
        note = f"The process that tried CUDA {mishap}. See what `nvidia-smi` says."
        found.append({"name": "CUDA", "timestamps": False, "note": note})
    return [row | {"runtime": "cuda", "recorder": "cupti", "workgroups": False} for row in found]
