"""Whether a device's work-groups can be traced. Both methods lean on a driver's internals, so
nothing is assumed: each is tried in a child process, where a crash costs nothing."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from offload_nb.capture.opencl import devices
from offload_nb.errors import FileError
from offload_nb.files import cache_folder, replacing

if TYPE_CHECKING:
    import pyopencl as cl

NOT_BUILT = "the tracer was not built: install the package again, on Linux and with gcc"

_PATIENCE_S = 120


class Method(IntEnum):
    """As in traced_programs.h."""

    NONE = 0
    PTX = 1
    POCL = 2


@dataclass(frozen=True)
class Support:
    method: Method = Method.NONE
    resolution_ns: int | None = None
    refusal: str | None = None  # in words that follow "because"


KNOWN: dict[str, Support] = {}
"""By `identity`."""


def self_test(device: cl.Device) -> str | None:
    """None if this device's work-groups can be traced, or else why not."""
    refusal = support(device).refusal
    return refusal and f"Work-groups cannot be traced, because {refusal}."


def support(device: cl.Device) -> Support:
    key = identity(device)
    if key not in KNOWN:
        KNOWN[key] = _find_support(device, key)
    return KNOWN[key]


def method_for(device: cl.Device) -> Method:
    platform, kind = device.platform.name, devices.kind_of(device)
    if platform.startswith("NVIDIA") and kind == "gpu":
        return Method.PTX
    if platform == devices.POCL and kind == "cpu":
        return Method.POCL
    return Method.NONE


def identity(device: cl.Device) -> str:
    """A digest of all that the self-test's result depends on."""
    tracer = extension()
    settings = sorted(item for item in os.environ.items() if item[0].startswith("POCL_WORK"))
    facts = (device.platform.version, device.name, device.driver_version, settings)
    built = tracer and (str(tracer), tracer.stat().st_mtime_ns)
    return hashlib.sha256(repr((facts, built)).encode()).hexdigest()[:24]


def extension() -> Path | None:
    spec = find_spec(f"{__package__}._tracer")
    return Path(spec.origin) if spec and spec.origin else None


def _find_support(device: cl.Device, key: str) -> Support:
    method = method_for(device)
    if method is Method.NONE:
        return Support(refusal="that takes an NVIDIA GPU, or PoCL on a CPU")
    if extension() is None:
        return Support(refusal=NOT_BUILT)
    with suppress(OSError, RuntimeError, ValueError):
        return Support(method, int(_certificate(key).read_text()))
    found = _run_trial(method, key)
    if found.refusal is None:  # a failure may be a passing one, so it is not kept
        with suppress(OSError, RuntimeError, FileError):
            _certificate(key).parent.mkdir(parents=True, exist_ok=True)
            with replacing(_certificate(key)) as file:
                file.write(str(found.resolution_ns).encode())
    return found


def _certificate(key: str) -> Path:
    """Where a pass is kept. Raises RuntimeError for a user with no home."""
    return cache_folder() / f"workgroups-{key}"


def _run_trial(method: Method, key: str) -> Support:
    # The child imports what we did: this process's path, and not its own working folder.
    path = os.pathsep.join([str(Path(__file__).parents[4]), *filter(None, sys.path)])
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.trial", key],
            env={**os.environ, "PYTHONPATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Support(refusal=f"the self-test did not finish ({type(error).__name__})")
    for line in child.stdout.splitlines():
        with suppress(ValueError, TypeError, KeyError):  # drivers print too
            result = json.loads(line)
            if result["failure"]:
                return Support(refusal=f"the self-test failed: {result['failure']}")
            return Support(method, result["resolution_ns"])
    last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return Support(refusal=f"the self-test crashed ({last_words or f'status {child.returncode}'})")
