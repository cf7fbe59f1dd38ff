"""The platforms that the extension has found, their devices, and what may go unseen on them."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.native import _hooks
from offload_nb.model import Device
from offload_nb.model.columns import Column

FACTS = np.dtype([("handle", "u8"), ("name", "S128"), ("state", "i4"), ("bypassed", "i4")])

_STARTED_UNSEEN = (
    "An OpenCL driver was loaded during the recording in a way that the recorder could not follow. "
    "Its calls were not recorded, and count as host time. Run the code again to record them."
)
_PARTLY_HOOKED = (
    "Several OpenCL loaders had started {} before the first recording, and the search of memory "
    "for their dispatch tables did not finish. Calls through all but the latest may count as "
    "host time. To have them all, make the first recording before the libraries start."
)
_REFUSED = (
    "Nothing is recorded on one platform, because {}. If the code used it, that counts as host "
    "time. OFFLOAD_NB_RECORDER=portable records what pyopencl does there."
)
_BYPASSED = (
    "The program may hold an extension function of {} that enqueues commands, as for USM or "
    "command buffers. Any such commands were not recorded, and their calls count as host time."
)
_REFUSALS = {  # by `PlatformState` in src/platforms.h
    1: "the platform {} is older than OpenCL 1.2",
    2: "the dispatch table of the platform {} cannot be hooked",
}
_STATE_PARTLY_HOOKED = 3

# The queries of clGetDeviceInfo that src/queues.c makes.
_TYPE, _COMPUTE_UNITS, _NAME, _DRIVER = 0x1000, 0x1002, 0x102B, 0x102D
_PLATFORM, _HOST_UNIFIED_MEMORY = 0x1031, 0x1035


class Platform(NamedTuple):
    handle: int
    name: str
    refusal: str | None  # why it is not recorded
    bypassed: bool  # the program may enqueue past its dispatch table
    partly_hooked: bool


class BlindSpot(NamedTuple):
    note: str
    unseen: str | None  # as in `Recording.unseen`; None where nothing suggests that it was used


def found() -> list[Platform]:
    return described(np.frombuffer(_hooks.platforms(), FACTS))


def described(facts: Column) -> list[Platform]:
    platforms = []
    for handle, encoded, state, bypassed in facts.tolist():
        name, refusal = _text(encoded), _REFUSALS.get(state)
        refusal = refusal and refusal.format(name)
        partly = state == _STATE_PARTLY_HOOKED
        platforms.append(Platform(handle, name, refusal, bool(bypassed), partly))
    return platforms


def blind_spots(*, saw_calls: bool) -> Iterator[BlindSpot]:
    """As a recording ends. A refused platform is suspected only if no other was called."""
    if _hooks.attach():
        yield BlindSpot(_STARTED_UNSEEN, "an OpenCL driver")
    yield from blind_spots_of(found(), saw_calls=saw_calls)


def blind_spots_of(platforms: Iterable[Platform], *, saw_calls: bool) -> Iterator[BlindSpot]:
    for platform in platforms:
        if platform.refusal:
            suspect = None if saw_calls else f"the platform {platform.name}"
            yield BlindSpot(_REFUSED.format(platform.refusal), suspect)
        if platform.partly_hooked:
            yield BlindSpot(_PARTLY_HOOKED.format(platform.name), "another OpenCL loader")
        if platform.bypassed:
            yield BlindSpot(_BYPASSED.format(platform.name), "an OpenCL extension")


def describe_device(answers: Mapping[int, bytes], platforms: Iterable[Platform]) -> Device:
    """From what its driver answered to each query."""

    def number(query: int) -> int | None:
        answer = answers.get(query)
        return int.from_bytes(answer, sys.byteorder) if answer else None

    unified = number(_HOST_UNIFIED_MEMORY)
    return Device(
        name=_text(answers.get(_NAME, b"unknown")),
        kind=devices.kind_of_type(number(_TYPE) or 0),
        platform={each.handle: each.name for each in platforms}.get(number(_PLATFORM) or 0),
        driver=_text(answers.get(_DRIVER, b"")),
        compute_units=number(_COMPUTE_UNITS),
        discrete=None if unified is None else not unified,
    )


def _text(answer: bytes) -> str:
    return answer.rstrip(b"\0").decode(errors="replace").strip()
