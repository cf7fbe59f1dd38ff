"""The checks behind `offload-nb doctor`."""

from collections.abc import Iterator
from typing import NamedTuple

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.choice import VARIABLE, choose
from offload_nb.capture.opencl.doctor import health
from offload_nb.errors import OffloadError

_FIXES = {
    "timestamps": f"Host times still work, but device times will be missing. {health.BAD_DRIVER}",
    "recorder": f"Try the other recorder: set {VARIABLE} to native or to portable.",
}


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str
    fix: str | None = None  # there if it is not ok
    warning: bool = False  # it is not ok, but another device passes every check

    @property
    def fails(self) -> bool:
        return not (self.ok or self.warning)


def checks() -> Iterator[Check]:
    """Check the driver, then each device. A step that depends on a failed one is left out."""
    found = [devices.describe(device) for device in devices.available()]
    if not found:
        yield Check("driver", False, "No OpenCL device was found.", devices.HOW_TO_GET_ONE)
        return
    yield Check("driver", True, "; ".join(f"{d.name} ({d.platform} {d.driver})" for d in found))
    results = [list(_try_device(position)) for position in range(len(found))]
    usable = [position for position, steps in enumerate(results) if steps[-1].ok]
    for device, steps in zip(found, results, strict=True):
        for check in steps:
            detail = f"{device.name}: {check.detail}" if found[1:] else check.detail
            yield check._replace(detail=detail, warning=bool(usable) and not check.ok)
    if usable and usable[0] != 0:
        detail = f"pyopencl's create_some_context takes {found[0].name} unless told otherwise"
        yield Check("default", False, detail, _how_to_prefer(usable[0]), warning=True)


def _how_to_prefer(position: int) -> str:
    import pyopencl as cl

    device = devices.available()[position]
    platform = device.platform
    choice = f"{cl.get_platforms().index(platform)}:{platform.get_devices().index(device)}"
    return f"Set PYOPENCL_CTX={choice} to have it take {device.name.strip()}."


def _try_device(position: int) -> Iterator[Check]:
    result = health.examine(position, "recorder")
    steps = [Check(step, True, found) for step, found in result.passed.items() if step != "driver"]
    if result.failure is not None:
        step = result.failed_step
        steps.append(Check(step, False, result.failure, _FIXES.get(step, result.fix)))
    return (_with_choice(check) if check.name == "recorder" else check for check in steps)


def _with_choice(check: Check) -> Check:
    try:
        note = choose().note
    except OffloadError as error:
        return Check(check.name, False, str(error), f"Unset {VARIABLE}.")
    return check if note is None else check._replace(detail=f"{check.detail}. {note}")
