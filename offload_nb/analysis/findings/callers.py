"""The lines that called the helper in which a finding lies."""

from dataclasses import replace
from pathlib import PurePath

import numpy as np

from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.formatting import counted
from offload_nb.analysis.ledger.stacks import calling_sites
from offload_nb.model import MISSING, Recording
from offload_nb.model.columns import look_up

_PATHS_NAMED = 3
_CALLERS_NAMED = 3


def with_callers(recording: Recording, finding: Finding) -> Finding:
    """The finding, whose evidence then ends with the commonest ways to its line."""
    paths = _paths(recording, finding)
    if not paths:
        return finding
    named = [_written(recording, path) for path in paths[:_PATHS_NAMED]]
    if len(paths) > len(named):
        named.append(counted(len(paths) - len(named), "other place"))
    sentence = f"It is called from {', and from '.join(named)}."
    return replace(finding, evidence=f"{finding.evidence} {sentence}", callers=paths[0])


def _paths(recording: Recording, finding: Finding) -> list[tuple[int, ...]]:
    calls = recording.calls
    rows = np.append(finding.calls, recording.commands.call[finding.commands])
    rows = rows[(look_up(calls.site, rows) == finding.site) & (finding.site != MISSING)]
    stacks, counts = np.unique(calls.stack[rows], return_counts=True)
    by_count = stacks[np.argsort(-counts, kind="stable")].tolist()
    paths = dict.fromkeys(tuple(calling_sites(recording.stacks, stack)) for stack in by_count)
    return [path for path in paths if path]


def _written(recording: Recording, path: tuple[int, ...]) -> str:
    """A deep path keeps its outermost line, which is the cell's."""
    labels = [PurePath(recording.sites[site].label).name for site in path]
    if len(labels) > _CALLERS_NAMED:
        labels[_CALLERS_NAMED - 1 : -1] = ["…"]
    return " via ".join(reversed(labels))
