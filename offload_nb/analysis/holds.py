"""Enqueues and releases that the driver held behind running commands.

No runtime says that it did so. The evidence is a slow call that returned once a command had
ended, with the device busy for most of its length.
"""

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any, look_up
from offload_nb.analysis.work import Work
from offload_nb.model import FAMILIES, MISSING, Flag, Op, Phase, Recording
from offload_nb.model.columns import Column

SLOW_NS = 20_000
"""A call this short does no more than its own work."""


def find_holds(recording: Recording, work: Work) -> tuple[Column, Column]:
    """The held calls of thread 0, and the command whose end let each return."""
    calls = recording.calls
    slow = np.flatnonzero(
        is_any(calls.op, Op.ENQUEUE, Op.FREE, Op.RELEASE) & (calls.end - calls.start >= SLOW_NS)
    )
    slow = slow[
        (calls.thread[slow] == 0)
        & (calls.error[slow] == 0)
        & ~has_flag(calls.flags[slow], Flag.BLOCKING)
        & ~is_any(calls.phase[slow], Phase.PROFILER)
    ]
    if not len(slow) or not len(work.running):
        return slow[:0], slow[:0]
    transfers = is_any(calls.phase[slow], *FAMILIES["transfer"])
    staged, behind = _staged_transfers(recording, work, slow[transfers])
    stalled, until = _stalled_calls(recording, work, np.setdiff1d(slow, staged, True))
    return np.append(staged, stalled), np.append(behind, until)


def _staged_transfers(recording: Recording, work: Work, rows: Column) -> tuple[Column, Column]:
    """Transfers that block without being asked to: their turn came inside their call."""
    calls = recording.calls
    rows = rows[work.of_call[rows] != MISSING]
    own = work.of_call[rows]
    inside = (work.ready[own] > calls.start[rows]) & (work.start[own] <= calls.end[rows])
    inside &= work.timed[own] & (work.ready[own] <= calls.end[rows])
    if not inside.any():
        return rows[:0], rows[:0]
    later, earlier = work.edges
    decides = work.end[earlier] == work.ready[later]
    last_dependency = np.full(len(work.end), MISSING)
    last_dependency[later[decides]] = earlier[decides]
    return rows[inside], last_dependency[own[inside]]


def _stalled_calls(recording: Recording, work: Work, rows: Column) -> tuple[Column, Column]:
    """An enqueue waits for room in its own queue; a release, for work on any."""
    calls, commands = recording.calls, recording.commands
    start, end = calls.start[rows], calls.end[rows]
    busy = 2 * work.coverage.within(start, end) >= end - start
    rows, start, end = rows[busy], start[busy], end[busy]
    if not len(rows):
        return rows, rows
    enqueues = is_any(calls.op[rows], Op.ENQUEUE)
    queue = look_up(commands.queue, work.of_call[rows[enqueues]])
    last = np.empty(len(rows), np.int64)
    last[enqueues] = _last_to_end(work, commands.queue, queue, end[enqueues])
    anywhere = np.zeros(len(commands), np.int64)
    last[~enqueues] = _last_to_end(work, anywhere, np.zeros(1, np.int64), end[~enqueues])
    freed = np.maximum(look_up(work.end, last), start)
    # A transfer that ran inside its own call is that call's work, and no wait.
    made_by = commands.call[last]
    before = (made_by < rows) | ((made_by == rows) & is_any(commands.phase[last], Phase.KERNEL))
    held = before & (2 * work.coverage.within(start, freed) >= end - start)
    return rows[held], last[held]


def _last_to_end(work: Work, group_of: Column, groups: Column, instants: Column) -> Column:
    """For each instant, the command of its group that had most recently ended."""
    if not len(instants):
        return instants
    rows = work.running
    stride = max(work.end.max(), instants.max()) + 1
    keys = group_of[rows].astype(np.int64) * stride + work.end[rows]
    order = np.argsort(keys, kind="stable")
    wanted = groups.astype(np.int64) * stride + instants
    found = look_up(rows[order], np.searchsorted(keys[order], wanted, side="right") - 1)
    return np.where(group_of[found] == groups, found, MISSING)
