"""The work-groups of one launch. Its JavaScript is in `web/workgroups/`.

Every group goes to the browser, which draws them itself: so zooming, hovering and the links
between the plots never wait for a kernel, and work the same in an exported file.
"""

from dataclasses import replace

import numpy as np

from offload_nb.analysis.arrays import running_total
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables import workgroups
from offload_nb.errors import OptionError
from offload_nb.model import MISSING, Recording, Workgroups
from offload_nb.model.columns import Column
from offload_nb.views.page import Answer, Page

_EXPORTED_GROUPS = 600_000


class WorkgroupsPage(Page):
    module = "workgroups/page.js"
    questions = ("groups",)

    def __init__(self, run: RunAnalysis, command: int) -> None:
        everything = run.recording.workgroups
        self._run, self._command = run, command
        self._groups = everything.take(np.flatnonzero(everything.command == command))
        if not len(self._groups):
            raise OptionError(f"Command {command} has no work-groups. Record with --workgroups.")
        self._recording = replace(run.recording, workgroups=self._groups)

    def summary(self) -> Answer:
        recording = self._recording
        launch = workgroups.balance(recording).iloc[0]
        shapes, shape = recording.shapes, recording.commands.shape[self._command]
        is_flat = shape == MISSING or shapes.global_y[shape] <= 0
        return {
            "sentence": workgroups.describe(launch),
            "resolution": _resolution_ns(recording),
            "aspect": None if is_flat else shapes.global_x[shape] / shapes.global_y[shape],
            "units": launch["units"],
            "busy": launch["unit_busy"],
            "tail": launch["tail_ms"] * 1e6,
            "balanced": launch["balanced_ms"] * 1e6,
        }

    def groups(self) -> Answer:
        """A column per fact, each as narrow as it can be. Starts count from the earliest."""
        groups = self._groups
        start = groups.start - groups.start.min()
        in_order = groups.group[-1] == len(groups) - 1
        return {
            "start": _narrow(start),
            "duration": _narrow(groups.end - groups.start),
            "unit": _narrow(groups.unit),
            "level": _narrow(stack(groups.unit, start, groups.end - groups.start.min())),
            "id": None if in_order else _narrow(groups.group),
            "shape": _shape(groups),
        }

    def prepare(self, share: float) -> Answer:
        fits = len(self._groups) <= _EXPORTED_GROUPS * share
        return {"groups": self.groups() if fits else None}


def stack(unit: Column, start: Column, end: Column) -> Column:
    """A level for each group, such that those of one unit and level never overlap.

    A unit has as many levels as it ever has groups at once. Once they are all taken, each group
    that starts inherits the level of the earliest one to have ended and not yet handed its own on.
    """
    moved = unit.astype(np.int64) * (int(end.max()) + 2)
    start, end = start + moved, np.maximum(end, start + 1) + moved
    by_start, by_end = np.argsort(start, kind="stable"), np.argsort(end, kind="stable")
    position, owner = np.arange(len(unit)), unit[by_start]
    at_once = position + 1 - np.searchsorted(end[by_end], start[by_start], side="right")
    depth = np.zeros(int(unit.max()) + 1, np.int64)
    np.maximum.at(depth, owner, at_once)
    rank, depth = position - running_total(np.bincount(unit))[owner], depth[owner]

    heir_of = np.empty_like(position)
    heir_of[by_start] = np.where(rank < depth, by_start, by_end[position - depth])
    while not np.array_equal(further := heir_of[heir_of], heir_of):
        heir_of = further
    level = np.empty_like(position)
    level[by_start] = rank
    return level.take(heir_of)


def _resolution_ns(recording: Recording) -> float | None:
    match recording.meta:
        case {"workgroups": {"resolution_ns": int(ns) | float(ns)}}:
            return ns
    return None


def _shape(groups: Workgroups) -> list[int]:
    """The range's groups along x, y and z, as far as the recorded ones reveal them."""
    width, height, depth = (int(axis.max()) + 1 for axis in (groups.x, groups.y, groups.z))
    # The cap can leave out the end of each row, but any later group's id gives the row's length.
    if (rows := np.flatnonzero((groups.y > 0) & (groups.z == 0))).size:
        width = int((groups.group[rows[0]] - groups.x[rows[0]]) // groups.y[rows[0]])
    return [width, height, depth]


def _narrow(values: Column) -> Column:
    return values.astype(np.min_scalar_type(int(values.max())))
