"""A table with a row per trace: the common ground of comparisons and merged processes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from offload_nb.analysis.metrics import NOT_BUSY
from offload_nb.analysis.profile import Profile
from offload_nb.analysis.tables.columns import PHASE_LABELS, texts
from offload_nb.model import MISSING, Phase, Process, Variant

PHASE_COLUMNS = [f"{phase.label}_ms" for phase in Phase]


class Roster(ABC):
    def __init__(self, members: Sequence[Variant | Process], label: str | None) -> None:
        self.label = label
        self.labels = [member.label for member in members]
        self.errors = [member.error for member in members]
        self.profiles = [
            None if m.error is not None or m.measurement is None else Profile(m.measurement)
            for m in members
        ]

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
        return any(p is not None and (p.run.phase_ns == MISSING).all() for p in self.profiles)

    @cached_property
    def phase_ms(self) -> pd.DataFrame:
        values = np.full((len(self.profiles), len(Phase)), np.nan)
        for row, profile in enumerate(self.profiles):
            if profile is None:
                continue
            if self.uses_busy:
                values[row] = profile.run.table("phases")["busy_ms"]
            else:
                ns = profile.run.phase_ns
                values[row] = np.where(ns == MISSING, np.nan, ns / 1e6)
        return pd.DataFrame(values, columns=PHASE_COLUMNS)

    @cached_property
    def breakdown_ms(self) -> pd.DataFrame:
        """The phases that can be stacked, by name: among busy times, waits would count twice."""
        phases = self.phase_ms.set_axis(PHASE_LABELS, axis="columns")
        return phases.assign(**dict.fromkeys(NOT_BUSY, np.nan)) if self.uses_busy else phases

    def common_columns(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "label": texts(self.labels),
                "wall_ms": pd.Series([p and p.wall_ms for p in self.profiles], dtype=float),
                **{name: self.phase_ms[name] for name in PHASE_COLUMNS},
                "error": texts(self.errors),
            }
        )

    def common_notes(self) -> list[str]:
        """Each trace's notes once, with the traces that have them."""
        holders: dict[str, list[str]] = {}
        for label, profile in zip(self.labels, self.profiles, strict=True):
            for note in () if profile is None else profile.notes:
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
