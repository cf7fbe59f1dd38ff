"""The `regions` table: the ledger of each activation of an offload region."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import is_any, look_up, running_total
from offload_nb.analysis.tables.columns import (
    frame,
    integers,
    labels,
    millis,
    phase_columns,
    places,
)
from offload_nb.analysis.verdict import decisive_families
from offload_nb.model import FAMILIES, MISSING, Regions, Role
from offload_nb.model.columns import Column

if TYPE_CHECKING:
    from offload_nb.analysis.run import RunAnalysis

# A first activation is warming up if it takes this many times as long as the later ones,
# and the difference is this share of the wall time.
_WARMUP_RATIO = 2
_WARMUP_SHARE = 0.05


def regions_table(run: "RunAnalysis") -> pd.DataFrame:
    regions = run.activations.regions
    phase_ns = run.breakdowns(regions.start, regions.end)
    phase_ns[(regions.thread != 0) | (not run.has_ledger)] = MISSING
    heading = {
        "name": labels(run.activations.names, regions.name),
        **places(run.recording, regions.site),
    }
    total_ns = regions.end - regions.start
    return regions_frame(heading, regions, total_ns, _device_ns(run), phase_ns, run.wall_ns)


def regions_frame(
    heading: dict[str, Any],
    regions: Regions,
    total_ns: Column,
    device_ns: Column,
    phase_ns: Column,
    wall_ns: int | None,
) -> pd.DataFrame:
    """`heading` holds the name, file and line, which together say what is the same region."""
    same = frame(heading).groupby(list(heading), dropna=False, sort=False).ngroup().to_numpy()
    total_ms = pd.Series(millis(total_ns))
    activation = total_ms.groupby(same).cumcount().to_numpy() + 1
    later = total_ms.where(activation > 1).groupby(same).transform("median")
    slow = (total_ms > _WARMUP_RATIO * later) & (
        total_ms - later >= _WARMUP_SHARE * (wall_ns or 0) / 1e6
    )
    columns = {
        **heading,
        "activation": integers(activation),
        "total_ms": total_ms.to_numpy(),
        "device_ms": millis(device_ns),
        **phase_columns(phase_ns),
        "start_ns": integers(regions.start),
        "end_ns": integers(regions.end),
        "parent": integers(regions.parent),
        "warmup": (activation == 1) & slow.to_numpy(),
        "decisive": labels(FAMILIES, decisive_families(phase_ns)),
    }
    return frame(columns)


def _device_ns(run: "RunAnalysis") -> Column:
    """The device time of the work that each activation's thread enqueued during it."""
    calls, commands = run.recording.calls, run.recording.commands
    regions = run.activations.regions
    work = np.flatnonzero(is_any(commands.role, Role.WORK) & (commands.call != MISSING))
    thread_of_work = look_up(calls.thread, commands.call[work])
    result = np.zeros(len(regions), np.int64)
    for thread in np.unique(regions.thread):
        rows, own = regions.thread == thread, work[thread_of_work == thread]
        issued, ns = calls.start[commands.call[own]], run.device_ns[own]
        first, last = np.searchsorted(issued, [regions.start[rows], regions.end[rows]])
        spent, timed = running_total(np.maximum(ns, 0)), running_total(ns != MISSING)
        known = (timed[last] > timed[first]) | (last == first)
        result[rows] = np.where(known, spent[last] - spent[first], MISSING)
    return result
