"""What the calls of an imported timeline waited for, and what its commands had to follow.

Streams and events that the log names go through the rules that the CUDA recorder uses. Most logs
name none, and there the timestamps are the evidence.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offload_nb.model import (
    FAMILIES,
    MISSING,
    Awaits,
    Commands,
    Depends,
    Flag,
    Op,
    Phase,
    Polls,
    Recording,
    Role,
)
from offload_nb.model.columns import Column, grouped
from offload_nb.model.numbering import Numbering
from offload_nb.model.streams import Action, Steps, Stream, StreamKind, find_order
from offload_nb.readers.parsing.names import host_phase, may_block
from offload_nb.readers.parsing.report import Stated

FINAL_WAIT = "end of the trace"
"""The name of the call that stands for the device's work after the host's last event."""

# A command that began this long after it was free to was held by something.
_LATE_NS = 10_000
# Far beyond a small call, unless it starts the runtime, and beyond an idle device's latency.
_LONG_NS = 1_000_000

_DEVICE_SYNC = r"(?:Device|Ctx|Thread)Synchronize"
_POLL = r"(?:Event|Stream|Fence)Query|clGetEventInfo"
_ENQUEUED_WAIT = r"StreamWait|Append|Enqueue"
# The small calls around a launch, which are dispatch to a ledger.
_AROUND_LAUNCH = r"Event|Attribute|Occupancy|Captur|Error|Priority|Propert|[GS]etDevice|Memset"
_ACTIONS = {
    r"EventRecord": Action.RECORD_EVENT,
    r"StreamWaitEvent": Action.STREAM_WAIT_EVENT,
    r"EventSynchronize": Action.SYNC_EVENT,
    r"StreamSynchronize": Action.SYNC_STREAM,
}


def add_order(recording: Recording, stated: Sequence[Stated | None]) -> Recording:
    """`stated` has an entry for each call."""
    recording = _with_untraced_work(_with_meanings(recording))
    depends, awaits = _stated_order(recording, stated)
    waits = np.setdiff1d(np.flatnonzero(recording.calls.op == Op.WAIT), awaits.call)
    before = np.searchsorted(_enqueued_by(recording), waits)
    awaited = _last_ended(recording, before, recording.calls.end[waits])
    found = awaited != MISSING
    later, earlier = _held_commands(recording)
    pairs = np.unique([np.append(depends.command, later), np.append(depends.on, earlier)], axis=1)
    awaits = Awaits(np.append(awaits.call, waits[found]), np.append(awaits.command, awaited[found]))
    return _with_polls(replace(recording, depends=Depends(*pairs), awaits=awaits))


def _named(recording: Recording, pattern: str) -> Column:
    """Which calls have a name like this. What follows the function's own may name a kernel."""
    like = re.compile(rf"\w*?(?:{pattern})").match
    named: Column = np.array([bool(like(name)) for name in recording.names])[recording.calls.name]
    return named


def _with_meanings(recording: Recording) -> Recording:
    """Give the calls their `op`, their flags, and the phase that a recorder would."""
    calls, commands = recording.calls, recording.commands
    phase = np.array([host_phase(name) for name in recording.names], np.int8)[calls.name]
    phase[(phase == Phase.SYNC) & _named(recording, _ENQUEUED_WAIT)] = Phase.LAUNCH
    small = np.isin(phase, (Phase.OTHER, Phase.INIT)) & _named(recording, _AROUND_LAUNCH)
    phase[small & (calls.end - calls.start < _LONG_NS)] = Phase.LAUNCH
    final = _named(recording, FINAL_WAIT)
    phase[final] = Phase.SYNC
    op, flags = calls.op.copy(), np.where(final, Flag.FINAL, 0)
    op[phase == Phase.SYNC] = Op.WAIT
    op[phase == Phase.RELEASE] = Op.RELEASE
    op[final | (_named(recording, _DEVICE_SYNC) & (len(recording.devices) == 1))] = Op.FINISH

    moves = np.isin(commands.phase, FAMILIES["transfer"]) & (commands.call != MISSING)
    copy = commands.take(moves & np.isin(phase[commands.call], FAMILIES["transfer"]))
    size = calls.bytes.copy()
    phase[copy.call], size[copy.call] = copy.phase, copy.bytes
    blocks = np.array([may_block(name) for name in recording.names])[calls.name[copy.call]]
    flags[copy.call[blocks & (copy.end <= calls.end[copy.call])]] |= Flag.BLOCKING
    pinned = np.array(["Pinned" in name for name in recording.names])
    flags[copy.call[pinned[copy.name]]] |= Flag.PINNED

    barrier = commands.phase == Phase.SYNC
    commands = replace(
        commands,
        role=np.where(barrier, Role.BARRIER, Role.WORK),
        phase=np.where(barrier, Phase.LAUNCH, commands.phase),
    )
    queue = np.full(len(calls) + 1, MISSING)
    queue[commands.call] = commands.queue
    queue = np.where(op == Op.ENQUEUE, queue[:-1], MISSING)
    calls = replace(calls, op=op, phase=phase, flags=flags, bytes=size, queue=queue)
    return replace(recording, calls=calls, commands=commands)


def _with_untraced_work(recording: Recording) -> Recording:
    """On an idle device, CUDA and HIP start a command at once, unless unseen work holds it."""
    calls, commands = recording.calls, recording.commands
    by_start = np.argsort(commands.start, kind="stable")
    free = np.empty(len(commands), np.int64)
    free[by_start] = np.append(0, np.maximum.accumulate(commands.end[by_start])[:-1])
    free = np.maximum(free, calls.end[commands.call])
    rows = np.flatnonzero((commands.call != MISSING) & (commands.start - free >= _LONG_NS))
    if not len(rows) or recording.devices[0].runtime not in ("cuda", "hip"):
        return recording
    held = commands.take(rows)
    role = np.full(len(rows), Role.EARLIER)
    work = Commands(held.call, role=role, queue=held.queue, start=free[rows], end=held.start)
    columns = {k: np.insert(v, rows, work.columns()[k]) for k, v in commands.columns().items()}
    note = (
        f"For {(work.end - work.start).sum() / 1e6:,.1f} ms, commands were ready but the log shows "
        "nothing on the device. Work from before the trace, or from outside it, is taken to have "
        "held them, and waiting for that is counted under other."
    )
    return replace(recording, commands=Commands(**columns), notes=(*recording.notes, note))


def _enqueued_by(recording: Recording) -> Column:
    """For each command its call or, lacking one, the last that came before it. Never falling."""
    calls, commands = recording.calls, recording.commands
    latest = np.searchsorted(calls.start, commands.start) - 1
    call = np.where(commands.call == MISSING, latest, commands.call)
    rising: Column = np.minimum.accumulate(call[::-1])[::-1]
    return rising


def _stated_order(recording: Recording, stated: Sequence[Stated | None]) -> tuple[Depends, Awaits]:
    commands = recording.commands
    action = np.full(len(recording.calls), MISSING)
    for pattern, meaning in _ACTIONS.items():
        action[_named(recording, pattern)] = meaning
    known = [(row, s) for row in np.flatnonzero(action != MISSING).tolist() if (s := stated[row])]
    if not known:
        return Depends(), Awaits()
    # A stream that has no commands still passes on the order of its events.
    queues = Numbering((recording.devices[q.device or 0].name, q.label) for q in recording.queues)
    events: Numbering[str] = Numbering()
    steps = [
        (row, action[row], queues[s.device, s.stream], events[s.event], MISSING, MISSING)
        for row, s in known
    ]
    by = _enqueued_by(recording)
    same_call = (np.diff(commands.call) == 0) & (commands.call[1:] != MISSING)
    first = np.flatnonzero(np.append(True, ~same_call))
    last = np.append(first[1:], len(commands)) - 1
    enqueues = np.broadcast_arrays(
        by[first], Action.ENQUEUE, commands.queue[first], MISSING, first, last
    )
    table = np.concatenate([np.column_stack(enqueues), steps])
    table = table[np.argsort(table[:, 0], kind="stable")]
    # No log says which stream is the legacy one. Where it held another back, the timestamps do.
    streams = [Stream(StreamKind.NON_BLOCKING)] * len(queues.items())
    return find_order(streams, Steps(*table.T), commands)


def _last_ended(recording: Recording, before: Column, instants: Column) -> Column:
    """Of the commands before each of these rows, the last to end by its instant."""
    commands = recording.commands
    timed = np.flatnonzero(commands.end != MISSING)
    found, found_end = np.full(len(before), MISSING), np.full(len(before), MISSING)
    for _, at in grouped(commands.queue[timed]):
        rows = timed[at]
        ended = np.searchsorted(np.maximum.accumulate(commands.end[rows]), instants, "right")
        last = np.minimum(ended, np.searchsorted(rows, before)) - 1
        later = (last >= 0) & (commands.end[rows[last]] > found_end)
        found[later], found_end[later] = rows[last[later]], commands.end[rows[last[later]]]
    return found


def _held_commands(recording: Recording) -> tuple[Column, Column]:
    """Commands that were free to start, but did so only once another queue's had ended."""
    calls, commands = recording.calls, recording.commands
    ready = np.full(len(commands), MISSING)
    for _, rows in grouped(commands.queue):
        ready[rows[1:]] = commands.end[rows[:-1]]
    call, untimed = commands.call, commands.end == MISSING
    start = np.where(untimed, calls.end[call], commands.start)
    called = np.where(calls.end[call] < start, calls.end[call], calls.start[call])
    ready = np.maximum(ready, np.where(call == MISSING, 0, called))
    rows = np.flatnonzero(start - ready >= _LATE_NS)
    on = _last_ended(recording, rows, start[rows])
    held_ns, rest_ns = commands.end[on] - ready[rows], start[rows] - commands.end[on]
    blocks = (call[rows] != MISSING) & ((calls.flags[call[rows]] & Flag.BLOCKING) != 0)
    holds = (on != MISSING) & (held_ns >= _LATE_NS) & (blocks | (held_ns >= rest_ns))
    return rows[holds], on[holds]


def _with_polls(recording: Recording) -> Recording:
    """A thread's questions in a row become one poll, if a command ended just before the last."""
    calls, commands = recording.calls, recording.commands
    order = np.argsort(calls.thread, kind="stable")
    asks = _named(recording, _POLL)[order]
    again = asks[1:] & asks[:-1] & (np.diff(calls.thread[order]) == 0)
    first, last = np.flatnonzero(np.diff(again, prepend=False, append=False)).reshape(-1, 2).T
    before = np.searchsorted(_enqueued_by(recording), order[first])
    command = _last_ended(recording, before, calls.end[order[last]])
    real = (command != MISSING) & (last - first > 1)
    real &= commands.end[command] > calls.start[order[last - 2]]
    first, last, command = first[real], last[real], command[real]
    if not len(first):
        return recording
    head = calls.take(order[first])
    polls = Polls(
        head.start, calls.end[order[last]], head.thread, head.stack, command, last - first + 1
    )
    kept = np.ones(len(calls), bool)
    for begin, end in zip(first.tolist(), last.tolist(), strict=True):
        kept[order[begin : end + 1]] = False
    row = np.append(np.where(kept, np.cumsum(kept) - 1, MISSING), MISSING)
    return replace(
        recording,
        calls=calls.take(kept),
        commands=replace(commands, call=row[commands.call]),
        awaits=replace(recording.awaits, call=row[recording.awaits.call]),
        polls=polls.take(np.argsort(polls.start, kind="stable")),
    )
