"""An executable file that a child ran, and whose code it holds: the user's or a library's."""

import os
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from offload_nb.capture.ownership import is_user_file

_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/include", "/usr/local/include")
# What lies between the user's code and the driver, or starts it, and says nothing of either.
_PLUMBING = re.compile(
    r"(libOpenCL|libc|libpthread|libdl|ld|libstdc\+\+|libffi|lib[at]san|(lib)?python[\d.]*t?)"
    r"([-.].*)?"
)
_BINDINGS = ("opencl.hpp", "cl2.hpp", "cl.hpp")
_OURS = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Module:
    path: str
    inode: int
    size: int
    modified_ns: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """From the bytes that `native/child/modules.h` describes."""
        inode, size, modified_ns, path = os.fsdecode(text.encode("latin-1")).split(" ", 3)
        return cls(path.removesuffix(" (deleted)"), int(inode), int(size), int(modified_ns))

    @property
    def name(self) -> str:
        return os.fsencode(Path(self.path).name).decode(errors="replace")

    @property
    def is_shared_library(self) -> bool:
        return re.search(r"\.so($|\.)", self.name) is not None

    @cached_property
    def is_plumbing(self) -> bool:
        is_named = self.is_shared_library or self.name.startswith("python")
        is_ours = Path(self.path).is_relative_to(_OURS)
        return is_ours or (is_named and _PLUMBING.fullmatch(self.name) is not None)

    @cached_property
    def is_installed(self) -> bool:
        """The program itself counts as the user's, wherever it lies."""
        return self.is_shared_library and _is_installed(self.path)

    def is_unchanged(self) -> bool:
        try:
            file = Path(self.path).stat()
        except OSError:
            return False
        then = self.inode, self.size, self.modified_ns
        return (file.st_ino, file.st_size, file.st_mtime_ns) == then


def package_of_source(source: str) -> str | None:
    """The name of a library's source file that was compiled into the program, or else None."""
    name = Path(source).name
    is_standard = "/include/c++/" in source
    return name if name in _BINDINGS or is_standard or _is_installed(source) else None


def _is_installed(path: str) -> bool:
    environments = filter(None, (sys.prefix, os.environ.get("CONDA_PREFIX")))
    folders = [Path(root, folder) for root in environments for folder in ("lib", "include")]
    folders += map(Path, _SYSTEM)
    return not is_user_file(path) or any(Path(path).is_relative_to(folder) for folder in folders)
