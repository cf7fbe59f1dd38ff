"""What a GPU's driver takes to time a command: measured once, and added to each call's overhead.

On NVIDIA's driver that is ten times what our hooks take. On a CPU device it is too little to tell
from noise.
"""

import json
import platform
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from offload_nb.capture import trials
from offload_nb.errors import OffloadError
from offload_nb.files import recall, remember
from offload_nb.model import MISSING, Device, Flag, Recording
from offload_nb.model.columns import Column, look_up

TIMEOUT_S = 15

_METHOD = 1  # raise it when the measurements change, so that cached ones are left behind
# Measuring is worth its second for so many commands, if at this cost they are this share of a run.
_LEAST_COMMANDS, _LIKELY_NS, _LEAST_SHARE = 100, 10_000, 0.02
# A slower call than the measured one had a slower host up to this ratio, and other work beyond it.
_SLOWEST = 1.25
_MOST_OF_A_CALL = 0.6


class Added(NamedTuple):
    call_ns: float  # of a tiny command, as we record it
    ns: tuple[float, ...]  # of that, by what we changed: nothing, the queue, the event, or both


Cost = tuple[Added, Added]
"""Of a call that does not block, and of one that does."""

_known: dict[Device, Cost | str] = {}  # the text says why measuring failed


def devices_of(recording: Recording) -> dict[int, bool]:
    """The positions of the devices that have such a cost, and whether each is worth measuring."""
    found = {}
    for position, device in enumerate(recording.devices):
        if device.runtime == "opencl" and device.kind != "cpu":
            count = int(np.count_nonzero(_timed(recording, position)))
            is_large = count * _LIKELY_NS >= _LEAST_SHARE * (recording.wall_ns or 0)
            found[position] = count >= _LEAST_COMMANDS and is_large
    return found


def cached(device: Device) -> Cost | None:
    if device not in _known:
        with suppress(ValueError, TypeError, KeyError):
            _known[device] = _parsed(json.loads(recall("profiling", _facts(device)) or ""))
    found = _known.get(device)
    return None if isinstance(found, str) else found


def of(device: Device) -> Cost:
    """Raises `OffloadError` if measuring fails. It does not try twice."""
    if cached(device) is None and device not in _known:
        _known[device] = _measure(device)
    if isinstance(found := _known[device], str):
        raise OffloadError(found)
    return found


def added_to(recording: Recording, device: int, cost: Cost) -> Recording:
    calls, commands = recording.calls, recording.commands.take(_timed(recording, device))
    rows = commands.call
    flags = calls.flags[rows]
    blocks, shadowed, our_event = (
        (flags & flag.value != 0).astype(np.intp)
        for flag in (Flag.BLOCKING, Flag.SHADOWED, Flag.OUR_EVENT)
    )
    call_ns, ns = (np.array(figures) for figures in zip(*cost, strict=True))
    length = calls.end[rows] - calls.start[rows]
    added = ns[blocks, shadowed + 2 * our_event] * np.clip(length / call_ns[blocks], 1, _SLOWEST)
    added = np.minimum(added, _MOST_OF_A_CALL * length)
    # A blocking call does the driver's bookkeeping first, while the work ahead of it still runs.
    ahead = np.append(0, np.maximum.accumulate(commands.end)[:-1]) - calls.start[rows]
    ahead[ahead > length] = 0  # it did not wait for that
    overhead = calls.overhead.copy()
    overhead[rows] += np.rint(added - blocks * ahead.clip(0, added)).astype(np.int32)
    return replace(recording, calls=replace(calls, overhead=overhead))


def _timed(recording: Recording, device: int) -> Column:
    """Which commands were timed on it by the native recorder, which alone says what it changed."""
    commands = recording.commands
    timed = look_up(recording.queue_device == device, commands.queue, False)
    timed &= (commands.end != MISSING) & (commands.call != MISSING)
    return timed & (recording.meta.get("recorder") != "portable")


def _measure(device: Device) -> Cost | str:
    try:
        kinds = trials.measure(f"{__package__}.profiling_trial.main", device, TIMEOUT_S)
    except OffloadError as error:
        return str(error)
    if all(kind["steady"] for kind in kinds):  # a busy machine's figures serve only for now
        remember("profiling", _facts(device), json.dumps(kinds))
    return _parsed(kinds)


def _parsed(kinds: list[dict[str, Any]]) -> Cost:
    plain, blocking = (Added(float(k["call_ns"]), tuple(map(float, k["ns"]))) for k in kinds)
    for call_ns, ns in (plain, blocking):
        if len(ns) != 4 or not all(0 <= each <= call_ns for each in ns) or not 0 < call_ns < 1e9:
            raise ValueError("the figures are damaged")
    return plain, blocking


def _facts(device: Device) -> object:
    return _METHOD, platform.node(), device
