"""Calling a function of ours in a child process, where a driver can crash or hang at no cost."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from offload_nb.capture.recorder import PARENTS_VARIABLE
from offload_nb.errors import OffloadError
from offload_nb.model import Device

_MARK = "offload_nb answer: "


class Trial(NamedTuple):
    answers: list[Any]  # all that it gave, however it ended
    errors: str  # its standard error
    mishap: str | None  # how it ended, if not well, in words that follow "the process"


def answer(value: object) -> None:
    """In the child. A driver may print too, and leave its line unfinished."""
    print(f"\n{_MARK}{json.dumps(value)}", flush=True)


def run(
    function: str, *arguments: object, timeout_s: float = 120, settings: Mapping[str, str] = {}
) -> Trial:
    """Call `package.module.name`, with JSON values and more environment variables."""
    module, _, name = function.rpartition(".")
    # The child imports what we did: from this process's path, and not from its working folder.
    path = [*(str(folder) for folder in sys.path if folder), str(Path(__file__).parents[2])]
    code = (
        f"import json, sys; sys.path[:] = {path!a}; from {module} import {name}; "
        f"{name}(*json.loads(sys.argv[1]))"
    )
    unrecorded = {"OFFLOAD_NB_SHOW_TIME": "0", PARENTS_VARIABLE: ""}
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code, json.dumps(arguments)],
            env={**os.environ, **unrecorded, **settings},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired as expired:
        return Trial(_answers(expired.stdout), "", f"gave no answer in {timeout_s:g} s")
    except OSError as error:
        return Trial([], "", f"could not start: {error.strerror}")
    status, errors = done.returncode, done.stderr.decode(errors="replace")
    ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
    mishap = ": ".join([ending, *errors.strip().splitlines()[-1:]]) if status else None
    return Trial(_answers(done.stdout), errors, mishap)


def measure(function: str, device: Device, timeout_s: float) -> Any:
    """The first answer of a function that takes a device. Raises `OffloadError` if it gave none."""
    answers, _, mishap = run(function, asdict(device), timeout_s=timeout_s)
    if not answers:
        how = (mishap or "ended early").rstrip(".")
        raise OffloadError(f"The process that measured {device.name} {how}.")
    return answers[0]


def _answers(output: bytes | None) -> list[Any]:
    whole_lines = (output or b"").decode(errors="replace").split("\n")[:-1]
    return [json.loads(line[len(_MARK) :]) for line in whole_lines if line.startswith(_MARK)]
