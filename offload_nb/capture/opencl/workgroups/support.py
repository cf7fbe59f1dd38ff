"""Whether a device's work-groups can be traced. Both methods lean on a driver's internals, so
nothing is assumed: each is tried in a child process, where a crash costs nothing. A child lists
the devices too, because that starts their drivers."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from offload_nb.capture import trials
from offload_nb.capture.opencl import devices
from offload_nb.errors import OffloadError
from offload_nb.files import recall, remember

if TYPE_CHECKING:
    import pyopencl as cl

NOT_BUILT = "the tracer was not built: install the package again, on Linux and with gcc"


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


class Facts(NamedTuple):
    """What the self-test's result depends on, of a device."""

    name: str
    driver: str
    platform_version: str
    method: int


KNOWN: dict[str, Support] = {}
"""By `identity`."""


def self_test(device: cl.Device) -> str | None:
    """None if this device's work-groups can be traced, or else why not."""
    refusal = support(facts_of(device)).refusal
    return refusal and f"Work-groups cannot be traced, because {refusal}."


def support(facts: Facts) -> Support:
    key = identity(facts)
    if key not in KNOWN:
        KNOWN[key] = _find_support(Method(facts.method), key)
    return KNOWN[key]


def facts_of(device: cl.Device) -> Facts:
    methods = {("NVIDIA CUDA", "gpu"): Method.PTX, (devices.POCL, "cpu"): Method.POCL}
    method = methods.get((device.platform.name.strip(), devices.kind_of(device) or ""), Method.NONE)
    return Facts(device.name, device.driver_version, device.platform.version, int(method))


LISTED: list[Facts] = []
"""This machine's devices, once they have been asked for."""


def listed() -> list[Facts]:
    """Raises `OffloadError` if the child process fails."""
    if not LISTED:
        LISTED[:] = [Facts(*facts) for facts in _ask_child()["devices"]]
    return LISTED.copy()


def identity(facts: Facts) -> str:
    """A digest of all that the self-test's result depends on."""
    tracer = extension()
    settings = sorted(item for item in os.environ.items() if item[0].startswith("POCL_WORK"))
    built = tracer and (str(tracer), tracer.stat().st_mtime_ns)
    return hashlib.sha256(repr((facts, settings, built)).encode()).hexdigest()[:24]


def extension() -> Path | None:
    spec = find_spec(f"{__package__}._tracer")
    return Path(spec.origin) if spec and spec.origin else None


def _find_support(method: Method, key: str) -> Support:
    if method is Method.NONE:
        return Support(refusal="that takes an NVIDIA GPU, or PoCL on a CPU")
    if extension() is None:
        return Support(refusal=NOT_BUILT)
    with suppress(ValueError):
        return Support(method, int(recall("workgroups", key) or ""))
    try:
        resolution_ns = _ask_child(key)["resolution_ns"]
    except OffloadError as failure:  # it may be a passing one, so it is not kept
        return Support(refusal=str(failure))
    remember("workgroups", key, str(resolution_ns))
    return Support(method, resolution_ns)


def _ask_child(*arguments: str) -> Any:
    """Run `self_test_kernel.py`. The text of an `OffloadError` from here follows "because"."""
    answers, _, mishap = trials.run(f"{__package__}.self_test_kernel.main", *arguments)
    if not answers:
        raise OffloadError(f"the self-test crashed (its process {mishap or 'ended early'})")
    if answers[0]["failure"]:
        raise OffloadError(f"the self-test failed: {answers[0]['failure']}")
    return answers[0]
