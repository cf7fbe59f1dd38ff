"""The activations of offload regions: those the user named, or else those a heuristic finds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from offload_nb.analysis.arrays import following, is_any, look_up, shifted
from offload_nb.model import FAMILIES, MISSING, Calls, Op, Phase, Regions
from offload_nb.model.columns import Column

if TYPE_CHECKING:
    from offload_nb.analysis.run_analysis import RunAnalysis


@dataclass(frozen=True, eq=False)
class Activations:
    regions: Regions
    names: tuple[str, ...]  # what `regions.name` refers to


def find_activations(run: "RunAnalysis") -> Activations:
    recording = run.recording
    if len(recording.regions) or not run.has_ledger:
        return Activations(recording.regions, recording.names)
    calls, commands = recording.calls, recording.commands
    launches = commands.call[run.launched]
    rows = np.flatnonzero((calls.thread == 0) & ~is_any(calls.phase, Phase.PROFILER))
    is_launch = np.zeros(len(calls) + 1, bool)
    is_launch[launches] = True
    is_launch = is_launch[rows]
    first = _first_calls(calls, rows, is_launch)
    last = following(first, len(rows)) - 1

    launch = _first_within(is_launch, first, last)
    transfer = _first_within(is_any(calls.phase[rows], *FAMILIES["transfer"]), first, last)
    heading = np.where(launch == MISSING, transfer, launch)
    real = heading != MISSING
    call = rows[heading[real]]
    names, kernel = run.command_labels(run.ledger.work.of_call[call[launch[real] != MISSING]])
    name = np.full(len(call), len(names))
    name[launch[real] != MISSING] = kernel
    regions = Regions(
        start=calls.start[rows[first[real]]],
        end=calls.end[rows[last[real]]],
        name=name,
        site=calls.site[call],
    )
    return Activations(regions, (*names, "transfers"))


def _first_calls(calls: Calls, rows: Column, is_launch: Column) -> Column:
    """Where among these calls each region begins."""
    phase, op = calls.phase[rows], calls.op[rows]
    opens = is_launch | is_any(phase, Phase.ALLOCATE, Phase.UPLOAD)
    closes = is_any(phase, Phase.DOWNLOAD)
    events = np.flatnonzero(opens | closes)
    turns = np.flatnonzero(opens[events] & shifted(closes[events], False))
    # After the download, set-up looks ahead; releases and waits still belong to what is over.
    prepares = is_any(phase, Phase.INIT, Phase.COMPILE, Phase.ARGUMENTS)
    prepares &= ~is_any(op, Op.RELEASE, Op.FREE)
    ahead = np.flatnonzero(prepares | opens)
    first = ahead[np.searchsorted(ahead, events[turns - 1])]
    return np.append(0, first) if len(rows) else first


def _first_within(chosen: Column, first: Column, last: Column) -> Column:
    """For each range of positions, the first that is chosen."""
    positions = np.flatnonzero(chosen)
    found = look_up(positions, np.searchsorted(positions, first))
    return np.where(found <= last, found, MISSING)
