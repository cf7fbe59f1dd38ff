"""The user's lines, and what the user calls their files."""

import bisect
import linecache
import sys
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np

from offload_nb.capture.ownership import DEMO, declare_cell, is_user_file
from offload_nb.model import MISSING, Function, Recording, Site, Stacks
from offload_nb.model.numbering import Numbering
from offload_nb.model.references import renumbered

Place = tuple[str, int]
"""A code object's file name, and a line in it."""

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
    declare_cell(filename)


def user_place(frame: FrameType | None) -> Place | None:
    """The innermost line of the user's own code, from `frame` outwards."""
    while frame is not None:
        filename = frame.f_code.co_filename
        if is_user_file(filename):
            return filename, line_of(frame)
        frame = frame.f_back
    return None


def line_of(frame: FrameType) -> int:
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


def shown_line(place: Place) -> tuple[Site, str]:
    """A line as the user sees it, and its text if that is known."""
    source = _source(place[0])
    line = place[1] + source.skipped_lines
    return Site(source.name, line), "".join(source.text.split("\n")[line - 1 : line]).strip()


def resolve(recording: Recording) -> Recording:
    """Give sites and functions the names and lines that the user sees, and attach their text."""
    # Named cells come last: their text wins over IPython's rewriting of the same cell.
    filenames = sorted({site.file for site in recording.sites}, key=_named_cells.__contains__)
    given = recording.sources  # a recorder may have read a file itself, or found it outdated
    sources = {
        name: _Source(name, given[name]) if name in given else _source(name) for name in filenames
    }

    def shown_site(site: Site) -> Site:
        source = sources[site.file]
        return replace(site, file=source.name, line=site.line + source.skipped_lines)

    def shown_function(function: Function) -> Function:
        source = sources.get(function.file or "")
        if source is None or function.line is None:
            return function
        skipped = 0 if function.name == "<module>" else source.skipped_lines
        return replace(function, file=source.name, line=function.line + skipped)

    recording = _with_items(recording, "sites", map(shown_site, recording.sites))
    recording = _with_items(recording, "functions", map(shown_function, recording.functions))
    texts = {source.name: source.text for source in sources.values() if source.text}
    return replace(_with_distinct_stacks(recording), sources=texts)


def _with_items(recording: Recording, target: str, items: Iterable[Hashable]) -> Recording:
    """Put these in place of a list's entries, and make one of those that are equal."""
    distinct: Numbering[Hashable] = Numbering()
    positions = [distinct[item] for item in items]
    changed: dict[str, Any] = {target: distinct.items()}
    return replace(_redirected(recording, target, positions), **changed)


def _with_distinct_stacks(recording: Recording) -> Recording:
    """Each recorder brings a tree of its own. A caller's row comes before its callees'."""
    stacks = recording.stacks
    distinct: Numbering[tuple[int, int, int]] = Numbering()
    positions: list[int] = []
    rows = zip(stacks.caller.tolist(), stacks.function.tolist(), stacks.site.tolist(), strict=True)
    for caller, function, site in rows:
        positions.append(distinct[MISSING if caller < 0 else positions[caller], function, site])
    if len(distinct.items()) == len(stacks):
        return recording
    caller, function, site = np.array(distinct.items(), np.int32).T.copy()
    merged = Stacks(caller=caller, function=function, site=site)
    return replace(_redirected(recording, "stacks", positions), stacks=merged)


def _redirected(recording: Recording, target: str, positions: list[int]) -> Recording:
    if positions == list(range(len(positions))):
        return recording
    return renumbered(recording, {target: np.array(positions).__getitem__})


def _source(filename: str) -> _Source:
    if filename in _named_cells:
        return _named_cells[filename]
    linecache.checkcache(filename)
    text = "".join(linecache.getlines(filename))
    if Path(filename).name == DEMO.name and Path(filename).resolve() == DEMO:
        return _Source("offload_nb/demo.py", text)
    return _ordinary_cell(filename, text) or _Source(filename, text)


def _ordinary_cell(filename: str, compiled: str) -> _Source | None:
    """The cell that IPython compiled under `filename`, if it did."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    if shell is None:
        return None
    number, typed = _last_input(shell.history_manager, compiled)
    if hasattr(shell.compile, "format_code_name"):
        _, name = shell.compile.format_code_name(filename) or (None, None)
    else:  # IPython 7 keeps no note of which file is which cell
        name = f"In[{number}]" if number and not Path(filename).exists() else None
    if name is None:
        return None
    return _Source(name, typed, _leading_blanks(typed) - _leading_blanks(compiled))


def _last_input(history: Any, compiled: str) -> tuple[int, str]:
    """The number and the typed text of the last cell that compiled to this. Cells count from 1."""
    inputs = list(enumerate(zip(history.input_hist_raw, history.input_hist_parsed, strict=False)))
    for number, (typed, parsed) in reversed(inputs):
        if parsed.strip() == compiled.strip():
            return number, typed
    return 0, compiled


def _leading_blanks(text: str) -> int:
    return text[: len(text) - len(text.lstrip())].count("\n")
