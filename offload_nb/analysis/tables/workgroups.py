"""Work-groups, and how evenly each launch spread them over the device."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import following, running_total, shifted, sum_by
from offload_nb.analysis.formatting import counted, millis, percent, plain
from offload_nb.analysis.tables.columns import integers, labels
from offload_nb.model import MISSING, Recording
from offload_nb.model.columns import Column, look_up, stated

SLICES = 50
"""The number of equal slices of a launch for which `balance` gives the groups in flight."""

_REPORTED_KERNELS = 5


class Launches:
    """The traced launches of a recording: each array has an entry per launch, unless it says."""

    def __init__(self, recording: Recording) -> None:
        self._groups = groups = recording.workgroups
        self.first = np.flatnonzero(groups.command != shifted(groups.command, MISSING))
        self.command = groups.command[self.first]
        self.recorded = np.diff(self.first, append=len(groups))
        self.groups = np.maximum(recording.commands.groups[self.command], self.recorded)
        self.whole = self.groups == self.recorded
        self.start = np.minimum.reduceat(groups.start, self.first)
        self.span = np.maximum.reduceat(groups.end, self.first) - self.start
        self._launch = np.repeat(np.arange(len(self.first)), self.recorded)  # of each group
        self.total_ns = np.add.reduceat(groups.end - groups.start, self.first)
        self.stated_units = _stated_units(recording, self.command)

    def __len__(self) -> int:
        return len(self.first)

    def duration(self, quantile: float) -> Column:
        """A duration that a group really had: the lower one, where the quantile lies between."""
        rank = ((self.recorded - 1) * quantile).astype(np.int64)
        durations: Column = self._sorted_durations[self.first + rank]
        return durations

    @cached_property
    def peak(self) -> Column:
        """The most groups in flight at once."""
        _, level = self._steps
        return np.maximum(np.maximum.reduceat(level, 2 * self.first), 1)

    @cached_property
    def tail(self) -> Column:
        """The time at the end with at most half of the peak in flight."""
        instants, level = self._steps
        crowded = 2 * level > np.repeat(self.peak, 2 * self.recorded)
        until = np.maximum.reduceat(following(instants, 0) * crowded, 2 * self.first)
        tail: Column = self._origin + self.span - np.maximum(until, self._origin)
        return tail

    @property
    def balanced(self) -> Column:
        """An estimate of the span if the peak were in flight throughout."""
        balanced: Column = self.total_ns / self.peak
        return balanced

    @cached_property
    def units(self) -> Column:
        units: Column = np.maximum(
            self.stated_units, np.maximum.reduceat(self._groups.unit, self.first) + 1
        )
        return units

    @cached_property
    def units_used(self) -> Column:
        used = np.bincount(self._lane, minlength=self.units.sum()) > 0
        return np.add.reduceat(used, running_total(self.units)[:-1], dtype=np.int64)

    @cached_property
    def unit_busy(self) -> Column:
        """For each unit of each launch in turn, the share of the span in which it ran a group."""
        groups, span = self._groups, np.repeat(self.span, self.units)
        moved = running_total(span + 1)[self._lane] - self.start[self._launch]
        order = np.argsort(groups.start + moved)
        start, reach = (groups.start + moved)[order], (groups.end + moved)[order]
        reach = np.maximum.accumulate(reach)
        covered = reach - np.maximum(start, shifted(reach, 0))
        shares: Column = sum_by(self._lane[order], covered, len(span)) / np.maximum(span, 1)
        return shares

    def in_flight(self, slices: int) -> Column:
        """A row per launch: the mean number of groups in flight in each slice of its span."""
        instants, level = self._steps
        edges = self._origin[:, None] + self.span[:, None] * np.linspace(0, 1, slices + 1)
        area = running_total(np.diff(instants) * level[:-1])
        in_slice = np.diff(np.interp(edges, instants, area)) if len(self) else edges[:, 1:]
        means: Column = in_slice * slices / np.maximum(self.span, 1)[:, None]
        return means

    @cached_property
    def _origin(self) -> Column:
        """Launches can overlap. Laid end to end from here, one sort serves them all."""
        return running_total(self.span + 1)[:-1]

    @cached_property
    def _steps(self) -> tuple[Column, Column]:
        """Each instant at which a group starts or ends, and the groups in flight from then."""
        moved = (self._origin - self.start)[self._launch]
        # The lowest bit tells a start from an end, and puts ends first at the same instant.
        starts, ends = 2 * (self._groups.start + moved) + 1, 2 * (self._groups.end + moved)
        steps = np.sort(np.concatenate([starts, ends]))
        return steps >> 1, np.cumsum(2 * (steps & 1) - 1)

    @cached_property
    def _lane(self) -> Column:
        """For each group, the position of its unit in `unit_busy`."""
        lane: Column = running_total(self.units)[self._launch] + self._groups.unit
        return lane

    @cached_property
    def _sorted_durations(self) -> Column:
        moved = self._origin[self._launch]
        durations: Column = np.sort(self._groups.end - self._groups.start + moved) - moved
        return durations


def _stated_units(recording: Recording, commands: Column) -> Column:
    of_device = stated(device.compute_units for device in recording.devices)
    return look_up(of_device, look_up(recording.queue_device, recording.commands.queue[commands]))


def table(recording: Recording, kernel_names: Sequence[str] | None = None) -> pd.DataFrame:
    """A row per work-group."""
    groups = recording.workgroups
    numbers = {
        "group": groups.group,
        "unit": groups.unit,
        "start_ns": groups.start,
        "end_ns": groups.end,
        "x": groups.x,
        "y": groups.y,
        "z": groups.z,
    }
    return pd.DataFrame(
        {
            "command": integers(groups.command),
            "kernel": _names(recording, groups.command, kernel_names),
            **{name: integers(values) for name, values in numbers.items()},
        }
    )


def balance(recording: Recording, kernel_names: Sequence[str] | None = None) -> pd.DataFrame:
    """A row per traced launch. One that the cap cut short has only its counts."""
    launches = Launches(recording)
    lanes = running_total(launches.units)
    shares = launches.unit_busy
    counts = {"groups": launches.groups, "recorded": launches.recorded, "units": launches.units}
    measures = pd.DataFrame(
        {
            "units_used": integers(launches.units_used),
            "span_ms": launches.span / 1e6,
            "balanced_ms": launches.balanced / 1e6,
            "tail_ms": launches.tail / 1e6,
            "busy_share": np.add.reduceat(shares, lanes[:-1]) / launches.units,
            "peak_in_flight": integers(launches.peak),
            "min_ms": launches.duration(0) / 1e6,
            "median_ms": launches.duration(0.5) / 1e6,
            "p95_ms": launches.duration(0.95) / 1e6,
            "max_ms": launches.duration(1) / 1e6,
            "unit_busy": _tuples(np.split(shares, lanes[1:])[:-1]),
            "in_flight": _tuples(list(launches.in_flight(SLICES))),
        }
    )
    known = pd.DataFrame(
        {
            "command": integers(launches.command),
            "kernel": _names(recording, launches.command, kernel_names),
            **{name: integers(values) for name, values in counts.items()},
        }
    )
    return known.join(measures[launches.whole])


def report_lines(launches: pd.DataFrame) -> list[str]:
    """From `balance`: a sentence on the longest launch of each of the costliest kernels."""
    whole = launches[launches.span_ms.notna()]
    longest = whole.sort_values("span_ms", ascending=False).drop_duplicates("kernel")
    counts = whole.kernel.value_counts()
    lines = []
    for _, launch in longest.head(_REPORTED_KERNELS).iterrows():
        count = counts[launch.kernel]
        which = f" (the longest of {count:,} launches)" if count > 1 else ""
        lines.append(f"{plain(launch.kernel)}{which}: {describe(launch)}")
    return lines


def describe(launch: "pd.Series[float]") -> str:
    """A row of `balance`, in words."""
    groups = counted(int(launch["groups"]), "work-group")
    if launch["recorded"] < launch["groups"]:
        return f"The cap left room for {launch['recorded']:,} of its {groups}."
    return (
        f"{groups} on {launch['units_used']} of {counted(int(launch['units']), 'unit')}, "
        f"{percent(launch['busy_share'])} busy over {millis(launch['span_ms'])}. "
        f"The median group took {millis(launch['median_ms'])} and the slowest "
        f"{millis(launch['max_ms'])}. The tail is {millis(launch['tail_ms'])}; a perfect balance "
        f"would take about {millis(launch['balanced_ms'])} (estimate)."
    )


def _tuples(rows: list[Column]) -> "pd.Series[float]":
    return pd.Series([tuple(row.tolist()) for row in rows], dtype=object)


def _names(recording: Recording, commands: Column, kernel_names: Sequence[str] | None) -> Any:
    names = kernel_names or [kernel.name for kernel in recording.kernels]
    return labels(names, recording.commands.kernel[commands])
