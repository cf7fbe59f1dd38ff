"""The page of merged processes: who is late, in which phase, and how they line up in time."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing.merged import MergedAnalysis
from offload_nb.views.group.page import GroupPage
from offload_nb.views.merged import static as merged_static
from offload_nb.views.merged.timelines import Timelines
from offload_nb.views.page import Answer
from offload_nb.views.text import groups
from offload_nb.views.trace.tracks import FIRST_COLUMNS, MAX_COLUMNS

MANY = 16
"""From this many processes up, a heat map stands for the rows, and a few for the timelines."""

_SLOWEST_LANES = 3
_EXPORTED_SPANS = 60_000


class MergedPage(GroupPage):
    module = "merged/page.js"
    questions = ("frame",)

    def __init__(self, merged: MergedAnalysis) -> None:
        super().__init__(merged)
        self.merged = merged
        self.many = len(merged.labels) >= MANY

    def text(self) -> str:
        return groups.merged_report(self.merged)

    def static_html(self) -> str:
        return merged_static.html(
            self, self.merged, self.timelines, clock=self.clock, many=self.many
        )

    def sentences(self) -> Iterator[str]:
        count = formatting.counted(len(self.merged.labels), "process", "processes")
        yield f"{count}{self._on_devices()}."
        if len(totals := self.merged.totals_ms) > 1:
            low, high = formatting.millis(totals.min()), formatting.millis(totals.max())
            middle = f", with a median of {formatting.millis(totals.median())}" * (len(totals) > 2)
            times = "Busy times" if self.merged.uses_busy else "Wall times"
            yield f"{times} run from {low} to {high}{middle}."

    def leading_rows(self) -> list[int]:
        notable = [*self._roles, *self.merged.totals_ms.index, *range(len(self.merged.labels))]
        return list(dict.fromkeys(notable))

    @property
    def clock(self) -> str:
        """How far the lanes can be trusted to line up."""
        errors = [p.offset_error_ns for p in self.merged.data.processes if p.offset_ns is not None]
        known = [ns for ns in errors if ns is not None]
        if not known or len(known) < len(errors):
            return "placed by wall-clock starts, with an unknown error"
        return f"each clock aligned to within ±{formatting.duration(max(known))}"

    @cached_property
    def timelines(self) -> Timelines:
        every = dict.fromkeys(range(len(self.merged.labels)), "")
        return Timelines(self.merged, self._roles if self.many else every)

    @cached_property
    def _roles(self) -> dict[int, str]:
        """The processes that stand for all, each with the reason."""
        merged, by_time = self.merged, self.merged.totals_ms.index.tolist()
        if not by_time:
            return {}
        ends = merged.table["start_ns"].astype(float) / 1e6 + merged.table["wall_ms"]
        candidates = [
            *([(merged.straggler.row, "straggler")] if merged.straggler else []),
            (by_time[0], "slowest"),
            *([(int(ends.argmax()), "last to end")] if ends.notna().any() else []),
            (by_time[-1], "fastest"),
            (by_time[len(by_time) // 2], "median"),
            *zip(by_time[1:_SLOWEST_LANES], ("2nd slowest", "3rd slowest"), strict=False),
        ]
        roles = dict(reversed(candidates))  # a process keeps the first of its roles
        return {row: roles[row] for row in by_time if row in roles}

    def summary(self) -> Answer:
        summary, merged, timelines = super().summary(), self.merged, self.timelines
        for row, process in enumerate(merged.data.processes):
            ms = merged.totals_ms.get(row)
            summary["rows"][row] |= {"ns": ms and ms * 1e6, "start": process.offset_ns}
        late = merged.straggler
        return summary | {
            "many": self.many,
            "straggler": late and {"row": late.row, "phase": late.phase, "ns": late.phase_ms * 1e6},
            "usual": (merged.breakdown_ms.median() * 1e6).tolist(),
            "clock": self.clock,
            "end": timelines.end_ns,
            "lanes": [
                {"row": row, "role": lane.about}
                for row, lane in zip(timelines.rows, timelines.lanes, strict=True)
            ],
            "frame": self.frame((0, timelines.end_ns), FIRST_COLUMNS),
        }

    def frame(self, window: Sequence[int], columns: int) -> Answer:
        return self.timelines.frame((window[0], window[1]), min(max(columns, 1), MAX_COLUMNS))

    def prepare(self, share: float) -> Answer:
        timelines = self.timelines
        spans = int(_EXPORTED_SPANS * share) // max(len(timelines.lanes), 1)
        return timelines.frame((0, timelines.end_ns), max(spans // 5, FIRST_COLUMNS), spans)
