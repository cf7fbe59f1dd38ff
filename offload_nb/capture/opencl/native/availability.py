"""Whether the native recorder can be used. Finding out starts no driver."""

import ctypes
import sys
from functools import cache
from importlib import import_module

from offload_nb.capture.opencl.unbuilt import why_unbuilt

_REINSTALL = "install a C compiler and Python's headers, then reinstall offload-nb"


def unavailable() -> str | None:
    """Why the native recorder cannot be used, if it cannot."""
    return why_not_loaded() or _why_blind()


@cache
def why_not_loaded() -> str | None:
    if sys.platform != "linux":
        return "it runs only on Linux"
    try:
        import_module("offload_nb.capture.opencl.native._hooks")
    except ModuleNotFoundError:
        return why_unbuilt()
    except ImportError as error:
        return f"its C extension does not load ({error})"
    from offload_nb.capture.opencl.native import journal, loaders

    if not journal.matches_extension() or not loaders.listen():
        return f"its C extension is from another version ({_REINSTALL})"
    return None


def _why_blind() -> str | None:
    """Where it would see nothing, the portable recorder may still see pyopencl."""
    from offload_nb.capture.opencl.native import _hooks, platforms

    binding = getattr(sys.modules.get("pyopencl._cl"), "__file__", None)
    if binding and not _uses_loader(binding):
        return "pyopencl is linked to a driver, and not to an ICD loader"
    _hooks.attach()
    refusals = [platform.refusal for platform in platforms.found()]
    return refusals[0] if refusals and all(refusals) else None


@cache
def _uses_loader(library: str) -> bool:
    from offload_nb.capture.opencl.native import _hooks

    function = ctypes.cast(ctypes.CDLL(library).clGetPlatformIDs, ctypes.c_void_p)
    return _hooks.is_in_loader(function.value or 0)
