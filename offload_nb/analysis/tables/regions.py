"""The `regions` table: the ledger of each activation of an offload region."""

from typing import Any

import numpy as np
import pandas as pd

from offload_nb.analysis.ledger import region_work
from offload_nb.analysis.ledger.families import decisive_families
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import (
    frame,
    integers,
    labels,
    millis,
    phase_columns,
    places,
)
from offload_nb.analysis.tables.nesting import inside_own_group
from offload_nb.model import FAMILIES, MISSING, Phase, Regions
from offload_nb.model.columns import Column

# A first activation is warming up if it takes this many times as long as the later ones,
# and the difference is this share of the wall time.
_WARMUP_RATIO = 2
_WARMUP_SHARE = 0.05
# Most of the difference must lie here, or in transfers of no more bytes.
_ONE_OFF = (*FAMILIES["setup"], *FAMILIES["memory"], Phase.LAUNCH, Phase.LATENCY)


def regions_table(run: RunLedger) -> pd.DataFrame:
    regions = run.activations.regions
    phase_ns = region_work.phase_ns(run)
    heading = {
        "name": labels(run.activations.names, regions.name),
        **places(run.recording, regions.site),
    }
    total_ns = regions.end - regions.start
    device_ns, moved = region_work.device_ns(run), region_work.moved_bytes(run)
    return regions_frame(heading, regions, total_ns, device_ns, phase_ns, moved, run.wall_ns)


def regions_frame(
    heading: dict[str, Any],
    regions: Regions,
    total_ns: Column,
    device_ns: Column,
    phase_ns: Column,
    moved_bytes: Column,
    wall_ns: int | None,
) -> pd.DataFrame:
    """`heading` holds the name, file and line, which together say what is the same region."""
    same = _same_region(frame(heading))
    activation = pd.Series(same).groupby(same).cumcount().to_numpy() + 1
    columns = {
        **heading,
        "activation": integers(activation),
        "total_ms": millis(total_ns),
        "device_ms": millis(device_ns),
        **phase_columns(phase_ns),
        "start_ns": integers(regions.start),
        "end_ns": integers(regions.end),
        "parent": integers(regions.parent),
        "warmup": np.zeros(len(regions), bool),
        "decisive": labels(FAMILIES, decisive_families(phase_ns)),
    }
    table = frame(columns)
    return table.assign(warmup=_warming_up(table, moved_bytes, wall_ns))


def outermost(regions: pd.DataFrame) -> pd.DataFrame:
    """Without recursive activations, whose time is part of an enclosing one's."""
    parent = regions["parent"].fillna(MISSING).to_numpy(np.int64)
    return regions[~inside_own_group(parent, _same_region(regions))]


def _same_region(regions: pd.DataFrame) -> Column:
    return regions.groupby(["name", "file", "line"], dropna=False, sort=False).ngroup().to_numpy()


def _warming_up(table: pd.DataFrame, moved_bytes: Column, wall_ns: int | None) -> Column:
    """Slow first activations that lost their time to one-off costs, and not to doing more."""
    regions = outermost(table)
    same, is_first = _same_region(regions), regions["activation"] == 1

    def ms_of(*phases: Phase) -> "pd.Series[float]":
        return regions[[f"{phase.label}_ms" for phase in phases]].sum(axis="columns")

    figures = pd.DataFrame(
        {
            "total": regions["total_ms"] - ms_of(Phase.PROFILER),
            "one_off": ms_of(*_ONE_OFF),
            "transfer": ms_of(*FAMILIES["transfer"]),
            "bytes": np.where(moved_bytes == MISSING, np.nan, moved_bytes)[regions.index],
        }
    )
    later = figures.mask(is_first).groupby(same).transform("median")
    excess = figures - later
    slow = is_first & (figures["total"] > _WARMUP_RATIO * later["total"])
    slow &= excess["total"] >= _WARMUP_SHARE * (wall_ns or 0) / 1e6
    explained = excess["one_off"] + excess["transfer"].clip(lower=0).where(excess["bytes"] <= 0, 0)
    warming = slow & (2 * explained > excess["total"])
    return warming.reindex(table.index, fill_value=False).to_numpy()
