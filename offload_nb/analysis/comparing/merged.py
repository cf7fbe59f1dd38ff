"""Concurrent processes: their places on one time axis, and the one that holds up the rest."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing.group import GroupAnalysis
from offload_nb.analysis.comparing.straggler import MARGIN, Straggler, find_straggler
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import MergedData, MergedProcess, TraceData


def align_by_wall_clock(entries: Sequence[tuple[str, TraceData]]) -> MergedData:
    starts = [TraceAnalysis(data).run.recording.started_unix_ns for _, data in entries]
    first = min((start for start in starts if start is not None), default=0)
    processes = tuple(
        MergedProcess(label, data, None if start is None else start - first, error=data.error)
        for (label, data), start in zip(entries, starts, strict=True)
    )
    notes = [
        "Processes are placed by their wall-clock starts. Between machines, that is only as "
        "right as their clocks agree."
    ]
    if None in starts:
        notes.append("A log that states no start has no place on the common time axis.")
    return MergedData(processes, notes=tuple(notes))


class MergedAnalysis(GroupAnalysis):
    def __init__(self, data: MergedData) -> None:
        super().__init__(data.processes, data.label)
        self.data = data

    @cached_property
    def table(self) -> pd.DataFrame:
        table = self.common_columns()
        processes = self.data.processes
        table["start_ns"] = pd.Series([p.offset_ns for p in processes], dtype="Int64")
        table["clock_error_ns"] = pd.Series([p.offset_error_ns for p in processes], dtype="Int64")
        table["straggler"] = table.index == (self.straggler and self.straggler.row)
        return table

    @cached_property
    def _phases(self) -> pd.DataFrame:
        """The phases that are the program's own, of the processes that did not fail."""
        return self.breakdown_ms.dropna(how="all")

    @cached_property
    def totals_ms(self) -> "pd.Series[float]":
        """The time of each process that has one, from the slowest to the fastest."""
        return self._phases.sum(axis=1).sort_values(ascending=False, kind="stable")

    @cached_property
    def _suspect(self) -> Straggler | None:
        """The process that is late, whether or not the runs can tell that from noise."""
        rows = self._phases.index.tolist()
        if len(rows) < 2:
            return None
        runs = [(row, t.analyses[i]) for row in rows if (t := self.traces[row]) for i in t.measured]
        phases = self.own_phases([run for _, run in runs]).set_axis([row for row, _ in runs])
        return find_straggler(phases, has_host=not self.uses_busy)

    @cached_property
    def straggler(self) -> Straggler | None:
        late = self._suspect
        if late is None or late.real is False or (late.real is None and self.data.repeatable):
            return None
        return late

    @cached_property
    def verdict(self) -> str:
        failed = sum(trace is None for trace in self.traces)
        if failed == len(self.traces):
            return self.all_failed("process", "processes")
        count = formatting.counted(len(self.traces), "process", "processes")
        return f"{self._answer()}{f'; {failed} of {count} failed' if failed else ''}."

    def _answer(self) -> str:
        if len(self._phases) < 2:
            return "There are too few traces to name a straggler"
        if (late := self._suspect) is None:
            margin = formatting.percent(MARGIN)
            return f"No straggler: none is {margin} slower than the others' median"
        label, gap = self.labels[late.row], formatting.millis(late.late_ms)
        if late.real is False:
            return f"No straggler: {label} is {gap} behind the others, which is within the noise"
        if self.straggler is None:
            return (
                f"No straggler can be named: {label} is {gap} behind the others, but there are too "
                "few runs to tell that from noise. Repeat with -r 7, or repeat=7"
            )
        cause = f"and {late.phase} is why (+{formatting.millis(late.phase_ms)})"
        if not late.phase_is_clear:
            cause = "though in no one phase beyond the noise"
        if late.real is None:
            cause += ", with too few runs to tell from noise"
        elif self.was_busy(late.row):
            cause += ", but its machine was busy, so it may be noise"
        if late.others_wait:
            return (
                f"{label} is the likely straggler: it offloads for {gap} longer than the others, "
                f"which spend that time on the host, {cause}"
            )
        verb = "is busy" if self.uses_busy else "takes"
        return f"{label} is the straggler: it {verb} {gap} longer, {cause}"

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return (*self.data.notes, *self.common_notes())
