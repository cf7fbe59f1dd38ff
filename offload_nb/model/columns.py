"""Tables of read-only integer columns: the form in which a recording keeps its events."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

MISSING = -1
"""In any column: not measured, or does not apply. Instants, sizes and ids are never negative."""

Column = NDArray[Any]


Target = str | Mapping[int, str]
"""The field of `Recording` that a value is a position in, or that field for each row's `op`."""

BUFFERS = "buffers"
"""A target without a table: ids of device memory, never reused within a recording."""


def column(
    dtype: type[np.integer[Any]],
    default: int = MISSING,
    *,
    refers_to: Target | None = None,
    required: bool = False,
    signed: bool = False,
    rising: bool = False,
    ends: str | None = None,
) -> Column:
    """Declare a column of a `Table`. A file that breaks a declaration is refused.

    If the default is an enum's member, so is every value. A column that refers to its own table
    refers to an earlier row.

    Args:
        signed: It can hold any negative number.
        rising: The table is sorted by it.
        ends: The column of instants that it is never before, and is missing together with.
    """
    metadata = {
        "dtype": dtype,
        "default": int(default),
        "enum": type(default) if isinstance(default, Enum) else None,
        "refers_to": refers_to,
        "required": required or default != MISSING,  # never missing
        "signed": signed,
        "rising": rising,
        "ends": ends,
    }
    return field(default=None, metadata=metadata)  # type: ignore[arg-type]


def reference(target: str) -> int | None:
    """Declare a field of a list's entry that holds a position in `target`, or None."""
    return field(default=None, metadata={"refers_to": target})


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length. One that is left out holds its default and takes no memory."""

    def __post_init__(self) -> None:
        own, defaults = vars(self), self._defaults()
        length = next((len(own[name]) for name in defaults if own[name] is not None), 0)
        for name, default in defaults.items():
            if own[name] is None:
                own[name] = _repeated(default, length)
                continue
            array = own[name] = np.asarray(own[name], default.dtype).view()
            array.setflags(write=False)
            if array.shape != (length,):
                raise ValueError(f"column {name} has shape {array.shape}, not ({length},)")

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, np.generic]:
        """Of each column, in its own type. A short analysis makes hundreds of small tables."""
        return {spec.name: spec.metadata["dtype"](spec.metadata["default"]) for spec in fields(cls)}

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, int]]) -> Self:
        """Build a table from rows, each of which may leave columns out."""
        rows = list(rows)
        defaults = {spec.name: spec.metadata["default"] for spec in fields(cls)}
        used = {name for row in rows for name in row}
        return cls(**{name: [row.get(name, defaults[name]) for row in rows] for name in used})

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """The rows of one table after another; there must be at least one table."""
        columns = [part.columns() for part in parts]
        return cls(**{name: np.concatenate([c[name] for c in columns]) for name in columns[0]})

    def __len__(self) -> int:
        return len(getattr(self, next(iter(self._defaults()))))

    def columns(self) -> dict[str, Column]:
        own = vars(self)
        return {name: own[name] for name in self._defaults()}

    def take(self, rows: ArrayLike) -> Self:
        """The rows at these positions, or under this mask."""
        rows = np.asarray(rows)
        length = int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows)
        taken = {
            name: _repeated(values[0], length) if _is_constant(values) else values[rows]
            for name, values in self.columns().items()
        }
        return type(self)(**taken)


def _repeated(value: np.generic, length: int) -> Column:
    """As `np.broadcast_to`, in a fifth of its time."""
    return np.ndarray(length, value.dtype, value.tobytes(), strides=(0,))


def _is_constant(values: Column) -> bool:
    """Whether it was left out, and so takes no memory."""
    return len(values) > 1 and values.strides == (0,)


def look_up(values: Column, rows: Column, default: int = MISSING) -> Column:
    """`values[rows]`, with `default` where the row is missing."""
    if _is_constant(values) and values[0] == default:
        return np.full(np.shape(rows), default, values.dtype)
    if len(values) > 10_000 and isinstance(rows, np.ndarray) and rows.ndim:  # too long to copy
        found: Column = values.take(rows, mode="clip")
        found[(rows < 0) | (rows >= len(values))] = default
        return found
    padded: Column = np.concatenate([values, np.array([default], values.dtype)])
    return padded.take(rows)  # MISSING is -1, the position of the padding


def stated(values: Iterable[int | None]) -> Column:
    """A column from values of which some are None."""
    return np.array([MISSING if value is None else value for value in values], np.int64)


def as_slice(rows: Column) -> Column | slice:
    """These rising positions, as a slice if they have no gaps: that indexes without a copy."""
    return slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] < len(rows) else rows


def grouped(keys: Column) -> Iterator[tuple[int, Column]]:
    """Each distinct key, with the positions that hold it, in order."""
    if len(keys) and keys.min() == keys.max():
        yield int(keys[0]), np.arange(len(keys))
        return
    order = np.argsort(keys, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(rows):
            yield int(keys[rows[0]]), rows
