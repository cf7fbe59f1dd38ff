"""Have each ICD loader that starts during a recording open our layer (see `layer/layer.c`).

A loader reads the C library's environment, so `os.environ` never changes.
"""

import os
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from offload_nb.capture.opencl.native import _hooks

LAYER = Path(__file__).with_name("layer") / f"_layer{EXTENSION_SUFFIXES[0]}"

_LAYERS, _DRIVERS = "OPENCL_LAYERS", "OCL_ICD_FILENAMES"


def listen() -> bool:
    """Connect the layer to the extension. Tells whether it is there."""
    return hasattr(_hooks, "listen") and _hooks.listen(os.fsencode(LAYER))


def watch() -> None:
    _append_layer(_LAYERS)
    # For loaders without layers. ocl-icd 2.3.5 would lose a driver whose .icd file is named.
    if not os.environ.get("OCL_ICD_VENDORS", "").endswith(".icd"):
        _append_layer(_DRIVERS)


def stop_watching() -> None:
    for name in (_LAYERS, _DRIVERS):
        if name in os.environ:
            os.putenv(name, os.environ[name])
        else:
            os.unsetenv(name)


def _append_layer(name: str) -> None:
    os.putenv(name, os.pathsep.join(filter(None, (os.environ.get(name), str(LAYER)))))
