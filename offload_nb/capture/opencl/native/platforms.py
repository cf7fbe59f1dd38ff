"""The platforms that the extension has found, their devices, and what may go unseen on them."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.native import _hooks
from offload_nb.model import Device

STARTED_UNSEEN = (
    "An OpenCL driver was loaded during the recording in a way that the recorder could not follow. "
    "Its calls were not recorded, and count as host time. Run the code again to record them."
)
_REFUSED = (
    "Nothing is recorded on one platform, because {}. If the code used it, that counts as host "
    "time. OFFLOAD_NB_RECORDER=portable records what pyopencl does there."
)
_BYPASSED = (
    "The program may hold an extension function of {} that enqueues commands, as for USM or "
    "command buffers. Any such commands were not recorded, and their calls count as host time."
)
_REFUSALS = (  # by `PlatformState` in src/platforms.h
    None,
    "the platform {} is older than OpenCL 1.2",
    "the dispatch table of the platform {} cannot be hooked",
)

# The queries of clGetDeviceInfo.
_TYPE, _COMPUTE_UNITS, _NAME, _DRIVER = 0x1000, 0x1002, 0x102B, 0x102D
_PLATFORM, _HOST_UNIFIED_MEMORY = 0x1031, 0x1035


class Platform(NamedTuple):
    handle: int
    name: str
    refusal: str | None  # why it is not recorded
    bypassed: bool  # the program may enqueue past its dispatch table


def found() -> Iterator[Platform]:
    for handle, encoded, state, bypassed in _hooks.platforms():
        name, refusal = _text(encoded), _REFUSALS[state]
        yield Platform(handle, name, refusal and refusal.format(name), bool(bypassed))


def blind_spots() -> Iterator[str]:
    for platform in found():
        if platform.refusal:
            yield _REFUSED.format(platform.refusal)
        if platform.bypassed:
            yield _BYPASSED.format(platform.name)


def describe_device(handle: int) -> Device:
    """Asks its driver, since the program may not use pyopencl or the same loader."""

    def number(query: int) -> int | None:
        answer = _hooks.device_info(handle, query)
        return int.from_bytes(answer, sys.byteorder) if answer else None

    unified = number(_HOST_UNIFIED_MEMORY)
    return Device(
        name=_text(_hooks.device_info(handle, _NAME)),
        kind=devices.kind_of_type(number(_TYPE) or 0),
        platform={each.handle: each.name for each in found()}.get(number(_PLATFORM) or 0),
        driver=_text(_hooks.device_info(handle, _DRIVER)),
        compute_units=number(_COMPUTE_UNITS),
        discrete=None if unified is None else not unified,
    )


def _text(answer: bytes) -> str:
    return answer.rstrip(b"\0").decode(errors="replace").strip()
