"""The ledger: every nanosecond of the wall time belongs to exactly one phase."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from offload_nb.analysis.arrays import following, is_any, shifted, sum_by
from offload_nb.analysis.ledger.command_graph import CommandGraph
from offload_nb.analysis.ledger.overhead import Overhead
from offload_nb.analysis.ledger.path import Steps, find_path
from offload_nb.analysis.ledger.threads import Threads
from offload_nb.analysis.ledger.waits import (
    OwnTransfers,
    Targets,
    WaitKind,
    claim_commands,
    find_own_transfers,
)
from offload_nb.model import MISSING, Op, Phase, Recording, Table
from offload_nb.model.columns import Column, column, look_up
from offload_nb.model.events import NOT_RECORDED


@dataclass(frozen=True, eq=False)
class Segments(Table):
    """Stretches of time, each with its phase and whom it is charged to."""

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    phase: Column = column(np.int8, Phase.HOST)
    call: Column = column(np.int32)  # missing for host time, and in an inferred wait
    command: Column = column(np.int32)  # the one waited for
    site: Column = column(np.int32)  # missing for host time
    thread: Column = column(np.int32, 0)  # the one that the ledger is following
    wait: Column = column(np.int32)  # the innermost inferred wait that it lies in

    @property
    def ns(self) -> Column:
        lengths: Column = self.end - self.start
        return lengths

    def by_phase(self) -> Column:
        return sum_by(self.phase, self.ns, len(Phase))


class Ledger:
    """The followed time falls into host gaps, plain calls and waits; only waits need splitting.

    The recorders' estimated cost is then cut out of all three.

    Attributes:
        waits: Those on the path, by `start`. One for a thread holds the waits that follow it.
    """

    def __init__(self, recording: Recording, wall_ns: int) -> None:
        self.recording = recording
        self.wall_ns = wall_ns
        self.graph = CommandGraph(recording)
        self.threads = threads = Threads(recording, wall_ns, self.graph)
        self.path = path = find_path(threads.time, threads.steps, threads.inference.waits)
        self.is_whole = path.steps is threads.steps  # nothing but the path is depended on
        if self.is_whole:
            steps, self.waits, self.targets = path.steps, threads.waits, threads.targets
        else:
            steps = Steps.joined([path.joins, path.steps])
            steps = steps.take(np.argsort(steps.start, kind="stable"))
            self.waits = threads.waits_among(steps)
            self.targets = threads.targets_among(steps, self.waits, np.zeros(len(self.waits), int))
        self._steps = steps
        self.claims = claim_commands(recording, self.graph, self.waits, self.targets)

    @cached_property
    def phase_ns(self) -> Column:
        steps, overhead = self._steps, self._overhead
        plain_ns = np.where(self._is_plain, steps.end - steps.start - overhead.inside, 0)
        totals = sum_by(look_up(self.recording.calls.phase, steps.call, 0), plain_ns, len(Phase))
        for pieces in (*self._split_waits[:2], self._net_tails):
            totals += pieces.by_phase()
        hidden_ns = overhead.stretch_ns - overhead.exposed_ns
        totals += sum_by(self._phase_behind(overhead.command), hidden_ns, len(Phase))
        totals[Phase.PROFILER] += self.overhead_ns
        totals[Phase.HOST] += self.wall_ns - totals.sum()
        return totals

    @property
    def overhead_ns(self) -> int:
        """By how much the cost that the calls state lengthened the run."""
        return int(self._overhead.exposed_ns.sum())

    @cached_property
    def followed(self) -> Column:
        """Which calls are on the path, if only in part."""
        followed = np.zeros(len(self.recording.calls) + 1, bool)
        followed[self._steps.call] = True
        if len(parts := self.threads.inference.loop_parts):
            followed[parts.call[np.isin(parts.wait, self._steps.inferred)]] = True
        return followed[:-1]

    @cached_property
    def command_site(self) -> Column:
        return look_up(self.recording.calls.site, self.recording.commands.call)

    @cached_property
    def plain_calls(self) -> Segments:
        """All that is neither host time nor in a wait, in no order."""
        calls, rows = self.recording.calls, np.flatnonzero(self._is_plain)
        steps = self._steps.take(rows)
        phase, site = calls.phase[steps.call], calls.site[steps.call]
        steps = replace(steps, end=steps.end - self._overhead.inside[rows])
        plain = self._segments(steps, phase=phase, call=steps.call, site=site)
        cuts = self._overhead_pieces[0]
        return Segments.joined([plain, cuts]) if len(cuts) else plain

    @cached_property
    def gaps(self) -> Segments:
        """The host time around the steps of the path, in order, even where it is nil."""
        gaps = self.path.gaps
        return self._segments(replace(gaps, end=gaps.end - self._overhead.in_gap))

    @cached_property
    def wait_pieces(self) -> Segments:
        """The inside of the waits for commands, in no order."""
        parts = *self._split_waits[:2], self._net_tails, self._overhead_pieces[1]
        pieces = Segments.joined(part.take(np.flatnonzero(part.ns)) for part in parts)
        waits, row = self.waits, pieces.wait
        site = look_up(self.command_site, pieces.command)
        return replace(
            pieces,
            site=np.where(site == MISSING, waits.site[row], site),
            thread=waits.thread[row],
            wait=np.where(pieces.call == MISSING, row, waits.parent[row]),
        )

    @cached_property
    def segments(self) -> Segments:
        """The whole wall time, in order."""
        every = Segments.joined([self.gaps, self.plain_calls, self.wait_pieces])
        real = np.flatnonzero(every.ns > 0)
        return every.take(real[np.argsort(every.start[real], kind="stable")])

    @property
    def tails(self) -> Segments:
        """Of each wait, what was left once all that it depended on had ended."""
        return self._split_waits[-1]

    @cached_property
    def call_ns(self) -> Column:
        """The time that each call spent on its own work, rather than waiting or being recorded."""
        ns: Column = (self.recorded_call_ns - self.recording.calls.overhead).clip(0)
        return ns

    @cached_property
    def recorded_call_ns(self) -> Column:
        """The same, with what recording added."""
        calls, (gaps, _, tails) = self.recording.calls, self._split_waits
        waits = self.waits
        own_ns = np.zeros(len(waits), np.int64)
        for part in (gaps, tails):
            own = np.flatnonzero(part.phase == self._call_phase[part.wait])
            np.add.at(own_ns, part.wait[own], part.ns[own])
        ns = np.append(calls.end - calls.start, 0)
        if not self.is_whole:
            ns[self.threads.waits.call] = self.threads.own_ns()
            uncut = waits.start == look_up(calls.start, waits.call)
            own_ns = np.where(uncut, own_ns, ns[waits.call])
        ns[waits.call] = own_ns
        ns[:-1][is_any(calls.op, Op.FINISH, Op.WAIT)] = 0
        return ns[:-1]

    @cached_property
    def cut_at(self) -> int | None:
        """When a recorder reached its limit, if one did."""
        calls, names = self.recording.calls, self.recording.names
        if NOT_RECORDED not in names:
            return None
        rest = is_any(calls.op, Op.OTHER) & (calls.name == names.index(NOT_RECORDED))
        return int(calls.start[rest].min()) if rest.any() else None

    @cached_property
    def blind(self) -> Column:
        """Which waits depend on untimed or unrecorded work, so that their gaps tell nothing."""
        blind = np.zeros(len(self.waits), bool)
        opaque = self.claims.take(np.flatnonzero(self.graph.opaque[self.claims.command]))
        blind[opaque.wait[self.own_wait[opaque.command] != opaque.wait]] = True
        if self.cut_at is not None:
            blind |= self.waits.start >= self.cut_at
        return blind

    @property
    def own_wait(self) -> Column:
        """For each command, the blocking transfer whose own work it is."""
        return self._own_transfers.wait

    @property
    def own_transfer(self) -> Column:
        """The last command of each wait that is a blocking transfer."""
        return self._own_transfers.last

    @cached_property
    def _own_transfers(self) -> OwnTransfers:
        if self.is_whole:
            return self.threads.own_transfers
        return find_own_transfers(self.recording, self.waits)

    @cached_property
    def _call_phase(self) -> Column:
        return look_up(self.recording.calls.phase, self.waits.call)

    @cached_property
    def _is_plain(self) -> Column:
        plain = np.ones(len(self._steps), bool)
        plain[self.waits.step] = False
        return plain

    @cached_property
    def _overhead(self) -> Overhead:
        steps, waits, (_, runs, tails) = self._steps, self.waits, self._split_waits
        own_ns = steps.end - steps.start
        own_ns[waits.step] = tails.ns
        waited_for = self.graph.last_to_end(self.targets.wait, self.targets.command, len(waits))
        ran = np.flatnonzero(runs.ns)
        waited_for[runs.wait[ran]] = runs.command[ran]
        return Overhead(
            self.recording.calls,
            self.graph,
            steps,
            self.path.gaps,
            own_ns=own_ns,
            waits=waits.step,
            waited_for=waited_for,
        )

    @cached_property
    def _net_tails(self) -> Segments:
        return replace(self.tails, end=self.tails.end - self._overhead.inside[self.waits.step])

    @cached_property
    def _overhead_pieces(self) -> tuple[Segments, Segments]:
        """Those outside waits, and those inside, where `wait` is as in `_split_waits`."""
        rows, start, end, command = self._overhead.pieces()
        steps = self._steps.take(rows)
        site = look_up(self.command_site, command)
        pieces = self._segments(
            replace(steps, start=start, end=end),
            phase=self._phase_behind(command),
            call=steps.call,
            command=command,
            site=np.where(site == MISSING, self.recording.calls.site[steps.call], site),
        )
        in_wait = ~self._is_plain[rows] & (start >= steps.start)
        wait = np.searchsorted(self.waits.step, rows[in_wait])
        return pieces.take(~in_wait), replace(pieces.take(in_wait), wait=wait)

    def _phase_behind(self, command: Column) -> Column:
        """Of the recorders' cost: that of the command which hid it, if one did."""
        return look_up(self.recording.commands.phase, command, Phase.PROFILER)

    def _segments(self, steps: Steps, **columns: Column) -> Segments:
        if len(self.path.joins):
            position = np.full(len(self.threads.inference.waits) + 1, MISSING)
            position[self._steps.inferred[self.waits.step]] = np.arange(len(self.waits))
            columns["wait"] = look_up(position[:-1], steps.inside)
        return Segments(steps.start, steps.end, thread=steps.thread, **columns)

    @cached_property
    def _split_waits(self) -> tuple[Segments, Segments, Segments]:
        """Each wait as the gaps before commands, the commands' runs, and a tail.

        In these alone, `wait` is the wait that was split.
        """
        waits = self.waits
        wait, command, start, end = self._runs()
        call = waits.call[wait]
        idle_from = np.maximum(shifted(end, 0), waits.start[wait])
        # Until its own kernel starts, a held launch is still launching it.
        launching = self.recording.commands.call[command] == call
        launching &= is_any(waits.kind[wait], WaitKind.HELD)
        idle = np.where(launching, np.int8(Phase.LAUNCH), self._idle_phase(Phase.LATENCY)[wait])
        gaps = Segments(idle_from, start, idle, call, command, wait=wait)
        runs = Segments(
            start, end, self.recording.commands.phase[command], call, command, wait=wait
        )

        last = np.flatnonzero(wait != following(wait, MISSING))
        tail_start, charged = waits.start.copy(), np.full(len(waits), MISSING, np.int32)
        tail_start[wait[last]], charged[wait[last]] = end[last], command[last]
        for_threads = waits.call == MISSING
        for_threads[self.targets.wait] = False
        tail_start[for_threads] = waits.end[for_threads]
        phase = self._idle_phase(Phase.SYNC)
        # A transfer or a held call keeps the rest, unless untimed work may have taken it.
        keeps = np.flatnonzero(is_any(waits.kind, WaitKind.HELD) | (self.own_transfer != MISSING))
        own = self.own_transfer[keeps]
        charged[keeps] = own
        keeps = keeps[(own == MISSING) | ~self.blind[keeps] | self.graph.timed[own]]
        phase[keeps] = self._call_phase[keeps]
        rows = np.arange(len(waits), dtype=np.int32)
        return gaps, runs, Segments(tail_start, waits.end, phase, waits.call, charged, wait=rows)

    def _runs(self) -> tuple[Column, Column, Column, Column]:
        """Inside the waits, the stretches for which one command is the last of them to end."""
        waits, graph = self.waits, self.graph
        claims = (
            Targets.joined([self.claims, self._rivals()]) if len(self.path.joins) else self.claims
        )
        wait, command = claims.wait, claims.command
        end = graph.end[command]
        begin = waits.start[wait]
        # A blocking transfer's own time is the tail: its event omits the driver's staging.
        own = (self.own_wait[command] == wait) & ~self.blind[wait]
        rows = np.flatnonzero((end > begin) & ~own)
        wait, command = wait[rows], command[rows]
        end = np.minimum(end[rows], waits.end[wait])
        start = np.clip(graph.start[command], begin[rows], end)

        # Adding the wait's number keeps apart two waits that touch.
        order = np.argsort(start + wait, kind="stable")
        reach = (end + wait)[order]
        order = order[reach > shifted(np.maximum.accumulate(reach), MISSING)]
        start = start[order]
        end = np.minimum(end[order], following(start, np.iinfo(np.int64).max))
        return wait[order], command[order], start, end

    def _rivals(self) -> Targets:
        """Other threads' commands that had the device while a worker's own waited their turn."""
        waits, graph, claims = self.waits, self.graph, self.claims
        claims = claims.take(self.own_wait[claims.command] != claims.wait)
        last = graph.last_to_end(claims.wait, claims.command, len(waits))
        rows = np.flatnonzero((last != MISSING) & (waits.thread != 0))
        command = graph.running
        wait = look_up(rows, np.searchsorted(waits.start[rows], graph.end[command]) - 1)
        wait, command = wait[wait != MISSING], command[wait != MISSING]
        thread = look_up(self.recording.calls.thread, self.recording.commands.call[command])
        rival = (thread != waits.thread[wait]) & (graph.device[command] == graph.device[last[wait]])
        rival &= graph.end[command] < np.minimum(graph.end[last[wait]], waits.end[wait])
        return Targets(wait[rival], command[rival])

    def _idle_phase(self, usual: Phase) -> Column:
        """For each wait, the phase of the time in which no timed command ran."""
        phase = np.full(len(self.waits), usual, np.int8)
        phase[self.blind] = Phase.OTHER
        phase[is_any(self._call_phase, Phase.PROFILER)] = Phase.PROFILER
        return phase
