"""The analysis of a trace: its runs, and the tables of the one that stands for them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from offload_nb.analysis import findings, roofline, tables
from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.kernel_verdict import judge_kernels
from offload_nb.analysis.log_verdict import judge_log
from offload_nb.analysis.notes import run_notes
from offload_nb.analysis.replay.what_if import Prediction
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.runs import runs_table
from offload_nb.analysis.verdict import judge
from offload_nb.errors import OptionError
from offload_nb.model import TraceData

TABLES = (*tables.NAMES, "runs", "findings")


class TraceAnalysis:
    """Tables are cached and shared: callers leave them as they are."""

    def __init__(self, data: TraceData) -> None:
        self.data = data
        self.label = data.label
        series = [run.recording for run in data.runs if run.error is None]
        self.analyses = tuple(
            RunAnalysis(run.recording, first_run=number == 0, series=series)
            for number, run in enumerate(data.runs, data.runs_before)
        )
        runs = data.runs
        sound = [i for i, run in enumerate(runs) if not run.warmup and run.error is None]
        self.measured = tuple(sound or [len(runs) - 1])
        by_time = sorted(self.measured, key=lambda i: runs[i].recording.wall_ns or 0)
        self.index = by_time[(len(by_time) - 1) // 2] if data.shown is None else data.shown
        self.run = self.analyses[self.index]

    def showing(self, index: int, median_of: str) -> "TraceAnalysis":
        """The same runs, with the tables of another."""
        if index == self.index:
            return self
        other = TraceAnalysis(replace(self.data, shown=index, median_of=median_of))
        other.analyses, other.run = self.analyses, self.analyses[index]
        return other

    def table(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            raise OptionError(f"There is no table {name!r}: choose from {', '.join(TABLES)}.")
        if name == "runs":
            return self._runs_table
        if name == "findings":
            return self._findings_table
        return self.run.table(name)

    def what_if(self, factors: Mapping[str, float]) -> Prediction:
        return self.run.what_if(factors)

    @cached_property
    def findings(self) -> list[Finding]:
        return findings.detect(self.run, ignore=self.data.ignore)

    @property
    def wall_ms(self) -> float | None:
        return _ms(self.run.wall_ns)

    @property
    def cpu_ms(self) -> float | None:
        return _ms(self.run.recording.cpu_ns)

    @property
    def peak_bytes(self) -> int | None:
        return self.run.peak_bytes

    @cached_property
    def verdict(self) -> str:
        if not self.run.has_ledger:
            return judge_log(self.run)
        return " ".join(filter(None, [judge(self.run), judge_kernels(self.run, self.point)]))

    @cached_property
    def point(self) -> roofline.Point | None:
        """Its place on the roofline."""
        return roofline.point_of(self.data.runs[self.index], self.run)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self._errors(), *self.data.notes, *run_notes(self.run)]))

    @property
    def meta(self) -> dict[str, Any]:
        return {**self.run.recording.meta, "overhead_ms": _ms(self.run.overhead_ns)}

    @cached_property
    def _runs_table(self) -> pd.DataFrame:
        return runs_table(self.data.runs, self.analyses)

    @cached_property
    def _findings_table(self) -> pd.DataFrame:
        return findings.table(self.run, self.findings)

    def _errors(self) -> list[str]:
        runs = self.data.runs
        if error := runs[self.index].error:
            return [f"The run shown ended in an error: {error}"]
        failed = [i for i, run in enumerate(runs) if run.error is not None]
        if not failed:
            return []
        first = runs[failed[0]].error
        return [f"{len(failed)} of {len(runs)} runs failed and are left out; the first: {first}"]


def _ms(ns: int | None) -> float | None:
    return None if ns is None else ns / 1e6
