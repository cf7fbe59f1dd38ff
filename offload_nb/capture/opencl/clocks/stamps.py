"""A device's timestamps, and the repair of those that cannot be true."""

from dataclasses import dataclass

import numpy as np

from offload_nb.capture.opencl.clocks.brackets import MAX_DRIFT, NEVER, Brackets, Rows
from offload_nb.model import Commands, Phase, Role
from offload_nb.model.columns import Column

_APPLE_TICK_NS = 125 / 3
_SLACK_NS = 1_000_000  # more than the resolution of any device's timer
_TELLING_NS = 100_000  # a clock that falls behind by less may only be coarse
_LEAST_FOR_NEW_TICK = 8  # commands; among fewer, one late stamp looks like a slow clock
_READ_WITHIN_NS = 60_000_000_000  # of the end of a recording, all its timestamps have been read
_EARLIEST_STAMP = 100_000  # a clock that starts with its driver is past this at the first command
_NEVER_EMPTY = Phase.KERNEL, Phase.UPLOAD, Phase.DOWNLOAD  # a map may have nothing to do
LONGEST_TICK_NS = 1100  # a clock that seems to count more than microseconds counts commands


@dataclass(frozen=True)
class Stamps:
    """Instants of commands, in order: queued <= submit <= start <= end."""

    queued: Column
    submit: Column
    start: Column
    end: Column
    has_queued: Column  # where false, `queued` only repeats the next stamp
    has_submit: Column

    @classmethod
    def in_order(cls, queued: Column, submit: Column, start: Column, end: Column) -> "Stamps":
        """Trust `start` and `end`, and pull the other two back where they come later."""
        has_queued, has_submit = queued > 0, submit > 0
        submit = np.minimum(submit, start, out=start.copy(), where=has_submit)
        queued = np.minimum(queued, submit, out=submit.copy(), where=has_queued)
        return cls(queued, submit, start, end, has_queued, has_submit)

    def __getitem__(self, rows: Rows) -> "Stamps":
        return Stamps(*(values[rows] for values in vars(self).values()))

    def since(self, origin: int, tick_ns: float = 1) -> "Stamps":
        queued, submit, start, end = (
            nanoseconds(ticks, origin, tick_ns)
            for ticks in (self.queued, self.submit, self.start, self.end)
        )
        return Stamps(queued, submit, start, end, self.has_queued, self.has_submit)


def nanoseconds(ticks: Column, origin: int, tick_ns: float) -> Column:
    """Subtract first: raw stamps can need more than a float's 53 bits."""
    elapsed = ticks - origin
    if tick_ns == 1:
        return elapsed
    scaled: Column = np.rint(np.clip(elapsed * tick_ns, -NEVER, NEVER)).astype(np.int64)
    return scaled


def placeholders(commands: Commands, rows: Rows, in_order: Column, brackets: Brackets) -> Column:
    """Which of one device's commands have constants or a counter where their times belong.

    Mesa's rusticl 22.3 stamps every command 0, 1, 2, 3. `in_order` and `brackets` are the rows'.
    """
    queued, submit, start, end = (
        stamp[rows] for stamp in (commands.queued, commands.submit, commands.start, commands.end)
    )
    duration, work = end - start, commands.role[rows] == Role.WORK.value
    stepped = (duration > 0) & (start - submit == duration) & (submit - queued == duration)
    phase = commands.phase[rows]
    busy = work & np.logical_or.reduce([phase == each.value for each in _NEVER_EMPTY])
    counts = (work.any() and stepped[work].all()) or (busy.any() and (duration[busy] <= 1).all())
    # From the end of the first wait to the last call, the device's clock must have moved on too.
    between_ns = int(brackets.called.max() - brackets.deadline.min())
    if counts or int(end.max() - start.min()) * LONGEST_TICK_NS < between_ns:
        return np.ones(len(end), bool)
    false: Column = end < _EARLIEST_STAMP
    if (start[1:] > start[:-1]).all():
        return false
    # An in-order queue cannot run two commands over the very same stretch of time.
    queue = commands.queue[rows]
    serial = np.flatnonzero(work & in_order & (duration > 0))
    serial = serial[np.argsort(queue[serial], kind="stable")]
    same = (np.diff(start[serial]) == 0) & (np.diff(end[serial]) == 0)
    same &= np.diff(queue[serial]) == 0
    false[serial[:-1][same]] = false[serial[1:][same]] = True
    return false


def tick_length(stamps: Stamps, brackets: Brackets) -> float | None:
    """Nanoseconds per unit of this clock: 1, unless it runs far slower than the host's.

    Commands are stamped as queued during their calls, so pairs of them measure the same stretch
    of time on both clocks. None if there are too few, or no stretch is long enough to tell.
    """
    usable = np.flatnonzero(stamps.has_queued & (brackets.returned < NEVER))
    if len(usable) < 2:
        return None
    # The outermost pairs are the most precise, and several of them outvote a stray stamp.
    count = min(max(len(usable) // 4, 1), 15)
    first, last = usable[:count], usable[-count:]
    ticks = np.maximum(stamps.queued[last] - stamps.queued[first], 1)
    least_ns = brackets.called[last] - brackets.returned[first]
    if np.median(least_ns - 2.0 * ticks) < _TELLING_NS:
        return 1 if np.median(least_ns) >= 2 * _TELLING_NS else None
    tick_ns = float(np.median((brackets.called[last] - brackets.called[first]) / ticks))
    shortest = np.median(least_ns / ticks)
    longest = np.median((brackets.returned[last] - brackets.called[first]) / ticks)
    if shortest * (1 - MAX_DRIFT) <= _APPLE_TICK_NS <= longest * (1 + MAX_DRIFT):
        return _APPLE_TICK_NS
    if len(usable) < _LEAST_FOR_NEW_TICK:
        return None
    # A driver that stamps some commands late, as when they are flushed, also looks slow. If they
    # were stretched, they would outlast their waits, or be out of step with their calls.
    in_time = (stamps.end - stamps.queued) * shortest <= brackets.deadline - brackets.called
    steps, calls = np.diff(stamps.queued[usable]), brackets[usable]
    in_step = (steps - 1) * shortest <= calls.returned[1:] - calls.called[:-1]
    in_step &= (steps + 1) * longest >= calls.called[1:] - calls.returned[:-1]
    return tick_ns if min(in_time.mean(), in_step.mean()) > 0.9 else 1


def plausible(stamps: Stamps, brackets: Brackets, wall_ns: int) -> Column:
    """Which commands fit between their call and their wait, on the clock that most agree on."""
    slack = _SLACK_NS + int(wall_ns * MAX_DRIFT)
    lowest = brackets.called - stamps.queued
    highest = np.minimum(brackets.deadline, wall_ns + _READ_WITHIN_NS) - stamps.end
    fits: Column = lowest <= highest + slack
    voters = fits & (brackets.called > -NEVER)
    if not voters.any():
        return np.zeros_like(fits)
    fits &= lowest <= _middle(highest, voters) + slack
    fits &= highest >= _middle(lowest, voters) - slack
    return fits


def _middle(values: Column, among: Column) -> int:
    values = values if among.all() else values[among]
    sample = np.sort(values[:: len(values) // 1000 + 1])
    return int(sample[len(sample) // 2])
