"""One recording from start to finish: choose a recorder, run it, and complete what it saw."""

import platform
import re
from dataclasses import asdict, replace
from functools import cache
from importlib import import_module, metadata
from typing import Any, Protocol

from offload_nb.capture import sites
from offload_nb.capture.opencl import clocks
from offload_nb.capture.opencl.choice import Choice, choose
from offload_nb.capture.options import Options
from offload_nb.capture.regions import RegionLog
from offload_nb.errors import OffloadError
from offload_nb.model import Program, Recording

_PYOPENCL_HEADERS = re.compile(r'\s*-I\s*("[^"]*pyopencl[/\\]cl"|\S*pyopencl[/\\]cl(?!\S))')


class Recorder(Protocol):
    """What the `start` of `capture.native` and of `capture.portable` return."""

    def now(self) -> int:
        """Nanoseconds since the start."""

    def stop(self, drain: bool) -> None:
        """Unhook, whatever happens. With `drain`, wait for the work in flight."""

    def recording(self) -> Recording:
        """What was seen, with the devices' own timestamps and Python's own file names."""


class Capture:
    """A recording in progress, and then its result."""

    def __init__(self, options: Options, choice: Choice) -> None:
        self._options = options
        self._choice = choice
        self._running = True
        self._regions = RegionLog(options.max_calls)
        backend = import_module(f"offload_nb.capture.opencl.{choice.recorder}")
        self._recorder: Recorder = backend.start(options)
        self._regions.open(self._recorder.now)

    def stop(self, drain: bool = True) -> None:
        """End the recording. With `drain`, first wait for the work in flight.

        That wait can be interrupted, and the hooks are removed all the same.
        """
        if not self._running:
            return
        self._running = False
        try:
            self._regions.close()
        finally:
            self._recorder.stop(drain)

    def recording(self) -> Recording:
        """What was recorded, on the host's clock and under the names the user knows."""
        if self._running:
            raise OffloadError("The recording is still running. Stop it before reading it.")
        recording = self._regions.add_to(self._recorder.recording())
        recording = clocks.align(sites.resolve(recording))
        notes = (self._choice.note,) if self._choice.note else ()
        return replace(
            recording,
            programs=tuple(map(_without_own_headers, recording.programs)),
            notes=notes + recording.notes,
            meta=self._meta(recording),
        )

    def _meta(self, recording: Recording) -> dict[str, Any]:
        drivers = dict.fromkeys(device.driver for device in recording.devices if device.driver)
        return {
            "recorder": self._choice.recorder,
            "devices": [asdict(device) for device in recording.devices],
            "driver": "; ".join(drivers) or None,
            "versions": dict(versions()),
            "sync": bool(self._options.sync),
            **{key: value for key, value in recording.meta.items() if key != "thread_idents"},
        }


def start(options: Options) -> Capture:
    """Begin to record. Without a driver or a device, that gives a host-only recording."""
    return Capture(options, choose())


def _without_own_headers(program: Program) -> Program:
    """pyopencl adds its include folder to every build. That path is not the user's choice."""
    return replace(program, options=_PYOPENCL_HEADERS.sub("", program.options).strip())


@cache
def versions() -> dict[str, str | None]:
    """Of the software that a measurement depends on."""
    found: dict[str, str | None] = {"python": platform.python_version()}
    for name in ("offload_nb", "pyopencl", "numpy"):
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:  # run from a source tree
            found[name] = None
    return found
