"""The offset and drift that put a device's commands inside their brackets."""

from dataclasses import dataclass

import numpy as np

from offload_nb.capture.opencl.clocks.brackets import (
    MAX_DRIFT,
    NEVER,
    Brackets,
    Rows,
    suffix_minimum,
)
from offload_nb.capture.opencl.clocks.stamps import Stamps
from offload_nb.model.columns import Column, grouped

_WAKING_NS = 10_000  # about how long after its work has ended a wait returns
_SAMPLE = 4096  # bounds enough to find the drift; the offset then uses them all


@dataclass(frozen=True)
class Clock:
    """A device's instant `t` is the host's `t + offset + drift * t`, to within `error`."""

    offset: int
    drift: float
    error: int
    room_below: int  # the true offset is lower by no more than this

    def shift_at(self, instants: Column) -> Column:
        if not self.drift:
            return np.full(len(instants), self.offset)
        shift: Column = self.offset + np.rint(self.drift * instants).astype(np.int64)
        return shift


@dataclass(frozen=True)
class _Bounds:
    """Limits on the shift, each known at one instant of the device's clock."""

    at: Column
    shift: Column

    @classmethod
    def between(cls, device: Column, host: Column, known: Column) -> "_Bounds":
        if not known.all():
            device, host = device[known], host[known]
        return cls(device, host - device)

    def __getitem__(self, rows: Rows) -> "_Bounds":
        return _Bounds(self.at[rows], self.shift[rows])

    def offsets(self, drift: float) -> Column:
        return self.shift - drift * self.at if drift else self.shift


def fit_clock(stamps: Stamps, brackets: Brackets, wall_ns: int) -> Clock:
    """A command is queued during its call, and ends before its wait does.

    Drift is assumed only when no constant offset satisfies all of that.
    """
    lower = _Bounds.between(stamps.queued, brackets.called, brackets.called > -NEVER)
    waited = _Bounds.between(stamps.end, brackets.deadline, brackets.deadline < NEVER)
    prompt = (brackets.returned < NEVER) & stamps.has_queued
    returned = _Bounds.between(stamps.queued, brackets.returned, prompt)
    drift, least, most = _room(lower, waited, returned)
    if least > most:
        # Some were stamped after their calls returned. Only a majority shows which were not.
        drift, least, most = _room(lower, waited)
        agrees = returned.offsets(drift) >= least
        returned = returned[agrees] if 2 * agrees.sum() > len(agrees) else returned[:0]
        most = int(returned.offsets(drift).min(initial=most))
    if least > most:  # the clock wanders
        return Clock(most, drift, least - most, least - most)
    if not len(waited.at) + len(returned.at):
        return Clock(least, 0.0, wall_ns, 0)
    offset = (least + most) // 2
    if not len(returned.at):  # then only the waits are close to the stamps
        offset = max(offset, most - _WAKING_NS)
    return Clock(offset, drift, max(offset - least, most - offset), offset - least)


def _room(lower: _Bounds, *uppers: _Bounds) -> tuple[float, int, int]:
    """A drift, and the least and the most offset that go with it."""

    def room(drift: float) -> tuple[float, int, int]:
        most = min(upper.offsets(drift).min(initial=NEVER) for upper in uppers)
        return drift, int(lower.offsets(drift).max()), int(most)

    _, least, most = steady = room(0.0)
    if least <= most:
        return steady
    return room(_widest_drift(_sample(lower), _sample(*uppers)))


def _sample(*kinds: _Bounds) -> _Bounds:
    """An even spread of each kind of bound, so that a rare kind is not crowded out."""
    parts = [bounds[:: len(bounds.at) // _SAMPLE + 1] for bounds in kinds]
    return _Bounds(
        np.concatenate([part.at for part in parts]), np.concatenate([part.shift for part in parts])
    )


def _widest_drift(lower: _Bounds, upper: _Bounds) -> float:
    """The drift that leaves the offset most room. That room is concave in the drift."""
    slow, fast = -MAX_DRIFT, MAX_DRIFT
    for _ in range(32):
        drift = (slow + fast) / 2
        floor, ceiling = lower.offsets(drift).argmax(), upper.offsets(drift).argmin()
        if lower.at[floor] > upper.at[ceiling]:
            slow = drift
        else:
            fast = drift
    return drift


def find_shifts(clock: Clock, stamps: Stamps, brackets: Brackets, queue: Column) -> Column:
    """One shift per command: the clock's, adjusted to keep it in its bracket and in its turn."""
    shift = clock.shift_at(stamps.start)
    least, most = brackets.called - stamps.start, brackets.deadline - stamps.end
    if not clock.drift and (least <= shift).all() and (shift <= most).all():
        return shift
    for _, members in grouped(queue):
        rows = members[np.argsort(stamps.start[members], kind="stable")]
        # From one command to the next, the shift may fall by no more than the idle time between
        # them. So the shift plus all idle time so far must never fall.
        gaps = stamps.start[rows][1:] - np.maximum.accumulate(stamps.end[rows])[:-1]
        idle = np.append(0, np.cumsum(np.maximum(gaps, 0)))
        wanted = np.maximum.accumulate(np.maximum(shift[rows], least[rows]) + idle)
        shift[rows] = np.minimum(wanted, suffix_minimum(most[rows] + idle)) - idle
    return shift
