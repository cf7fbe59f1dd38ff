"""Programs that cannot be recorded, told from the command that starts them.

The watcher sees only those that run for some milliseconds.
"""

import os
import re
import shutil
import stat
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from offload_nb.capture.children.descendants import Descendant, Trait

_SHELLS = ("sh", "bash", "dash", "zsh")
# The word is optional: a match that failed would be tried again from each blank line.
_FIRST_WORDS = re.compile(
    r"""(?:^|[;&|(\n])[\s;&|(]*(?:\w+=\S*\s+)*(?:"(.+?)"|'(.+?)'|([^\s;&|)]+))?"""
)
_PT_INTERP = 3


class Command(NamedTuple):
    folder: str
    program: str
    script: str = ""  # of a shell


def command_of(event: str, arguments: tuple[Any, ...]) -> Command:
    """From the arguments of an audit event."""
    folder = os.getcwd()  # noqa: PTH109 (each spawn waits for this)
    if event == "os.system":
        return Command(folder, "", os.fsdecode(arguments[0]))
    program, words = os.fsdecode(arguments[0]), arguments[1]
    if event == "subprocess.Popen" and arguments[2]:
        folder = str(Path(folder, os.fsdecode(arguments[2])))
    is_shell = (
        program.rpartition("/")[2] in _SHELLS and len(words) > 2 and words[1] in ("-c", b"-c")
    )
    return Command(folder, program, os.fsdecode(words[2]) if is_shell else "")


def unreachable(commands: Iterable[Command]) -> list[Descendant]:
    found = []
    for path in sorted({path for command in commands for path in _paths(command)}):
        with suppress(OSError, ValueError, struct.error):
            if traits := _traits(path):
                found.append(Descendant(command=str(path), traits=traits))
    return found


def _paths(command: Command) -> Iterator[Path]:
    words = {"".join(word) for word in _FIRST_WORDS.findall(command.script)}
    for word in filter(None, (command.program, *words)):
        with suppress(ValueError):
            if path := word if "/" in word else shutil.which(word):
                yield Path(command.folder, path)


def _traits(path: Path) -> Trait:
    facts = path.stat()
    if not stat.S_ISREG(facts.st_mode) or not os.access(path, os.X_OK):
        return Trait(0)
    if (facts.st_mode & stat.S_ISUID and facts.st_uid != os.getuid()) or (
        facts.st_mode & stat.S_ISGID and facts.st_gid != os.getgid()
    ):
        return Trait.IS_SETUID
    with path.open("rb") as file:
        start = file.read(4096)
    if not start.startswith(b"\x7fELF\x02"):
        return Trait(0)
    first, size, count = struct.unpack_from("=32xQ14xHH", start)
    kinds = [struct.unpack_from("=I", start, first + size * i)[0] for i in range(count)]
    return Trait(0) if _PT_INTERP in kinds else Trait.IS_STATIC
