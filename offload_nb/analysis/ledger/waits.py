"""Which calls of the recording's thread waited, and for which commands."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any, look_up
from offload_nb.analysis.ledger.command_graph import NOBODY, CommandGraph
from offload_nb.analysis.ledger.finishes import find_finished
from offload_nb.analysis.ledger.implicit_waits import find_implicit_waits
from offload_nb.model import MISSING, Flag, Op, Recording, Table
from offload_nb.model.columns import Column, column


class WaitKind(IntEnum):
    WAIT = 0  # a finish, or a wait for events
    BLOCKING = 1  # an enqueue that waits for its own commands, such as a blocking transfer
    HELD = 2  # an enqueue or a release that the driver held
    INFERRED = 3  # outside any call: for a thread or a process, or by polling


@dataclass(frozen=True, eq=False)
class Waits(Table):
    """The calls of thread 0 that waited, in order."""

    call: Column = column(np.int32)  # missing if it is inferred
    start: Column = column(np.int64)
    end: Column = column(np.int64)
    kind: Column = column(np.int8)
    thread: Column = column(np.int32, 0)
    stack: Column = column(np.int32)
    site: Column = column(np.int32)
    follows: Column = column(np.int32)  # the thread that ended an inferred wait
    parent: Column = column(np.int32)  # the inferred wait of another thread that it lies in


@dataclass(frozen=True, eq=False)
class Targets(Table):
    """Pairs of a wait and a command that it depends on."""

    wait: Column = column(np.int32)
    command: Column = column(np.int32)


def find_waits(recording: Recording, graph: CommandGraph) -> tuple[Waits, Targets]:
    """The waits, and the commands that each names directly."""
    calls, awaits, made_by = recording.calls, recording.awaits, recording.commands.call
    kind = np.full(len(calls), MISSING, np.int8)
    kind[awaits.call] = WaitKind.HELD
    kind[is_any(calls.op, Op.FINISH, Op.WAIT)] = WaitKind.WAIT
    own = np.flatnonzero(look_up(has_flag(calls.flags, Flag.BLOCKING), made_by, False))
    kind[made_by[own]] = WaitKind.BLOCKING
    held, blockers = find_implicit_waits(recording, graph)
    kind[held] = WaitKind.HELD
    rows = np.flatnonzero((kind != MISSING) & (calls.thread == 0))
    copied = ("start", "end", "thread", "stack", "site")
    waits = Waits(rows, kind=kind[rows], **{name: getattr(calls, name)[rows] for name in copied})

    finishes, finished = find_finished(recording, graph, rows[is_any(calls.op[rows], Op.FINISH)])
    wait_of_call = np.full(len(calls), MISSING, np.int32)
    wait_of_call[rows] = np.arange(len(rows))
    wait = wait_of_call[np.concatenate([finishes, awaits.call, made_by[own], held])]
    command = np.concatenate([finished, awaits.command, own, blockers])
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
