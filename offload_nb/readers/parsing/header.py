"""A table's header, and the ways to cut a row into its columns."""

import csv
import re
from collections.abc import Iterable, Iterator

from offload_nb.readers.parsing import quantities

NAME_COLUMNS = ("name", "functionname", "kernelname", "kernel", "function", "operation", "range")
_FIGURES = {
    *("%", "calls", "numcalls", "instances", "operations", "count", "total", "totaltime", "time"),
    *("avg", "average", "med", "min", "minimum", "max", "maximum", "stddev", "percentage"),
}
_EMPTY = {"", "-", "None", "N/A", "NaN", "nan", "-nan", "nan%", "-nan%"}
_HEADING = re.compile(
    r"(?:(?:Total|Avg|Min|Max|Grid|Block) (?:Time|Size)|Num Calls|(?:Function|Kernel) Name"
    r"|Unified Memory|Virtual Address|(?:Src|Dst) (?:Dev|Ctx)|[^ (]++)(?: ?\([^ ()]*+\))?"
)
_UNIT = re.compile(r"([^(]*+)\(([^()]*+)\)")


class Header:
    """Columns go by keys: their names in lower case, without units, spaces or punctuation."""

    def __init__(self, text: str) -> None:
        words = _HEADING.findall(" ".join(text.split()))
        self.delimiter = _delimiter(text, len(words))
        headings = self.cut(text) if self.delimiter else words
        while headings and not headings[-1]:
            headings.pop()
        self.keys: list[str] = []
        self.units: dict[str, str] = {}
        for heading in headings:
            found = _UNIT.fullmatch(heading)
            name, unit = (found[1], found[2].strip().lower()) if found else (heading, "")
            self.keys.append("%" if unit == "%" else re.sub(r"[\W_]", "", name.lower()))
            self.units[self.keys[-1]] = unit
        self.name = self.find(*NAME_COLUMNS)
        self.mark = "," if self.delimiter == ";" else "."
        self.byte_units = quantities.BYTES
        self.figures = [key for key in self.keys if key in _FIGURES]
        self._spans: list[tuple[int, int]] = []

    def __contains__(self, key: str) -> bool:
        return key in self.units

    def find(self, *keys: str) -> str:
        """The first of these columns that the table has, or the empty string."""
        for key in keys:
            if key in self.units:
                return key
        return ""

    def assume_unit(self, unit: str, keys: Iterable[str]) -> None:
        for key in keys:
            if key in self:
                self.units[key] = self.units[key] or unit

    def follow_rule(self, rule: str) -> None:
        """Take the columns' places from the dashes under them."""
        spans = [dashes.span() for dashes in re.finditer(r"-+", rule)]
        if len(spans) == len(self.keys):
            self._spans = spans

    def cut(self, text: str) -> list[str]:
        """The cells as the delimiter or, without one, the spaces part them."""
        if self.delimiter is None:
            return text.split()
        if '"' not in text:
            return [cell.strip() for cell in text.split(self.delimiter)]
        padless = text if self.delimiter == "\t" else text.replace("\t", " ")
        try:
            cells = next(csv.reader([padless], delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error:
            return []
        return [cell.strip().strip('"') for cell in cells]

    def readings(self, text: str) -> Iterator[dict[str, str]]:
        """The cells by key, as the delimiter or the rule has them."""
        if self.delimiter and len(cells := self._fit(text)) == len(self.keys):
            yield dict(zip(self.keys, cells, strict=True))
        if self._spans and all(text[end : end + 1] == " " for _, end in self._spans[:-1]):
            ends = [end for _, end in self._spans[:-1]]
            places = zip(self.keys, [0, *ends], [*ends, len(text)], strict=True)
            yield {key: text[start:end].strip() for key, start, end in places}

    def by_words(self, text: str) -> dict[str, str]:
        """The cells of a row whose columns are a word each, but for the name."""
        keys = [k for key in self.keys if key for k in [key] * (3 if key.endswith("xyz") else 1)]
        words, at = text.split(), keys.index(self.name)
        surplus = len(words) - len(keys)
        if surplus < 0:
            raise ValueError(text)
        words[at : at + surplus + 1] = [" ".join(words[at : at + surplus + 1])]
        return dict(zip(keys, words, strict=True))

    def _fit(self, text: str) -> list[str]:
        """Drop a spreadsheet's padding, and rejoin a name that holds bare delimiters."""
        cells = self.cut(text)
        while len(cells) > len(self.keys) and not cells[-1]:
            cells.pop()
        if self.delimiter == "\t":  # tabs that stand for padding part the cells unevenly
            return cells if any(cells[:1]) or self.keys[0] in ("", "type") else []
        if (surplus := len(cells) - len(self.keys)) > 0 and self.name:
            at = self.keys.index(self.name)
            parts = cells[at : at + surplus + 1]
            if not (quantities.is_number(parts[0]) or quantities.is_number(parts[-1])):
                if '"' not in text:  # as it was, with or without spaces
                    parts = text.split(self.delimiter)[at : at + surplus + 1]
                cells[at : at + surplus + 1] = [",".join(parts)]
        return cells


class Cells:
    """One row. Asking for a figure that is not one raises ValueError."""

    def __init__(self, header: Header, cells: dict[str, str]) -> None:
        self.header = header
        self._cells = cells
        self.name = " ".join(self.text(header.name).split())
        # A cell too many or too few would shift the rest, and so pass off a wrong number.
        if quantities.is_number(self.name.partition(" ")[0]):
            raise ValueError(self.name)
        for key in header.figures:
            if (text := self.text(key)) and not quantities.is_number(text):
                raise ValueError(text)
        if header.keys[-1] in header.figures and not cells.get(header.keys[-1]):
            raise ValueError("the row is cut short")

    def text(self, *keys: str) -> str:
        """The first of these cells that holds something."""
        for key in keys:
            if key and (text := self._cells.get(key, "")) not in _EMPTY:
                return text
        return ""

    def time(self, *keys: str) -> int:
        if (ns := self.time_if_any(*keys)) is None:
            raise ValueError(keys)
        return ns

    def time_if_any(self, *keys: str) -> int | None:
        return self._quantity(keys, quantities.NANOSECONDS)

    def size(self, *keys: str) -> int | None:
        return self._quantity(keys, self.header.byte_units)

    def count(self, *keys: str) -> int | None:
        text = self.text(*keys)
        return quantities.count(text, self.header.mark) if text else None

    def _quantity(self, keys: tuple[str, ...], units: dict[str, int]) -> int | None:
        for key in keys:
            if text := self.text(key):
                unit = self.header.units.get(key, "")
                return quantities.quantity(text, units, unit, self.header.mark)
        return None


def _delimiter(text: str, words: int) -> str | None:
    for delimiter in ",;|":
        if text.count(delimiter) >= 2:
            return delimiter
    # Tabs may also stand for spaces, even for those inside a heading.
    cells = [cell.strip() for cell in text.split("\t") if cell.strip()]
    return "\t" if 3 <= len(cells) <= words and not any("  " in cell for cell in cells) else None
