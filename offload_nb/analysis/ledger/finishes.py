"""The commands that a finish waits for: those of a queue, of a device, or of every device."""

import numpy as np

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.ledger.command_graph import CommandGraph
from offload_nb.model import MISSING, Recording, Role
from offload_nb.model.columns import Column, look_up

Pairs = tuple[Column, Column]  # calls, and a command for each


def find_finished(recording: Recording, graph: CommandGraph, finishes: Column) -> Pairs:
    """Pairs of one of these finishes and a command, enough to imply all the others."""
    if not len(finishes) or not len(recording.commands):
        return finishes[:0], finishes[:0]
    calls = recording.calls
    wide = calls.queue[finishes] == MISSING
    pairs = [] if wide.all() else [_of_queues(recording, graph, finishes[~wide])]
    whole_process = calls.device[finishes] == MISSING
    # One number stands for a process and a device, or a process and all its devices.
    stride = len(recording.devices) + 1
    for chosen, device in ((whole_process, MISSING), (~whole_process, graph.device)):
        if len(rows := finishes[wide & chosen]):
            scope = calls.process[rows] * stride + calls.device[rows] + 1
            pairs += _of_scopes(recording, graph, rows, scope, graph.process * stride + device + 1)
    call, command = zip(*pairs, strict=True)
    return np.concatenate(call), np.concatenate(command)


def _of_queues(recording: Recording, graph: CommandGraph, finishes: Column) -> Pairs:
    calls, commands = recording.calls, recording.commands
    # One key orders by queue and then by call.
    stride = np.int64(len(calls) + 1)
    finishes = finishes[np.argsort(calls.queue[finishes], kind="stable")]
    finish_keys = calls.queue[finishes] * stride + finishes
    rows = graph.by_queue
    command_keys = commands.queue[rows] * stride + graph.after_call[rows]

    # The last command of an in-order queue stands for all of it; other queues list each one.
    last = look_up(rows, np.searchsorted(command_keys, finish_keys) - 1)
    loose = ~graph.in_order[rows]
    next_finish = look_up(finishes, np.searchsorted(finish_keys, command_keys[loose], "right"))
    call, command = np.append(finishes, next_finish), np.append(last, rows[loose])
    real = (call != MISSING) & (command != MISSING) & (commands.queue[command] == calls.queue[call])
    return call[real], command[real]


def _of_scopes(
    recording: Recording, graph: CommandGraph, finishes: Column, scope: Column, scopes: Column
) -> list[Pairs]:
    """`scope` is that of each finish, and `scopes` that of each command.

    Each command finds its finish, since a list of every queue for each finish would be quadratic:
    the next one, and the next that saw it end, in case the first failed or returned early.
    """
    calls, commands = recording.calls, recording.commands
    rows = np.flatnonzero(~is_any(commands.role, Role.USER_EVENT))
    returned = np.maximum.accumulate(calls.end[finishes])
    outlasting = look_up(finishes, np.searchsorted(returned, graph.end[rows]), len(calls))
    first = graph.after_call[rows] + 1
    stride = np.int64(len(calls) + 1)

    def next_finish(chosen: Column, earliest: Column) -> Column:
        keys = np.sort(scope[chosen] * stride + finishes[chosen])
        found = look_up(keys, np.searchsorted(keys, scopes[rows] * stride + earliest))
        return np.where(found // stride == scopes[rows], found % stride, MISSING)

    nearest = next_finish(np.ones(len(finishes), bool), first)
    sound = next_finish(calls.error[finishes] == 0, np.maximum(first, outlasting))
    sound[sound == nearest] = MISSING
    return [(call[call != MISSING], rows[call != MISSING]) for call in (nearest, sound)]
