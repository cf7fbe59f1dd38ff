"""What the host knows about when each command ran, without asking the device."""

from dataclasses import dataclass

import numpy as np

from offload_nb.model import MISSING, Device, Flag, Op, Phase, Recording, Role, State
from offload_nb.model.columns import Column, as_slice, grouped, look_up

NEVER = 2**60
"""An instant beyond any recording, which still leaves room to add and subtract."""

MAX_DRIFT = 1e-3
"""NTP slews a host's clock by up to 500 ppm; crystals differ by far less."""

Rows = Column | slice

# Wait lists that cross queues are followed this far. A longer chain only loosens a deadline.
_HOPS = 4


@dataclass(frozen=True)
class Brackets:
    """Host instants, one of each per command."""

    called: Column  # its call began; -NEVER without a call
    returned: Column  # its call ended; NEVER without a call, or if it may be stamped later
    deadline: Column  # the first wait that covers it ended; NEVER if none does

    def __getitem__(self, rows: Rows) -> "Brackets":
        return Brackets(self.called[rows], self.returned[rows], self.deadline[rows])


def find_brackets(recording: Recording) -> Brackets:
    calls, commands = recording.calls, recording.commands
    called = look_up(calls.start, commands.call, -NEVER)
    returned = look_up(calls.end, commands.call, NEVER)
    deadline = _deadlines(recording, called, returned)
    returned[_maybe_held(recording, called, deadline)] = NEVER
    return Brackets(called, returned, deadline)


def stamps_late(device: Device) -> bool:
    """NVIDIA stamps a command as queued only once no unset user event holds it or its queue.

    Its thread then has to catch up, so even commands enqueued after the event is set can be late.
    """
    return "NVIDIA" in (device.platform or "")


def _maybe_held(recording: Recording, called: Column, deadline: Column) -> Column:
    """Commands enqueued while a user event is unset, or behind untimed earlier work."""
    calls, commands = recording.calls, recording.commands
    late = np.zeros(len(commands), bool)
    nvidia = [
        position
        for position, queue in enumerate(recording.queues)
        if queue.device is not None and stamps_late(recording.devices[queue.device])
    ]
    if not nvidia:
        return late
    untimed = (commands.role == Role.EARLIER) & (commands.end == MISSING)
    holders = np.flatnonzero((commands.role == Role.USER_EVENT) | untimed)
    if not len(holders):
        return late
    opened = np.full(len(commands), -NEVER)
    opened[holders] = deadline[holders]
    for row in np.flatnonzero(untimed & (commands.queue != MISSING)):
        opened[row] = deadline[row:][commands.queue[row:] == commands.queue[row]].min()
    signals = np.flatnonzero((calls.op == Op.SIGNAL) & (calls.subject != MISSING))
    np.minimum.at(opened, calls.subject[signals], calls.end[signals])
    late = called < np.maximum.accumulate(opened)
    return late & np.isin(commands.queue, nvidia)


def _deadlines(recording: Recording, called: Column, returned: Column) -> Column:
    calls, commands, awaits = recording.calls, recording.commands, recording.awaits
    is_finish = calls.op == Op.FINISH.value
    # A finish of our own gives up on an interrupt or an unset user event, and then proves nothing.
    ours = is_finish & (calls.flags & (Flag.FINAL | Flag.FORCED).value != 0)
    proves = (calls.error == 0) & ~(ours & (commands.state == State.UNFINISHED.value).any())

    def ended(rows: Column) -> Column:
        return np.where(proves[rows], calls.end[rows], NEVER)

    blocks = proves & (calls.flags & Flag.BLOCKING.value != 0)
    rows = np.flatnonzero(look_up(blocks, commands.call, False))
    # On Intel's FPGA emulator, a blocking write returns once the driver has a copy of the data.
    queued = commands.queued[rows]
    outlasts = commands.end[rows] - queued > (returned[rows] - called[rows]) * (1 + MAX_DRIFT)
    rows = rows[~(outlasts & (commands.phase[rows] == Phase.UPLOAD) & (queued > 0))]
    deadline = np.full(len(commands), NEVER)
    deadline[rows] = returned[rows]
    np.minimum.at(deadline, awaits.command, ended(awaits.call))
    answered = recording.polls.take(recording.polls.complete != 0)
    np.minimum.at(deadline, answered.command, answered.end)

    finishes = np.flatnonzero(is_finish)
    finishes_of = {queue: finishes[rows] for queue, rows in grouped(calls.queue[finishes])}
    in_order: list[tuple[Rows, Rows]] = []
    for queue, members in grouped(commands.queue):
        if queue == MISSING:
            continue
        own, finished = as_slice(members), finishes_of.get(queue)
        began, left = called[own], returned[own]
        if finished is not None:
            _tighten(deadline, own, ended(finished), np.searchsorted(calls.start[finished], left))
        if not recording.queues[queue].in_order:
            continue
        if (left[:-1] <= began[1:]).all():
            in_order.append((own, slice(1, None)))
        else:  # when two threads' calls overlap, either command may be the one ahead
            order = np.argsort(began, kind="stable")
            in_order.append((members[order], np.searchsorted(began[order], left[order])))
    _spread(deadline, recording, in_order)
    return deadline


def _spread(deadline: Column, recording: Recording, in_order: list[tuple[Rows, Rows]]) -> None:
    """A command's deadline also holds for all that it depends on."""
    depends = recording.depends
    for _ in range(_HOPS):
        for rows, behind in in_order:
            _tighten(deadline, rows, deadline[rows], behind)
        tighter = deadline[depends.command] < deadline[depends.on]
        if not tighter.any():
            return
        np.minimum.at(deadline, depends.on[tighter], deadline[depends.command[tighter]])


def _tighten(deadline: Column, rows: Rows, limits: Column, first: Rows) -> None:
    """Each of `rows` is bound by all `limits` from its position in `first` on."""
    deadline[rows] = np.minimum(deadline[rows], suffix_minimum(np.append(limits, NEVER))[first])


def suffix_minimum(values: Column) -> Column:
    return np.minimum.accumulate(values[::-1])[::-1]
