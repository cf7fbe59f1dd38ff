"""Frames: what the timeline draws of one window, in a size that does not depend on the trace's."""

from functools import cached_property
from typing import Any

import numpy as np

from offload_nb.analysis.arrays import range_max
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Phase, Role
from offload_nb.model.columns import Column, look_up
from offload_nb.views.page import Answer
from offload_nb.views.trace import tracks
from offload_nb.views.trace.lanes import Lane, Spans, find_lanes
from offload_nb.views.trace.selection import Selection, launch_facts
from offload_nb.views.trace.tracks import Pieces, Track

EXACT_SPANS = 2_000
"""A lane with more visible spans than this is binned."""


class Timeline:
    def __init__(self, run: RunAnalysis) -> None:
        self._run = run
        self.lanes = find_lanes(run)
        ends = [int(lane.spans.end.max()) for lane in self.lanes]
        self.end_ns = max([1, run.wall_ns or 0, *ends])
        self._by_keys: tuple[dict[str, int], list[list[Track]]] | None = None

    def frame(
        self,
        window: tuple[int, int],
        columns: int,
        selection: Selection | None = None,
        exact_spans: int = EXACT_SPANS,
    ) -> Answer:
        """The pieces of each lane. Those of several spans have ids only if they are selected."""
        keys = selection.keys if selection else {}
        lanes = []
        for lane, own in zip(self.lanes, self._tracks(keys), strict=True):
            exact, pieces = tracks.thin(own, window, columns, exact_spans)
            lanes.append({"exact": exact, **self._describe(lane, pieces, keys)})
        return {"window": window, "columns": columns, "lanes": lanes}

    def neighbor(self, command: int, instant: int, direction: int) -> int:
        """The drawn command after or before this one; without one, the first from an instant."""
        order = self._commands_by_start
        if len(found := np.flatnonzero(order == command)):
            position = found[0] + direction
        else:
            start = self._run.recording.commands.start[order]
            position = np.searchsorted(start, instant + (direction < 0)) - (direction < 0)
        return int(order[position]) if 0 <= position < len(order) else MISSING

    @cached_property
    def _commands_by_start(self) -> Column:
        drawn = [lane.spans.command for lane in self.lanes if lane.kind == "queue"]
        rows = np.concatenate([np.empty(0, np.int32), *drawn])
        ordered: Column = rows[np.lexsort((rows, self._run.recording.commands.start[rows]))]
        return ordered

    def _tracks(self, keys: dict[str, int]) -> list[list[Track]]:
        """Split so that the spans of a piece are all selected, or none is."""
        if not keys:
            return self._plain_tracks
        if self._by_keys is None or self._by_keys[0] != keys:
            self._by_keys = keys, [self._split(lane, keys) for lane in self.lanes]
        return self._by_keys[1]

    @cached_property
    def _plain_tracks(self) -> list[list[Track]]:
        return [self._split(lane, {}) for lane in self.lanes]

    def _split(self, lane: Lane, keys: dict[str, int]) -> list[Track]:
        spans = lane.spans
        kind = spans.library if lane.kind == "functions" else spans.phase
        look = (lane.level.astype(np.int16) * len(Phase) + kind) * 2
        if keys and lane.kind != "memory":  # which shows the whole, whatever is selected
            facts = {"site": spans.site}
            if keys.keys() != facts.keys():
                facts |= launch_facts(self._run, spans.command)
            look += np.all([facts[name] == value for name, value in keys.items()], axis=0)
        return list(tracks.split(spans.start, spans.end, look))

    def _describe(self, lane: Lane, pieces: Pieces, keys: dict[str, int]) -> Answer:
        spans, single = lane.spans.take(pieces.first), pieces.size == 1
        ids = {"site": spans.site, **launch_facts(self._run, spans.command)}
        ids |= {"call": spans.call, "command": spans.command, "wait": spans.wait}
        known = {name: np.where(single | (name in keys), v, MISSING) for name, v in ids.items()}
        return {
            **pieces.geometry(),
            "level": lane.level[pieces.first],
            "phase": spans.phase,
            "thread": spans.thread,
            "library": spans.library,
            "bytes": self._bytes(lane, spans, pieces),
            "sizes": self._sizes(known["shape"]),
            **self._names(lane, spans),
            **known,
        }

    def _bytes(self, lane: Lane, spans: Spans, pieces: Pieces) -> Column:
        """None in the ledger, whose spans may be only parts of a transfer."""
        recording, single = self._run.recording, pieces.size == 1
        if lane.live_bytes is not None:
            return range_max(lane.live_bytes, pieces.first, pieces.first + pieces.size)
        if lane.kind == "queue":
            return np.where(single, recording.commands.bytes[spans.command], MISSING)
        if lane.kind == "thread":
            return np.where(single, look_up(recording.calls.bytes, spans.call), MISSING)
        return np.full(len(spans), MISSING)

    def _names(self, lane: Lane, spans: Spans) -> dict[str, Any]:
        """The names that these spans use, and the position of each span's among them."""
        run = self._run
        of_command = np.flatnonzero((spans.command != MISSING) & (lane.kind != "thread"))
        rows, codes = spans.command[of_command], look_up(run.recording.calls.name, spans.call)
        names, codes[of_command] = run.command_labels(rows)
        codes[of_command[run.recording.commands.role[rows] == Role.EARLIER]] = len(names)
        codes = np.where(spans.name == MISSING, codes, spans.name + len(names) + 1)
        names = (*names, "earlier work", *lane.names, "")
        used, position = np.unique(codes, return_inverse=True)
        return {"names": [names[code] for code in used], "name": position.astype(np.int32)}

    def _sizes(self, shapes: Column) -> dict[str, str]:
        used = np.unique(shapes[shapes != MISSING]).tolist()
        return {str(shape): describe_shape(self._run, shape) for shape in used}


def describe_shape(run: RunAnalysis, shape: int) -> str:
    sizes = [int(values[shape]) for values in run.recording.shapes.columns().values()]
    whole, group = (
        "×".join(str(size) for size in part if size != MISSING) for part in (sizes[:3], sizes[3:])
    )
    return f"global {whole or 'not stated'}, local {group or 'automatic'}"
