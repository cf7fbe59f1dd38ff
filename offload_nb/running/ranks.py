"""The ranks of a parallel job, and output files that several of them may have been given."""

import os
import re
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from offload_nb.errors import OffloadError

# Slurm comes last: under another launcher inside a job, all the ranks of a node share its number.
RANK_VARIABLES = (
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PMI_ID",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "ALPS_APP_PE",
    "FLUX_TASK_RANK",
    "RANK",
    "SLURM_PROCID",
)
_ABANDONED_AFTER_S = 600

_Version = tuple[int, int]
"""A file's inode and time of modification."""
_ABSENT = (0, 0)


def rank() -> str | None:
    """This process's rank, if its launcher gave one."""
    # torchrun, which sets both, may itself have been started once a node by another launcher.
    names = ("RANK", *RANK_VARIABLES) if "LOCAL_RANK" in os.environ else RANK_VARIABLES
    return next((value for name in names if (value := os.environ.get(name, "")).isdecimal()), None)


def fill_in(pattern: str) -> str:
    fields = {"rank": rank() or "0", "host": socket.gethostname(), "pid": str(os.getpid())}
    for name, value in fields.items():
        pattern = pattern.replace(f"{{{name}}}", value)
    return pattern


class Output:
    """A file to write after a run, made before it. It replaces an earlier run's file.

    It never replaces one that another process wrote during the run, nor one that holds another
    rank's result, as `label_of` tells. It takes a name beside that one instead, and says so.
    """

    def __init__(self, path: Path, label_of: Callable[[Path], str | None] | None = None) -> None:
        self.path = path.absolute()  # the program may change directory
        self._label_of = label_of
        self._rank = rank()
        names = [self.path] if self._rank is None else [self.path, self._beside("rank{rank}")]
        self._versions = {name: _version(name) for name in names}

    def write(self, writer: Callable[[Path], object]) -> None:
        if self.path.exists() and not self.path.is_file():  # a pipe or a device
            writer(self.path)
            return
        for path, version in self._versions.items():
            if self._write_unless_taken(path, version, writer):
                break
        else:
            path = self._beside("{host}-{pid}")
            while path.exists():  # containers can share a host name and a process id
                path = path.with_stem(f"{path.stem}+")
            writer(path)
        if path != self.path:
            print(
                f"offload-nb: Another process wrote {str(self.path)!r}, so this one wrote "
                f"{str(path)!r}. Give each process a name of its own, as `offload-nb run` does "
                f"for {'{host}-{pid}' if self._rank is None else '{rank}'} in the name.",
                file=sys.stderr,
            )

    def _beside(self, suffix: str) -> Path:
        path = self.path.resolve() if self.path.is_symlink() else self.path
        return path.with_name(f"{path.stem}-{fill_in(suffix)}{path.suffix}")

    def _write_unless_taken(
        self, path: Path, version: _Version, writer: Callable[[Path], object]
    ) -> bool:
        # Creating a file is exclusive on cluster file systems too, where locks may not be.
        claim = path.with_name(f".{path.name}.claim")
        with suppress(OSError):
            if time.time() - claim.stat().st_mtime > _ABANDONED_AFTER_S:
                claim.unlink()
        try:
            claim.touch(exist_ok=False)
        except FileExistsError:
            return False
        except OSError:
            pass  # the writer says what is wrong with the folder
        try:
            if _version(path) not in (version, _ABSENT) or self._is_another_ranks(path):
                return False
            writer(path)
            return True
        finally:
            with suppress(OSError):
                claim.unlink()

    def _is_another_ranks(self, path: Path) -> bool:
        """A rank may have finished before this one started."""
        if self._rank is None or self._label_of is None:
            return False
        with suppress(OffloadError, OSError):
            owner = re.fullmatch(r"rank (\d+)", self._label_of(path) or "")
            return owner is not None and owner[1] != self._rank
        return False


def _version(path: Path) -> _Version:
    try:
        status = path.stat()
    except OSError:
        return _ABSENT
    return status.st_ino, status.st_mtime_ns
