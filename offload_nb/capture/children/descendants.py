"""What the watcher saw of this process's descendants, and which may have worked unrecorded."""

import os
import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import IntFlag
from pathlib import Path
from typing import NamedTuple

from offload_nb.capture.children import _watch
from offload_nb.capture.opencl.notes import listed
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Timebase
from offload_nb.model import MISSING, Recording

_ROW = struct.Struct("=3q16xi4x4i248s")  # `Descendant` in src/watcher.h
_MESSAGE = struct.Struct("=2i248s")  # in native/src/control.h

# A process that only idles still wakes now and then.
_IDLE_NS, _IDLE_SHARE = 100_000, 0.001
# These are static, and the C library and Python run them on their own.
_PARTS_OF_LIBC = ("ldconfig", "ld-linux", "ld.so", "ld-musl")

_WHY = {
    "a static program": "{} could not be recorded, being linked statically.",
    "a setuid program": "{} could not be recorded, being setuid or run as another user.",
    "CUDA in a child process": "{} used an NVIDIA GPU unrecorded: in a child process, only "
    "OpenCL is recorded.",
    "a worker": "{} started before the recording, had OpenCL loaded and ran during it, but could "
    "not be recorded. Start the workers inside a recording: they then join every later one too.",
    "a child process": "{} had OpenCL loaded, but the recording did not reach it. Give it an "
    "environment that is copied from os.environ inside the recording; a fork server must start "
    "inside one too.",
}


class Trait(IntFlag):
    """As in src/procfs.h."""

    HAS_OPENCL = 1
    HAS_DEVICE = 2
    IS_REACHED = 4
    IS_STATIC = 8
    IS_SETUID = 16
    IS_EXCLUDED = 32
    IS_CONNECTING = 64


class Descendant(NamedTuple):
    found_at: int = MISSING
    ended_at: int = MISSING
    cpu_ns: int = 0
    pid: int = 0  # none where only its command was seen
    status: int = MISSING  # as `wait` gives it
    traits: int = 0
    joined: int = False
    error: int = 0  # why it has no journal
    command: str = ""

    @property
    def program(self) -> str:
        return Path(self.command if not self.pid else self.command.partition(" ")[0]).name


def look(closely: bool) -> list[Descendant]:
    return [
        Descendant._make((*numbers, command.partition(b"\0")[0].decode(errors="replace")))
        for *numbers, command in _ROW.iter_unpack(_watch.look(closely))
    ]


def tell(pipe: str, unreachable: Iterable[Descendant]) -> None:
    """Name these to the watcher of another process."""
    for each in unreachable:
        descriptor = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
        try:
            os.write(descriptor, _MESSAGE.pack(0, each.traits, os.fsencode(each.program)))
        finally:
            os.close(descriptor)


def damaged(who: str, error: Exception) -> str:
    return f"The journal of {who} is damaged ({error}), so its calls are missing."


def unseen(
    before: Sequence[Descendant],
    after: Sequence[Descendant],
    with_journals: Collection[int] | None,
    timebase: Timebase,
    options: Options,
) -> Recording:
    """Only notes, and `unseen`. `with_journals` are pids, or None if that cannot be told."""
    earlier = {(each.pid, each.found_at): each for each in before}
    programs: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for each in after:
        old = earlier.get((each.pid, each.found_at))
        if old and not _has_run(old, each, timebase):
            continue
        if each.joined:
            if each.error or (with_journals is not None and each.pid not in with_journals):
                programs["a child process", _no_journal(each.error)][each.program] = None
        elif (what := _what_is_unseen(each, old is not None, options)) is not None:
            programs[what, _WHY[what]][each.program] = None
    return Recording(
        unseen=tuple(dict.fromkeys(what for what, _ in programs)),
        notes=tuple(
            note.format(f"The child process {listed(names)}")
            for (_, note), names in programs.items()
        ),
    )


def _no_journal(error: int) -> str:
    if not error:
        return "{} was recorded, but its journal is missing from the temporary folder."
    return (
        f"{{}} was not recorded, because its journal could not be written ({os.strerror(error)}). "
        "Set TMPDIR to a folder with room."
    )


def _has_run(old: Descendant, now: Descendant, timebase: Timebase) -> bool:
    if old.ended_at != MISSING:
        return False
    idle_ns = _IDLE_NS + _IDLE_SHARE * timebase.wall_ns
    return now.ended_at != MISSING or now.cpu_ns - old.cpu_ns > idle_ns


def _what_is_unseen(each: Descendant, is_old: bool, options: Options) -> str | None:
    traits = Trait(each.traits)
    if Trait.IS_EXCLUDED in traits or each.program.startswith(_PARTS_OF_LIBC):
        return None
    if Trait.IS_SETUID in traits:
        return "a setuid program"
    if Trait.IS_STATIC in traits:
        return "a static program"
    if Trait.HAS_OPENCL in traits and Trait.IS_REACHED not in traits and options.records("opencl"):
        return "a worker" if is_old else "a child process"
    if Trait.HAS_DEVICE in traits and options.records("cuda"):
        return "CUDA in a child process"
    return None
