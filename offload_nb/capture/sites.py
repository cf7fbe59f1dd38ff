"""Which code is the user's own, and what the user calls it."""

import bisect
import linecache
import sys
import sysconfig
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import CodeType, FrameType

import numpy as np

from offload_nb.model import Recording, Site
from offload_nb.model.numbering import Numbering
from offload_nb.model.references import renumbered

Place = tuple[str, int]
"""A code object's file name, and a line in it."""

_PACKAGE = Path(__file__).resolve().parents[1]
_DEMO = _PACKAGE / "demo.py"
_PROMPTS = ("<ipython-input-", "<python-input-", "<stdin", "<console>")
_LONG_LINE_TABLE = 4096  # bytes
_MOST_LINE_TABLES = 64


@dataclass(frozen=True)
class _Source:
    name: str
    text: str
    skipped_lines: int = 0  # the editor shows them, but they were not compiled


_named_cells: dict[str, _Source] = {}
_line_tables: dict[int, tuple[CodeType, list[int], list[int | None]]] = {}


def name_cell(filename: str, display_name: str, text: str) -> None:
    """Declare that code compiled under `filename` is a cell, with the line numbers of `text`."""
    _named_cells[filename] = _Source(display_name, text)
    is_user_file.cache_clear()


@cache
def is_user_file(filename: str) -> bool:
    """Whether this is a cell, or a file outside Python, its installed packages and ourselves."""
    if filename in _named_cells or filename.startswith(_PROMPTS):
        return True
    if filename.startswith("<"):  # generated code, unless it is that of `python -c`
        return filename == "<string>" and sys.argv[:1] == ["-c"]
    try:
        path = Path(filename).resolve()
    except (OSError, ValueError):
        return False
    if path == _DEMO:
        return True
    if not {"site-packages", "dist-packages"}.isdisjoint(path.parts + Path(filename).parts):
        return False
    return not any(path.is_relative_to(folder) for folder in _library_folders())


@cache
def _library_folders() -> tuple[Path, ...]:
    paths = sysconfig.get_paths()
    folders = [paths[name] for name in ("stdlib", "platstdlib", "purelib", "platlib", "scripts")]
    # pyopencl is never the user's code, even when it is installed from a checkout.
    folders += getattr(sys.modules.get("pyopencl"), "__path__", [])
    return (_PACKAGE, *(Path(folder).resolve() for folder in folders))


def user_place(frame: FrameType | None) -> Place | None:
    """The innermost line of the user's own code, from `frame` outwards."""
    while frame is not None:
        filename = frame.f_code.co_filename
        if is_user_file(filename):
            return filename, _line_of(frame)
        frame = frame.f_back
    return None


def _line_of(frame: FrameType) -> int:
    """Python reads a code's line table from its start each time, which is slow for a long one."""
    code = frame.f_code
    if len(code.co_linetable) < _LONG_LINE_TABLE:
        return frame.f_lineno
    table = _line_tables.get(id(code))  # hashing a code would read all of it
    if table is None:
        if len(_line_tables) >= _MOST_LINE_TABLES:
            _line_tables.clear()
        ranges = list(code.co_lines())
        table = _line_tables[id(code)] = code, [r[0] for r in ranges], [r[2] for r in ranges]
    _, starts, lines = table
    return lines[bisect.bisect_right(starts, frame.f_lasti) - 1] or frame.f_lineno


def resolve(recording: Recording) -> Recording:
    """Give the sites the names and line numbers that the user sees, and attach their text."""
    # Named cells come last: their text wins over IPython's rewriting of the same cell.
    filenames = sorted({site.file for site in recording.sites}, key=_named_cells.__contains__)
    sources = {filename: _source(filename) for filename in filenames}
    distinct: Numbering[Site] = Numbering()
    positions = []
    for site in recording.sites:
        source = sources[site.file]
        shown = Site(source.name, site.line + source.skipped_lines)
        positions.append(distinct[shown])
    if positions != list(range(len(positions))):
        recording = renumbered(recording, {"sites": np.array(positions).__getitem__})
    return replace(
        recording,
        sites=distinct.items(),
        sources={source.name: source.text for source in sources.values() if source.text},
    )


def _source(filename: str) -> _Source:
    if filename in _named_cells:
        return _named_cells[filename]
    linecache.checkcache(filename)
    text = "".join(linecache.getlines(filename))
    if Path(filename).name == _DEMO.name and Path(filename).resolve() == _DEMO:
        return _Source("offload_nb/demo.py", text)
    return _ordinary_cell(filename, text) or _Source(filename, text)


def _ordinary_cell(filename: str, compiled: str) -> _Source | None:
    """The cell that IPython compiled under `filename`, if it did."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    described = shell.compile.format_code_name(filename) if shell else None
    if shell is None or described is None:
        return None
    name = described[1]
    history = shell.history_manager
    for typed, parsed in zip(
        reversed(history.input_hist_raw), reversed(history.input_hist_parsed), strict=False
    ):
        if parsed.strip() == compiled.strip():
            return _Source(name, typed, _leading_blanks(typed) - _leading_blanks(compiled))
    return _Source(name, compiled)


def _leading_blanks(text: str) -> int:
    return text[: len(text) - len(text.lstrip())].count("\n")
