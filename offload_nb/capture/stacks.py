"""From raw Python frames to a recording's `stacks`, `functions` and `sites`, for all recorders."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import NamedTuple, TypedDict

import numpy as np

from offload_nb.capture import ownership
from offload_nb.capture.sites import line_of
from offload_nb.model import MISSING, Function, Site, Stacks
from offload_nb.model.columns import Column
from offload_nb.model.numbering import Numbering

_MAX_DEPTH = 256  # the innermost frames are kept, as in csrc/stacks.c
# A decorator's closure, or PyTorch's `Module.__call__`. The user knows it by what it calls.
_WRAPPER = re.compile(r"<locals>\.\w*(wrap|decorat|use_grad)\w*$|_call_impl$")


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """A frame and, through `caller`, its stack. Equal stacks of one source are one object."""

    caller: "Frame | None"
    file: str
    name: str
    first_line: int
    line: int


class RawStacks:
    """What `stack_table_export` gave. Make it when the recording stops, while the files exist."""

    def __init__(self, rows: bytes, functions: Sequence[tuple[str, str, int]]) -> None:
        self._rows = np.frombuffer(rows, np.int32).reshape(-1, 3)
        self._functions = functions
        self._frames: dict[int, Frame | None] = {MISSING: None}
        for file, _, _ in functions:
            ownership.is_user_file(file)

    def __getitem__(self, row: int) -> Frame | None:
        new = []
        while row not in self._frames:
            caller, function, line = self._rows[row].tolist()
            new.append((row, function, line))
            row = caller
        frame = self._frames[row]
        for row, function, line in reversed(new):
            file, name, first_line = self._functions[function]
            frame = self._frames[row] = Frame(frame, file, name, first_line, line)
        return frame


class FrameReader:
    """Reads live frames, for recorders in Python. Any thread may call it, with no lock."""

    def __init__(self) -> None:
        self._stacks: dict[tuple[int, ...], Frame | None] = {}
        self._frames: dict[tuple[Frame | None, str, str, int, int], Frame] = {}
        self._codes: dict[int, CodeType] = {}  # kept, so that no other code gets their ids

    def __len__(self) -> int:
        return len(self._frames)

    def find_owners(self) -> None:
        """Call it when the recording stops, while the files exist."""
        for code in tuple(self._codes.values()):
            ownership.is_user_file(code.co_filename)

    def read(self, innermost: FrameType | None) -> Frame | None:
        parts: list[int] = []
        live = innermost
        for _ in range(_MAX_DEPTH):
            if live is None:
                break
            parts += id(live.f_code), live.f_lasti
            live = live.f_back
        key = tuple(parts)
        return self._stacks.get(key) or self._add(innermost)

    def _add(self, live: FrameType | None) -> Frame | None:
        """It makes the key again, since another thread's frames may have moved on."""
        parts: list[int] = []
        places: list[tuple[str, str, int, int]] = []
        while live is not None and len(places) < _MAX_DEPTH:
            code = live.f_code
            self._codes[id(code)] = code
            parts += id(code), live.f_lasti
            line = line_of(live) or code.co_firstlineno
            places.append((code.co_filename, code.co_qualname, code.co_firstlineno, line))
            live = live.f_back
        frame = None
        for place in reversed(places):
            frame = self._frames.setdefault((frame, *place), Frame(frame, *place))
        self._stacks[tuple(parts)] = frame
        return frame


class StackFields(TypedDict):
    stacks: Stacks
    functions: tuple[Function, ...]
    sites: tuple[Site, ...]


class Kept(NamedTuple):
    """What is kept of a raw stack."""

    stack: int = MISSING
    site: int = MISSING
    ends_with_users: bool = False
    without_lines: str | None = None  # the compiled file to blame if there is no site


class StackBuilder:
    """Keeps the user's frames, and each library function that one of them calls directly."""

    def __init__(self) -> None:
        self.sites: Numbering[Site] = Numbering()
        self._functions: Numbering[Function] = Numbering()
        self._rows: Numbering[tuple[int, int, int]] = Numbering()
        self._kept: dict[Frame | None, Kept] = {None: Kept()}

    def stack(self, frame: Frame | None) -> int:
        """Its row of `stacks`, or missing if none of its frames is the user's."""
        return self._keep(frame).stack

    def site(self, frame: Frame | None) -> int:
        """Its innermost line of the user's."""
        site = self._keep(frame).site
        while site == MISSING and frame is not None:  # as of the final wait under a magic
            if ownership.is_user_file(frame.file):
                site = self.sites[Site(frame.file, frame.line)]
            frame = frame.caller
        return site

    def columns(self, raw: RawStacks, rows: Column) -> dict[str, Column]:
        """The columns `stack` and `site`, from a column of rows of `raw`."""
        used = np.zeros(int(rows.max(initial=MISSING)) + 2, bool)  # MISSING is the last
        used[rows] = True
        stack, site = np.full((2, len(used)), MISSING, np.int32)
        for row in np.flatnonzero(used[:-1]).tolist():
            stack[row], site[row] = self.stack(raw[row]), self.site(raw[row])
        return {"stack": stack.take(rows), "site": site.take(rows)}

    def fields(self) -> StackFields:
        """For `Recording(**fields)`, once every stack has been asked for."""
        caller, function, site = np.array(self._rows.items(), np.int32).reshape(-1, 3).T.copy()
        return {
            "stacks": Stacks(caller=caller, function=function, site=site),
            "functions": self._functions.items(),
            "sites": self.sites.items(),
        }

    def _keep(self, frame: Frame | None) -> Kept:
        new = []
        while frame is not None and frame not in self._kept:
            new.append(frame)
            frame = None if frame.file == ownership.RUNNER else frame.caller  # it times a root
        kept = self._kept[frame]
        for frame in reversed(new):
            kept = self._kept[frame] = self._with(kept, frame)
        return kept

    def _with(self, outer: Kept, frame: Frame) -> Kept:
        if ownership.is_user_file(frame.file):
            site = self.sites[Site(frame.file, frame.line)]
            row = self._rows[outer.stack, self._function(frame, None), site]
            return Kept(row, site, True)
        is_called = outer.ends_with_users and not _WRAPPER.search(frame.name)
        if is_called and (package := ownership.package_of(frame.file)):
            row = self._rows[outer.stack, self._function(frame, package), MISSING]
            return Kept(row, outer.site)
        return outer

    def _function(self, frame: Frame, package: str | None) -> int:
        # IPython compiles each statement of a cell as a module of its own.
        line = 1 if frame.name == "<module>" else frame.first_line
        return self._functions[Function(frame.name, frame.file, line, package)]
