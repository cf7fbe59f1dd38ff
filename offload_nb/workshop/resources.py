"""A device to work on, and traces from a GPU for those who have none."""

from pathlib import Path

import pyopencl as cl

from offload_nb.capture.opencl.doctor import checks as doctor
from offload_nb.capture.opencl.doctor.best_device import default_device
from offload_nb.errors import OffloadError, OptionError
from offload_nb.results.comparison import Comparison
from offload_nb.results.loading import load
from offload_nb.results.merged import MergedTrace
from offload_nb.results.trace import Trace
from offload_nb.workshop.grading import NotYetError

DATA = Path(__file__).with_name("data")


class _Queue(cl.CommandQueue):
    """Holds its context: Intel's runtime rejects one that only a queue refers to."""

    def __init__(self, context: cl.Context) -> None:
        super().__init__(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        self._context = context


def open_queue() -> cl.CommandQueue:
    """A profiling queue in a new context, on a device that works: a GPU if there is one."""
    try:
        device = default_device()
    except OffloadError as error:
        raise NotYetError("This notebook needs an OpenCL device.", str(error)) from None
    return _Queue(cl.Context([device]))


def preflight() -> None:
    """Try the device, a kernel, timestamps and the views, and name the fix for each failure."""
    failed = []
    for result in doctor.checks():
        status = "FAILED" if result.fails else "ok" if result.ok else "warn"
        print(f"{status:6} {result.name}: {result.detail}")
        if result.fails:
            failed.append(f"{result.name}: {result.fix}")
        elif result.fix:
            print(f"{'':6} {result.fix}")
    if failed:
        raise NotYetError("This machine is not ready yet.", *failed)
    print("This machine is ready.")


def recorded(name: str) -> Trace | Comparison | MergedTrace:
    """One of the lessons' cells, as it ran on a real GPU. Its label names the device."""
    paths = {path.stem: path for path in sorted(DATA.glob("*.offload"))}
    if name not in paths:
        raise OptionError(f"There is no recording {name!r}: choose from {', '.join(paths)}.")
    return load(paths[name])
