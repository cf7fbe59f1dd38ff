"""Find each platform's dispatch table, and test that calls really go through it."""

from __future__ import annotations

import re
import threading
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.unbuilt import why_unbuilt

if TYPE_CHECKING:
    import pyopencl as cl

SLOTS_BY_VERSION = {(3, 0): 149, (2, 2): 146, (2, 1): 144, (2, 0): 136, (1, 2): 109}
"""A table may end after the last function of its platform's version."""

_REINSTALL = "install a C compiler and Python's headers, then reinstall offload-nb"
_attaching = threading.Lock()


def unavailable() -> str | None:
    """Why the native recorder cannot be used, if it cannot."""
    with _attaching:
        return _attach_all()


@cache
def _attach_all() -> str | None:
    try:
        import_module("offload_nb.capture.opencl.native._hooks")
    except ModuleNotFoundError:
        return why_unbuilt()
    except ImportError as error:
        return f"its C extension does not load ({error})"
    from offload_nb.capture.opencl.native import journal

    if not journal.matches_extension():
        return f"its C extension is from another version ({_REINSTALL})"
    platforms = dict.fromkeys(device.platform for device in devices.available())
    return next(filter(None, map(_attach, platforms)), None)


def _attach(platform: cl.Platform) -> str | None:
    import pyopencl as cl

    from offload_nb.capture.opencl.native import _hooks

    name = platform.name.strip()
    if "cl_khr_icd" not in platform.extensions.split():
        return f"the platform {name} has no dispatch table"
    slots = _slots(platform.version)
    if slots is None:
        return f"the platform {name} is older than OpenCL 1.2"
    is_pocl = name == devices.POCL
    works = _hooks.attach(
        platform.int_ptr, slots, is_pocl, lambda: platform.get_info(cl.platform_info.NAME)
    )
    return None if works else f"its self-test failed on the platform {name}"


def _slots(version: str) -> int | None:
    stated = re.match(r"OpenCL (\d+)\.(\d+)", version)
    number = (int(stated[1]), int(stated[2])) if stated else (0, 0)
    return next((slots for since, slots in SLOTS_BY_VERSION.items() if number >= since), None)
