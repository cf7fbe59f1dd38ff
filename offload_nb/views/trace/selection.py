"""What the user has singled out. `matches` in selection.js applies the same rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.formatting import encodable
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Phase, Role
from offload_nb.model.columns import Column


@dataclass(frozen=True)
class Selection:
    """Each field that is set narrows the selection."""

    phase: str | None = None
    window: Sequence[int] | None = None  # start and end
    site: int | None = None
    kernel: int | None = None  # a code of `RunAnalysis.command_labels`
    shape: int | None = None

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**{spec.name: state.get(spec.name) for spec in fields(cls)})

    @property
    def keys(self) -> dict[str, int]:
        """The ids that a thing must have."""
        ids = {"site": self.site, "kernel": self.kernel, "shape": self.shape}
        return {name: value for name, value in ids.items() if value is not None}

    def matches(self, facts: Mapping[str, Column], length: int) -> Column:
        """Which things are selected. A fact that they do not have rules none out.

        The facts are `phases` (a bit for each), `start`, `end`, `site`, `kernel` and `shape`.
        """
        selected = np.ones(length, bool)
        if self.phase is not None and "phases" in facts:
            selected &= facts["phases"] & (1 << Phase[self.phase.upper()]) != 0
        if self.window is not None and "start" in facts:
            selected &= (facts["end"] > self.window[0]) & (facts["start"] < self.window[1])
        for name, value in self.keys.items():
            if name in facts:
                selected &= facts[name] == value
        return selected


def phase_bits(phase: Column) -> Column:
    bits: Column = np.left_shift(1, phase, dtype=np.int32)
    return bits


def launch_facts(run: RunAnalysis, command: Column) -> dict[str, Column]:
    """The kernel and shape of these commands, any of which may be missing or no launch."""
    commands = run.recording.commands
    kernel, shape = np.full((2, len(command)), MISSING, np.int32)
    known = np.flatnonzero(command != MISSING)
    launches = known[is_any(commands.phase[command[known]], Phase.KERNEL)]
    kernel[launches] = run.command_labels(command[launches])[1]
    shape[launches] = commands.shape[command[launches]]
    return {"kernel": kernel, "shape": shape}


def command_facts(run: RunAnalysis, rows: Column) -> dict[str, Column]:
    commands = run.recording.commands
    return {
        "phases": phase_bits(commands.phase[rows]),
        "start": commands.start[rows],
        "end": commands.end[rows],
        "site": run.command_site[rows],
        "call": commands.call[rows],
        "command": rows,
        **launch_facts(run, rows),
    }


def call_facts(run: RunAnalysis, rows: Column) -> dict[str, Column]:
    calls, command = run.recording.calls, own_commands(run)[rows]
    return {
        "phases": phase_bits(calls.phase[rows]),
        "start": calls.start[rows],
        "end": calls.end[rows],
        "site": calls.site[rows],
        "call": rows,
        "command": command,
        **launch_facts(run, command),
    }


def sites_of(run: RunAnalysis, table: pd.DataFrame) -> Column:
    """The site that each row names by its `file` and `line`, or missing."""
    known = {(encodable(site.file), site.line): i for i, site in enumerate(run.recording.sites)}
    places = zip(table["file"], table["line"].fillna(MISSING).tolist(), strict=True)
    return np.array([known.get(place, MISSING) for place in places], np.int64)


def own_commands(run: RunAnalysis) -> Column:
    """The kernel or transfer that each call enqueued, unless it is one of several."""
    commands = run.recording.commands
    work = np.flatnonzero(is_any(commands.role, Role.WORK))
    of_call = np.full(len(run.recording.calls) + 1, MISSING, np.int32)
    of_call[commands.call[work]] = work
    of_call[commands.call[work][of_call[commands.call[work]] != work]] = MISSING
    return of_call[:-1]
