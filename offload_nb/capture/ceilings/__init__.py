"""The limits of each device: measured in a child process, and cached by machine and driver."""

import json
import os
import platform
import warnings
from contextlib import suppress
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, NamedTuple

from offload_nb import interrupts
from offload_nb.capture import trials
from offload_nb.capture.cuda import driver
from offload_nb.capture.opencl import devices
from offload_nb.errors import OffloadError
from offload_nb.files import recall, remember
from offload_nb.model import Ceilings, Device

if TYPE_CHECKING:
    import pandas as pd

VARIABLE = "OFFLOAD_NB_CEILINGS"
TIMEOUT_S = 20

_METHOD = 1  # raise it when the measurements change, so that cached ones are left behind
_FIGURES = [spec.name for spec in fields(Ceilings) if spec.name != "device"]


class _Measured(NamedTuple):
    figures: Ceilings
    doubt: str | None = None  # why they are missing, or may be too low


_known: dict[Device, _Measured] = {}


def table(*, refresh: bool = False) -> "pd.DataFrame":
    """What each device reaches at best: arithmetic, memory bandwidth, transfers and launches.

    The first call takes about a second for each device, and the figures are then cached.

    Args:
        refresh: Measure again, as after a change to the machine.
    """
    with interrupts.deferred():  # here, so that the child process starts without it
        import pandas as pd

    rows = []
    for device in _devices():
        if refresh or cached(device) is None:
            _known[device] = _measure(device)
        figures, note = _known[device]
        rows.append(
            {"name": device.name, "runtime": device.runtime, **asdict(figures), "note": note}
        )
    if not rows:
        warnings.warn(devices.NO_DEVICE, stacklevel=2)
    kinds = {"name": "string", "runtime": "string"} | dict.fromkeys(_FIGURES, "float")
    kinds |= {"cache_bytes": "Int64", "note": "string"}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds).rename_axis("device")


def are_automatic() -> bool:
    """Whether traces get ceilings, and the cache is used."""
    return os.environ.get(VARIABLE, "").strip() != "0"


def cached(device: Device) -> Ceilings | None:
    if device not in _known and are_automatic():
        with suppress(ValueError, TypeError):
            kept = json.loads(recall("ceilings", _facts(device)) or "")
            _known[device] = _Measured(_checked(Ceilings(**kept)))
    found = _known.get(device)
    return None if found is None or found.doubt else found.figures


def of(device: Device) -> Ceilings:
    """Raises `OffloadError` if there are none to be trusted. It does not try twice."""
    if cached(device) is None and device not in _known:
        _known[device] = _measure(device)
    figures, doubt = _known[device]
    if doubt:
        raise OffloadError(doubt)
    return figures


def _devices() -> list[Device]:
    found = [devices.describe(device) for device in devices.available()]
    if driver.device_count():
        return found + [driver.describe(device) for device in range(driver.device_count())]
    listed = trials.run(f"{__name__}.cuda.list_devices").answers if driver.is_installed() else []
    return found + [Device(**device) for device in listed]


def _measure(device: Device) -> _Measured:
    try:
        answer = trials.measure(f"{__name__}.{device.runtime}.main", device, TIMEOUT_S)
    except OffloadError as error:
        return _Measured(Ceilings(), str(error))
    figures = Ceilings(**answer["figures"])
    if not answer["steady"]:  # low ceilings would flatter every kernel
        return _Measured(figures, f"{device.name} was busy while its ceilings were measured.")
    if are_automatic():
        remember("ceilings", _facts(device), json.dumps(asdict(figures)))
    return _Measured(figures)


def _checked(found: Ceilings) -> Ceilings:
    figures = (getattr(found, name) for name in _FIGURES)
    is_sound = all(value is None or 0 < value < 1e12 for value in figures)
    if not (is_sound and found.memory_gb_per_s and isinstance(found.cache_bytes, int)):
        raise ValueError("the cached ceilings are damaged")
    return found


def _facts(device: Device) -> object:
    """A cluster's nodes share a home, and transfers depend on the node."""
    return _METHOD, platform.node(), device
