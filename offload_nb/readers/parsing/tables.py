"""The base of the formats that print tables, in columns or as CSV."""

import itertools
import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import ClassVar

from offload_nb.model import Phase
from offload_nb.readers.parsing import quantities
from offload_nb.readers.parsing.header import Cells, Header
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.report import Report, Row, Side, Size

MAX_WRAPS = 12  # how many more lines a wrapped row may take
MAX_ROW_LENGTH = 100_000  # characters; a longer line is reported as unreadable
_MOST_PRINTED_COLUMNS = 64  # only CSV, with its hardware counters, has more
_SAMPLED_ROWS = 8  # searched for a number that shows the decimal mark

_SUM_NAMES = {"Total", "TOTAL", "Grand Total", "Sum", "SUM"}  # of a row added in a spreadsheet
_RULE = re.compile(r'[-=_+|:,;"`\s]*+')
_ELLIPSIS = re.compile(r"[\s,;\[(<]*+(?:\.\.\.|\u2026)[.\s,;\])>]*+")
_SEPARATORS = re.compile(r'[\s;|"]++|,(?=\s)|(?<=\D),')
_ONE_FIGURE = re.compile(r"[^,]*+(?:,[^,]*+|(?:,[0-9]{3})*+(?![0-9])[^,]*+)")  # not a row of CSV
_MORE_HEADINGS = re.compile(r"\((?:ns|nsec|MB)\)|\b(?:Throughput|Stream|(?:Name|Operation)\s*+$)")


class TableReader(ABC):
    """Walks through a log: titles, then a header, then rows until the next title or header.

    Program output may stand anywhere, so no other line ends a table. One that is no row is
    reported if it looks like one or stands between two.
    """

    HEADER: ClassVar[Signature]  # occurs in any of the tool's headers, and in no row
    TITLE: ClassVar[re.Pattern[str]]  # begins a line that ends a table

    def __init__(self, lines: list[Line], report: Report) -> None:
        self.report = report
        self._lines = [line for line in lines if len(line.text) <= MAX_ROW_LENGTH]
        report.unreadable(*(line for line in lines if len(line.text) > MAX_ROW_LENGTH))
        self._mark: str | None = None
        self._table_ns = 0  # what the current table's rows add up to so far
        self._tables: Counter[Hashable] = Counter()  # how many there were of each kind

    @classmethod
    def read(cls, lines: list[Line], report: Report) -> None:
        cls(lines, report)._walk()

    @abstractmethod
    def title(self, line: Line) -> None:
        """Take note of a line that `TITLE` matches, or raise ValueError."""

    @abstractmethod
    def opens(self, header: Header) -> bool:
        """Prepare for a table's rows; False if it holds nothing for us."""

    @abstractmethod
    def row(self, cells: Cells) -> Row | None:
        """Read a row, or raise ValueError. None is for one that holds no time or size."""

    def by_words(self, header: Header, text: str) -> dict[str, str]:
        """The cells of a row that has neither delimiters nor its alignment."""
        return header.by_words(text)

    def _walk(self) -> None:
        starts = [at for at, line in enumerate(self._lines) if self._is_boundary(line.text)]
        for at, end in zip(starts, [*starts[1:], len(self._lines)], strict=False):
            first, body = self._lines[at], self._lines[at + 1 : end]
            if self.TITLE.match(first.text.lstrip(' \t"')):
                self._read_title(first, body)
            else:
                self._read_table(first, body)
        self.report.parts = max([self.report.parts, *self._tables.values()])

    def _is_boundary(self, text: str) -> bool:
        if self.TITLE.match(text.lstrip(' \t"')):
            return True
        return self.HEADER.search(text) is not None and _figures_in(text) < 2

    def _read_title(self, title: Line, body: list[Line]) -> None:
        try:
            self.title(title)
        except ValueError:
            self.report.unreadable(title)
        # Rows straight after a title have lost their header.
        self.report.unreadable(*(line for line in body if _figures_in(line.text) >= 4))

    def _read_table(self, first: Line, body: list[Line]) -> None:
        text, at = first.text, 0
        while at < min(len(body), 3) and _continues_header(body[at].text):
            text += " " + body[at].text
            at += 1
            self.report.mended += 1
        header = Header(text)
        if not self.opens(header):
            if any(_figures_in(line.text) >= 2 for line in body[at : at + 3]):
                self.report.skip_table(first)
            return
        if at < len(body) and _take_units(header, body[at].text):
            at += 1
        if at < len(body) and _RULE.fullmatch(body[at].text):
            header.follow_rule(body[at].text)
        rows = [line for line in body[at:] if not _RULE.fullmatch(line.text)]
        self._settle_mark(header, rows[:_SAMPLED_ROWS])
        before = len(self.report.rows)
        self._read_rows(header, rows)
        self._count_table(header, self.report.rows[before:])

    def _count_table(self, header: Header, rows: list[Row]) -> None:
        """Titles get lost, but a second table of kernels or of one call is a second report."""
        kinds = {
            (row.side, row.rank, "" if row.phase is Phase.KERNEL else row.name)
            for row in rows
            if row.phase is not None
        }
        self._tables.update((kind, *header.keys) for kind in kinds)

    def _settle_mark(self, header: Header, rows: list[Line]) -> None:
        cells = (cell for line in rows for cell in header.cut(line.text))
        self._mark = next(filter(None, map(quantities.decimal_mark, cells)), self._mark)
        header.mark = self._mark or header.mark

    def _read_rows(self, header: Header, lines: list[Line]) -> None:
        strays: list[Line] = []
        at = self._table_ns = 0
        while at < len(lines):
            line = lines[at]
            if _ELLIPSIS.fullmatch(line.text):
                self.report.cut_short()
                at += 1
            elif used := self._read_row(header, lines[at : at + 1 + MAX_WRAPS]):
                self.report.unreadable(*strays)
                strays.clear()
                at += used
            else:
                strays.append(line)
                at += 1
        adjoining = itertools.takewhile(lambda line: _may_begin_row(header, line.text), strays)
        self.report.unreadable(*adjoining, *(x for x in strays if _resembles_row(header, x.text)))

    def _read_row(self, header: Header, lines: list[Line]) -> int:
        """Read the row that begins at the first line. Returns how many lines it took, or 0."""
        best = None
        for used, text in enumerate(self._joinings(header, lines), 1):
            if parsed := self._parse(header, text):
                if _is_whole(parsed[0].name):
                    best = used, parsed[1]
                    break
                if not parsed[0].name.startswith("["):  # a copy's name decides its phase
                    best = best or (used, parsed[1])
        if best is None:
            return 0
        used, row = best
        if row is not None and not (row.name in _SUM_NAMES and row.ns == self._table_ns):
            self.report.add(lines[0], row)
            self._table_ns += row.ns or 0
        self.report.mended += used - 1
        return used

    def _joinings(self, header: Header, lines: list[Line]) -> Iterator[str]:
        """The first line, then with more and more of what may be its wrapped rest."""
        text = lines[0].text
        yield text
        if not _may_begin_row(header, text):
            return
        for previous, line in itertools.pairwise(lines):
            text += " " + line.text
            too_full = _figures_in(text) > len(header.keys) + 8
            if too_full or line.number > previous.number + 2 or self._parse(header, line.text):
                return
            yield text

    def _parse(self, header: Header, text: str) -> tuple[Cells, Row | None] | None:
        for reading in header.readings(text):
            try:
                cells = Cells(header, reading)
                return cells, self.row(cells)
            except ValueError:
                continue
        if header.delimiter not in (None, "\t") or len(header.keys) > _MOST_PRINTED_COLUMNS:
            return None
        try:
            cells = Cells(header, self.by_words(header, text))
            return cells, self.row(cells)
        except ValueError:
            return None


def summary_row(cells: Cells, side: Side, phase: Phase | None, *total: str) -> Row:
    """A row that totals all the calls of one name. `total` are the keys its time may go by."""
    if not cells.name:
        raise ValueError(cells.name)
    return Row(
        cells.name,
        side,
        phase,
        ns=cells.time(*total),
        count=cells.count("calls", "numcalls", "instances", "operations", "count"),
        min_ns=cells.time_if_any("min", "minimum", "minns"),
        median_ns=cells.time_if_any("med"),
        max_ns=cells.time_if_any("max", "maximum", "maxns"),
    )


def dimensions(cells: Cells, prefix: str) -> Size:
    """The columns such as GrdX, GrdY and GrdZ, or nothing where one is empty."""
    sizes = [cells.count(prefix + axis) for axis in "xyz"]
    return () if None in sizes else tuple(size or 0 for size in sizes)


def work_items(grid: Size, block: Size) -> Size:
    """A CUDA grid counts blocks, where a global size counts work-items."""
    return tuple(quantities.bounded(math.prod(pair)) for pair in zip(grid, block, strict=True))


def _figures_in(text: str) -> int:
    return sum(_listed_figures(word) for word in _SEPARATORS.split(text) if word)


def _listed_figures(word: str) -> int:
    if _ONE_FIGURE.fullmatch(word) and quantities.is_number(word):
        return 1
    return sum(map(quantities.is_number, word.split(",")))


def _may_begin_row(header: Header, text: str) -> bool:
    cells = header.cut(text)
    if header.delimiter not in (None, "\t"):
        return len(cells) == 2 or sum(map(bool, cells)) >= 2 or text.count('"') == 1
    figures = [quantities.is_number(cell) for cell in cells if cell]
    return any(figures[:1]) or sum(figures) >= 2


def _resembles_row(header: Header, text: str) -> bool:
    """Whether a line some way after a table may be a damaged row, not the program's output."""
    enough = max(3, len(header.figures) - 2)
    return _figures_in(text) >= enough and any(char.isalpha() for char in text)


def _continues_header(text: str) -> bool:
    return _MORE_HEADINGS.search(text) is not None and not _figures_in(text)


def _take_units(header: Header, text: str) -> bool:
    """nvprof's CSV gives the units in a row under the header."""
    units = [cell.lower() for cell in header.cut(text)]
    if not any(unit in quantities.NANOSECONDS for unit in units) or _figures_in(text):
        return False
    header.units.update(zip(header.keys, units, strict=False))
    return True


def _is_whole(name: str) -> bool:
    """False for a name that a line break has cut inside its brackets."""
    closed = name.count("(") <= name.count(")") and name.count("[") <= name.count("]")
    return (closed and name.count("<") <= name.count(">")) or name.endswith(("...", "\u2026"))
