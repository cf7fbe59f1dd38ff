"""What is sure to come before what in a recording, however fast each command happened to run."""

from dataclasses import dataclass

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any
from offload_nb.analysis.ledger.command_graph import CommandGraph
from offload_nb.model import Flag, Op, Phase, Recording, Role


@dataclass(frozen=True)
class Wait:
    """One that taught the host something. Sets of commands are integers, with a bit for each."""

    start: int
    end: int
    ended: int  # the commands that the host did not know to have ended before
    is_hidden: bool = False


class Ordering:
    """The order that queues, wait lists and the host's own waits impose on commands."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._direct: list[list[int]] = [[] for _ in range(len(recording.commands))]
        for later, earlier in zip(*CommandGraph(recording).edges, strict=True):
            self._direct[later].append(int(earlier))
        self._upto: list[int] = []  # each command, and all that it has to follow on the device
        for command, direct in enumerate(self._direct):
            self._upto.append(1 << command | self._closure(direct))
        self.waits = self._waits()

    def precedes(self, earlier: int, later: int) -> bool:
        """Whether the device keeps them in that order, with no help from the host."""
        return bool(self._upto[later] >> earlier & 1)

    def wait_for(self, command: int) -> Wait | None:
        return next((wait for wait in self.waits if wait.ended >> command & 1), None)

    def longest_chain(self) -> int:
        """The most kernels and transfers that have to run one after another."""
        lengths: list[int] = []
        for direct, role in zip(self._direct, self._recording.commands.role, strict=True):
            lengths.append(max((lengths[c] for c in direct), default=0) + int(role == Role.WORK))
        return max(lengths, default=0)

    def _closure(self, commands: list[int]) -> int:
        closure = 0
        for command in commands:
            closure |= self._upto[command]
        return closure

    def _waits(self) -> list[Wait]:
        calls, commands = self._recording.calls, self._recording.commands
        awaits, polls = self._recording.awaits, self._recording.polls
        waiting = is_any(calls.op, Op.FINISH, Op.WAIT) | has_flag(calls.flags, Flag.BLOCKING)
        ours = has_flag(calls.flags, Flag.FINAL) | is_any(calls.phase, Phase.PROFILER)
        asked = []
        for call in np.flatnonzero(waiting & ~ours):
            if calls.op[call] == Op.FINISH:
                held = (commands.queue == calls.queue[call]) & (commands.call < call)
                named = np.flatnonzero(held)
            elif calls.op[call] == Op.WAIT:
                named = awaits.command[awaits.call == call]
            else:
                named = np.flatnonzero(commands.call == call)
            is_hidden = bool(calls.flags[call] & Flag.HIDDEN)
            asked.append((calls.start[call], calls.end[call], named.tolist(), is_hidden))
        for poll in np.flatnonzero(polls.complete):
            asked.append((polls.start[poll], polls.end[poll], [int(polls.command[poll])], False))
        waits, known = [], 0
        for start, end, awaited, is_hidden in sorted(asked):
            if ended := self._closure(awaited) & ~known:
                waits.append(Wait(int(start), int(end), ended, is_hidden))
                known |= ended
        return waits
