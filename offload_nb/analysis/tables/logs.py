"""The tables that a log states as sums. What it does not state stays missing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from offload_nb.analysis.ledger.families import by_phase
from offload_nb.analysis.ledger.kernel_rates import Rate
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import integers, millis, texts
from offload_nb.analysis.tables.kernels import kernels_frame
from offload_nb.analysis.tables.phases import phases_frame
from offload_nb.analysis.tables.regions import regions_frame
from offload_nb.analysis.tables.timers import timers_frame
from offload_nb.model import (
    FAMILIES,
    MISSING,
    Kernel,
    KernelTotal,
    PhaseTotal,
    Recording,
    Regions,
    RegionTotal,
)
from offload_nb.model.columns import Column, stated


def stated_table(name: str, run: RunLedger) -> pd.DataFrame | None:
    """The table as the log states it, or None if it is to be made from events."""
    totals = run.recording.totals
    if totals is None:
        return None
    if name == "phases":
        sums = (by_phase(totals.phases, field) for field in ("busy_ns", "count", "bytes"))
        return phases_frame(run, *sums)
    if name == "timers":
        return timers_frame(totals.timers)
    if name == "kernels" and totals.kernels:
        return _kernels(run.recording, totals.kernels)
    if name == "regions" and totals.regions:
        return _regions(totals.regions, run.wall_ns)
    return None


def _kernels(recording: Recording, kernels: Sequence[KernelTotal]) -> pd.DataFrame:
    times = {"count": integers(stated(kernel.count for kernel in kernels))}
    for name in ("total", "median", "min", "max"):
        times[f"{name}_ms"] = millis(stated(getattr(kernel, f"{name}_ns") for kernel in kernels))
    names = texts(kernel.name for kernel in kernels)
    return kernels_frame(
        recording, names, times, [Kernel("")] * len(kernels), [Rate()] * len(kernels)
    )


def _regions(regions: Sequence[RegionTotal], wall_ns: int | None) -> pd.DataFrame:
    heading = {
        "name": texts(region.name for region in regions),
        "file": texts(region.file for region in regions),
        "line": integers(stated(region.line for region in regions)),
    }
    return regions_frame(
        heading,
        Regions(start=np.full(len(regions), MISSING)),
        stated(region.total_ns for region in regions),
        stated(region.device_ns for region in regions),
        np.array([_region_phases(region.phases) for region in regions]),
        np.array([_moved_bytes(region.phases) for region in regions]),
        wall_ns,
    )


def _region_phases(totals: Sequence[PhaseTotal]) -> Column:
    partition = any(total.wall_ns is not None for total in totals)
    return by_phase(totals, "wall_ns" if partition else "busy_ns")


def _moved_bytes(totals: Sequence[PhaseTotal]) -> int:
    sizes = by_phase(totals, "bytes")[list(FAMILIES["transfer"])]
    return int(sizes[sizes != MISSING].sum()) if sizes.max() != MISSING else MISSING
