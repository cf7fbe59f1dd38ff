"""Where did the time go? A profiler for OpenCL and CUDA, in the notebook.

Only the names in `__all__` and in `offload_nb.workshop` are public.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from offload_nb import interrupts
from offload_nb.errors import OffloadError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from offload_nb.capture.ceilings import table as ceilings
    from offload_nb.capture.regions import region
    from offload_nb.capture.survey import table as devices
    from offload_nb.cluster import measure_on
    from offload_nb.magics.recent import history
    from offload_nb.results.comparison import Comparison, compare
    from offload_nb.results.loading import load, read_log
    from offload_nb.results.merged import MergedTrace, merge
    from offload_nb.results.trace import Trace
    from offload_nb.running.measuring import measure, sweep
    from offload_nb.running.record import record

__all__ = [
    "Comparison",
    "MergedTrace",
    "OffloadError",
    "Trace",
    "ceilings",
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
    "Comparison": "results.comparison.Comparison",
    "MergedTrace": "results.merged.MergedTrace",
    "Trace": "results.trace.Trace",
    "ceilings": "capture.ceilings.table",
    "compare": "results.comparison.compare",
    "devices": "capture.survey.table",
    "history": "magics.recent.history",
    "load": "results.loading.load",
    "measure": "running.measuring.measure",
    "measure_on": "cluster.measure_on",
    "merge": "results.merged.merge",
    "read_log": "results.loading.read_log",
    "record": "running.record.record",
    "region": "capture.regions.region",
    "sweep": "running.measuring.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, attribute = _HOMES[name].rpartition(".")
    with interrupts.deferred():
        home = importlib.import_module(f"{__name__}.{module}")
    value = globals()[name] = getattr(home, attribute)
    return value


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """Called by `%load_ext offload_nb`."""
    from offload_nb.capture.cuda.nvtx import prepare
    from offload_nb.magics import OffloadMagics

    shell.register_magics(OffloadMagics)
    prepare()


def unload_ipython_extension(shell: "InteractiveShell") -> None:
    """Called by `%unload_ext` and `%reload_ext`."""
    shell.run_line_magic("offload_auto", "off")


if os.environ.get("OFFLOAD_NB_SHOW_TIME", "").strip() not in ("", "0"):
    importlib.import_module(f"{__name__}.running.until_exit").show_time_at_exit()
