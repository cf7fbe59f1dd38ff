"""The few array idioms that the analysis keeps needing."""

from typing import Any

import numpy as np

from offload_nb.model import MISSING
from offload_nb.model.columns import Column, look_up


def sum_by(keys: Column, values: Column, size: int) -> Column:
    """The sum of the values of each key below `size`: exact up to 2**53 ns, or 104 days."""
    return np.bincount(keys, values, size).astype(np.int64)


def is_any(values: Column, *choices: int) -> Column:
    """Like `np.isin`, and many times quicker for a few enum members."""
    found = np.zeros(len(values), bool)
    for choice in choices:
        found |= values == int(choice)  # a bare enum would widen the whole column first
    return found


def has_flag(flags: Column, flag: int) -> Column:
    flagged: Column = (flags & int(flag)) != 0
    return flagged


def shifted(values: Column, first: Any) -> Column:
    """For each position, the value before it."""
    result = np.empty_like(values)
    result[:1] = first
    result[1:] = values[:-1]
    return result


def following(values: Column, last: Any) -> Column:
    """For each position, the value after it."""
    return shifted(values[::-1], last)[::-1]


def running_total(values: Column) -> Column:
    """The sum of all before each position, and then the sum of all."""
    totals = np.zeros(len(values) + 1, np.result_type(values.dtype, np.int64))
    np.cumsum(values, out=totals[1:])
    return totals


def expand(first: Column, last: Column) -> tuple[Column, Column]:
    """Each position in each range from `first` up to `last`: its range, and the position."""
    lengths = np.maximum(last - first, 0)
    ranges = np.repeat(np.arange(len(lengths)), lengths)
    return ranges, np.arange(len(ranges)) + (first - running_total(lengths)[:-1])[ranges]


def range_max(values: Column, first: Column, last: Column) -> Column:
    """The largest of each `values[first:last]`, or missing: n log n, however they overlap."""
    largest, lengths = np.full(len(first), MISSING, np.int64), last - first
    width = 1  # each of `values` is the largest of so many, and two of them cover a range
    while width <= lengths.max(initial=0):
        rows = np.flatnonzero((width <= lengths) & (lengths < 2 * width))
        largest[rows] = np.maximum(values[first[rows]], values[last[rows] - width])
        values, width = np.maximum(values[:-width], values[width:]), 2 * width
    return largest


def latest(
    rows: Column, times: Column, instants: Column, groups: tuple[Column, Column] | None = None
) -> Column:
    """For each instant, the one of these rows whose time came last, and no later.

    `groups` holds the group of every row and of each instant, which must then be the same.
    """
    if not len(rows) or not len(instants):
        return np.full(len(instants), MISSING)
    keys = times[rows]
    if groups is not None:
        stride = max(keys.max(), instants.max()) + np.int64(1)
        keys, instants = groups[0][rows] * stride + keys, groups[1] * stride + instants
    order = np.argsort(keys, kind="stable")
    found = look_up(rows[order], np.searchsorted(keys[order], instants, side="right") - 1)
    return found if groups is None else np.where(groups[0][found] == groups[1], found, MISSING)


def median(values: Column, default: float = 0) -> float:
    """The lower median of a sample spread evenly over the values: quick at any size."""
    if not len(values):
        return default
    sample = np.sort(values[:: len(values) // 10_000 * 2 + 1])
    return float(sample[(len(sample) - 1) // 2])


class Coverage:
    """The union of some intervals, which counts each instant once."""

    def __init__(self, starts: Column, ends: Column) -> None:
        if (starts[1:] < starts[:-1]).any():
            order = np.argsort(starts, kind="stable")
            starts, ends = starts[order], ends[order]
        reach = np.maximum.accumulate(ends)
        opens = starts > shifted(reach, -1)
        self._starts = starts[opens]
        self._ends = reach[following(opens, True)]
        self._before = running_total(self._ends - self._starts)

    @property
    def total(self) -> int:
        return int(self._before[-1])

    @property
    def intervals(self) -> tuple[Column, Column]:
        """Their starts and ends, merged where they touch."""
        return self._starts, self._ends

    def within(self, starts: Column, ends: Column) -> Column:
        """How much of each of these intervals is covered."""
        covered: Column = self._until(ends) - self._until(starts)
        return covered

    def _until(self, instants: Column) -> Column:
        begun = np.searchsorted(self._starts, instants, side="right")
        to_come = np.maximum(look_up(self._ends, begun - 1, 0) - instants, 0)
        covered: Column = self._before[begun] - to_come
        return covered
