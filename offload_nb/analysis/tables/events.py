"""The tables with a row per event: calls, commands, transfers and waits."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import has_flag, is_any, sum_by
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import (
    PHASE_LABELS,
    frame,
    integers,
    labels,
    millis,
    phase_columns,
    places,
    ranges,
)
from offload_nb.model import FAMILIES, MISSING, Flag, Phase, Recording, Role, State
from offload_nb.model.columns import Column, look_up

_WAIT_KINDS = ("wait", "blocking", "held", "inferred", "hidden", "final", "forced")


class Transfers(NamedTuple):
    """Uploads, downloads and copies, in the order of their calls."""

    call: Column
    command: Column  # missing where an allocation did the upload
    phase: Column
    bytes: Column
    ns: Column  # the best measure of how long the data took to move


def calls_table(run: RunLedger) -> pd.DataFrame:
    recording, calls = run.recording, run.recording.calls
    columns = {
        "name": labels(recording.names, calls.name),
        "phase": labels(PHASE_LABELS, calls.phase),
        "start_ns": integers(calls.start),
        "end_ns": integers(calls.end),
        "thread": integers(calls.thread),
        "bytes": integers(calls.bytes),
        **places(recording, calls.site),
        "count": integers(calls.count),
    }
    # Error codes are negative, so they cannot pass through the marker for missing.
    columns["error"] = pd.arrays.IntegerArray(calls.error.astype(np.int64), calls.error == 0)
    columns["process"] = integers(calls.process)
    return frame(columns)


def commands_table(run: RunLedger) -> pd.DataFrame:
    recording = run.recording
    rows = np.flatnonzero(is_any(recording.commands.role, Role.WORK, Role.MARKER, Role.BARRIER))
    commands = recording.commands.take(rows)
    device = look_up(recording.queue_device, commands.queue)
    columns = {
        "call": integers(commands.call),
        "name": labels(*run.command_labels(rows)),
        "phase": labels(PHASE_LABELS, commands.phase),
        "device": labels((device.name for device in recording.devices), device),
        "queue": integers(commands.queue),
        "queued_ns": integers(commands.queued),
        "submit_ns": integers(commands.submit),
        "start_ns": integers(commands.start),
        "end_ns": integers(commands.end),
        "bytes": integers(commands.bytes),
        **ranges(recording.shapes, commands.shape),
        "status": labels((state.name.lower() for state in State), commands.state),
        **places(recording, run.command_site[rows]),
        "process": integers(_command_processes(run.recording)[rows]),
    }
    return frame(columns, rows)


def _command_processes(recording: Recording) -> Column:
    """A command whose call was not seen belongs to the process that uses its queue."""
    calls, commands = recording.calls, recording.commands
    of_queue = np.full(len(recording.queues) + 1, 0 if len(recording.processes) == 1 else MISSING)
    on_queue = calls.queue != MISSING
    of_queue[calls.queue[on_queue]] = calls.process[on_queue]
    process = look_up(calls.process, commands.call)
    return np.where(process == MISSING, of_queue[commands.queue], process)


def find_transfers(run: RunLedger) -> Transfers:
    calls, commands = run.recording.calls, run.recording.commands
    moves = is_any(commands.phase, *FAMILIES["transfer"]) & is_any(commands.role, Role.WORK)
    enqueued = np.flatnonzero(moves)
    created = np.flatnonzero(has_flag(calls.flags, Flag.HOST_DATA) & (calls.error == 0))
    call = np.append(commands.call[enqueued], created)
    command = np.append(enqueued, np.full(len(created), MISSING))

    # A blocking call times its transfer, unless it made several.
    in_ledger = np.zeros(len(call), bool)
    if run.has_ledger:
        wait = look_up(run.ledger.own_wait, command)
        in_ledger = (wait != MISSING) & (np.bincount(wait + 1)[wait + 1] == 1)
    own_ns = look_up(run.call_ns, call)
    own_ns[own_ns == 0] = MISSING  # untimed work before it hid its share of the call
    ns = np.where(in_ledger | (command == MISSING), own_ns, look_up(run.device_ns, command))

    phase = np.append(commands.phase[enqueued], calls.phase[created])
    n_bytes = np.append(commands.bytes[enqueued], calls.bytes[created])
    order = np.argsort(call, kind="stable")
    return Transfers(call[order], command[order], phase[order], n_bytes[order], ns[order])


def transfers_table(run: RunLedger) -> pd.DataFrame:
    calls, transfers = run.recording.calls, find_transfers(run)
    known = (transfers.bytes != MISSING) & (transfers.ns > 0)
    columns = {
        "phase": labels(PHASE_LABELS, transfers.phase),
        "bytes": integers(transfers.bytes),
        "call_ms": millis(look_up(calls.end - calls.start, transfers.call)),
        "device_ms": millis(look_up(run.device_ns, transfers.command)),
        "gb_per_s": transfers.bytes / np.where(known, transfers.ns, np.nan),
        **places(run.recording, look_up(calls.site, transfers.call)),
        "call": integers(transfers.call),
        "command": integers(transfers.command),
    }
    return frame(columns)


def waits_table(run: RunLedger) -> pd.DataFrame:
    recording, waits = run.recording, run.waits
    name = look_up(recording.calls.name, waits.call)
    # An inferred wait is named after the library's function that it is in.
    inferred = np.flatnonzero(waits.call == MISSING)
    functions = ["wait" if f.package is None else f.name for f in recording.functions]
    function = look_up(recording.stacks.function, waits.stack[inferred])
    polled = np.isin(waits.stack[inferred], recording.polls.stack) & (
        waits.follows[inferred] == MISSING
    )
    names = [*recording.names, "polling loop", "wait", *functions]
    name[inferred] = len(recording.names) + np.where(polled, 0, 2 + function)
    columns = {
        "name": labels(names, name),
        **places(recording, waits.site),
        "wait_ms": millis(waits.end - waits.start),
        **phase_columns(_split_ns(run, inferred)),
        "kind": labels(_WAIT_KINDS, _wait_kinds(run)),
        "call": integers(waits.call),
        "thread": integers(waits.thread),
    }
    return frame(columns)


def _split_ns(run: RunLedger, inferred: Column) -> Column:
    waits, pieces = run.waits, run.wait_pieces
    wait_of_call = np.zeros(len(run.recording.calls) + 1, np.int64)
    wait_of_call[waits.call] = np.arange(len(waits))
    cells = pieces.phase.astype(np.int64) * len(waits) + wait_of_call[pieces.call]
    split = sum_by(cells, pieces.ns, len(waits) * len(Phase)).reshape(len(Phase), len(waits)).T
    if len(inferred):
        split[inferred] = run.breakdowns(waits.start[inferred], waits.end[inferred])
    return split


def _wait_kinds(run: RunLedger) -> Column:
    kinds = run.waits.kind.copy()
    flags = look_up(run.recording.calls.flags, run.waits.call, 0)
    for flag in (Flag.HIDDEN, Flag.FINAL, Flag.FORCED):
        kinds[has_flag(flags, flag)] = _WAIT_KINDS.index(str(flag.name).lower())
    return kinds
