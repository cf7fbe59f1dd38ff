"""The ledger of a part of the wall time."""

import numpy as np

from offload_nb.analysis.arrays import is_any, running_total, sum_by
from offload_nb.analysis.ledger.ledger import Segments
from offload_nb.model import Phase
from offload_nb.model.columns import Column

# Up to this many windows, summing each costs less than a running total of every phase.
_FEW_WINDOWS = 4


def breakdown(segments: Segments, start: int, end: int) -> Column:
    """The time of each phase in a window."""
    first = np.searchsorted(segments.end, start, side="right")
    rows = slice(first, np.searchsorted(segments.start, end) if start < end else first)
    ns = segments.end[rows] - segments.start[rows]
    if len(ns):
        ns[0] -= max(start - segments.start[rows][0], 0)
        ns[-1] -= max(segments.end[rows][-1] - end, 0)
    return sum_by(segments.phase[rows], ns, len(Phase))


def breakdowns(segments: Segments, starts: Column, ends: Column) -> Column:
    """The same for many windows: a row for each."""
    result = np.zeros((len(starts), len(Phase)), np.int64)
    if len(starts) <= _FEW_WINDOWS or not len(segments):
        for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
            result[row] = breakdown(segments, start, end)
        return result
    instants = np.clip(np.stack([starts, ends]), 0, segments.end[-1])
    rows = np.searchsorted(segments.start, instants, side="right") - 1
    into, phase_there, lengths = instants - segments.start[rows], segments.phase[rows], segments.ns
    for phase in np.flatnonzero(np.bincount(segments.phase)).tolist():
        before = running_total(lengths * is_any(segments.phase, phase))
        until = before[rows] + into * (phase_there == phase)
        result[:, phase] = until[1] - until[0]
    return result
