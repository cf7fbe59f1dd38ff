"""A log's lines, freed of the prefixes and wrapping that they picked up on the way."""

import re
from typing import NamedTuple

MAX_PREFIX_LENGTH = 200
MAX_PREFIX_SHAPES = 32
MIN_TERMINAL_WIDTH = 40

_TIMESTAMP = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\d|\d\d?:\d\d:\d\d(?:[.,]\d+)?|(?<!\d)\d++(?:\.\d+|m?s\b)|\d{9,}"
)


class Line(NamedTuple):
    number: int  # in the file as the user has it, from 1
    text: str


def number_lines(text: str) -> list[Line]:
    return [Line(number, line) for number, line in enumerate(text.split("\n"), 1) if line]


def unwrap(lines: list[Line]) -> list[Line] | None:
    """Join each line of the greatest width to the next, as if a terminal had cut it there."""
    width = max(len(line.text) for line in lines)
    if width < MIN_TERMINAL_WIDTH:
        return None
    joined: list[tuple[int, list[str]]] = []
    cut_at = None
    for number, text in lines:
        if cut_at == number - 1:
            joined[-1][1].append(text)
        else:
            joined.append((number, [text]))
        cut_at = number if len(text) == width else None
    if len(joined) > len(lines) - 2:
        return None
    return [Line(number, "".join(parts)) for number, parts in joined]


def strip_prefixes(lines: list[Line], signature: re.Pattern[str]) -> list[Line]:
    """The lines that hold text, without rank, timestamp or comment prefixes.

    No list of prefixes could be complete, so they are learnt from what stands before the
    format's signature. Where they tell ranks apart, each rank's lines are brought together.
    """
    lines = [line for line in lines if not line.text.isspace()]
    prefix = _learn_prefix(lines, signature)
    if prefix is None:
        return lines
    stripped: list[Line] = []
    ranks: dict[str, list[Line]] = {}
    rank = ""
    for line in lines:
        if found := prefix.match(line.text):
            rank = _TIMESTAMP.sub("", found[0]).replace(" ", "")
            line = Line(line.number, line.text[found.end() :])
        if line.text.strip():
            stripped.append(line)
            ranks.setdefault(rank, []).append(line)
    if len(ranks) * 2 >= len(stripped):  # too many to be ranks: line numbers, say
        return stripped
    return [line for group in ranks.values() for line in group]


def _learn_prefix(lines: list[Line], signature: re.Pattern[str]) -> re.Pattern[str] | None:
    shapes: set[str] = set()
    tried: set[str] = set()
    for at, line in enumerate(lines):
        found = signature.search(line.text, 0, 2 * MAX_PREFIX_LENGTH)
        if not found or not (before := line.text[: min(found.start(), MAX_PREFIX_LENGTH)].strip()):
            continue
        if (whole := _shape(before)) not in tried:
            tried.add(whole)
            following = [line.text for line in lines[at + 1 : at + 4]]
            if shape := _shared_shape(before, following):
                shapes.add(shape)
            if len(tried) == MAX_PREFIX_SHAPES:
                break
    return re.compile("|".join(sorted(shapes, key=len, reverse=True))) if shapes else None


def _shared_shape(before: str, following: list[str]) -> str | None:
    """The shape of the most leading words that also begin one of the following lines."""
    words = re.split(r'["{]', before, maxsplit=1)[0].split()
    for count in range(len(words), 0, -1):
        shape = _shape(" ".join(words[:count]))
        if any(re.match(shape, text) for text in following):
            return shape
    return None


def _shape(prefix: str) -> str:
    """A pattern for this prefix with any other numbers in it, however they are padded."""
    parts = re.findall(r"\d+|\S", prefix)
    return "".join(r"\s*+" + (r"\d++" if p.isdecimal() else re.escape(p)) for p in parts)
