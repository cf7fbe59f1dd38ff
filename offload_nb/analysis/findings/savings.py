"""What a fix would save, by replaying the recording with the fix made."""

import numpy as np

from offload_nb.analysis.findings.finding import MIN_SHARE, NO_ROWS
from offload_nb.analysis.findings.rows import hidden_waits, host_gaps, made_by
from offload_nb.analysis.findings.statements import deferred_ns, library_ns, with_helpers
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model.columns import Column


def saving(
    run: RunAnalysis,
    *,
    dropped: Column = NO_ROWS,
    deleted: Column = NO_ROWS,
    merged: Column = NO_ROWS,
    commands: Column = NO_ROWS,
    command_ns: Column = NO_ROWS,
    prompt: Column = NO_ROWS,
    before: Column = NO_ROWS,
    host_ns: Column = NO_ROWS,
    scaled: Column = NO_ROWS,
    factor: float = 1,
) -> int:
    """How much sooner the changed program would end, in ns. Hidden work saves nothing.

    Args:
        dropped: Calls that go, with their commands and their waiting.
        deleted: Calls that go likewise, and with them the rest of their statements.
        merged: Calls whose statements go, while another takes over the work of their commands.
        commands: Commands that each take `command_ns` less.
        prompt: Commands that no longer wait for an idle device to take them up.
        before: Calls with `host_ns` less host time before each.
        scaled: Calls that, like their commands, take `factor` times as long.
    """
    recording, calls, wall_ns = run.recording, run.recording.calls, run.wall_ns or 0
    statements = np.append(deleted, merged)
    if len(statements):
        statements = with_helpers(recording, statements)
        dropped = np.append(dropped, np.setdiff1d(statements, merged))
    # A wait for untimed work is mostly that work, which the fix would leave to be done.
    dropped = dropped[~np.isin(dropped, run.waits.call[run.ledger.blind])]
    removed = np.append(dropped, merged)
    touched = np.append(removed, scaled)
    gone = made_by(recording, removed)
    prompt, eased_ns = np.append(prompt, gone), deferred_ns(run, removed)

    # A replay is slow on a long recording, so first see whether the most it could find matters.
    most_ns = (calls.end[touched] - calls.start[touched]).sum() + host_ns.sum() + command_ns.sum()
    most_ns += run.device_ns[made_by(recording, np.append(dropped, scaled))].clip(0).sum()
    most_ns += host_gaps(recording)[statements].sum() if len(statements) else 0
    if most_ns + eased_ns.sum() + run.latency_ns[prompt].sum() < MIN_SHARE * wall_ns:
        return 0

    call_factor = 1 - eased_ns / run.call_ns.clip(1)
    call_factor[scaled], call_factor[removed] = factor, 0
    command_factor = np.ones(len(run.device_ns))
    command_factor[commands] = 1 - np.clip(command_ns / run.device_ns[commands].clip(1), 0, 1)
    command_factor[made_by(recording, scaled)] = factor
    command_factor[made_by(recording, dropped)] = 0
    hidden, copies = hidden_waits(recording)
    hidden = hidden[np.isin(copies, gone)]  # no copy, no event to drop
    host_cut = np.zeros(len(calls), np.int64)
    if len(statements):
        host_cut = library_ns(run, np.append(statements, hidden))
    host_cut[before] = np.maximum(host_cut[before], host_ns)
    predicted_ns = run.replay(
        call_factor=call_factor,
        command_factor=command_factor,
        host_cut=host_cut,
        skip_wait=_mask(np.append(dropped, hidden), len(calls)),
        skip_delay=_mask(prompt, len(command_factor)),
    )
    return max(round(wall_ns - predicted_ns), 0)


def _mask(rows: Column, length: int) -> Column:
    mask = np.zeros(length, bool)
    mask[rows] = True
    return mask
