"""The extension's tables, as NumPy sees them. `src/journal.h` describes the rows."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import NamedTuple

import numpy as np

from offload_nb.capture.opencl.native import _hooks
from offload_nb.capture.stacks import RawStacks
from offload_nb.model.columns import Column

MOST_CALLS = 2**30  # the extension counts rows in 32 bits
PENDING = 1  # a command's status; 0 is complete, and less is an error


class Origin(IntEnum):
    CALL = 0
    USER = 1
    FOREIGN = 2
    ENTRY = 3
    REFUSED = 4


class Timing(IntEnum):
    TIMED = 0
    BUSY = 1
    REFUSED = 2
    BYPASSED = 3
    NO_CONTEXT = 4


class PrivateFlag(IntFlag):
    FROM_SVM = 1
    TO_SVM = 2
    UNSYNCED = 4
    OUR_EVENT = 8
    BEGAN_UNSEEN = 16
    SHADOWED = 32


def _row(*groups: tuple[str, str]) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for kind, names in groups for name in names.split()], align=True)


_WAIT = _row(("i4", "waiter command"))
ROWS = {
    "calls": _row(
        ("i8", "start end bytes"),
        ("i4", "stack queue subject error thread"),
        ("u1", "flags private_flags function count"),
    ),
    "commands": _row(
        ("i8", "queued submit start end footprint"),
        ("P", "event"),
        ("i4", "call queue subject shape status next origin"),
    ),
    "depends": _WAIT,
    "awaits": _WAIT,
    "host_memory": _row(("i8", "address fingerprint offset"), ("i4", "call")),
    "polls": _row(("i8", "start end"), ("i4", "command thread stack count"), ("?", "complete")),
    "costs": _row(("i4", "call before after"), ("?", "typical")),
    "shapes": _row(("i8", "global_x global_y global_z local_x local_y local_z")),
    "queues": _row(
        ("P", "device"),
        ("i4", "first last uncollected latest timing"),
        ("?", "in_order fenced_each stalls unflushed"),
    ),
    "device_facts": _row(("P", "device"), ("i4", "query text")),
    "programs": _row(("u8", "digest"), ("i8", "options")),
    "kernels": _row(
        ("P", "device"),
        ("i8", "local_mem_bytes private_mem_bytes max_group_size preferred_multiple"),
        ("i4", "name program"),
    ),
    "threads": _row(("u8", "ident"), ("i8", "tid")),
    "texts": _row(("i4", "offset size width")),
    "characters": _row(("u1", "byte")),
}
WHOLE_TABLES = (
    *("shapes", "queues", "device_facts", "programs", "kernels"),
    *("threads", "texts", "characters"),
)
"""Those that a snapshot has all of."""


def matches_extension() -> bool:
    return _hooks.row_sizes() == {name: row.itemsize for name, row in ROWS.items()}


def read(table: str, first: int = 0, stop: int = 2**31 - 1) -> Column:
    """A copy of these rows."""
    return np.frombuffer(_hooks.read(table, first, stop), ROWS[table])


class Columns:
    """A long table by columns, which NumPy goes through many times faster than rows."""

    _CHUNK = 4096  # rows that stay in the cache while each column takes its part
    _PRIVATE = ("event", "next")

    def __init__(self, columns: dict[str, Column]) -> None:
        self._columns = columns

    @classmethod
    def read(cls, table: str, first: int, stop: int) -> "Columns":
        row = ROWS[table]
        names = [name for name in row.names or () if name not in cls._PRIVATE]
        columns = {name: np.empty(stop - first, row[name]) for name in names}
        for at in range(first, stop, cls._CHUNK):
            rows = read(table, at, min(at + cls._CHUNK, stop))
            for name, column in columns.items():
                column[at - first : at - first + len(rows)] = rows[name]
        return cls(columns)

    @classmethod
    def of(cls, rows: Column) -> "Columns":
        names = rows.dtype.names or ()
        return cls({name: rows[name].copy() for name in names if name not in cls._PRIVATE})

    def __len__(self) -> int:
        return len(self["start"])

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    def take(self, rows: Column) -> "Columns":
        if len(rows) == len(self) and (rows[1:] > rows[:-1]).all():
            return self
        return Columns({name: column[rows] for name, column in self._columns.items()})

    def with_row(self, **values: int) -> "Columns":
        """What is not given is 0."""
        return Columns(
            {
                name: np.append(column, column.dtype.type(values.get(name, 0)))
                for name, column in self._columns.items()
            }
        )


class Mark(NamedTuple):
    """The journal at one instant, seen from one thread."""

    time: int
    thread: int
    cut_at: int  # when a call first found no room, or MISSING
    oldest: int  # no command before this one is pending
    calls: int  # from here on, the lengths of tables
    commands: int
    depends: int
    awaits: int
    host_memory: int
    polls: int
    costs: int


def mark() -> Mark:
    return Mark(*_hooks.mark())


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A copy of the journal between two marks. Rows still refer to the journal's own indices."""

    start: Mark
    end: Mark
    calls: Columns
    commands: Columns  # from `start.oldest`, since a recording may wait for those before it
    depends: Column
    awaits: Column
    host_memory: Column
    polls: Column
    costs: Column
    shapes: Column  # from here on, whole tables
    queues: Column
    device_facts: Column
    programs: Column
    kernels: Column
    threads: Column
    texts: Column
    characters: Column
    stacks: RawStacks

    @classmethod
    def between(cls, start: Mark, end: Mark) -> "Snapshot":
        parts = ("depends", "awaits", "host_memory", "polls", "costs")
        return cls(
            start,
            end,
            Columns.read("calls", start.calls, end.calls),
            Columns.read("commands", start.oldest, end.commands),
            **{name: read(name, getattr(start, name), getattr(end, name)) for name in parts},
            **{name: read(name) for name in WHOLE_TABLES},
            stacks=RawStacks(*_hooks.stacks()),
        )

    def data(self, index: int) -> bytes:
        offset, size, _ = self.texts[index].item()
        return self.characters[offset : offset + size].tobytes()

    def text(self, index: int) -> str:
        if index < 0:
            return ""
        data, width = self.data(index), self.texts["width"][index]
        if width == 0:
            return data.decode(errors="replace")
        return "".join(map(chr, np.frombuffer(data, f"u{width}").tolist()))
