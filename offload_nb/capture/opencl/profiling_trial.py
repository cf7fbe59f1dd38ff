"""Timing tiny commands with and without profiling. `main` runs in a child process.

A fill stands for a launch: it costs the driver as much, and needs no compiler. The calls go through
ctypes, because pyopencl always asks for an event.
"""

import ctypes
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pyopencl as cl

from offload_nb.capture import trials
from offload_nb.capture.opencl import devices
from offload_nb.model import Device

_ROUNDS = 7
_COMMANDS = 400  # in a round, unless they take too long
_ROUND_NS = 20_000_000
_BYTES = 1024
_STEADY = 0.7  # the best round's time, as a share of the median

Enqueue = Callable[[object], int]  # takes the place for the event


class _Way(NamedTuple):
    profiling: bool
    event: bool
    keeps: bool = False  # its events until the end


_RECORDED = _Way(profiling=True, event=True, keeps=True)
# In the order of `Added.ns`.
_UNRECORDED = _Way(True, True), _Way(False, True), _Way(True, False), _Way(False, False)


class _Bench:
    def __init__(self, device: cl.Device) -> None:
        context, profiling = cl.Context([device]), cl.command_queue_properties.PROFILING_ENABLE
        self._queues = cl.CommandQueue(context), cl.CommandQueue(context, properties=profiling)
        self._buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, _BYTES)
        self._loader = ctypes.CDLL(cl._cl.__file__)  # a search in it reaches what it links to
        self._host = ctypes.create_string_buffer(_BYTES)

    def measure(self, blocking: bool) -> dict[str, Any]:
        rounds: dict[_Way, list[tuple[float, float]]] = {w: [] for w in (_RECORDED, *_UNRECORDED)}
        for _ in range(1 + _ROUNDS):
            for way, times in rounds.items():
                times.append(self._round(way, blocking))
        whole = {way: [ns for ns, _ in times[1:]] for way, times in rounds.items()}
        usual = {way: statistics.median(times) for way, times in whole.items()}
        call_ns = statistics.median(ns for _, ns in rounds[_RECORDED][1:])
        return {
            "call_ns": call_ns,
            "ns": [min(max(usual[_RECORDED] - usual[way], 0), call_ns) for way in _UNRECORDED],
            "steady": all(min(whole[way]) >= _STEADY * usual[way] for way in whole),
        }

    def _enqueue(self, queue: cl.CommandQueue, blocking: bool) -> Enqueue:
        size, handles = ctypes.c_size_t, [ctypes.c_void_p(o.int_ptr) for o in (queue, self._buffer)]
        if blocking:
            write = self._loader.clEnqueueWriteBuffer
            return partial(write, *handles, 1, size(0), size(_BYTES), self._host, 0, None)
        fill = self._loader.clEnqueueFillBuffer
        return partial(fill, *handles, self._host, size(4), size(0), size(_BYTES), 0, None)

    def _round(self, way: _Way, blocking: bool) -> tuple[float, float]:
        """The ns for each command in all, and inside its call. Every way runs the same Python."""
        queue, release, now = (
            self._queues[way.profiling],
            self._loader.clReleaseEvent,
            time.perf_counter_ns,
        )
        enqueue, nothing = self._enqueue(queue, blocking), ctypes.c_void_p()
        events = [ctypes.c_void_p() for _ in range(_COMMANDS)]
        places = [ctypes.byref(event) if way.event else None for event in events]
        dropped = [nothing] * _COMMANDS if way.keeps else events
        count = inside = 0
        began = called = now()
        for place, event in zip(places, dropped, strict=True):
            if called - began > _ROUND_NS:
                break
            called = now()
            if error := enqueue(place):
                raise SystemExit(f"a command failed with error {error}")
            inside += now() - called
            release(event)  # the loader refuses a null one at once
            count += 1
        queue.finish()
        whole = now() - began
        for event in events if way.keeps else ():
            release(event)
        return whole / count, inside / count


def main(wanted: dict[str, Any]) -> None:
    bench = _Bench(devices.described_by(Device(**wanted)))
    trials.answer([bench.measure(blocking) for blocking in (False, True)])
