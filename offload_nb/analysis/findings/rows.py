"""Questions that the rules ask of a recording's rows, answered without a Python loop."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.model import MISSING, Flag, Op, Phase, Recording, Role
from offload_nb.model.columns import Column, grouped, look_up

NEVER = np.iinfo(np.int64).max


def calls_of(recording: Recording, op: Op) -> Column:
    """The rows of the calls of this kind that succeeded."""
    calls = recording.calls
    return np.flatnonzero(is_any(calls.op, op) & (calls.error == 0))


def commands_of(recording: Recording, *phases: Phase) -> Column:
    """The rows of the user's kernels or transfers in these phases."""
    commands = recording.commands
    return np.flatnonzero(is_any(commands.role, Role.WORK) & is_any(commands.phase, *phases))


def group_ids(*keys: Column) -> Column:
    """Number the distinct combinations of the keys."""
    order = np.lexsort(keys)
    differs = np.zeros(len(order), bool)
    for key in keys:
        ordered = key[order]
        differs[1:] |= ordered[1:] != ordered[:-1]
    ids = np.empty(len(order), np.int64)
    ids[order] = np.cumsum(differs)
    return ids


def previous(*keys: Column) -> Column:
    """For each position, the last one before it with the same keys, or missing."""
    order = np.lexsort(keys)
    same = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
    before = np.full(len(order), MISSING)
    before[order[1:][same]] = order[:-1][same]
    return before


def count_between(rows: Column, first: Column, last: Column) -> Column:
    """How many of the sorted `rows` lie strictly between each `first` and its `last`."""
    return np.searchsorted(rows, last, "left") - np.searchsorted(rows, first, "right")


def streaks(continues: Column) -> Column:
    """For each position, the length of its streak. A false starts a new one."""
    ids = np.cumsum(~continues)
    return np.bincount(ids).take(ids)


def split(rows: Column, key: Column) -> Iterator[Column]:
    """The rows that share each value of the key, in their own order."""
    return (rows[at] for _, at in grouped(key))


def host_gaps(recording: Recording) -> Column:
    """The time outside the runtime just before each call, since its thread's last, less ours."""
    calls = recording.calls
    before = previous(calls.thread)
    ns = calls.start - calls.end[before] - calls.overhead_before
    return np.where(before == MISSING, 0, ns.clip(0))


def next_calls(recording: Recording) -> Column:
    """The call that each call's thread makes after it, or missing."""
    before = previous(recording.calls.thread)
    after = np.full(len(before) + 1, MISSING)
    after[before] = np.arange(len(before))
    return after[:-1]


def hidden_waits(recording: Recording) -> tuple[Column, Column]:
    """The waits of dropped events, and the copy that each was for, or missing."""
    hidden = np.flatnonzero(has_flag(recording.calls.flags, Flag.HIDDEN))
    awaited = np.full(len(recording.calls), MISSING)
    awaited[recording.awaits.call] = recording.awaits.command
    return hidden, awaited[hidden]


def call_devices(recording: Recording, rows: Column) -> Column:
    """The device of each call's queue, or the one it names, or else the recording's only one."""
    calls = recording.calls
    devices = look_up(recording.queue_device, calls.queue[rows])
    devices = np.where(devices == MISSING, calls.device[rows], devices)
    return np.where(devices == MISSING, 0 if len(recording.devices) == 1 else MISSING, devices)


def is_on_cuda(recording: Recording, devices: Column) -> Column:
    cuda = np.array([device.runtime == "cuda" for device in recording.devices], bool)
    return look_up(cuda, devices, False)


def call_order(run: RunLedger, commands: Column) -> Column:
    """Where these commands come among the calls, sorted. One with no call lies between two."""
    call = run.recording.commands.call[commands]
    if (call != MISSING).all():
        return np.sort(call)
    return np.sort(np.where(call == MISSING, run.ledger.graph.after_call[commands] + 0.5, call))


def made_by(recording: Recording, calls: Column) -> Column:
    """The commands that these calls made."""
    chosen = np.zeros(len(recording.calls) + 1, bool)
    chosen[calls] = True
    return np.flatnonzero(chosen[recording.commands.call])


def freeing_calls(recording: Recording, buffers: Column) -> Column:
    """The call that freed each of these buffers, or `NEVER`."""
    frees = calls_of(recording, Op.FREE)
    frees = frees[recording.calls.subject[frees] != MISSING]
    frees = frees[np.argsort(recording.calls.subject[frees], kind="stable")]
    ids = recording.calls.subject[frees]
    at = np.searchsorted(ids, buffers)
    return np.where(look_up(ids, at) == buffers, look_up(frees, at, NEVER), NEVER)


def is_tuning(recording: Recording, launches: Column) -> bool:
    """Whether one kernel name is tried in several builds or group sizes, on the same range."""
    commands, shapes = recording.commands, recording.shapes
    kernel, shape = commands.kernel[launches], commands.shape[launches]
    _, first = np.unique(kernel.astype(np.int64) * (len(shapes) + 1) + shape, return_index=True)
    ranges = [look_up(axis, shape[first]) for axis in (shapes.global_x, shapes.global_y)]
    return bool(np.bincount(group_ids(commands.name[launches[first]], *ranges)).max() > 1)
