"""Buffers that could have been used again, or let go."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import has_flag, shifted
from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.rows import (
    NEVER,
    call_order,
    count_between,
    freeing_calls,
    split,
)
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.formatting import counted, size
from offload_nb.analysis.memory import allocations, live_bytes
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Flag
from offload_nb.model.columns import Column

MIN_REALLOCATIONS = 3
MIN_GROWING_STEPS = 8
MIN_GROWTH_BYTES = 16 << 20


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
            ns=saving(run, dropped=np.append(only_allocate, frees)),
            site=calls.site[rows[0]],
            calls=np.sort(np.concatenate([rows, frees])),
        )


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


def memory_growth(run: RunAnalysis) -> Iterator[Finding]:
    """Lines that hold more memory after each step, for most of the run's steps."""
    calls = run.recording.calls
    made = allocations(calls)
    for own in split(made, calls.site[made]):
        if len(own) < MIN_GROWING_STEPS or calls.bytes[own].sum() < MIN_GROWTH_BYTES:
            continue
        rows, held = live_bytes(calls, own)
        is_peak = held > shifted(np.maximum.accumulate(held), 0)
        peaks, most = rows[is_peak], held.max()
        steps = _steps_through(run, peaks)
        if steps >= MIN_GROWING_STEPS and most >= MIN_GROWTH_BYTES and _piles_up(held, is_peak):
            yield Finding(
                evidence=f"The device memory that this line holds grows by about "
                f"{size(most / steps)} in each of {steps:,} steps, to {size(most)}, and "
                f"{size(held[-1]) if held[-1] else 'none'} is still held at the end.",
                ns=calls.end[peaks[-1]] - calls.start[peaks[0]],
                site=calls.site[own[0]],
                calls=peaks,
                warning=True,
            )


def _piles_up(held: Column, is_peak: Column) -> bool:
    """Steadily, and on top of what was held already. A loop over rising sizes does neither."""
    beneath = shifted(held, 0)[is_peak]
    return bool(4 * np.median(np.diff(beneath)) * len(beneath) >= held.max())


def _steps_through(run: RunAnalysis, rows: Column) -> int:
    """In how many steps these calls of one line lie; none if they end early, as a pool's do."""
    calls, regions = run.recording.calls, run.recording.regions
    launches = call_order(run, run.launched)
    if 2 * count_between(launches, rows[:1], rows[-1:]).sum() < len(launches):
        return 0
    # One launch on the line itself may only fill a new array.
    elsewhere = call_order(run, run.launched[run.command_site[run.launched] != calls.site[rows[0]]])
    is_step = count_between(elsewhere, rows[:-1], rows[1:]) > 0
    is_step |= count_between(launches, rows[:-1], rows[1:]) > 1
    is_step |= count_between(regions.start, calls.start[rows[:-1]], calls.start[rows[1:]] + 1) > 0
    return 1 + int(is_step.sum())
