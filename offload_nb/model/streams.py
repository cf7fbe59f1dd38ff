"""CUDA's rules of order, for any source of calls: streams, the default streams and events.

Order within a stream is that of an in-order queue. All other order becomes `Depends` and `Awaits`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from offload_nb.model.columns import MISSING, Column, Table, column
from offload_nb.model.events import Awaits, Commands, Depends


class StreamKind(IntEnum):
    NON_BLOCKING = 0
    BLOCKING = 1  # takes turns with its context's legacy stream, as a per-thread stream does
    LEGACY = 2


class Stream(NamedTuple):
    kind: StreamKind
    context: int = 0


class Action(IntEnum):
    ENQUEUE = 0
    RECORD_EVENT = 1
    STREAM_WAIT_EVENT = 2
    SYNC_EVENT = 3
    SYNC_STREAM = 4


@dataclass(frozen=True, eq=False)
class Steps(Table):
    """What calls did to streams and events, in order."""

    call: Column = column(np.int32)
    action: Column = column(np.int8, Action.ENQUEUE)
    queue: Column = column(np.int32)
    event: Column = column(np.int64)
    first: Column = column(np.int32)  # the commands that it made
    last: Column = column(np.int32)


Frontier = dict[int, int]
"""The commands that something must follow: the latest of each queue."""


def find_order(
    streams: Sequence[Stream], steps: Steps, commands: Commands
) -> tuple[Depends, Awaits]:
    """`streams` describes each queue. The commands of one step come in the order they started."""
    order = _Order(streams, commands)
    for call, action, queue, event, first, last, final in _joined(steps, commands):
        if action == Action.SYNC_EVENT:
            order.awaits += [(call, command) for command in order.events[event].values()]
        elif queue == MISSING:
            continue
        elif action == Action.ENQUEUE:
            order.enqueue(queue, first, last, final)
        elif action == Action.RECORD_EVENT:
            order.events[event] = dict(order.take_turn(queue))
        elif action == Action.STREAM_WAIT_EVENT:
            _merge(order.take_turn(queue), order.events[event])
        else:
            order.awaits += [(call, command) for command in order.pending(queue).values()]
    later, earlier = np.array(order.depends, np.int32).reshape(-1, 2).T
    calls, awaited = np.array(order.awaits, np.int32).reshape(-1, 2).T
    # An event that was recorded inside a capture orders nothing, and the timestamps show it.
    holds = (commands.end[earlier] <= commands.start[later]) | (commands.start[later] == MISSING)
    return Depends(later[holds], earlier[holds]), Awaits(calls, awaited)


def _joined(steps: Steps, commands: Commands) -> list[list[int]]:
    """Consecutive enqueues into one queue become one step, so that Python visits few.

    A step's `last` ends the commands that lie in several queues, and `final` ends them all.
    """
    if not len(steps):
        return []
    turns = np.append(0, np.cumsum(np.diff(commands.queue) != 0))
    plain = steps.action == Action.ENQUEUE
    first, last = steps.first[plain], steps.last[plain]
    plain[plain] = (turns[first] == turns[last]) & (commands.queue[first] == steps.queue[plain])
    joins = np.append(False, plain[1:] & plain[:-1] & (np.diff(steps.queue) == 0))
    heads = np.flatnonzero(~joins)
    final = steps.last[np.append(heads[1:], len(steps)) - 1]
    head = steps.take(heads)
    last = np.where(plain[heads], head.first, head.last)
    columns = (head.call, head.action, head.queue, head.event, head.first, last, final)
    rows: list[list[int]] = np.column_stack(columns).tolist()
    return rows


def _merge(into: Frontier, other: Frontier) -> None:
    for queue, command in other.items():
        into[queue] = max(command, into.get(queue, MISSING))


class _Order:
    def __init__(self, streams: Sequence[Stream], commands: Commands) -> None:
        self._streams, self._commands = streams, commands
        self._frontiers: dict[int, Frontier] = defaultdict(dict)
        self._legacy = {s.context: q for q, s in enumerate(streams) if s.kind == StreamKind.LEGACY}
        # By context: the blocking streams that were used since the legacy stream last was.
        self._ahead: dict[int, set[int]] = defaultdict(set)
        self.events: dict[int, Frontier] = defaultdict(dict)
        self.depends: list[tuple[int, int]] = []
        self.awaits: list[tuple[int, int]] = []

    def pending(self, queue: int) -> Frontier:
        """What must end before a synchronization of this stream returns."""
        kind, context = self._streams[queue]
        frontier = dict(self._frontiers[queue])
        for other in self._ahead[context] if kind == StreamKind.LEGACY else ():
            _merge(frontier, self._frontiers[other])
        return frontier

    def take_turn(self, queue: int) -> Frontier:
        """What the next operation in this stream must follow."""
        kind, context = self._streams[queue]
        if kind == StreamKind.LEGACY:
            self._frontiers[queue] = self.pending(queue)
            self._ahead[context].clear()
        elif kind == StreamKind.BLOCKING and queue not in self._ahead[context]:
            self._ahead[context].add(queue)
            _merge(self._frontiers[queue], self._frontiers[self._legacy.get(context, MISSING)])
        return self._frontiers[queue]

    def enqueue(self, queue: int, first: int, last: int, final: int) -> None:
        before = self.take_turn(queue)
        if first == last and self._commands.queue[first] == queue:
            self.depends += [(first, on) for other, on in before.items() if other != queue]
            self._frontiers[queue] = {queue: final}
        else:
            self._frontiers[queue] = self._link_branches(before, first, last)

    def _link_branches(self, before: Frontier, first: int, last: int) -> Frontier:
        """A graph's edges are not reported: a node is taken to follow the last to end before it."""
        rows = np.arange(first, last + 1)
        queue, start, end = (
            getattr(self._commands, name)[rows] for name in ("queue", "start", "end")
        )
        by_end = np.argsort(end, kind="stable")
        ended = np.searchsorted(end[by_end], start, "right")
        on = by_end[ended - 1]
        crosses = (ended > 0) & (rows[on] < rows) & (queue[on] != queue)
        self.depends += zip(rows[crosses].tolist(), rows[on[crosses]].tolist(), strict=True)
        branches, heads = np.unique(queue, return_index=True)
        for branch, head in zip(branches.tolist(), rows[heads].tolist(), strict=True):
            self.depends += [(head, on) for other, on in before.items() if other != branch]
        return dict(zip(queue.tolist(), rows.tolist(), strict=True))
