"""Which calls of the recording's thread waited, and for which commands."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any, look_up
from offload_nb.analysis.ledger.command_graph import NOBODY, CommandGraph
from offload_nb.analysis.ledger.implicit_waits import find_implicit_waits
from offload_nb.model import MISSING, Flag, Op, Recording, Table
from offload_nb.model.columns import Column, column


class WaitKind(IntEnum):
    WAIT = 0  # a finish, or a wait for events
    TRANSFER = 1  # a blocking transfer or map
    HELD = 2  # an enqueue or a release that the driver held


@dataclass(frozen=True, eq=False)
class Waits(Table):
    """The calls of thread 0 that waited, in order."""

    call: Column = column(np.int32)
    start: Column = column(np.int64)
    end: Column = column(np.int64)
    kind: Column = column(np.int8)


@dataclass(frozen=True, eq=False)
class Targets(Table):
    """Pairs of a wait and a command that it depends on."""

    wait: Column = column(np.int32)
    command: Column = column(np.int32)


def find_waits(recording: Recording, graph: CommandGraph) -> tuple[Waits, Targets]:
    """The waits, and the commands that each names directly."""
    calls, awaits = recording.calls, recording.awaits
    kind = np.full(len(calls), MISSING, np.int8)
    kind[is_any(calls.op, Op.FINISH, Op.WAIT)] = WaitKind.WAIT
    blocking = np.flatnonzero(has_flag(calls.flags, Flag.BLOCKING))
    if len(blocking):
        blocking = blocking[graph.of_call[blocking] != MISSING]
    kind[blocking] = WaitKind.TRANSFER
    held, holders = find_implicit_waits(recording, graph)
    kind[held] = WaitKind.HELD
    rows = np.flatnonzero((kind != MISSING) & (calls.thread == 0))
    waits = Waits(call=rows, start=calls.start[rows], end=calls.end[rows], kind=kind[rows])

    finishes, finished = _finished(recording, graph, rows[is_any(calls.op[rows], Op.FINISH)])
    wait_of_call = np.full(len(calls), MISSING, np.int32)
    wait_of_call[rows] = np.arange(len(rows))
    own = graph.of_call[blocking] if len(blocking) else blocking
    wait = wait_of_call[np.concatenate([finishes, awaits.call, blocking, held])]
    command = np.concatenate([finished, awaits.command, own, holders])
    real = (wait != MISSING) & (command != MISSING)
    return waits, Targets(wait=wait[real], command=command[real])


def claim_commands(
    recording: Recording, graph: CommandGraph, waits: Waits, direct: Targets
) -> Targets:
    """Pair each command with the first wait that depends on it, however indirectly.

    That wait outlasts the command, so no later one can have been held up by it. This is what
    keeps the ledger linear. A wait that failed or returned early leaves its claims open.
    """
    cut_short = recording.calls.error[waits.call] != 0
    cut_short[direct.wait[graph.end[direct.command] > waits.end[direct.wait]]] = True
    claims = _first_claims(graph, direct)
    if not cut_short.any():
        return claims
    parts = (
        direct.take(cut_short[direct.wait]),
        claims.take(cut_short[claims.wait]),
        _first_claims(graph, direct.take(~cut_short[direct.wait])),
    )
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


def _finished(recording: Recording, graph: CommandGraph, finishes: Column) -> tuple[Column, Column]:
    """Pairs of a finish and a command of its queue, enough to imply all the others."""
    calls, commands = recording.calls, recording.commands
    if not len(finishes) or not len(commands):
        return finishes[:0], finishes[:0]
    # One key orders by queue and then by call; a command with no call came before them all.
    stride = np.int64(len(calls) + 1)
    finishes = finishes[np.argsort(calls.queue[finishes], kind="stable")]
    finish_keys = calls.queue[finishes] * stride + finishes
    rows = graph.by_queue
    command_keys = np.maximum.accumulate(commands.queue[rows] * stride + commands.call[rows])

    # The last command of an in-order queue stands for all of it; other queues list each one.
    last = look_up(rows, np.searchsorted(command_keys, finish_keys) - 1)
    loose = ~graph.in_order[rows]
    next_finish = look_up(finishes, np.searchsorted(finish_keys, command_keys[loose], "right"))
    call, command = np.append(finishes, next_finish), np.append(last, rows[loose])
    queue = commands.queue[command]
    real = (call != MISSING) & (command != MISSING) & (queue == calls.queue[call])
    real &= queue != MISSING
    return call[real], command[real]
