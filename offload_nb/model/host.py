"""The tables of a recording that say what the host's threads did outside the runtimes' calls."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from offload_nb.model.columns import Column, Table, column


class Activity(IntEnum):
    WORKING = 0  # computing, or blocked for a reason of its own: a sleep, a file
    WAITING = 1  # blocked until something else acts: a lock, a join, an event loop, a child


@dataclass(frozen=True)
class Function:
    name: str
    file: str | None = None  # as in `Site`
    line: int | None = None  # of its definition
    package: str | None = None  # None for the user's own


@dataclass(frozen=True, eq=False)
class Stacks(Table):
    """A tree of the user's frames, and of the library functions that those call directly."""

    caller: Column = column(np.int32, refers_to="stacks")
    function: Column = column(np.int32, refers_to="functions", required=True)
    site: Column = column(np.int32, refers_to="sites")  # missing in a library's frame


@dataclass(frozen=True, eq=False)
class Samples(Table):
    """Stretches of a thread's time, by `start`, each standing for samples that looked alike.

    Those of one thread never overlap each other, but they may overlap its calls.
    """

    start: Column = column(np.int64, required=True, rising=True)
    end: Column = column(np.int64, required=True, ends="start")
    thread: Column = column(np.int32, 0, refers_to="threads")
    stack: Column = column(np.int32, refers_to="stacks")
    activity: Column = column(np.int8, Activity.WORKING)
    count: Column = column(np.int32, 1)  # 0 where the stretch is known from a log, not sampled
    running: Column = column(np.int64)  # ns on a core
    ready: Column = column(np.int64)  # ns waiting for a core; for the rest it was blocked


@dataclass(frozen=True, eq=False)
class Polls(Table):
    """Runs of a thread's questions whether a command has ended, by `start`.

    A run begins with an answer of no, and ends with the first yes or else with the last no.
    """

    start: Column = column(np.int64, required=True, rising=True)
    end: Column = column(np.int64, required=True, ends="start")
    thread: Column = column(np.int32, 0, refers_to="threads")
    stack: Column = column(np.int32, refers_to="stacks")
    command: Column = column(np.int32, refers_to="commands", required=True)
    count: Column = column(np.int32, 1)
    complete: Column = column(np.int8, 1)  # whether the last answer was yes
