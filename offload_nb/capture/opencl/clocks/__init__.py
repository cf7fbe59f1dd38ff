"""Move the devices' timestamps onto the host's clock.

Drivers rarely offer a common timer, so each device's clock is found from what the host saw: see
`fit`. A command is shifted as a whole, which keeps its duration the driver's own.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from offload_nb.capture.opencl.clocks.brackets import NEVER, find_brackets, stamps_late
from offload_nb.capture.opencl.clocks.fit import find_shifts, fit_clock
from offload_nb.capture.opencl.clocks.stamps import (
    LONGEST_TICK_NS,
    Stamps,
    nanoseconds,
    placeholders,
    plausible,
    tick_length,
)
from offload_nb.model import MISSING, Device, Recording, Role, State, Workgroups
from offload_nb.model.columns import Column, as_slice, grouped

_STAMPS = ("queued", "submit", "start", "end")
_FAULTS = {
    "zero": "The driver gave zero timestamps for {}, so their device time is missing.",
    "placeholder": "The driver's timestamps for {} are constants or counters and not times, so "
    "their device time is missing.",
    "reversed": "The driver's timestamps end before they start for {}, so their device time is "
    "missing.",
    "disordered": "The driver stamped {} as queued or submitted after they started. Those stamps "
    "were moved back to the start; durations are not affected.",
    "stray": "The driver's timestamps for {} do not fit between their call and their wait, so "
    "their device time is missing.",
    "trimmed": "The device's clock ran ahead of the host's, so {} had to be shortened to fit "
    "between their call and their wait.",
    "late": "The recording ended before {} did. They are marked unfinished.",
}
_UNCHECKED_TICKS = (
    "Apple's driver may count ticks instead of nanoseconds, and this recording has too few "
    "commands to check. Device times may be about 42 times too short: record more commands."
)

_tick_lengths: dict[Device, float] = {}  # as last measured in this process


def align(recording: Recording) -> Recording:
    """The recording with host instants for raw stamps, and a note for each kind of repair."""
    return _Alignment(recording).result()


class _Alignment:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.commands = commands = recording.commands
        self.wall_ns = recording.wall_ns or 0
        self.brackets = find_brackets(recording)
        # A user event has no queue and no device: whatever it holds is already the host's.
        on_host = commands.queue == MISSING
        self.columns = {
            name: np.where(on_host, getattr(commands, name), MISSING) for name in _STAMPS
        }
        self.state = commands.state.copy()
        self.workgroups = {
            name: np.full(len(recording.workgroups), MISSING) for name in ("start", "end")
        }
        self.faults: Counter[str] = Counter()
        self.notes: list[str] = []
        self.clocks: list[dict[str, Any]] = []

    def result(self) -> Recording:
        recording = self.recording
        rows = self._timed_rows()
        devices = recording.queue_device.take(self.commands.queue[as_slice(rows)])
        for device, members in grouped(devices):
            if len(true := self._without_placeholders(rows[as_slice(members)])):
                self._align_device(device, true)
        workgroups = self._placed_workgroups()
        for fault, count in self.faults.items():
            if count:
                self.notes.append(_FAULTS[fault].format(f"{count:,} of the commands"))
        error = max((clock["error_ns"] for clock in self.clocks), default=None)
        return replace(
            recording,
            commands=replace(self.commands, state=self.state, **self.columns),
            workgroups=workgroups,
            notes=(*recording.notes, *self.notes),
            meta={**recording.meta, "clock_error_ns": error, "clocks": self.clocks},
        )

    def _report(self, fault: str, rows: Column) -> None:
        """Count the user's work only: drivers are careless with the stamps of markers."""
        self.faults[fault] += int(np.count_nonzero(self.commands.role[rows] == Role.WORK.value))

    def _timed_rows(self) -> Column:
        commands = self.commands
        start, end = commands.start, commands.end
        stamped = (start != MISSING) & (end != MISSING) & (commands.queue != MISSING)
        stamped &= commands.state == State.COMPLETE.value
        # Where NVIDIA's driver has nothing to run, it zeroes these two and reuses an old event's.
        stale = (commands.queued == 0) & (commands.submit == 0)
        zero = stamped & ((start <= 0) | (end <= 0) | stale)
        backwards = stamped & ~zero & (end < start)
        timed = stamped & ~zero & ~backwards
        self._report("zero", zero)
        self._report("reversed", backwards)
        self._report("disordered", timed & (np.maximum(commands.queued, commands.submit) > start))
        return np.flatnonzero(timed)

    def _without_placeholders(self, rows: Column) -> Column:
        in_order = np.array([bool(queue.in_order) for queue in self.recording.queues])
        own = as_slice(rows)
        false = placeholders(
            self.commands, own, in_order.take(self.commands.queue[own]), self.brackets[own]
        )
        self._report("placeholder", rows[false])
        return rows[~false] if false.any() else rows

    def _align_device(self, device: int, rows: Column) -> None:
        raw = Stamps.in_order(*(getattr(self.commands, name)[as_slice(rows)] for name in _STAMPS))
        brackets = self.brackets[as_slice(rows)]
        origin = int(raw.start[len(rows) // 2])
        # Late stamps come in a burst, which looks like a slow clock. That driver's is known.
        known = device != MISSING and stamps_late(self.recording.devices[device])
        measured = 1 if known else tick_length(raw, brackets)
        if measured is not None and measured > LONGEST_TICK_NS:
            self._report("placeholder", rows)
            return
        tick_ns = self._settle_tick(device, measured)
        stamps = raw.since(origin, tick_ns)
        sound = plausible(stamps, brackets, self.wall_ns)
        if not sound.all():
            self._report("stray", rows[~sound])
            rows, stamps, brackets = rows[sound], stamps[sound], brackets[sound]
        if not len(rows):
            return
        clock = fit_clock(stamps, brackets, self.wall_ns)
        # Work that nobody waited for ended within the recording, unless the clock rules that out.
        overrun = stamps.end + clock.shift_at(stamps.start) - self.wall_ns
        doubtful = (overrun > 0) & (overrun <= clock.room_below) & (brackets.deadline == NEVER)
        if doubtful.any():
            brackets = replace(
                brackets, deadline=np.where(doubtful, self.wall_ns, brackets.deadline)
            )
            clock = fit_clock(stamps, brackets, self.wall_ns)
        shift = find_shifts(clock, stamps, brackets, self.commands.queue[as_slice(rows)])
        self._place(rows, stamps, shift)
        self._place_workgroups(rows, shift, origin, tick_ns)
        self.clocks.append(
            {
                "device": None if device == MISSING else device,
                "error_ns": clock.error,
                "drift_ppm": clock.drift * 1e6,
                "tick_ns": tick_ns,
            }
        )
        if tick_ns != 1:
            self.notes.append(
                f"The driver's timestamps count ticks, not nanoseconds. They were multiplied by "
                f"{tick_ns:.4g}, a factor estimated from the host's clock."
            )

    def _settle_tick(self, device: int, measured: float | None) -> float:
        """A recording too short to measure the tick relies on an earlier one."""
        if device == MISSING:
            return measured or 1
        description = self.recording.devices[device]
        if measured is not None:
            _tick_lengths[description] = measured
        elif description not in _tick_lengths and description.platform == "Apple":
            self.notes.append(_UNCHECKED_TICKS)
        return _tick_lengths.get(description, 1)

    def _place(self, rows: Column, stamps: Stamps, shift: Column) -> None:
        """Shifts meet every deadline, so what does not fit sticks out before its call."""
        own = as_slice(rows)
        earliest = np.maximum(self.brackets.called[own], 0)
        for name in _STAMPS:
            placed = getattr(stamps, name) + shift
            self.columns[name][own] = np.maximum(placed, earliest, out=placed)
        self.columns["queued"][rows[~stamps.has_queued]] = MISSING
        self.columns["submit"][rows[~stamps.has_submit]] = MISSING
        start, end = self.columns["start"][own], self.columns["end"][own]
        self._report("trimmed", rows[end - start < stamps.end - stamps.start])

        late = rows[(end > self.wall_ns) & (self.brackets.deadline[own] == NEVER)]
        self._report("late", late)
        self.state[late] = State.UNFINISHED
        for column in self.columns.values():
            column[late] = MISSING

    def _place_workgroups(self, rows: Column, shift: Column, origin: int, tick_ns: float) -> None:
        workgroups = self.recording.workgroups
        if not len(workgroups):
            return
        shift_of = np.full(len(self.commands), NEVER)
        shift_of[rows] = shift
        shift_of[self.columns["start"] == MISSING] = NEVER
        shift = shift_of[workgroups.command]
        own = np.flatnonzero((shift != NEVER) & (workgroups.start > 0) & (workgroups.end > 0))
        for name, column in self.workgroups.items():
            moved = nanoseconds(getattr(workgroups, name)[own], origin, tick_ns) + shift[own]
            column[own] = np.maximum(moved, 0)

    def _placed_workgroups(self) -> Workgroups:
        workgroups = replace(self.recording.workgroups, **self.workgroups)
        placed = workgroups.start != MISSING
        if placed.all():
            return workgroups
        self.notes.append(
            f"{np.count_nonzero(~placed):,} of the work-groups are left out, because they or "
            "their launches have no timestamps."
        )
        return workgroups.take(placed)
