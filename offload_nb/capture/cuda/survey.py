"""The CUDA devices of this machine. A child process tries them, so CUDA does not start here."""

import json
import os
import subprocess
import sys
from functools import cache
from typing import Any

from offload_nb.capture.cuda import driver
from offload_nb.capture.recorder import PARENTS_VARIABLE

TIMEOUT_S = 120


@cache
def rows() -> list[dict[str, Any]]:
    """Columns of `onb.devices()`. `note` says why a device has no `timestamps`."""
    if not driver.is_installed():
        return []
    code = f"import sys; sys.path[:] = {sys.path!r}; import {__package__}.probe as p; p.main()"
    try:
        done = subprocess.run(
            [sys.executable, "-c", code],
            env=os.environ | {"OFFLOAD_NB_SHOW_TIME": "0", PARENTS_VARIABLE: ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        return _completed([_failure(f"gave no answer in {TIMEOUT_S} s")])
    found = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"name"')]
    if done.returncode:
        said = done.stderr.strip().splitlines()[-1:]
        found.append(_failure(": ".join([f"ended with status {done.returncode}", *said])))
    return _completed(found)


def _failure(how: str) -> dict[str, Any]:
    note = f"The process that tried CUDA {how}. See what `nvidia-smi` says."
    return {"name": "CUDA", "timestamps": False, "note": note}


def _completed(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [row | {"runtime": "cuda", "recorder": "cupti", "workgroups": False} for row in found]
