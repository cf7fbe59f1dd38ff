"""The bandwidth of each kernel, if it passes once over the buffers that are its arguments."""

from typing import NamedTuple

import numpy as np

from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.model import MISSING, Ceilings
from offload_nb.model.columns import Column

LEAST_UNCACHED_BYTES = 32 << 20
BEYOND = 1.1  # a rate this far above the ceiling shows that the bytes were not all moved

_UNCACHED_SHARE = 0.9  # of a kernel's bytes, in launches that overflow the cache


class Rate(NamedTuple):
    footprint_bytes: int | None = None  # of the mean launch
    gb_per_s: float = np.nan
    share_of_ceiling: float = np.nan


def overflows_cache(footprint: Column | float, ceilings: Ceilings) -> Column:
    return np.asarray(footprint) >= max(2 * (ceilings.cache_bytes or 0), LEAST_UNCACHED_BYTES)


def kernel_rate(run: RunLedger, launches: Column, device: int | None) -> Rate:
    """One launch that may touch a part of its buffers puts the others in doubt too."""
    footprint = run.recording.commands.footprint[launches].astype(float)
    if (footprint == MISSING).any():
        return Rate()
    mean, ns = int(min(footprint.mean(), 2**62)), run.device_ns[launches]
    footprint, ns = footprint[ns > 0], ns[ns > 0]
    if not len(ns):
        return Rate(mean)
    rate, ceilings = float(footprint.sum() / ns.sum()), run.recording.ceilings_of(device)
    if not ceilings.memory_gb_per_s:
        return Rate(mean, rate)
    uncached = overflows_cache(footprint, ceilings)
    if (uncached & (footprint > BEYOND * ceilings.memory_gb_per_s * ns)).any():
        return Rate()
    if footprint[uncached].sum() < _UNCACHED_SHARE * footprint.sum():
        return Rate(mean, rate)
    return Rate(mean, rate, min(rate / ceilings.memory_gb_per_s, 1))
