"""What a format's reader hands over: the log's rows, and what it could not make out."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, NamedTuple

from offload_nb.model import Phase
from offload_nb.readers.parsing.lines import Line, Signature

MAX_QUOTED_LINES = 5
MAX_LISTED_RANGES = 200

Side = Literal["host", "device"]
Size = tuple[int, ...]


class Event(NamedTuple):
    """When and where a row ran, in a log with timestamps."""

    start: int  # nanoseconds on the log's own clock
    runs_on: str = ""  # its thread or stream
    device: str = ""
    link: str = ""  # shared by a host call and the device work it started
    global_size: Size = ()
    local_size: Size = ()
    process: str = ""  # of a call


class SpanKind(Enum):
    WHOLE = auto()  # the time for which the profiler was on
    REGION = auto()  # an annotation, or a step
    FUNCTION = auto()  # a Python frame
    OPERATOR = auto()  # of a framework
    WAIT = auto()  # for another thread


class Span(NamedTuple):
    """What a host thread was in, other than a call of the runtime. A thread's spans nest."""

    start: int
    end: int
    thread: str
    name: str
    kind: SpanKind


class Stated(NamedTuple):
    """The stream and the event that a call recorded or waited for."""

    device: str
    stream: str
    event: str


@dataclass(slots=True)
class Row:
    name: str
    side: Side
    phase: Phase | None  # None for a timer that only contains or repeats others
    ns: int | None = None
    count: int | None = None
    bytes: int | None = None
    min_ns: int | None = None
    median_ns: int | None = None
    max_ns: int | None = None
    wall_ns: int | None = None  # its part of a stated total that the rows partition
    parent: str | None = None  # the name of the timer that contains it
    kernel: str | None = None  # its name in `kernels` if that is not `name`; empty for none
    listed: bool = True  # False for what we work out, which is not one of the log's timers
    stands_in: bool = False  # a host time that counts as the device's, for want of that
    rank: int = 0  # of tables that repeat the same work, only those of the lowest rank count
    scope: str = ""  # the process, where a log names it: ranks are compared within one
    event: Event | None = None


@dataclass(slots=True)
class Region:
    """One offload. Its rows must be added to the report too."""

    file: str | None = None
    line: int | None = None
    total_ns: int | None = None
    device_ns: int | None = None
    rows: list[Row] = field(default_factory=list)

    @property
    def name(self) -> str:
        file = re.split(r"[/\\]", self.file or "offload")[-1]
        return file if self.line is None else f"{file}:{self.line}"


class Format(NamedTuple):
    name: str
    title: str
    signature: Signature  # occurs in every such log; best at the start of a line
    read: Callable[[list[Line], "Report"], None]


class Report:
    """All the reports of one format in a file, added up."""

    def __init__(self, format: Format, name: str) -> None:
        self.format = format
        self.name = name
        self.rows: list[Row] = []
        self.regions: list[Region] = []
        self.spans: list[Span] = []
        self.stated: dict[str, Stated] = {}  # by the call's link
        self.one_run = True  # False where its events are known not to tell the whole of one
        self.refusal = ""  # what to say of the file if it has no rows
        self.devices: dict[str, None] = {}
        self.stated_ns: dict[Side, int] = {}  # the log's own totals, to check the rows against
        self.wall_ns: int | None = None
        self.elapsed_ns: int | None = None  # a stated total that the rows do not partition
        self.parts = 0  # how many reports began
        self.first_line = 0
        self.mended = 0  # how many rows had to be joined from several lines
        self._unread: list[Line] = []
        self._skipped: list[Line] = []
        self._notes: dict[str, None] = {}

    @property
    def damage(self) -> int:
        return len(self._unread) + len(self._skipped) + self.mended

    @property
    def lacks_rows(self) -> bool:
        """Whether what could not be read may have been a call or a command, as no frame is."""
        return any('"python_function"' not in text for _, text in self._unread)

    @property
    def facts(self) -> int:
        """How much was made out: rows, their phases and their sizes."""
        return sum(1 + (row.phase is not Phase.OTHER) + bool(row.bytes) for row in self.rows)

    def add(self, line: Line, *rows: Row) -> None:
        self.first_line = self.first_line or line.number
        self.rows += rows

    def state_total(self, side: Side, ns: int) -> None:
        self.stated_ns[side] = self.stated_ns.get(side, 0) + ns

    def unreadable(self, *lines: Line) -> None:
        self._unread += lines

    def skip_table(self, header: Line) -> None:
        self._skipped.append(header)

    def cut_short(self) -> None:
        self.note("A table is cut short by '...', so its sums may be too low.")

    def note(self, text: str) -> None:
        self._notes[text] = None

    def remarks(self) -> list[str]:
        """The notes, those on unreadable lines first."""
        unread = sorted(set(self._unread))
        quoted = [
            f"Could not read line {number}, so it is left out: {_excerpt(text)!r}."
            for number, text in unread[:MAX_QUOTED_LINES]
        ]
        if rest := unread[MAX_QUOTED_LINES:]:
            quoted.append(f"Also unreadable and left out: line {_ranges(rest)}.")
        if self._skipped:
            quoted.append(
                f"The table at line {_ranges(sorted(self._skipped))} is left out: its header "
                "names no times or sizes of a kind that offload_nb reads."
            )
        return [*quoted, *self._notes]


def _excerpt(text: str) -> str:
    text = " ".join(text[:1000].split())
    return text if len(text) <= 60 else text[:57] + "..."


def _ranges(lines: list[Line]) -> str:
    ranges: list[list[int]] = []
    for number, _ in lines:
        if ranges and number <= ranges[-1][1] + 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    listed = [str(a) if a == b else f"{a} to {b}" for a, b in ranges[:MAX_LISTED_RANGES]]
    if len(ranges) > MAX_LISTED_RANGES:
        listed.append(f"and more up to {ranges[-1][1]} ({len(lines):,} in all)")
    return ", ".join(listed)
