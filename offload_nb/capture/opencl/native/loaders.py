"""Have each ICD loader that starts during a recording open our layer (see `layer/layer.c`).

A loader reads the C library's environment, so `os.environ` never changes.
"""

import os
import re
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from offload_nb.capture.opencl.native import _hooks

LAYER = Path(__file__).with_name("layer") / f"_layer{EXTENSION_SUFFIXES[0]}"

_LAYERS, _DRIVERS = "OPENCL_LAYERS", "OCL_ICD_FILENAMES"
_LOADER_PATH = re.compile(rb"(?<![^\0 ])/[^\0\n]*/libOpenCL[^\0\n/]*")


def listen() -> bool:
    """Connect the layer to the extension. Tells whether it is there."""
    return hasattr(_hooks, "listen") and _hooks.listen(os.fsencode(LAYER))


def watch() -> None:
    _append_layer(_LAYERS)
    # This has a price: ocl-icd 2.3.5 then loses a driver whose file OCL_ICD_VENDORS names.
    if _has_loader_without_layers() and not os.environ.get("OCL_ICD_VENDORS", "").endswith(".icd"):
        _append_layer(_DRIVERS)


def stop_watching() -> None:
    for name in (_LAYERS, _DRIVERS):
        if name in os.environ:
            os.putenv(name, os.environ[name])
        else:
            os.unsetenv(name)


@cache
def _has_loader_without_layers() -> bool:
    """Such as the CUDA toolkit's, loaded already or where the dynamic linker would find it."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    paths = [Path(folder, "libOpenCL.so.1") for folder in folders]
    for listing in ("/proc/self/maps", "/etc/ld.so.cache"):
        paths += map(Path, map(os.fsdecode, _LOADER_PATH.findall(_read(Path(listing)))))
    loaders = map(_read, set(paths))
    return any(_DRIVERS.encode() in code and _LAYERS.encode() not in code for code in loaders)


def _read(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""


def _append_layer(name: str) -> None:
    os.putenv(name, os.pathsep.join(filter(None, (os.environ.get(name), str(LAYER)))))
