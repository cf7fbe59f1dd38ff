"""A table with a row per trace: the common ground of comparisons and merged processes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from offload_nb.analysis.comparing.metrics import NOT_BUSY
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.columns import PHASE_COLUMNS, PHASE_LABELS, texts
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import MISSING, MergedProcess, Phase, Variant
from offload_nb.model.columns import Column


class GroupAnalysis(ABC):
    def __init__(self, members: Sequence[Variant | MergedProcess], label: str | None) -> None:
        self.label = label
        self.labels = [member.label for member in members]
        self.errors = [member.error for member in members]
        self.traces = [
            None if m.error is not None or m.measurement is None else TraceAnalysis(m.measurement)
            for m in members
        ]
        self._median_runs = [None if t is None else t.run for t in self.traces]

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
        """Of the run that each trace's own tables describe."""
        return pd.DataFrame(self._times(self._median_runs), columns=PHASE_COLUMNS)

    @cached_property
    def typical_runs(self) -> list[RunAnalysis | None]:
        """The run that each row is judged by."""
        return self._median_runs

    @cached_property
    def breakdown_ms(self) -> pd.DataFrame:
        """The typical runs' own phases, by name. Among busy times, waits would count twice."""
        phases = pd.DataFrame(self._times(self.typical_runs), columns=PHASE_LABELS)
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
            }
        )

    def common_notes(self) -> list[str]:
        """Each trace's notes once, with the traces that have them."""
        holders: dict[str, list[str]] = {}
        for label, trace in zip(self.labels, self.traces, strict=True):
            for note in () if trace is None else trace.notes:
                holders.setdefault(note, []).append(label)
        notes = [
            note if len(labels) == len(self.labels) else f"{_listed(labels)}: {note}"
            for note, labels in holders.items()
        ]
        if self.uses_busy:
            notes.insert(0, "A log has no ledger, so the phases are busy times, which may overlap.")
        return notes


def _listed(labels: list[str]) -> str:
    more = f" and {len(labels) - 3} more" if len(labels) > 3 else ""
    return "; ".join(labels[:3]) + more
