"""Replaying a recording with other durations.

The nodes of a graph are the ends of commands and of waits, and the points in a thread's progress
that another waits for. An edge says that one comes no sooner than so long after another: through
a thread's own order, a join, queue order or a wait list. The longest path is the wall time, and
with nothing changed it is the recorded one exactly.

The recorders' cost is left out of a replay, since a change may hide or expose it.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from offload_nb.analysis.arrays import is_any, latest, median
from offload_nb.analysis.collectives import collective_commands
from offload_nb.analysis.ledger.ledger import Ledger
from offload_nb.analysis.ledger.waits import Targets, WaitKind
from offload_nb.analysis.replay.contention import held_waits, took_turns
from offload_nb.analysis.replay.host_order import HostOrder
from offload_nb.analysis.replay.longest_path import Graph, longest_path
from offload_nb.model import MISSING, Op, Phase, Role
from offload_nb.model.columns import Column, look_up

# A usual delay is learnt from the recording. This keeps one compilation from passing for it.
_MAX_USUAL_NS = 100_000
_NO_EDGE = np.iinfo(np.int64).max // 2


@dataclass(frozen=True, eq=False)
class Change:
    """How the replayed program differs from the recorded one."""

    phase_factor: Column = field(default_factory=lambda: np.ones(len(Phase)))
    call_factor: Column | None = None  # per call, on the time that it did not spend waiting
    command_factor: Column | None = None
    host_cut: Column | None = None  # per call, ns taken from the host time before it
    skip_wait: Column | None = None  # per call, whether it no longer waits
    skip_delay: Column | None = None  # per command, whether it starts the moment it can


class Replay:
    """Nodes are numbered: the origin, the waits, the end of the recording, the commands, the joins.

    All but the origin hang from the host's progress by one edge, and from others by any number.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._calls, self._commands = ledger.recording.calls, ledger.recording.commands
        self._collective = collective_commands(ledger.recording)
        self._waits, self._joins = ledger.threads.waits, ledger.threads.inference.joins
        self._first_command = first = len(self._waits) + 2
        self._command_nodes = slice(first, first + len(self._commands))
        self._own = ledger.threads.own_transfers
        self._blocking = self._own.last[self._own.last != MISSING]
        self._dependencies = self._with_blocking_order()
        start, end = self._command_spans()
        self._command_ns = end - start
        self._host = HostOrder(ledger, start)
        self._link(start, end)

    def wall_ns(self, change: Change) -> float:
        """The recorded wall time, less what the change would save in a run with no recorder."""
        ledger, calls = self._ledger, self._calls
        if not (calls.overhead.any() or calls.overhead_before.any()):
            return self._unrecorded_ns(change)
        saving = self._unchanged_ns - self._unrecorded_ns(change)
        return max(ledger.wall_ns - saving, float(ledger.phase_ns[Phase.PROFILER]))

    @cached_property
    def _unchanged_ns(self) -> float:
        return self._unrecorded_ns(Change())

    @cached_property
    def _net_share(self) -> Column:
        """Of each call's own time."""
        share: Column = (self._ledger.call_ns + 1e-9) / (self._ledger.recorded_call_ns + 1e-9)
        return share

    def _unrecorded_ns(self, change: Change) -> float:
        factor = change.phase_factor
        call_factor = _times(factor[self._calls.phase], change.call_factor)
        command_factor = np.where(self._collective, 1, factor[self._commands.phase])
        command_factor = _times(command_factor, change.command_factor)
        own = self._blocking
        command_factor[own] = np.minimum(command_factor[own], call_factor[self._commands.call[own]])
        command_factor[own] *= self._net_share[self._commands.call[own]]
        length = np.zeros(len(self._rank))
        length[self._command_nodes] = self._command_ns * command_factor

        waits, later = self._waits, self._later
        delay_factor = factor[self._delay_phase]
        delay_factor[1 + self._held] = call_factor[waits.call[self._held]]
        if change.command_factor is not None:
            delay_factor[1 + self._preempted] *= look_up(change.command_factor, self._preempting, 1)
        if change.skip_delay is not None:
            delay_factor[self._command_nodes][change.skip_delay] = 0
        kept, anchor = np.ones(len(length), bool), self._host.anchor
        if change.skip_wait is not None:
            kept[1 : 1 + len(waits)] = ~look_up(change.skip_wait, waits.call, False)
            anchor = np.maximum.accumulate(np.arange(len(kept)) * kept)[anchor]

        cut = self._calls.overhead_before + (0 if change.host_cut is None else change.host_cut)
        from_host = self._host.since(anchor, factor[Phase.HOST], call_factor * self._net_share, cut)
        from_host += self._host_delay * delay_factor + length
        from_command = self._delay * delay_factor[later] + self._overlap + length[later]
        weight = np.append(from_host[1:], from_command)[self._edge_order]
        if kept.all():
            return longest_path(Graph(self._source, self._target, weight, self._goal))
        return longest_path(self._without_waits(kept, anchor, weight))

    def _without_waits(self, kept: Column, anchor: Column, weight: Column) -> Graph:
        """The graph of the nodes that are kept, each hanging from the given wait."""
        kept_in_time = np.empty_like(kept)
        kept_in_time[self._rank] = kept
        number = np.cumsum(kept_in_time, dtype=np.int32) - 1
        edges = np.flatnonzero(kept_in_time[self._target])
        source = self._rank[np.append(anchor[1:], self._earlier)[self._edge_order[edges]]]
        target = self._target[edges]
        return Graph(number[source], number[target], weight[edges], int(number[self._goal]))

    def _with_blocking_order(self) -> tuple[Column, Column]:
        """The commands' edges, with each blocking transfer after the rest that its call made."""
        later, earlier = self._ledger.graph.edges
        if not len(self._blocking):
            return later, earlier
        last = np.full(len(self._calls), MISSING, np.int32)
        last[self._commands.call[self._blocking]] = self._blocking
        last = look_up(last, self._commands.call)
        rest = np.flatnonzero(last > np.arange(len(last))).astype(np.int32)
        return np.append(later, last[rest]), np.append(earlier, rest)

    def _command_spans(self) -> tuple[Column, Column]:
        """When each command ran, with a blocking transfer taking all its own time."""
        calls, commands, graph = self._calls, self._commands, self._ledger.graph
        start, end = graph.start.copy(), graph.end.copy()
        events = is_any(commands.role, Role.USER_EVENT)
        start[events] = end[events]
        end[self._own.wait != MISSING] = MISSING  # the last takes the time of them all
        call = commands.call[self._blocking]
        end[self._blocking] = calls.end[call]
        start[self._blocking] = calls.end[call] - self._ledger.recorded_call_ns[call]

        # An untimed command only passes its dependencies on: it ends as soon as it could.
        untimed = end == MISSING
        if untimed.any():
            end[untimed] = look_up(calls.start, commands.call[untimed], 0)
            later, earlier = (side[untimed[self._dependencies[0]]] for side in self._dependencies)
            order, ends = np.argsort(later, kind="stable"), end.tolist()
            for command, on in zip(later[order].data, earlier[order].data, strict=True):
                ends[command] = max(ends[command], ends[on])
            end = np.array(ends, np.int64)
            start[untimed] = end[untimed]
        return start, end

    def _link(self, start: Column, end: Column) -> None:
        """Make the edges, and sort them so that each leaves a node whose time is settled."""
        waits, joins = self._waits, self._joins
        targets = Targets.joined([self._ledger.threads.targets, Targets(*held_waits(self._ledger))])
        wall, first = self._ledger.wall_ns, self._first_command
        begins = np.concatenate([[0], waits.end, [wall], start, joins.instant])
        ends = np.concatenate([[0], waits.end, [wall], end, joins.instant])
        turns = took_turns(self._ledger, start, self._host.issued[self._command_nodes])
        later, earlier = map(np.concatenate, zip(self._dependencies, turns, strict=True))
        sinks = np.flatnonzero(np.bincount(earlier, minlength=len(end)) == 0)
        joined = 1 + look_up(np.flatnonzero(waits.call == MISSING), joins.wait, len(waits))
        later = np.concatenate(
            [1 + targets.wait, np.full(len(sinks), first - 1), first + later, joined],
            dtype=np.int32,
        )
        earlier = first + np.concatenate(
            [targets.command, sinks, earlier, len(end) + np.arange(len(joins))], dtype=np.int32
        )

        rank = self._rank_in_time(ends)
        forward = rank[earlier] < rank[later]  # all are, unless timestamps contradict the order
        later, earlier = later[forward], earlier[forward]
        self._set_delays(begins - self._host.issued, later, begins[later] - ends[earlier])

        target = np.append(rank[1:], rank[later])
        self._edge_order = np.argsort(target, kind="stable")
        self._target = target[self._edge_order]
        self._source = rank[np.append(self._host.anchor[1:], earlier)[self._edge_order]]
        self._later, self._earlier = later, earlier
        self._rank, self._goal = rank, int(rank[first - 1])

    def _rank_in_time(self, ends: Column) -> Column:
        """The place of each node in time; at one instant, in the order of their calls."""
        order = np.argsort(self._host.turn, kind="stable")
        order = order[np.argsort(ends[order], kind="stable")]
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order), dtype=np.int32)
        return rank

    def _set_delays(self, host_slack: Column, later: Column, slack: Column) -> None:
        """Decide how much of each edge's slack is a true delay, which would always be paid.

        Only the edge that decided a node's time shows its delay. The others are given the usual
        one for their kind, plus whatever this node took beyond the usual.
        """
        ledger, first = self._ledger, self._first_command
        tightest = np.full(len(host_slack), _NO_EDGE)
        np.minimum.at(tightest, later, slack)
        by_host = host_slack <= tightest
        explicit = 1 + np.flatnonzero(is_any(self._waits.kind, WaitKind.WAIT))
        enqueued = is_any(look_up(self._calls.op, self._commands.call), Op.ENQUEUE)
        enqueued[self._own.wait != MISSING] = False
        timed = first + np.flatnonzero(enqueued & ledger.graph.timed)

        usual_host, usual = np.zeros((2, len(host_slack)), np.int64)
        for nodes in (explicit, timed):
            usual_host[nodes] = _usual(host_slack[nodes[by_host[nodes]]])
            usual[nodes] = _usual(tightest[nodes[~by_host[nodes]]])
        held = np.flatnonzero(is_any(self._waits.kind, WaitKind.HELD))
        tail_phase = self._tail_phases()
        launches = 1 + held[is_any(tail_phase[held], Phase.LAUNCH)]
        usual_host[launches] = usual[launches] = self._unheld_launch_ns() if len(launches) else 0
        excess = np.maximum(np.minimum(host_slack - usual_host, tightest - usual), 0)
        ours = np.zeros(len(host_slack), np.int64)
        for nodes in (explicit, 1 + held):
            ours[nodes] = self._calls.overhead[self._waits.call[nodes - 1]]
        self._host_delay = (np.minimum(host_slack, usual_host + excess) - ours).clip(0)
        self._delay = (np.minimum(slack, (usual + excess)[later]) - ours[later]).clip(0)
        self._overlap = np.minimum(slack, 0)
        self._name_delays(tail_phase, held, preempted=tightest[1 + held] == _NO_EDGE)

    def _tail_phases(self) -> Column:
        """For each wait, the phase of what was left once all that it depended on had ended."""
        ledger, waits = self._ledger, self._waits
        if ledger.is_whole:
            return ledger.tails.phase
        phase = np.where(is_any(waits.kind, WaitKind.WAIT), Phase.SYNC, Phase.HOST)
        phase[ledger.threads.targets.wait] = Phase.SYNC
        keeps = is_any(waits.kind, WaitKind.HELD) | (self._own.last != MISSING)
        phase[keeps] = self._calls.phase[waits.call[keeps]]
        followed = np.full(len(self._calls) + 1, MISSING)
        followed[ledger.waits.call] = ledger.tails.phase
        stated = look_up(followed[:-1], waits.call)
        return np.where(stated == MISSING, phase, stated)

    def _name_delays(self, tail_phase: Column, held: Column, preempted: Column) -> None:
        """Decide which phase's factor scales each node's delay."""
        ledger, first = self._ledger, self._first_command
        self._delay_phase = np.full(len(self._host_delay), Phase.LATENCY, np.int8)
        self._delay_phase[1 : first - 1] = tail_phase
        # A call that no command's end set free had lost its core to a kernel.
        self._delay_phase[1 + held[preempted]] = Phase.KERNEL
        self._held, self._preempted = held[~preempted], held[preempted]
        kernels = ledger.graph.running[
            is_any(self._commands.phase[ledger.graph.running], Phase.KERNEL)
        ]
        self._preempting = latest(kernels, ledger.graph.start, self._waits.end[self._preempted])
        blind_transfers = ledger.own_transfer[ledger.blind & (ledger.own_transfer != MISSING)]
        self._delay_phase[first + blind_transfers] = Phase.OTHER
        self._delay_phase[first + self._page_migrations()] = Phase.KERNEL

    def _page_migrations(self) -> Column:
        """The transfers with no call that began inside a kernel, whose faults set their pace."""
        graph, is_kernel = self._ledger.graph, is_any(self._commands.phase, Phase.KERNEL)
        rows = graph.unseen[graph.timed[graph.unseen] & ~is_kernel[graph.unseen]]
        if not len(rows):
            return rows
        kernel = latest(graph.running[is_kernel[graph.running]], graph.start, graph.start[rows])
        return rows.compress(look_up(graph.end, kernel) > graph.start[rows])

    def _unheld_launch_ns(self) -> int:
        """The mean, since in a stream of launches the slow ones add up too."""
        calls, rows = self._calls, self._ledger.followed.copy()
        rows[self._waits.call[self._waits.call != MISSING]] = False
        rows &= is_any(calls.phase, Phase.LAUNCH) & is_any(calls.op, Op.ENQUEUE)
        ns = calls.end[rows] - calls.start[rows]
        return int(np.minimum(ns, _MAX_USUAL_NS).mean()) if len(ns) else 0


def _times(factor: Column, more: Column | None) -> Column:
    return factor if more is None else factor * more


def _usual(delays: Column) -> int:
    return int(np.clip(median(delays), 0, _MAX_USUAL_NS))
