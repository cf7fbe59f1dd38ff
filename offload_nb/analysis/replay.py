"""Replaying a recording with other durations.

The nodes of a graph are the ends of commands and of waits. An edge says that one comes no
sooner than so long after another: through host order, queue order or a wait list. The longest
path is the wall time, and with nothing changed it is the recorded one exactly.
"""

from dataclasses import dataclass, field

import numpy as np

from offload_nb.analysis.arrays import is_any, look_up, median, running_total
from offload_nb.analysis.ledger import Ledger
from offload_nb.analysis.longest_path import Graph, longest_path
from offload_nb.analysis.waits import WaitKind
from offload_nb.model import MISSING, Op, Phase, Role
from offload_nb.model.columns import Column

# A usual delay is learnt from the recording. This keeps one compilation from passing for it.
_MAX_USUAL_NS = 100_000
_ORIGIN = 0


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
    """Nodes are numbered: the origin, the waits, the end of the recording, the commands.

    All but the origin hang from the host's progress by one edge, and from commands by any number.
    """

    def __init__(self, ledger: Ledger, call_ns: Column) -> None:
        self._ledger = ledger
        self._calls, self._commands = ledger.recording.calls, ledger.recording.commands
        self._call_ns = call_ns
        self._first_command = len(ledger.waits) + 2
        self._blocking = ledger.own_transfer[ledger.own_transfer != MISSING]
        start, end = self._command_spans()
        self._command_ns = end - start
        self._anchor_to_host(start)
        self._link(start, end)

    def wall_ns(self, change: Change) -> float:
        """How long the changed program would take."""
        waits, factor = self._ledger.waits, change.phase_factor
        call_factor = factor[self._calls.phase]
        command_factor = factor[self._commands.phase]
        if change.call_factor is not None:
            call_factor *= change.call_factor
        if change.command_factor is not None:
            command_factor *= change.command_factor
        own = self._blocking
        command_factor[own] = np.minimum(command_factor[own], call_factor[self._commands.call[own]])

        length = np.append(np.zeros(self._first_command), self._command_ns * command_factor)
        delay_factor = factor[self._delay_phase]
        held = np.flatnonzero(is_any(waits.kind, WaitKind.HELD))
        delay_factor[1 + held] = call_factor[waits.call[held]]
        skipped = np.zeros(len(length), bool)
        if change.skip_wait is not None:
            skipped[1 : 1 + len(waits)] = change.skip_wait[waits.call]
            delay_factor[skipped] = 0
        if change.skip_delay is not None:
            delay_factor[self._first_command :][change.skip_delay] = 0

        from_host = self._host_time(change, call_factor) + self._host_delay * delay_factor + length
        to = self._later
        from_command = self._delay * delay_factor[to] + self._overlap + length[to]
        from_command[skipped[to]] = -np.inf
        weight = np.append(from_host[1:], from_command)[self._edge_order]
        return longest_path(Graph(self._source, self._target, weight, self._last))

    def _host_time(self, change: Change, call_factor: Column) -> Column:
        """For each node, the host's own time since the wait that it hangs from."""
        ledger, rows = self._ledger, self._ledger.own_calls
        gap_start, gap_end = ledger.gap_bounds
        steps = (gap_end - gap_start).astype(float)
        if change.host_cut is not None:
            steps[:-1] = np.maximum(steps[:-1] - change.host_cut[rows], 0)
        steps *= change.phase_factor[Phase.HOST]
        plain_ns = self._call_ns * call_factor
        plain_ns[ledger.waits.call] = 0
        steps[1:] += plain_ns[rows]
        progress = running_total(steps)
        since_wait = progress[self._step] - progress[self._step[self._anchor]]
        lead = self._lead * look_up(call_factor, self._lead_call, 1)
        if self._aside.size:
            lead[self._aside] -= self._aside_early * change.phase_factor[Phase.HOST]
        host_time: Column = np.maximum(since_wait + lead, 0)
        return host_time

    def _command_spans(self) -> tuple[Column, Column]:
        """When each command ran, with a blocking transfer taking all its own time."""
        calls, commands, work = self._calls, self._commands, self._ledger.work
        start, end = work.start.copy(), work.end.copy()
        events = is_any(commands.role, Role.USER_EVENT)
        start[events] = end[events]
        call = commands.call[self._blocking]
        end[self._blocking] = calls.end[call]
        start[self._blocking] = calls.end[call] - self._call_ns[call]

        # An untimed command only passes its dependencies on: it ends as soon as it could.
        untimed = end == MISSING
        if untimed.any():
            end[untimed] = look_up(calls.start, commands.call[untimed], 0)
            later, earlier = (side[untimed[work.edges[0]]] for side in work.edges)
            order, ends = np.argsort(later, kind="stable"), end.tolist()
            for command, on in zip(later[order].data, earlier[order].data, strict=True):
                ends[command] = max(ends[command], ends[on])
            end = np.array(ends, np.int64)
            start[untimed] = end[untimed]
        return start, end

    def _anchor_to_host(self, start: Column) -> None:
        """Find where on thread 0 each node was set going, as a step of the host's progress."""
        ledger, calls, commands = self._ledger, self._calls, self._commands
        waits, call = ledger.waits, commands.call
        issued = np.minimum(look_up(calls.start, call, 0), start)
        events = is_any(commands.role, Role.USER_EVENT)
        issued[events] = start[events]
        step_of_call = np.cumsum(calls.thread == 0)
        step = look_up(step_of_call, call, 0)
        lead = np.minimum(look_up(self._call_ns, call, 0), start - issued)
        lead[self._blocking] = 0

        # What other threads issue keeps its place beside thread 0: so long before a call of its
        # starts, or so long after.
        aside = np.flatnonzero(events | (look_up(calls.thread, call, 0) != 0))
        gap_start, gap_end = ledger.gap_bounds
        gap = np.searchsorted(gap_start, issued[aside], side="right") - 1
        step[aside] = gap + 1
        lead[aside] = np.maximum(issued[aside] - gap_end[gap], 0)
        self._aside = self._first_command + aside
        self._aside_early = np.maximum(gap_end[gap] - issued[aside], 0)
        self._issued = issued + lead
        self._issued[aside] = issued[aside]

        wait_step = step_of_call[waits.call]
        self._step = np.concatenate([[0], wait_step, [len(gap_start)], step])
        self._anchor = np.searchsorted(wait_step, self._step)
        self._lead = np.append(np.zeros(self._first_command, np.int64), lead)
        self._lead_call = np.append(np.full(self._first_command, MISSING, np.int32), call)
        self._lead_call[self._aside] = MISSING

    def _link(self, start: Column, end: Column) -> None:
        """Make the edges, and sort them so that each leaves a node whose time is settled."""
        ledger, waits, first = self._ledger, self._ledger.waits, self._first_command
        wall = ledger.wall_ns
        begins = np.concatenate([[0], waits.end, [wall], start])
        ends = np.concatenate([[0], waits.end, [wall], end])
        later, earlier = ledger.work.edges
        sinks = np.flatnonzero(np.bincount(earlier, minlength=len(end)) == 0)
        later = np.concatenate(
            [1 + ledger.targets.wait, np.full(len(sinks), first - 1), first + later]
        )
        earlier = first + np.concatenate([ledger.targets.command, sinks, earlier])

        rank = self._rank(ends)
        forward = rank[earlier] < rank[later]  # all are, unless timestamps contradict the order
        later, earlier = later[forward], earlier[forward]
        host_slack = begins - np.concatenate([[0], waits.start, [wall], self._issued])
        self._set_delays(host_slack, later, begins[later] - ends[earlier])

        target = np.append(rank[1:], rank[later])
        self._edge_order = np.argsort(target, kind="stable")
        self._target = target[self._edge_order]
        self._source = rank[np.append(self._anchor[1:], earlier)[self._edge_order]]
        self._later, self._last = later, int(rank[first - 1])

    def _rank(self, ends: Column) -> Column:
        """The place of each node in time; at one instant, in the order of their calls."""
        steps = 2 * self._step
        steps[: self._first_command] += 1
        steps[_ORIGIN] = -1
        order = np.argsort(steps, kind="stable")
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
        tightest = np.full(len(host_slack), np.iinfo(np.int64).max // 2)
        np.minimum.at(tightest, later, slack)
        by_host = host_slack <= tightest
        explicit = 1 + np.flatnonzero(is_any(ledger.waits.kind, WaitKind.WAIT))
        enqueued = is_any(look_up(self._calls.op, self._commands.call), Op.ENQUEUE)
        enqueued[self._blocking] = False
        timed = first + np.flatnonzero(enqueued & ledger.work.timed)

        usual_host, usual = np.zeros((2, len(host_slack)), np.int64)
        for nodes in (explicit, timed):
            usual_host[nodes] = _usual(host_slack[nodes[by_host[nodes]]])
            usual[nodes] = _usual(tightest[nodes[~by_host[nodes]]])
        excess = np.maximum(np.minimum(host_slack - usual_host, tightest - usual), 0)
        self._host_delay = np.minimum(host_slack, usual_host + excess)
        self._delay = np.clip(slack, 0, (usual + excess)[later])
        self._overlap = np.minimum(slack, 0)

        self._delay_phase = np.full(len(host_slack), Phase.LATENCY, np.int8)
        self._delay_phase[1 : first - 1] = ledger.tails.phase
        blind_transfers = ledger.own_transfer[ledger.blind & (ledger.own_transfer != MISSING)]
        self._delay_phase[first + blind_transfers] = Phase.OTHER


def _usual(delays: Column) -> int:
    return int(np.clip(median(delays), 0, _MAX_USUAL_NS))
