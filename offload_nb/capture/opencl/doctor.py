"""The checks behind `offload-nb doctor`."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.choice import VARIABLE, choose
from offload_nb.errors import OffloadError
from offload_nb.model import Device

TIMEOUT_S = 120

_TOOLCHAIN = (
    "PoCL links each kernel with `ld`, libgcc and libc's development files. Install gcc, which "
    "brings them: `apt install gcc libc6-dev`, or `dnf install gcc`."
)
_DRIVER = "Update or reinstall this device's OpenCL driver, or use another device."
_REBUILD = (
    "To see C libraries and releases too, install gcc and Python's headers, then run "
    "`pip install --force-reinstall --no-deps --no-cache-dir` on offload-nb's source."
)
_FIXES = {
    "compiler": _DRIVER,
    "launch": _DRIVER,
    "timestamps": f"Host times still work, but device times will be missing. {_DRIVER}",
    "recorder": f"Try the other recorder: set {VARIABLE} to native or to portable.",
}


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str
    fix: str | None = None  # always there on a failure, and on a pass that could be better


def checks() -> Iterator[Check]:
    """Check the driver, then each device. A step that depends on a failed one is left out."""
    found = [devices.describe(device) for device in devices.available()]
    if not found:
        yield Check("driver", False, "No OpenCL device was found.", devices.HOW_TO_GET_ONE)
        return
    yield Check("driver", True, "; ".join(f"{d.name} ({d.platform} {d.driver})" for d in found))
    for position, device in enumerate(found):
        for check in _try_device(position, device):
            yield check._replace(detail=f"{device.name}: {check.detail}") if found[1:] else check


def _try_device(position: int, device: Device) -> Iterator[Check]:
    results, ending = _run_probe(position)
    for step in _FIXES:
        ok, detail = results.get(step, (False, ending))
        check = Check(step, ok, detail, None if ok else _fix(step, device))
        yield _with_choice(check) if step == "recorder" else check
        if not ok:
            return


def _fix(step: str, device: Device) -> str:
    is_pocl = device.platform == devices.POCL
    return _TOOLCHAIN if is_pocl and step in ("compiler", "launch") else _FIXES[step]


def _with_choice(check: Check) -> Check:
    try:
        note = choose().note
    except OffloadError as error:
        return Check(check.name, False, str(error), f"Unset {VARIABLE}.")
    if note is None:
        return check
    return check._replace(detail=f"{check.detail}. {note}", fix=check.fix or _REBUILD)


def _run_probe(position: int) -> tuple[dict[str, tuple[bool, str]], str]:
    """Each step's result, and how the process ended if a step has none."""
    home = Path(__file__).resolve().parents[3]
    code = f"import sys; sys.path.append({str(home)!r}); import {__package__}.probe as p; "
    command = [sys.executable, "-P", "-c", f"{code}p.main({position})"]
    # A cached kernel would hide a missing linker.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        env = {**os.environ, "POCL_CACHE_DIR": cache, "PYOPENCL_NO_CACHE": "1"}
        try:
            done = subprocess.run(command, env=env, capture_output=True, timeout=TIMEOUT_S)
            output, ending = done.stdout, _describe_ending(done)
        except subprocess.TimeoutExpired as expired:
            output, ending = expired.stdout or b"", f"no answer in {TIMEOUT_S} s"
    lines = [json.loads(line) for line in output.splitlines() if line.startswith(b'{"step"')]
    return {line["step"]: (line["ok"], line["detail"]) for line in lines}, ending


def _describe_ending(done: "subprocess.CompletedProcess[bytes]") -> str:
    code = done.returncode
    ending = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
    last_words = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
    return ": ".join([f"the process {ending}", *last_words])
