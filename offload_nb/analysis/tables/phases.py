"""The `phases` table: the ledger, beside the plain sums."""

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import has_flag, is_any, sum_by
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.memory import allocations, frees
from offload_nb.analysis.tables.columns import PHASE_LABELS, frame, integers, millis
from offload_nb.model import FAMILIES, MISSING, Flag, Phase, Recording, Role, State
from offload_nb.model.columns import Column, look_up

_TRANSFERS = FAMILIES["transfer"]
ONLY_IN_LEDGER = [Phase.HOST, Phase.LATENCY, Phase.SYNC]
"""The phases that are no operation's own, so that their busy time is their wall time."""


def phases_table(run: RunLedger) -> pd.DataFrame:
    commands = run.recording.commands
    work = np.flatnonzero(is_any(commands.role, Role.WORK))
    transfers = work[is_any(commands.phase[work], *_TRANSFERS)]
    busy, count = _busy_ns(run, transfers), _counts(run, transfers)
    n_bytes = _bytes(run, transfers)
    for column in (busy, count, n_bytes):
        column[run.unmeasured] = MISSING
    return phases_frame(run, busy, count, n_bytes)


def phases_frame(run: RunLedger, busy: Column, count: Column, n_bytes: Column) -> pd.DataFrame:
    wall_ms = millis(run.phase_ns)
    columns = {
        "wall_ms": wall_ms,
        "share": wall_ms / (run.wall_ns / 1e6 if run.wall_ns else np.nan),
        "busy_ms": millis(busy),
        "count": integers(count),
        "bytes": integers(n_bytes),
    }
    return frame(columns, pd.Index(PHASE_LABELS, name="phase"))


def transfer_calls(recording: Recording, transfers: Column) -> Column:
    """The calls of these commands that are transfers themselves, unlike the launch of a graph."""
    call = recording.commands.call[transfers]
    return call.compress(
        look_up(recording.calls.phase, call) == recording.commands.phase[transfers]
    )


def _busy_ns(run: RunLedger, transfers: Column) -> Column:
    calls, commands = run.recording.calls, run.recording.commands
    timed = transfers[commands.end[transfers] != MISSING]
    call_ns = np.append((calls.end - calls.start - calls.overhead).clip(0), 0)
    call_ns[transfer_calls(run.recording, timed)] = 0  # the device's time takes their place
    busy = sum_by(calls.phase, call_ns[:-1], len(Phase))
    busy += sum_by(commands.phase[timed], run.device_ns[timed], len(Phase))

    kernel_ns = run.device_ns[run.launched]
    known = kernel_ns[kernel_ns != MISSING]
    busy[Phase.KERNEL] = known.sum() if len(known) or not len(kernel_ns) else MISSING
    # An untimed transfer behind untimed work: its call holds both, and nothing tells them apart.
    behind = run.ledger.own_transfer[run.ledger.blind]
    behind = behind[behind != MISSING]
    busy[commands.phase[behind[commands.end[behind] == MISSING]]] = MISSING
    busy[ONLY_IN_LEDGER] = run.phase_ns[ONLY_IN_LEDGER]
    busy[Phase.PROFILER] += run.ledger.overhead_ns
    return busy


def _counts(run: RunLedger, transfers: Column) -> Column:
    calls, commands = run.recording.calls, run.recording.commands
    done = calls.error == 0
    count = sum_by(calls.phase, calls.count * done, len(Phase))
    count[Phase.ALLOCATE] += np.count_nonzero(has_flag(calls.flags, Flag.HOST_DATA) & done)
    count[Phase.KERNEL] = len(run.launched)
    # A transfer counts by its commands, of which a call may make several, or none be seen.
    counted = np.zeros(len(calls), bool)
    counted[transfer_calls(run.recording, transfers)] = True
    count -= sum_by(calls.phase[counted], (calls.count * done)[counted], len(Phase))
    count += np.bincount(commands.phase[transfers], minlength=len(Phase))
    count[ONLY_IN_LEDGER] = MISSING
    return count


def _bytes(run: RunLedger, transfers: Column) -> Column:
    calls, commands = run.recording.calls, run.recording.commands
    moved = transfers[~is_any(commands.state[transfers], State.FAILED)]
    made = allocations(calls)
    n_bytes = np.full(len(Phase), MISSING, np.int64)
    for phase in _TRANSFERS:
        sizes = commands.bytes[moved[is_any(commands.phase[moved], phase)]]
        if phase == Phase.UPLOAD:
            sizes = np.append(sizes, calls.bytes[made[has_flag(calls.flags[made], Flag.HOST_DATA)]])
        known = sizes[sizes != MISSING]
        n_bytes[phase] = known.sum() if len(known) or not len(sizes) else MISSING
    n_bytes[Phase.ALLOCATE] = calls.bytes[made].sum()
    n_bytes[Phase.RELEASE] = frees(calls)[1].sum()
    return n_bytes
