"""OpenCL's recorder: the native or the portable one, with the devices' clocks repaired."""

import re
import sys
from dataclasses import replace
from importlib import import_module

from offload_nb import interrupts
from offload_nb.capture.opencl import clocks
from offload_nb.capture.opencl.choice import choose
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Recorder, Silent, Timebase
from offload_nb.model import Program, Recording

_PYOPENCL_HEADERS = re.compile(r'\s*-I\s*("[^"]*pyopencl[/\\]cl"|\S*pyopencl[/\\]cl(?!\S))')


def opencl_recorder(options: Options) -> Recorder:
    return OpenCLRecorder(options) if options.records("opencl") else _LeftOut()


class _LeftOut(Silent):
    def recording(self, timebase: Timebase) -> Recording:
        if "pyopencl" not in sys.modules:
            return Recording()
        note = "OpenCL was not recorded, because it is not among the runtimes that were asked for."
        return Recording(unseen=("OpenCL",), notes=(note,))


class OpenCLRecorder:
    def __init__(self, options: Options) -> None:
        with interrupts.deferred():
            self._choice = choose()
            backend = import_module(f"{__package__}.{self._choice.recorder}")
            import_module(f"{backend.__name__}.recorder")  # for `make_recorder`
        self._backend: Recorder = backend.make_recorder(options)

    def start(self) -> None:
        self._backend.start()

    def wait(self) -> None:
        self._backend.wait()

    def stop(self) -> None:
        self._backend.stop()

    def recording(self, timebase: Timebase) -> Recording:
        recording = tidied(self._backend.recording(timebase))
        notes = (self._choice.note,) if self._choice.note else ()
        return replace(
            recording,
            notes=notes + recording.notes,
            meta={"recorder": self._choice.recorder, **recording.meta},
        )


def tidied(recording: Recording) -> Recording:
    """A recorder's raw rows, on the host's clock and with the user's own build options."""
    recording = clocks.align(recording)
    return replace(recording, programs=tuple(map(_without_own_headers, recording.programs)))


def _without_own_headers(program: Program) -> Program:
    """pyopencl adds its include folder to every build. That path is not the user's choice."""
    return replace(program, options=_PYOPENCL_HEADERS.sub("", program.options).strip())
