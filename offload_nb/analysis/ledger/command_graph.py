"""The device's side of a recording: when each command ran, and what it had to follow."""

from functools import cached_property

import numpy as np

from offload_nb.analysis.arrays import Coverage, following, is_any, shifted
from offload_nb.model import MISSING, Op, Recording, Role, State
from offload_nb.model.columns import Column, look_up

NOBODY = np.iinfo(np.int32).max
"""A claim that loses to every other."""

# Sweeps settle ordinary programs at array speed. Only a long chain of wait lists outlasts them.
_MAX_SWEEPS = 4


class CommandGraph:
    """Commands as a graph. `start` and `end` are when each can be said to have run."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._commands = recording.commands
        self.start, self.end = _spans(recording)
        self.timed: Column = self.end != MISSING

    @cached_property
    def opaque(self) -> Column:
        """Which commands took time that nobody measured."""
        commands = self._commands
        takes_time = is_any(commands.role, Role.WORK, Role.EARLIER, Role.USER_EVENT)
        opaque: Column = takes_time & ~self.timed & ~is_any(commands.state, State.FAILED)
        return opaque

    @cached_property
    def running(self) -> Column:
        """The rows of the user's timed kernels and transfers."""
        return np.flatnonzero(self.timed & is_any(self._commands.role, Role.WORK))

    @cached_property
    def coverage(self) -> Coverage:
        """When any device was busy with the user's work."""
        return Coverage(self.start[self.running], self.end[self.running])

    @cached_property
    def of_call(self) -> Column:
        """The last command that each call made."""
        commands = np.full(len(self._recording.calls) + 1, MISSING, np.int32)
        commands[self._commands.call] = np.arange(len(self._commands), dtype=np.int32)
        return commands[:-1]

    @cached_property
    def shares_call(self) -> Column:
        """Which commands are one of several that a call made."""
        call = self._commands.call
        shares: Column = (np.bincount(call + 1)[call + 1] > 1) & (call != MISSING)
        return shares

    @cached_property
    def unseen(self) -> Column:
        """The rows of the kernels and transfers that have no call."""
        commands = self._commands
        return np.flatnonzero((commands.call == MISSING) & is_any(commands.role, Role.WORK))

    @cached_property
    def after_call(self) -> Column:
        """The call that made each command or, where it has none, the last that came before it.

        A command without a call is placed as late as can be: before the first call of thread 0
        that outlasts it, and before the next in its queue. None overtakes another in a queue.
        """
        calls, commands, rows = self._recording.calls, self._commands, self.by_queue
        base = commands.queue[rows] * np.int64(len(calls) + 1)
        call = commands.call[rows]
        keys = base + call
        if len(self.unseen):
            own = np.flatnonzero(calls.thread == 0)
            outlasting = np.searchsorted(calls.end[own], commands.end[rows])
            placed = base + look_up(own, outlasting, len(calls)) - 1
            seen = np.where(call == MISSING, np.iinfo(np.int64).max, keys)
            placed = np.minimum(placed, np.minimum.accumulate(seen[::-1])[::-1])
            unseen = (call == MISSING) & is_any(commands.role[rows], Role.WORK)
            keys = np.where(unseen & self.timed[rows], placed, keys)
        after = commands.call.astype(np.int64)
        queued = commands.queue[rows] != MISSING
        after[rows] = np.where(queued, np.maximum.accumulate(keys), keys) - base
        return after

    @cached_property
    def process(self) -> Column:
        """That of each command's call or, where it has none, of the calls on its queue."""
        calls, commands = self._recording.calls, self._commands
        if len(self._recording.processes) == 1:
            return np.zeros(len(commands), np.int32)
        of_queue = np.zeros(len(self._recording.queues) + 1, np.int32)
        of_queue[calls.queue] = calls.process
        own = look_up(calls.process, commands.call)
        return np.where(own == MISSING, look_up(of_queue[:-1], commands.queue, 0), own)

    @cached_property
    def by_queue(self) -> Column:
        """The rows, queue by queue."""
        return np.argsort(self._commands.queue, kind="stable")

    @cached_property
    def in_order(self) -> Column:
        ordered = np.array([queue.in_order for queue in self._recording.queues], bool)
        return look_up(ordered, self._commands.queue, False)

    @cached_property
    def device(self) -> Column:
        return look_up(self._recording.queue_device, self._commands.queue)

    @cached_property
    def previous(self) -> Column:
        """The command before each in its queue, if that is an in-order one."""
        rows = self.by_queue
        queue = self._commands.queue[rows]
        chained = (queue == shifted(queue, MISSING)) & self.in_order[rows]
        previous = np.empty(len(rows), np.int32)
        previous[rows] = np.where(chained, shifted(rows, MISSING), MISSING)
        return previous

    @cached_property
    def edges(self) -> tuple[Column, Column]:
        """Each direct dependency: a command, and the one that it had to follow."""
        chained = np.flatnonzero(self.previous != MISSING).astype(np.int32)
        later, earlier = self._links
        return np.append(chained, later), np.append(self.previous[chained], earlier)

    @cached_property
    def ready(self) -> Column:
        """When the last of each command's direct dependencies ended."""
        ready = look_up(self.end, self.previous)
        later, earlier = self._links
        np.maximum.at(ready, later, self.end[earlier])
        return ready

    def last_to_end(self, keys: Column, commands: Column, size: int) -> Column:
        """For each key below `size`, the one of its commands that ended last, if it has any."""
        order = np.argsort(self.end[commands], kind="stable")
        last = np.full(size, MISSING)
        last[keys[order]] = commands[order]
        return last

    def spread(self, claims: Column) -> Column:
        """Give each command the lowest claim on it or on any command that depends on it."""
        later, earlier = self._links
        for _ in range(_MAX_SWEEPS):
            claims = self._sweep_queues(claims)
            offers = claims[later]
            if not (offers < claims[earlier]).any():
                return claims
            np.minimum.at(claims, earlier, offers)
        return self._spread_one_by_one(claims)

    def _sweep_queues(self, claims: Column) -> Column:
        rows = self.by_queue
        # A step up at each chain's start keeps the running minimum from crossing into another.
        steps = np.cumsum(self.previous[rows] == MISSING) << 32
        swept = np.empty_like(claims)
        swept[rows] = np.minimum.accumulate((claims[rows] + steps)[::-1])[::-1] - steps
        return swept

    def _spread_one_by_one(self, claims: Column) -> Column:
        later, earlier = self.edges
        backwards = np.argsort(later, kind="stable")[::-1]
        lowest = claims.tolist()
        for command, on in zip(later[backwards].data, earlier[backwards].data, strict=True):
            if lowest[command] < lowest[on]:
                lowest[on] = lowest[command]
        return np.array(lowest, np.int32)

    @cached_property
    def _links(self) -> tuple[Column, Column]:
        """The dependencies besides the order of in-order queues."""
        depends = self._recording.depends
        later, earlier = self._fences()
        return np.append(depends.command, later), np.append(depends.on, earlier)

    def _fences(self) -> tuple[Column, Column]:
        """The order that markers and barriers impose on out-of-order queues."""
        commands = self._commands
        loose = ~self.in_order & (commands.queue != MISSING)
        rows = self.by_queue[loose[self.by_queue]].astype(np.int32)
        role, position = commands.role[rows], np.arange(len(rows))
        gathers = is_any(role, Role.MARKER, Role.BARRIER)
        if gathers.any():
            gathers &= ~np.isin(rows, self._recording.depends.command)
        barrier = np.maximum.accumulate(np.where(is_any(role, Role.BARRIER), position, MISSING))
        gather = np.minimum.accumulate(np.where(gathers, position, len(rows))[::-1])[::-1]
        later = np.append(rows, look_up(rows, following(gather, len(rows))))
        earlier = np.append(look_up(rows, shifted(barrier, MISSING)), rows)
        same_queue = commands.queue[later] == commands.queue[earlier]
        real = (later != MISSING) & (earlier != MISSING) & same_queue
        return later[real], earlier[real]


def _spans(recording: Recording) -> tuple[Column, Column]:
    calls, commands = recording.calls, recording.commands
    # Markers do no work, and some drivers start them early: they would mask what they follow.
    instant = is_any(commands.role, Role.MARKER, Role.BARRIER)
    start = np.where(instant, commands.end, commands.start)
    signals = np.flatnonzero(is_any(calls.op, Op.SIGNAL))
    signals = signals[(calls.subject[signals] != MISSING) & (calls.error[signals] == 0)]
    if not len(signals):
        return start, commands.end
    events, end = calls.subject[signals], commands.end.copy()
    start[events] = look_up(calls.start, commands.call[events], 0)
    end[events] = calls.start[signals]
    return start, end
