"""All that thread 0 depends on: each thread's steps and waits, whether followed or not."""

from functools import cached_property

import numpy as np

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.ledger.command_graph import CommandGraph
from offload_nb.analysis.ledger.inferred_waits import infer_waits
from offload_nb.analysis.ledger.path import Steps, find_steps
from offload_nb.analysis.ledger.thread_time import ThreadTime
from offload_nb.analysis.ledger.waits import (
    OwnTransfers,
    Targets,
    WaitingCalls,
    WaitKind,
    Waits,
    find_own_transfers,
)
from offload_nb.model import MISSING, Recording
from offload_nb.model.columns import Column, look_up

# Each thread's finishes take a pass over the commands. Beyond this many, threads share a pass.
_MAX_PASSES = 16


class Threads:
    def __init__(self, recording: Recording, wall_ns: int, graph: CommandGraph) -> None:
        self._recording, self._graph = recording, graph
        self.time = ThreadTime(recording, wall_ns)
        self.inference = infer_waits(self.time, graph)
        self.steps = find_steps(self.time, self.inference)
        self._calls = WaitingCalls(recording, graph, self.steps)
        self.waits = self.waits_among(self.steps)

    def waits_among(self, steps: Steps) -> Waits:
        return self._calls.waits(steps, self.inference.waits)

    def targets_among(self, steps: Steps, waits: Waits, group: Column) -> Targets:
        inferred, parts = steps.inferred[waits.step], self.inference.loop_parts
        position = np.full(len(self.inference.waits) + 1, MISSING)
        position[inferred] = np.arange(len(waits))
        ended_by = self.inference.waits.command.copy()
        ended_by[parts.wait] = MISSING
        wait = np.append(position[:-1], position[parts.wait])
        return self._calls.targets(waits, Targets(wait, np.append(ended_by, parts.command)), group)

    @cached_property
    def targets(self) -> Targets:
        return self.targets_among(self.steps, self.waits, self.waits.thread % _MAX_PASSES)

    @cached_property
    def own_transfers(self) -> OwnTransfers:
        return find_own_transfers(self._recording, self.waits)

    @cached_property
    def depended_on(self) -> Column:
        """Which calls are among the steps."""
        among = np.zeros(len(self._recording.calls) + 1, bool)
        among[self.steps.call] = True
        return among[:-1]

    def own_ns(self) -> Column:
        """What is left of each transfer or held call once the work that it waited for has ended."""
        waits, (wait, command), own = (
            self.waits,
            self.targets.columns().values(),
            self.own_transfers,
        )
        is_own = own.wait[command] == wait
        first = is_own & (look_up(own.wait, self._graph.previous[command]) != wait)
        freed = waits.start.copy()
        np.maximum.at(freed, wait[~is_own], self._graph.end[command[~is_own]])
        np.maximum.at(freed, wait[first], self._graph.ready[command[first]])
        keeps = is_any(waits.kind, WaitKind.HELD) | (own.last != MISSING)
        return np.where(keeps, (waits.end - freed).clip(0), 0)
