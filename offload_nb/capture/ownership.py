"""Whose code a file is: the user's, a library's or ours."""

import csv
import re
import sys
import sysconfig
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_PROMPTS = ("<ipython-input-", "<python-input-", "<stdin", "<console>")
_INSTALL_FOLDERS = ("site-packages", "dist-packages")
# As in <frozen os>, <pyopencl invoker for 'add'> and pytools' <generated: 'pyopencl_invoker_for_…
_GENERATED_BY = re.compile(r"<(?:(?:frozen |generated: ')([^\W_]+|\w+)|(\w+) )")

DEMO = _PACKAGE / "demo.py"
RUNNER = str(Path(__file__).parents[1] / "running" / "series.py")
"""The file that runs what a magic, `measure` or `sweep` times."""
RECORD = str(Path(RUNNER).with_name("record.py"))
"""The file that starts and stops recordings."""

_cells: set[str] = set()


def declare_cell(filename: str) -> None:
    _cells.add(filename)


def is_user_file(filename: str) -> bool:
    """Whether this is a cell, or a file outside Python, its installed packages and ourselves."""
    return filename in _cells or _owner(filename) is None


def package_of(filename: str) -> str | None:
    """The name that imports a library's file. None for ours, and for code of no known origin."""
    owner = _owner(filename)
    return None if owner in ("", _PACKAGE.name) else owner


@cache
def _owner(filename: str) -> str | None:
    """A package's name, or an empty one if it has none. None is the user."""
    if filename.startswith(_PROMPTS) or (filename == "<string>" and sys.argv[:1] == ["-c"]):
        return None
    if filename.startswith("<"):
        found = _GENERATED_BY.match(filename)
        name = (found[1] or found[2]) if found else ""
        return name if name in sys.modules else ""
    try:
        path = Path(filename).resolve()
        inside = None if path == DEMO else _within_library(path, Path(filename))
    except (OSError, ValueError):
        return ""
    return None if inside is None else "".join(inside.parts[:1]).removesuffix(".py")


def _within_library(path: Path, as_given: Path) -> Path | None:
    """Its path from the folder that it was installed in."""
    # pyopencl is never the user's code, even when it is installed from a checkout.
    for package in (_PACKAGE, *_pyopencl_folders()):
        if path.is_relative_to(folder := _resolved(package)):
            return path.relative_to(folder.parent)
    for spelling in (path, as_given):
        for folder in spelling.parents:
            if folder.name in _INSTALL_FOLDERS or folder in _python_folders():
                return spelling.relative_to(folder)
    for folder in path.parents:
        if path.relative_to(folder).as_posix() in _installed_in(folder):
            return path.relative_to(folder)
    return None


def _pyopencl_folders() -> list[str]:
    """It may be that only a child process has imported it."""
    if "pyopencl" in sys.modules:
        return list(getattr(sys.modules["pyopencl"], "__path__", []))
    spec = find_spec("pyopencl")
    return list(spec.submodule_search_locations or []) if spec and spec.origin else []


@cache
def _resolved(folder: str | Path) -> Path:
    return Path(folder).resolve()


@cache
def _python_folders() -> frozenset[Path]:
    paths = sysconfig.get_paths()
    names = ("stdlib", "platstdlib", "purelib", "platlib", "scripts")
    return frozenset(_resolved(paths[name]) for name in names)


def _installed_in(folder: Path) -> frozenset[str]:
    """The files that an installer put here, as `pip install --target` does."""
    try:
        return _recorded_files(folder, folder.stat().st_mtime_ns)
    except (OSError, csv.Error):
        return frozenset()


@lru_cache(maxsize=256)
def _recorded_files(folder: Path, changed_ns: int) -> frozenset[str]:
    files: set[str] = set()
    for record in folder.glob("*.dist-info/RECORD"):
        with record.open(encoding="utf-8", errors="replace", newline="") as lines:
            files.update(row[0] for row in csv.reader(lines) if row)
    return frozenset(files)
