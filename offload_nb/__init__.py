"""Where did the time go? A profiler for OpenCL offloading, in the notebook.

Only the names in `__all__` and in `offload_nb.workshop` are public.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from offload_nb.errors import OffloadError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from offload_nb.capture.opencl.devices import table as devices
    from offload_nb.capture.regions import region
    from offload_nb.cluster import measure_on
    from offload_nb.comparison import Comparison, compare
    from offload_nb.loading import load, read_log
    from offload_nb.magics.recent import history
    from offload_nb.measuring import measure, sweep
    from offload_nb.merged import MergedTrace, merge
    from offload_nb.recorder import record
    from offload_nb.trace import Trace

__all__ = [
    "Comparison",
    "MergedTrace",
    "OffloadError",
    "Trace",
    "compare",
    "devices",
    "history",
    "load",
    "measure",
    "measure_on",
    "merge",
    "read_log",
    "record",
    "region",
    "sweep",
]

# Imported on first use, so that loading the extension brings in neither pandas nor pyopencl.
_HOMES = {
    "Comparison": "comparison.Comparison",
    "MergedTrace": "merged.MergedTrace",
    "Trace": "trace.Trace",
    "compare": "comparison.compare",
    "devices": "capture.opencl.devices.table",
    "history": "magics.recent.history",
    "load": "loading.load",
    "measure": "measuring.measure",
    "measure_on": "cluster.measure_on",
    "merge": "merged.merge",
    "read_log": "loading.read_log",
    "record": "recorder.record",
    "region": "capture.regions.region",
    "sweep": "measuring.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, attribute = _HOMES[name].rpartition(".")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
    return value


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """Called by `%load_ext offload_nb`."""
    from offload_nb.magics import OffloadMagics

    shell.register_magics(OffloadMagics)


def unload_ipython_extension(shell: "InteractiveShell") -> None:
    """Called by `%unload_ext` and `%reload_ext`."""
    shell.run_line_magic("offload_auto", "off")


if os.environ.get("OFFLOAD_NB_SHOW_TIME", "").strip() not in ("", "0"):
    importlib.import_module(f"{__name__}.lifetime").show_time_at_exit()
