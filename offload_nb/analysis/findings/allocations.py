"""Buffers that could have been used again."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import has_flag, look_up
from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.rows import NEVER, calls_of, split
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.formatting import counted, size
from offload_nb.analysis.memory import allocations
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Flag, Op, Recording
from offload_nb.model.columns import Column

MIN_REALLOCATIONS = 3


def allocation_in_loop(run: RunAnalysis) -> Iterator[Finding]:
    """Allocations that a pool would have served from a freed buffer of the same size."""
    calls = run.recording.calls
    made = allocations(calls)
    if len(made) < MIN_REALLOCATIONS:
        return
    freed = freeing_calls(run.recording, calls.subject[made])
    needless = np.flatnonzero(_could_reuse(made, freed, calls.bytes[made]))
    for at in split(needless, calls.site[made[needless]]):
        if len(at) < MIN_REALLOCATIONS:
            continue
        rows, frees = made[at], freed[at][freed[at] != NEVER]
        sizes = np.unique(calls.bytes[rows])
        each = size(sizes[0]) if len(sizes) == 1 else f"up to {size(sizes[-1])}"
        # An allocation that also uploads would still have to upload.
        only_allocate = rows[~has_flag(calls.flags[rows], Flag.HOST_DATA)]
        yield Finding(
            evidence=f"This line allocates {counted(len(rows), 'buffer')} of {each} after one of "
            "the same size was freed.",
            ns=saving(run, dropped=np.concatenate([only_allocate, frees])),
            site=calls.site[rows[0]],
            calls=np.sort(np.concatenate([rows, frees])),
        )


def freeing_calls(recording: Recording, buffers: Column) -> Column:
    """The call that freed each of these buffers, or `NEVER`."""
    frees = calls_of(recording, Op.FREE)
    frees = frees[recording.calls.subject[frees] != MISSING]
    frees = frees[np.argsort(recording.calls.subject[frees], kind="stable")]
    ids = recording.calls.subject[frees]
    at = np.searchsorted(ids, buffers)
    return np.where(look_up(ids, at) == buffers, look_up(frees, at, NEVER), NEVER)


def _could_reuse(made: Column, freed: Column, sizes: Column) -> Column:
    """Whether each allocation left the number of live buffers of its size within the old peak."""
    # Those never freed are closed after everything, so each size's count returns to zero.
    when = np.concatenate([made, freed])
    sizes = np.concatenate([sizes, sizes])
    order = np.lexsort((when, sizes))
    step = np.where(order < len(made), 1, -1)
    size_rank = np.cumsum(np.diff(sizes[order], prepend=MISSING) != 0)
    level = np.cumsum(step) + size_rank * len(order)  # lifted, so that each size has its own peak
    peak_before = np.concatenate([[0], np.maximum.accumulate(level)[:-1]])
    within = np.empty(len(order), bool)
    within[order] = level <= peak_before
    return within[: len(made)]
