"""The calls and commands of a log with timestamps."""

from dataclasses import replace
from typing import Any

import numpy as np

from offload_nb.model import (
    MISSING,
    Calls,
    Commands,
    Device,
    Kernel,
    Op,
    Phase,
    Queue,
    Recording,
    Shapes,
)
from offload_nb.model.numbering import Numbering
from offload_nb.model.tracks import pack
from offload_nb.readers.parsing.report import Event, Row, Size

Timed = list[tuple[Event, Row]]


def by_side(rows: list[Row]) -> tuple[Timed, Timed]:
    """The host's rows that have timestamps and the device's, by start."""
    timed = sorted(((row.event, row) for row in rows if row.event), key=lambda pair: pair[0].start)
    host = [pair for pair in timed if pair[1].side == "host"]
    return host, [pair for pair in timed if pair[1].side == "device"]


def add_timeline(
    recording: Recording, host: Timed, device: Timed, origin: int, main: str = ""
) -> Recording:
    """A row for each of these, in their order. `main` is to be thread 0."""
    names: Numbering[str] = Numbering()
    threads: Numbering[str] = Numbering([main] if main else [])
    queues: Numbering[tuple[str, str]] = Numbering()
    devices: Numbering[str] = Numbering()
    kernels: Numbering[tuple[str, int]] = Numbering()
    shapes: Numbering[Size] = Numbering()
    callers = {event.link: at for at, (event, _) in enumerate(host) if event.link}
    links = {event.link for event, _ in device if event.link}

    def kernel(event: Event, row: Row) -> int:
        return kernels[row.name, devices[event.device]] if row.phase is Phase.KERNEL else MISSING

    def shape(event: Event) -> int:
        sizes = _padded(event.global_size) + _padded(event.local_size)
        return shapes[sizes] if event.global_size else MISSING

    calls: dict[str, Any] = _common_columns(host, origin, names) | {
        "op": [Op.ENQUEUE if event.link in links else Op.OTHER for event, _ in host],
        "thread": [threads[runs_on] for runs_on in _thread_names(host)],
    }
    commands: dict[str, Any] = _common_columns(device, origin, names) | {
        "call": [callers.get(event.link, MISSING) for event, _ in device],
        "queue": [queues[event.device, event.runs_on] for event, _ in device],
        "kernel": [kernel(event, row) for event, row in device],
        "shape": [shape(event) for event, _ in device],
    }
    # A log does not say whether a stream keeps order, and its events may overlap.
    queue_list = tuple(
        Queue(devices[name], False, runs_on or None) for name, runs_on in queues.items()
    )
    return replace(
        recording,
        calls=Calls(**calls),
        commands=Commands(**commands),
        shapes=Shapes(*np.array(shapes.items(), np.int64).T),
        names=names.items(),
        threads=threads.items() or recording.threads,
        queues=queue_list,
        devices=tuple(Device(name or "device") for name in devices.items()),
        kernels=tuple(Kernel(name, device=device) for name, device in kernels.items()),
    )


def _common_columns(timed: Timed, origin: int, names: Numbering[str]) -> dict[str, Any]:
    return {
        "start": [MISSING if row.ns is None else event.start - origin for event, row in timed],
        "end": [MISSING if r.ns is None else event.start - origin + r.ns for event, r in timed],
        "name": [names[row.name] for _, row in timed],
        "phase": [Phase.OTHER if row.phase is None else row.phase for _, row in timed],
        "bytes": [MISSING if row.bytes is None else row.bytes for _, row in timed],
    }


def _thread_names(host: Timed) -> list[str]:
    """Each call's thread. A thread's calls may not overlap, so one that does gets another."""
    threads: dict[str, list[int]] = {}
    for at, (event, _) in enumerate(host):
        threads.setdefault(event.runs_on or "host", []).append(at)
    spans = [(event.start, event.start + (row.ns or 0)) for event, row in host]
    names = [""] * len(host)
    for thread, calls in threads.items():
        for at, track in zip(calls, pack(spans[at] for at in calls), strict=True):
            names[at] = f"{thread} ({track + 1})" if track else thread
    return names


def _padded(size: Size) -> Size:
    return (*size, MISSING, MISSING, MISSING)[:3]
