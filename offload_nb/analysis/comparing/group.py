"""A table with a row per trace: the common ground of comparisons and merged processes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from offload_nb.analysis.ledger.families import NOT_BUSY
from offload_nb.analysis.notes import machine_was_busy
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.columns import PHASE_COLUMNS, PHASE_LABELS, texts
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import MISSING, MergedProcess, Phase, Variant
from offload_nb.model.columns import Column

# A number that stands alone, with the unit or the counted noun after it.
_FIGURE = re.compile(r"(?<![\w.:#\[])[<>]?\d[\d,.]*(%| \w+)?")


class GroupAnalysis(ABC):
    def __init__(self, members: Sequence[Variant | MergedProcess], label: str | None) -> None:
        self.label, self.members = label, members
        self.labels = [member.label for member in members]
        self.errors = [member.error for member in members]
        self.traces = [
            None if m.error is not None or m.measurement is None else TraceAnalysis(m.measurement)
            for m in members
        ]

    @property
    def typical_runs(self) -> list[RunAnalysis | None]:
        """The run that all of each row's figures come from, and that its trace shows."""
        return [None if trace is None else trace.run for trace in self.traces]

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """`common_columns`, and the subclass's own. Cached: do not change it."""

    @property
    @abstractmethod
    def verdict(self) -> str: ...

    @property
    @abstractmethod
    def notes(self) -> tuple[str, ...]: ...

    @cached_property
    def uses_busy(self) -> bool:
        """Whether the phases are busy times, since some log has no ledger."""
        return any(t is not None and (t.run.phase_ns == MISSING).all() for t in self.traces)

    @cached_property
    def phase_ms(self) -> pd.DataFrame:
        return pd.DataFrame(self._times(self.typical_runs), columns=PHASE_COLUMNS)

    @cached_property
    def breakdown_ms(self) -> pd.DataFrame:
        return self.own_phases(self.typical_runs)

    def own_phases(self, runs: Sequence[RunAnalysis | None]) -> pd.DataFrame:
        """The program's own phases, by name. Among busy times, waits would count twice."""
        phases = pd.DataFrame(self._times(runs), columns=PHASE_LABELS)
        phases[NOT_BUSY if self.uses_busy else ["profiler"]] = np.nan
        return phases

    def _times(self, runs: Sequence[RunAnalysis | None]) -> Column:
        values = np.full((len(runs), len(Phase)), np.nan)
        for row, run in enumerate(runs):
            if run is None:
                continue
            if self.uses_busy:
                values[row] = run.table("phases")["busy_ms"]
            else:
                values[row] = np.where(run.phase_ns == MISSING, np.nan, run.phase_ns / 1e6)
        return values

    def common_columns(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "label": texts(self.labels),
                "wall_ms": pd.Series([t and t.wall_ms for t in self.traces], dtype=float),
                **{name: self.phase_ms[name] for name in PHASE_COLUMNS},
                "error": texts(self.errors),
                "traceback": texts(member.traceback for member in self.members),
            }
        )

    def failure(self, row: int) -> str:
        """The end of a sentence about a row that failed."""
        member = self.members[row]
        return f"failed{f' at {member.error_at}' if member.error_at else ''}: {member.error}"

    def all_failed(self, noun: str, plural: str) -> str:
        """The verdict when there is no trace at all."""
        if len(self.labels) == 1:
            return f"The only {noun} {self.failure(0)}"
        if len(set(map(self.failure, range(len(self.labels))))) == 1:
            return f"All {len(self.labels):,} {plural} {self.failure(0)}"
        return f"All {len(self.labels):,} {plural} failed; {self.labels[0]} {self.failure(0)}"

    def was_busy(self, row: int) -> bool:
        """Whether the machine was busy in the row's own run, or in half of its runs."""
        if (trace := self.traces[row]) is None:
            return False
        busy = sum(machine_was_busy(trace.analyses[i]) for i in trace.measured)
        return machine_was_busy(trace.run) or 2 * busy >= len(trace.measured)

    def common_notes(self) -> list[str]:
        """Each note once, with the traces that have it. Its figures are those of the first."""
        holders: dict[str, dict[int, str]] = {}
        for row, trace in enumerate(self.traces):
            for note in () if trace is None else trace.notes:
                holders.setdefault(_FIGURE.sub("", note), {}).setdefault(row, note)
        notes = []
        for texts_by_row in holders.values():
            labels = [self.labels[row] for row in texts_by_row]
            note, *others = dict.fromkeys(texts_by_row.values())
            note += f" (The figures are those of {labels[0]}.)" if others else ""
            everywhere = len(labels) == sum(trace is not None for trace in self.traces)
            notes.append(note if everywhere else f"{listed(labels)}: {note}")
        if self.uses_busy:
            notes.insert(0, "A log has no ledger, so the phases are busy times, which may overlap.")
        return notes


def listed(labels: list[str]) -> str:
    more = f" and {len(labels) - 3} more" if len(labels) > 3 else ""
    return "; ".join(labels[:3]) + more
