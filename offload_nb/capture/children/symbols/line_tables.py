"""The code that binutils 2.40's addr2line gives to the wrong file.

Each sequence of a DWARF 5 line table begins in file 1, which is often a header. addr2line takes it
for file 0, the compiled source. readelf has it right.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

_ENTRY = re.compile(r"  (\d+)\t(?:(\d+)\t)?(?:\([^)]*\): )?([^\t]+)")
_ADDRESS = re.compile(r"(?:Address|PC) (?:by [\w ]+ )?to (0x[0-9a-f]+|0)")


class Stretch(NamedTuple):
    start: int
    end: int
    file: str


def in_first_file(listing: str) -> Iterator[Stretch]:
    """From `readelf --debug-dump=rawline`: what each sequence holds before it names a file."""
    for table in re.split(r"DWARF Version:\s+", listing)[1:]:
        head, _, statements = table.partition("Line Number Statements:")
        if table.startswith("5") and (file := _first_file(head)):
            for sequence in statements.split("End of Sequence"):
                yield from _before_another_file(sequence, file)


def _first_file(head: str) -> str | None:
    entries = [found for line in head.split("\n") if (found := _ENTRY.fullmatch(line))]
    folders = {entry[1]: entry[3] for entry in entries if entry[2] is None}
    for entry in entries:
        if entry[1] == "1" and entry[2] in folders:
            return os.path.normpath(os.path.join(folders["0"], folders[entry[2]], entry[3]))  # noqa: PTH118
    return None


def _before_another_file(sequence: str, file: str) -> Iterator[Stretch]:
    start, address, has_left = None, 0, False
    for statement in sequence.split("\n"):
        if found := _ADDRESS.search(statement):
            address = int(found[1], 16)
        has_left |= "Set File Name" in statement
        if "Copy" in statement or "Special opcode" in statement:  # these add a row
            if has_left:
                break
            start = address if start is None else start
    if start:  # code that the linker dropped is at 0
        yield Stretch(start, address, file)
