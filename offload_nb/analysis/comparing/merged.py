"""Concurrent processes: their places on one time axis, and the one that holds up the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing.group import GroupAnalysis
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import MergedData, MergedProcess, TraceData

MARGIN = 0.1  # a process that is late by less than this share of the others' time is not named


@dataclass(frozen=True)
class Straggler:
    row: int
    late_ms: float  # behind the median of the others
    phase: str
    phase_ms: float  # what that phase takes beyond the median of the others
    others_wait: bool  # wall times are level, since the others spend the difference on the host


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
    def straggler(self) -> Straggler | None:
        if len(self._phases) < 2:
            return None
        found = _slowest(self._phases, others_wait=False)
        if found is None and not self.uses_busy:
            # Behind a barrier every rank takes as long as the slowest, and waits as host time.
            found = _slowest(self._phases.drop(columns="host"), others_wait=True)
            if found and found.late_ms < MARGIN * self.totals_ms.median():
                return None
        return found

    @cached_property
    def verdict(self) -> str:
        failed = sum(trace is None for trace in self.traces)
        count = formatting.counted(len(self.traces), "process", "processes")
        return f"{self._answer()}{f'; {failed} of {count} failed' if failed else ''}."

    def _answer(self) -> str:
        if len(self._phases) < 2:
            return "There are too few traces to name a straggler"
        if (late := self.straggler) is None:
            return (
                f"No straggler: none is {formatting.percent(MARGIN)} slower than the others' median"
            )
        label, gap = self.labels[late.row], formatting.millis(late.late_ms)
        cause = f"and {late.phase} is why (+{formatting.millis(late.phase_ms)})"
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


def _slowest(phases: pd.DataFrame, *, others_wait: bool) -> Straggler | None:
    totals = phases.sum(axis=1)
    row = int(totals.index[int(totals.argmax())])
    usual = totals.drop(row).median()
    if totals[row] <= usual * (1 + MARGIN):
        return None
    excess = phases.fillna(0).iloc[int(totals.argmax())] - phases.drop(row).fillna(0).median()
    return Straggler(row, totals[row] - usual, str(excess.idxmax()), excess.max(), others_wait)
