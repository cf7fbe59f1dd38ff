"""Thinning: any number of spans as a few pieces per pixel column, in logarithmic time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import running_total
from offload_nb.model.columns import Column

FIRST_COLUMNS = 400
"""Of the first frame, which is made before the browser can tell its width."""
MAX_COLUMNS = 4_000


class Pieces(NamedTuple):
    """Each is one span, or several short ones that start in the same column."""

    first: Column  # the row of its first span
    size: Column  # how many spans
    start: Column
    end: Column
    busy: Column  # the sum of the spans' durations

    def geometry(self) -> dict[str, Column]:
        """What a frame says of every piece, whatever its lane."""
        count = self.size.astype(np.int32)
        return {"start": self.start, "end": self.end, "busy": self.busy, "count": count}


class Track:
    """Spans that look alike, in order of start."""

    def __init__(self, rows: Column, start: Column, end: Column) -> None:
        self._rows, self._start = rows, start
        self._busy = running_total(end - start)
        # Only on the last level of a crowded lane may a span outlast the next.
        self._reach = end if (end[1:] >= end[:-1]).all() else np.maximum.accumulate(end)

    def visible(self, start: int, end: int) -> range:
        first = np.searchsorted(self._reach, start)
        return range(first, np.searchsorted(self._start, end, side="right"))

    def exact(self, start: int, end: int) -> Pieces:
        visible = self.visible(start, end)
        return self._pieces(np.arange(visible.start, visible.stop + 1))

    def binned(self, edges: Column) -> Pieces:
        """The spans between the first edge and the last, grouped by the column they start in."""
        visible = self.visible(edges[0], edges[-1])
        cuts = np.searchsorted(self._start, edges)
        # The last span to start in a column may be long, and then stays a piece of its own.
        last = cuts[cuts > 0] - 1
        long = last[self._busy[last + 1] - self._busy[last] >= edges[1] - edges[0]]
        cuts = np.concatenate([[visible.start, visible.stop], cuts, long])
        return self._pieces(np.unique(np.clip(cuts, visible.start, visible.stop)))

    def _pieces(self, cuts: Column) -> Pieces:
        first, stop = cuts[:-1], cuts[1:]
        start, busy = self._start[first], self._busy[stop] - self._busy[first]
        end = np.where(stop - first == 1, start + busy, self._reach[stop - 1])
        return Pieces(self._rows[first], stop - first, start, end, busy)


def split(start: Column, end: Column, look: Column) -> Iterator[Track]:
    """A track for each distinct look, a small integer."""
    for value in np.flatnonzero(np.bincount(look)).tolist():
        rows = np.flatnonzero(look == value)
        yield Track(rows.astype(np.int32), start[rows], end[rows])


def thin(
    tracks: Sequence[Track], window: tuple[int, int], columns: int, exact_spans: int
) -> tuple[bool, Pieces]:
    """The pieces of a lane in a window, and whether they are few enough to be single spans."""
    exact = sum(len(track.visible(*window)) for track in tracks) <= exact_spans
    edges = np.linspace(*window, columns + 1).astype(np.int64)
    parts = [track.exact(*window) if exact else track.binned(edges) for track in tracks]
    return exact, Pieces(*map(np.concatenate, zip(*parts, strict=True)))
