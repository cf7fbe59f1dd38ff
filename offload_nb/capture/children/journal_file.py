"""Reading the journal that a child wrote. `native/src/journal_file.c` describes the file.

The child may have been killed, may still be writing, or may have scribbled over its own memory.
So the file is read and never mapped, and each position in it is checked. Damage is a ValueError.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from offload_nb.capture.children.code_files import CodeFiles
from offload_nb.capture.children.symbols.stacks import CompiledStacks
from offload_nb.capture.opencl.native import functions, journal, platforms
from offload_nb.capture.opencl.native.journal import Columns, Mark, Snapshot
from offload_nb.capture.stacks import RawStacks
from offload_nb.model import MISSING, Op
from offload_nb.model.columns import Column

_MAGIC = b"offload_nb journal 1"
_NUMBERS = (
    "pid ticks_at_birth born_by has_python cut_at error exited_at exit_status cpu_ns "
    "extent_count platform_count"
)
HEADER = np.dtype(
    [
        ("magic", "S32"),
        ("layout", "S480"),
        *((name, "i8") for name in _NUMBERS.split()),
        ("counts", "i4", 32),
        ("extents", [("table", "i8"), ("offset", "i8"), ("size", "i8")], 512),
        ("platforms", platforms.FACTS, 32),
        ("command", "S8192"),
        ("directory", "S1024"),
    ]
)
_ROWS = {
    **journal.ROWS,
    "stacks": np.dtype([(name, "i4") for name in ("caller", "function", "line")]),
    "functions": np.dtype([(name, "i4") for name in ("offset", "file", "name", "first_line")]),
    "code_points": np.dtype([("value", "u4")]),
}
_GROWING = ("calls", "commands", "depends", "awaits", "host_memory", "polls", "costs")
_REFERENCES = {
    "calls": {"stack": "stacks", "queue": "queues", "thread": "threads"},
    "commands": {"queue": "queues", "shape": "shapes"},
    "polls": {"stack": "stacks", "thread": "threads"},
    "kernels": {"name": "texts", "program": "programs"},
    "programs": {"options": "texts"},
    "device_facts": {"text": "texts"},
    "stacks": {"function": "functions"},
}


@dataclass(frozen=True, eq=False)
class JournalFile:
    header: Any  # a row of `HEADER`
    tables: Mapping[str, Column]
    stacks: RawStacks

    @property
    def arguments(self) -> list[str]:
        return _arguments(self.header)

    def between(self, start: int, end: int) -> Snapshot:
        """The calls that began between two instants, and what they refer to."""
        tables, first, last = self.tables, self._mark(start), self._mark(end)
        parts = {
            name: tables[name][getattr(first, name) : getattr(last, name)] for name in _GROWING
        }
        parts["depends"] = parts["depends"][parts["depends"]["waiter"] < last.commands]
        return Snapshot(
            first,
            last,
            Columns.of(parts.pop("calls")),
            Columns.of(tables["commands"][: last.commands]),
            **{name: rows for name, rows in parts.items() if name != "commands"},
            **{name: tables[name] for name in journal.WHOLE_TABLES},
            stacks=self.stacks,
        )

    def _mark(self, time: int) -> Mark:
        tables = self.tables

        def before(table: str, column: str, limit: int) -> int:
            return int(np.searchsorted(np.maximum.accumulate(tables[table][column]), limit))

        calls = before("calls", "start", time)
        commands = before("commands", "call", calls) if calls else 0
        threads = tables["threads"]
        thread = int(np.argmax(threads["tid"] == self.header["pid"])) if len(threads) else MISSING
        return Mark(
            time=time,
            thread=thread,  # the main one if it made calls, or else the first that did
            cut_at=int(self.header["cut_at"]),
            oldest=0,
            calls=calls,
            commands=commands,
            depends=before("depends", "waiter", commands),
            awaits=before("awaits", "waiter", calls),
            host_memory=before("host_memory", "call", calls),
            polls=before("polls", "start", time),
            costs=before("costs", "call", calls),
        )


def read_journal(path: Path, files: CodeFiles) -> JournalFile | None:
    """None if the child has only begun to make it."""
    with path.open("rb", buffering=0) as file:
        if not any(file.read(len(_MAGIC))):
            return None
        header = _read_header(file)
        tables = {name: _read_table(file, header, name) for name in _GROWING}
        header = _read_header(file)  # those rows may refer to some that were added meanwhile
        tables |= {name: _read_table(file, header, name) for name in _ROWS if name not in tables}
    _check(tables)
    rows = tables["stacks"].tobytes()
    if not header["has_python"]:
        return JournalFile(header, tables, CompiledStacks(rows, _functions(tables)))
    found = list(files.resolve(_functions(tables), _arguments(header)))
    return JournalFile(header, tables, RawStacks(rows, found))


def _arguments(header: Any) -> list[str]:
    return str(header["command"].decode(errors="replace")).split("\0")


def _read_header(file: BinaryIO) -> Any:
    data = os.pread(file.fileno(), HEADER.itemsize, 0)
    if len(data) < HEADER.itemsize:
        raise ValueError("it ends early")
    header = np.frombuffer(data, HEADER)[0]
    layout = "".join(f"{name}:{row.itemsize} " for name, row in _ROWS.items())
    if header["magic"] != _MAGIC or header["layout"] != layout.encode():
        raise ValueError("its header is not that of this version")
    return header


def _read_table(file: BinaryIO, header: Any, name: str) -> Column:
    index, length = list(_ROWS).index(name), os.fstat(file.fileno()).st_size
    wanted = int(header["counts"][index]) * _ROWS[name].itemsize
    if not 0 <= wanted <= length:
        raise ValueError("it ends early")
    data = np.empty(wanted, np.uint8)
    rest = data.data
    for table, offset, size in header["extents"][: header["extent_count"]].tolist():
        if table == index and 0 < offset < length:
            file.seek(offset)
            while size > 0 and (got := file.readinto(rest[:size])):  # type: ignore[attr-defined]
                rest, size = rest[got:], size - got
    if len(rest):
        raise ValueError("it ends early")
    return data.view(_ROWS[name])


def _check(tables: Mapping[str, Column]) -> None:
    calls, commands, stacks = tables["calls"], tables["commands"], tables["stacks"]
    _check_positions(calls["function"], functions.NOT_RECORDED)
    for name, targets in _REFERENCES.items():
        for column, target in targets.items():
            _check_positions(tables[name][column], len(tables[target]))
    op = functions.OPS[calls["function"]]
    _check_positions(calls["subject"][op == Op.BUILD], len(tables["programs"]))
    _check_positions(calls["subject"][op == Op.CREATE_KERNEL], len(tables["kernels"]))
    _check_positions(commands["subject"][commands["shape"] != MISSING], len(tables["kernels"]))
    _check_positions(stacks["caller"], np.arange(len(stacks)))


def _check_positions(positions: Column, length: int | Column) -> None:
    if ((positions < MISSING) | (positions >= length)).any():
        raise ValueError("a row refers to one that is not there")


def _functions(tables: Mapping[str, Column]) -> list[tuple[str, str, int]]:
    text = tables["code_points"].tobytes().decode("utf-32-le", "surrogatepass")
    return [
        (text[at : at + file], text[at + file : at + file + name], first_line)
        for at, file, name, first_line in tables["functions"].tolist()
    ]
