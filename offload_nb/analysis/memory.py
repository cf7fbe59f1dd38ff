"""Device memory held over time."""

from dataclasses import dataclass

import numpy as np

from offload_nb.analysis.arrays import following, has_flag, is_any, sum_by
from offload_nb.model import MISSING, Calls, Flag, Op, Recording, Table
from offload_nb.model.columns import Column, column


@dataclass(frozen=True, eq=False)
class MemorySteps(Table):
    """Each lasts from a call that allocated or freed, or a process's exit, until the next."""

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    call: Column = column(np.int32)  # missing for an exit
    bytes: Column = column(np.int64)


def allocations(calls: Calls) -> Column:
    """The calls that took memory of their own."""
    rows = np.flatnonzero(is_any(calls.op, Op.ALLOCATE))
    real = (calls.error[rows] == 0) & (calls.bytes[rows] != MISSING)
    taken: Column = rows[real & ~has_flag(calls.flags[rows], Flag.ALIAS)]
    return taken


def frees(calls: Calls, made: Column | None = None) -> tuple[Column, Column]:
    """The calls that gave such memory back, and how many bytes each did."""
    made = allocations(calls) if made is None else made
    rows = np.flatnonzero(is_any(calls.op, Op.FREE))
    rows = rows[(calls.subject[rows] != MISSING) & (calls.error[rows] == 0)]
    _, freeing, making = np.intersect1d(
        calls.subject[rows], calls.subject[made], return_indices=True
    )
    return rows[freeing], calls.bytes[made[making]]


def live_bytes(calls: Calls, owners: Column | None = None) -> tuple[Column, Column]:
    """Each call that allocated or freed, in order, and the bytes held after it.

    Memory from before the recording is not counted. `owners` limits it to those allocations.
    """
    made = allocations(calls) if owners is None else owners
    freed, freed_bytes = frees(calls, made)
    rows = np.append(made, freed)
    order = np.argsort(rows)
    return rows[order], np.cumsum(np.append(calls.bytes[made], -freed_bytes)[order])


def memory_steps(recording: Recording) -> MemorySteps:
    """What a process still holds when it exits is given back then."""
    calls, processes = recording.calls, recording.processes
    rows, held = live_bytes(calls)
    change = np.diff(held, prepend=0)
    left = sum_by(np.maximum(calls.process[rows], 0), change, len(processes))
    exits = [i for i, process in enumerate(processes) if left[i] and process.end_ns is not None]
    instants = np.maximum.accumulate(calls.end[rows])  # the calls of two threads may cross
    start = np.append(instants, np.array([processes[i].end_ns for i in exits], np.int64))
    order = np.argsort(start, kind="stable")
    return MemorySteps(
        start[order],
        following(start[order], start.max(initial=recording.wall_ns or 0)),
        np.append(rows, np.full(len(exits), MISSING))[order],
        np.cumsum(np.append(change, -left[exits])[order]),
    )
