"""Have each ICD loader that starts during a recording open our layer (see `layer/layer.c`).

A loader reads the C library's environment, which is enough for this process. Children are often
given `os.environ`, so that changes too while they are recorded.
"""

import os
import re
from collections.abc import Mapping, MutableMapping
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from offload_nb.capture.opencl.native import _hooks

LAYER = Path(__file__).with_name("layer") / f"_layer{EXTENSION_SUFFIXES[0]}"

_LAYERS, _DRIVERS = "OPENCL_LAYERS", "OCL_ICD_FILENAMES"
_NAMES_ICD_FILE = re.compile(r"OCL_ICD_VENDORS=\S*\.icd\b")

_watching = False
_shared: dict[str, tuple[str, str | None]] = {}  # our entry of a variable, and its earlier value


def listen() -> bool:
    """Connect the layer to the extension. Tells whether it is there."""
    return hasattr(_hooks, "listen") and _hooks.listen(os.fsencode(LAYER))


def watch() -> None:
    global _watching
    _watching = True
    for name, entry in _entries().items():
        os.putenv(name, _with(os.environ.get(name), entry))


def stop_watching() -> None:
    global _watching
    _watching = False
    for name in (_LAYERS, _DRIVERS):
        if name in os.environ:
            os.putenv(name, os.environ[name])
        else:
            os.unsetenv(name)


def share(others: Mapping[str, str]) -> None:
    """Add the layer, and these entries of other variables, to `os.environ`."""
    for name, entry in {**_entries(), **others}.items():
        before = os.environ.get(name)
        if (after := _with(before, entry)) != before:
            _shared[name] = entry, before
            os.environ[name] = after


def stop_sharing() -> None:
    """Take our entries out. What the program has made of a variable meanwhile stays."""
    while _shared:
        name, (entry, before) = _shared.popitem()
        _remove(os.environ, name, entry)
        if before == "":
            os.environ.setdefault(name, before)
    if _watching:
        watch()


def keep_shared() -> None:
    _shared.clear()


def yield_to_icd_file(settings: str, given: MutableMapping[str, str] | None = None) -> None:
    """For a program that names an .icd file after the recording began (see `_entries`).

    It does so in `settings`, which is like a shell's command, or in the environment that it has
    `given` a child. The layer leaves OCL_ICD_FILENAMES for that child, or else for the
    rest of the recording.
    """
    environment = given or os.environ
    if _NAMES_ICD_FILE.search(settings) or environment.get("OCL_ICD_VENDORS", "").endswith(".icd"):
        _remove(environment, _DRIVERS, str(LAYER))


def _remove(environment: MutableMapping[str, str], name: str, entry: str) -> None:
    entries = environment.get(name, "").split(os.pathsep)
    if entries == [entry]:
        del environment[name]
    elif entry in entries:
        environment[name] = os.pathsep.join(other for other in entries if other != entry)


def _entries() -> dict[str, str]:
    # For loaders without layers. ocl-icd 2.3.5 would lose a driver whose .icd file is named.
    names_file = os.environ.get("OCL_ICD_VENDORS", "").endswith(".icd")
    return dict.fromkeys((_LAYERS,) if names_file else (_LAYERS, _DRIVERS), str(LAYER))


def _with(entries: str | None, entry: str) -> str:
    if not entries:
        return entry
    return entries if entry in entries.split(os.pathsep) else entries + os.pathsep + entry
