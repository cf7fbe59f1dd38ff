"""Which steps of a thread waited, and for which commands."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any
from offload_nb.analysis.ledger.command_graph import NOBODY, CommandGraph
from offload_nb.analysis.ledger.finishes import find_finished
from offload_nb.analysis.ledger.implicit_waits import find_implicit_waits
from offload_nb.analysis.ledger.inferred_waits import InferredWaits
from offload_nb.analysis.ledger.path import Steps
from offload_nb.analysis.ledger.stacks import own_sites
from offload_nb.model import MISSING, Flag, Op, Recording, Table
from offload_nb.model.columns import Column, column, grouped, look_up


class WaitKind(IntEnum):
    WAIT = 0  # a finish, or a wait for events
    BLOCKING = 1  # an enqueue that waits for its own commands, such as a blocking transfer
    HELD = 2  # an enqueue or a release that the driver held
    INFERRED = 3  # outside any call: for a thread or a process, or by polling


@dataclass(frozen=True, eq=False)
class Waits(Table):
    """The steps that waited, in their order."""

    call: Column = column(np.int32)  # missing if it is inferred
    start: Column = column(np.int64)
    end: Column = column(np.int64)
    kind: Column = column(np.int8)
    thread: Column = column(np.int32, 0)
    stack: Column = column(np.int32)
    site: Column = column(np.int32)
    follows: Column = column(np.int32)  # the thread that ended an inferred wait
    parent: Column = column(np.int32)  # the inferred wait of another thread that it lies in
    step: Column = column(np.int32)


@dataclass(frozen=True, eq=False)
class Targets(Table):
    """Pairs of a wait and a command that it depends on."""

    wait: Column = column(np.int32)
    command: Column = column(np.int32)


class WaitingCalls:
    """The calls among some steps that waited, and the commands that they name."""

    def __init__(self, recording: Recording, graph: CommandGraph, steps: Steps) -> None:
        self._recording, self._graph = recording, graph
        calls, awaits, made_by = recording.calls, recording.awaits, recording.commands.call
        among = np.zeros(len(calls) + 1, bool)
        among[steps.call] = True
        self._kind = kind = np.full(len(calls), MISSING, np.int8)
        kind[awaits.call] = WaitKind.HELD
        kind[is_any(calls.op, Op.FINISH, Op.WAIT)] = WaitKind.WAIT
        own = np.flatnonzero(look_up(has_flag(calls.flags, Flag.BLOCKING), made_by, False))
        kind[made_by[own]] = WaitKind.BLOCKING
        held, blockers = find_implicit_waits(recording, graph, among[:-1])
        kind[held] = WaitKind.HELD
        self._named = [(awaits.call, awaits.command), (made_by[own], own), (held, blockers)]

    def waits(self, steps: Steps, inferred: InferredWaits) -> Waits:
        """Those among these steps, which are some of the ones that it was made from."""
        calls = self._recording.calls
        kind = look_up(self._kind, steps.call, WaitKind.INFERRED)
        rows = np.flatnonzero(kind != MISSING)
        steps, kind = steps.take(rows), kind[rows]
        stack, site = look_up(calls.stack, steps.call), look_up(calls.site, steps.call)
        waits = Waits(
            steps.call, steps.start, steps.end, kind, steps.thread, stack, site, step=rows
        )
        if not len(inferred):
            return waits
        own = np.flatnonzero(steps.inferred != MISSING)
        stack[own] = inferred.stack[steps.inferred[own]]
        site[own] = look_up(own_sites(self._recording.stacks), stack[own])
        position = np.full(len(inferred), MISSING)
        position[steps.inferred[own]] = own
        follows, parent = look_up(inferred.follows, steps.inferred), look_up(position, steps.inside)
        return replace(waits, follows=follows, parent=parent)

    def targets(self, waits: Waits, inferred: Targets, group: Column) -> Targets:
        """The commands that each wait names directly. Those of inferred waits are given.

        Of the finishes in one `group`, only the first to cover a command need name it.
        """
        calls = self._recording.calls
        finishes = np.flatnonzero(is_any(look_up(calls.op, waits.call), Op.FINISH))
        pairs = [
            find_finished(
                self._recording, self._graph, np.sort(waits.call[finishes[rows]], kind="stable")
            )
            for _, rows in grouped(group[finishes])
        ]
        call, command = map(np.concatenate, zip(*pairs, *self._named, strict=True))
        wait_of_call = np.full(len(calls) + 1, MISSING, np.int32)
        wait_of_call[waits.call] = np.arange(len(waits))
        wait = np.concatenate([wait_of_call[call], inferred.wait], dtype=np.int32)
        command = np.concatenate([command, inferred.command], dtype=np.int32)
        real = (wait != MISSING) & (command != MISSING)
        return Targets(wait=wait[real], command=command[real])


class OwnTransfers(NamedTuple):
    """The commands with which a blocking call ends, as far back as they have its phase."""

    wait: Column  # for each command, the wait whose own work it is
    last: Column  # for each wait, the last of them


def find_own_transfers(recording: Recording, waits: Waits) -> OwnTransfers:
    calls, commands = recording.calls, recording.commands
    own = OwnTransfers(*(np.full(len(rows), MISSING, np.int32) for rows in (commands, waits)))
    blocking = np.flatnonzero(is_any(waits.kind, WaitKind.BLOCKING))
    if not len(blocking):
        return own
    wait_of_call = np.full(len(calls) + 1, MISSING, np.int32)
    wait_of_call[waits.call[blocking]] = blocking
    rows = np.flatnonzero(wait_of_call[commands.call] != MISSING)
    wait = wait_of_call[commands.call[rows]]
    differs = commands.phase[rows] != calls.phase[commands.call[rows]]
    last_other = np.full(len(waits), MISSING)
    last_other[wait[differs]] = rows[differs]
    rows, wait = rows[rows > last_other[wait]], wait[rows > last_other[wait]]
    own.wait[rows], own.last[wait] = wait, rows
    return own


def claim_commands(
    recording: Recording, graph: CommandGraph, waits: Waits, direct: Targets
) -> Targets:
    """Pair each command with the first wait that depends on it, however indirectly.

    That wait outlasts the command, so no later one can have been held up by it. This is what
    keeps the ledger linear. A wait that failed or returned early leaves its claims open.
    """
    cut_short = look_up(recording.calls.error, waits.call, 0) != 0
    cut_short[direct.wait[graph.end[direct.command] > waits.end[direct.wait]]] = True
    claims = _first_claims(graph, direct)
    if not cut_short.any():
        return claims
    sound = _first_claims(graph, direct.take(~cut_short[direct.wait]))
    over_at = np.full(len(graph.end), NOBODY, np.int32)
    over_at[sound.command] = sound.wait
    still_open = cut_short[direct.wait] & (direct.wait < over_at[direct.command])
    parts = (direct.take(still_open), claims.take(cut_short[claims.wait]), sound)
    return Targets(
        wait=np.concatenate([part.wait for part in parts]),
        command=np.concatenate([part.command for part in parts]),
    )


def _first_claims(graph: CommandGraph, direct: Targets) -> Targets:
    claims = np.full(len(graph.end), NOBODY, np.int32)
    np.minimum.at(claims, direct.command, direct.wait)
    claims = graph.spread(claims)
    claimed = np.flatnonzero(claims != NOBODY)
    return Targets(wait=claims[claimed], command=claimed)
