"""The ledger: every nanosecond of the recording's thread belongs to exactly one phase."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from offload_nb.analysis.arrays import following, is_any, look_up, running_total, shifted, sum_by
from offload_nb.analysis.ledger.command_graph import CommandGraph
from offload_nb.analysis.ledger.waits import WaitKind, claim_commands, find_waits
from offload_nb.model import MISSING, Op, Phase, Recording, Table
from offload_nb.model.columns import Column, column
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


def join(*parts: Segments) -> Segments:
    columns = [part.columns() for part in parts]
    return Segments(**{name: np.concatenate([c[name] for c in columns]) for name in columns[0]})


class Ledger:
    """Thread 0's time falls into host gaps, plain calls and waits; only waits need splitting."""

    def __init__(self, recording: Recording, wall_ns: int) -> None:
        self.recording = recording
        self.wall_ns = wall_ns
        self.graph = CommandGraph(recording)
        self.waits, self.targets = find_waits(recording, self.graph)
        self.claims = claim_commands(recording, self.graph, self.waits, self.targets)

    @cached_property
    def phase_ns(self) -> Column:
        calls = self.recording.calls
        plain_ns = np.where(self._is_plain, calls.end - calls.start, 0)
        totals = sum_by(calls.phase, plain_ns, len(Phase))
        for pieces in self._split_waits:
            totals += pieces.by_phase()
        totals[Phase.HOST] += self.wall_ns - totals.sum()
        return totals

    @cached_property
    def own_calls(self) -> Column:
        """The rows of thread 0's calls."""
        return np.flatnonzero(self.recording.calls.thread == 0)

    @cached_property
    def command_site(self) -> Column:
        return look_up(self.recording.calls.site, self.recording.commands.call)

    @cached_property
    def plain_calls(self) -> Segments:
        calls, rows = self.recording.calls, np.flatnonzero(self._is_plain)
        return Segments(
            calls.start[rows], calls.end[rows], calls.phase[rows], rows, site=calls.site[rows]
        )

    @cached_property
    def gap_sites(self) -> tuple[Column, Column]:
        """The last line seen before each host gap, and the first after it."""
        sites = self.recording.calls.site[self.own_calls]
        known = sites != MISSING
        seen = running_total(known)
        return look_up(sites[known], seen - 1), look_up(sites[known], seen)

    @cached_property
    def gap_bounds(self) -> tuple[Column, Column]:
        """The host time before each call of thread 0 and after the last, even where it is nil."""
        calls, rows = self.recording.calls, self.own_calls
        return np.append(0, calls.end[rows]), np.append(calls.start[rows], self.wall_ns)

    @cached_property
    def gaps(self) -> Segments:
        """The host time, in order, with a row for each of `gap_bounds`."""
        return Segments(*self.gap_bounds)

    @cached_property
    def wait_pieces(self) -> Segments:
        """The inside of the waits, in no order."""
        pieces = join(*(part.take(np.flatnonzero(part.ns)) for part in self._split_waits))
        site = look_up(self.command_site, pieces.command)
        site = np.where(site == MISSING, self.recording.calls.site[pieces.call], site)
        return Segments(**{**pieces.columns(), "site": site})

    @cached_property
    def segments(self) -> Segments:
        """The whole wall time, in order."""
        every = join(self.gaps, self.plain_calls, self.wait_pieces)
        real = np.flatnonzero(every.ns > 0)
        return every.take(real[np.argsort(every.start[real], kind="stable")])

    @property
    def tails(self) -> Segments:
        """Of each wait, what was left once all that it depended on had ended."""
        return self._split_waits[-1]

    @cached_property
    def call_ns(self) -> Column:
        """The time that each call spent on its own work, rather than waiting."""
        calls, (gaps, _, tails) = self.recording.calls, self._split_waits
        only_waits = is_any(calls.op, Op.FINISH, Op.WAIT)
        ns = calls.end - calls.start
        ns[self.waits.call] = 0
        for part in (gaps, tails):
            own = np.flatnonzero(part.phase == calls.phase[part.call])
            np.add.at(ns, part.call[own], part.ns[own])
        ns[only_waits] = 0
        return ns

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

    @cached_property
    def blocks(self) -> Column:
        """Which calls are enqueues of thread 0 that waited for their own commands."""
        blocks = np.zeros(len(self.recording.calls), bool)
        blocks[self.waits.call[is_any(self.waits.kind, WaitKind.BLOCKING)]] = True
        return blocks

    @cached_property
    def own_wait(self) -> Column:
        """For each command, the blocking transfer whose own work it is.

        Those are the commands with which the call ends, as far back as they have its phase.
        """
        calls, commands = self.recording.calls, self.recording.commands
        own = np.full(len(commands), MISSING, np.int32)
        rows = np.flatnonzero(look_up(self.blocks, commands.call, False))
        wait = np.searchsorted(self.waits.call, commands.call[rows])
        differs = commands.phase[rows] != calls.phase[commands.call[rows]]
        last_other = np.full(len(self.waits), MISSING)
        last_other[wait[differs]] = rows[differs]
        own[rows] = np.where(rows > last_other[wait], wait, MISSING)
        return own

    @cached_property
    def own_transfer(self) -> Column:
        """The last command of each wait that is a blocking transfer."""
        own = np.full(len(self.waits), MISSING, np.int32)
        rows = np.flatnonzero(self.own_wait != MISSING)
        own[self.own_wait[rows]] = rows
        return own

    @cached_property
    def _is_plain(self) -> Column:
        plain: Column = self.recording.calls.thread == 0
        plain[self.waits.call] = False
        return plain

    @cached_property
    def _split_waits(self) -> tuple[Segments, Segments, Segments]:
        """Each wait as the gaps before commands, the commands' runs, and a tail."""
        waits = self.waits
        wait, command, start, end = self._runs()
        call = waits.call[wait]
        idle_from = np.maximum(shifted(end, 0), waits.start[wait])
        # Until its own kernel starts, a held launch is still launching it.
        launching = self.recording.commands.call[command] == call
        launching &= is_any(waits.kind[wait], WaitKind.HELD)
        idle = np.where(launching, np.int8(Phase.LAUNCH), self._idle_phase(Phase.LATENCY)[wait])
        gaps = Segments(idle_from, start, idle, call, command)
        runs = Segments(start, end, self.recording.commands.phase[command], call, command)

        last = np.flatnonzero(wait != following(wait, MISSING))
        tail_start, charged = waits.start.copy(), np.full(len(waits), MISSING, np.int32)
        tail_start[wait[last]], charged[wait[last]] = end[last], command[last]
        phase = self._idle_phase(Phase.SYNC)
        # A transfer or a held call keeps the rest, unless untimed work may have taken it.
        keeps = np.flatnonzero(is_any(waits.kind, WaitKind.HELD) | (self.own_transfer != MISSING))
        own = self.own_transfer[keeps]
        charged[keeps] = own
        keeps = keeps[(own == MISSING) | ~self.blind[keeps] | self.graph.timed[own]]
        phase[keeps] = self.recording.calls.phase[waits.call[keeps]]
        return gaps, runs, Segments(tail_start, waits.end, phase, waits.call, charged)

    def _runs(self) -> tuple[Column, Column, Column, Column]:
        """Inside the waits, the stretches for which one command is the last of them to end."""
        waits, graph = self.waits, self.graph
        wait, command = self.claims.wait, self.claims.command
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

    def _idle_phase(self, usual: Phase) -> Column:
        """For each wait, the phase of the time in which no timed command ran."""
        phase = np.full(len(self.waits), usual, np.int8)
        phase[self.blind] = Phase.OTHER
        phase[is_any(self.recording.calls.phase[self.waits.call], Phase.PROFILER)] = Phase.PROFILER
        return phase
