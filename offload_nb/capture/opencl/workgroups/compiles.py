"""PoCL compiles a traced kernel at its first launch, between submit and start: our time."""

from dataclasses import replace

import numpy as np

from offload_nb.model import Commands, Depends, Phase, Recording, Role
from offload_nb.model.columns import Column
from offload_nb.model.references import renumbered

_NAME = "compile a traced kernel"


def book_compiles(recording: Recording, traced: Column, loads: Column) -> Recording:
    """Put a command of the profiler's before each launch that awaited its traced kernel."""
    commands, launches = recording.commands, traced["command"]
    submit, start = commands.submit[launches], commands.start[launches]
    waited = np.zeros(len(traced), bool)
    for variant in np.unique(loads["variant"]):
        loaded = np.sort(loads["at"][loads["variant"] == variant])
        during = np.searchsorted(loaded, start) > np.searchsorted(loaded, submit)
        waited |= during & (traced["variant"] == variant) & (submit > 0)
    rows = np.sort(launches[waited])
    if not len(rows):
        return recording
    ours = Commands(
        name=np.full(len(rows), len(recording.names)),
        role=np.full(len(rows), Role.PROFILER),
        phase=np.full(len(rows), Phase.PROFILER),
        queue=commands.queue[rows],
        start=_ready(commands, rows),
        end=commands.start[rows],
    )
    return _insert(replace(recording, names=(*recording.names, _NAME)), rows, ours)


def _ready(commands: Commands, rows: Column) -> Column:
    """When each was submitted or, if later, when the last command that it followed ended."""
    ready = commands.submit[rows]
    for i, row in enumerate(rows):
        ends = commands.end[:row][commands.queue[:row] == commands.queue[row]]
        ready[i] = ends[ends <= commands.start[row]].max(initial=ready[i])
    return ready


def _insert(recording: Recording, rows: Column, new: Commands) -> Recording:
    """Put each new command before its row, which comes to depend on it."""
    r = renumbered(recording, {"commands": lambda old: old + rows.searchsorted(old, "right")})
    columns = {k: np.insert(v, rows, getattr(new, k)) for k, v in r.commands.columns().items()}
    launches = rows + np.arange(1, len(rows) + 1)
    # A new command takes over its launch's wait list, so a replay starts it no sooner.
    waiting = r.depends.command - np.isin(r.depends.command, launches)
    depends = Depends(np.append(waiting, launches), np.append(r.depends.on, launches - 1))
    return replace(
        r,
        commands=Commands(**columns),
        depends=depends.take(np.argsort(depends.command, kind="stable")),
    )
