"""The ledgers of several processes as lanes on one time axis."""

from collections.abc import Mapping

import numpy as np

from offload_nb.analysis.comparing.merged import MergedAnalysis
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING
from offload_nb.views.page import Answer
from offload_nb.views.trace import tracks
from offload_nb.views.trace.lanes import Lane, Spans

_EXACT_SPANS = 1_000  # a lane with more visible spans is binned


class Timelines:
    def __init__(self, merged: MergedAnalysis, roles: Mapping[int, str]) -> None:
        """For those of these rows that have events and a start; each has a reason to be shown."""
        self.rows: list[int] = []
        self.lanes: list[Lane] = []
        for row, role in roles.items():
            trace, offset = merged.traces[row], merged.data.processes[row].offset_ns
            if trace and offset is not None and len(spans := _spans(trace.run, offset)):
                self.rows.append(row)
                self.lanes.append(Lane("ledger", merged.labels[row], role, spans))
        self.end_ns = max([1, *(int(lane.spans.end.max()) for lane in self.lanes)])
        self._tracks = [
            list(tracks.split(lane.spans.start, lane.spans.end, lane.spans.phase))
            for lane in self.lanes
        ]

    def frame(
        self, window: tuple[int, int], columns: int, exact_spans: int = _EXACT_SPANS
    ) -> Answer:
        lanes = []
        for lane, own in zip(self.lanes, self._tracks, strict=True):
            exact, pieces = tracks.thin(own, window, columns, exact_spans)
            lanes.append(
                {
                    "exact": exact,
                    **pieces.geometry(),
                    "phase": lane.spans.phase[pieces.first],
                    "level": np.zeros(len(pieces.first), np.int8),
                }
            )
        return {"window": window, "columns": columns, "lanes": lanes}


def _spans(run: RunAnalysis, offset: int) -> Spans:
    """The ledger or, for a log, what the device did."""
    source = run.segments if run.has_ledger else run.recording.commands
    rows = np.flatnonzero(source.end != MISSING)
    rows = rows[np.argsort(source.start[rows], kind="stable")]
    return Spans(source.start[rows] + offset, source.end[rows] + offset, source.phase[rows])
