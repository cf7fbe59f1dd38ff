"""A log's lines, freed of the prefixes and wrapping that they picked up on the way."""

import itertools
import re
from typing import NamedTuple

MAX_PREFIX_LENGTH = 200
MAX_PREFIX_SHAPES = 32
MIN_TERMINAL_WIDTH = 40

_PREFIX_END = re.compile(r"\S(?=\s|$)|[:#\]>]")
_NOT_RANK = re.compile(  # dates, times of day, elapsed times and punctuation
    r"\d{4}[-/]\d\d[-/]\d\d|\d\d?:\d\d:\d\d(?:[.,]\d+)?|(?<!\d)\d++(?:\.\d+|m?s\b)|\d{9,}|\W"
)


class Line(NamedTuple):
    number: int  # in the file as the user has it, from 1
    text: str


class Signature:
    """A pattern, and lower-case words of which every match holds one.

    Looking for the words first is many times quicker than the pattern alone.
    """

    def __init__(self, pattern: str, *words: str) -> None:
        self._pattern = re.compile(pattern, re.IGNORECASE)
        self._words = words

    def search(self, line: str) -> re.Match[str] | None:
        lowered = line.lower()
        for word in self._words:
            if word in lowered:
                return self._pattern.search(line)
        return None

    def occurs_in(self, lowered: str) -> bool:
        """Whether any line of a whole log, given in lower case, matches."""
        for word in self._words:
            end = 0
            while (at := lowered.find(word, end)) >= 0:
                start, end = (
                    lowered.rfind("\n", 0, at) + 1,
                    lowered.find("\n", at) + 1 or len(lowered),
                )
                if self._pattern.search(lowered, start, end):
                    return True
        return False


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


def strip_prefixes(lines: list[Line], signature: Signature) -> list[Line]:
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
            rank = _NOT_RANK.sub("", found[0])
            line = Line(line.number, line.text[found.end() :])
        if line.text.strip():
            stripped.append(line)
            ranks.setdefault(rank, []).append(line)
    if len(ranks) * 2 >= len(stripped):  # too many to be ranks: line numbers, say
        return stripped
    return [line for group in ranks.values() for line in group]


def _learn_prefix(lines: list[Line], signature: Signature) -> re.Pattern[str] | None:
    shapes: set[str] = set()
    tried: set[str] = set()
    for at, line in enumerate(lines):
        found = signature.search(line.text)
        if not found or not (before := line.text[: min(found.start(), MAX_PREFIX_LENGTH)].strip()):
            continue
        if (whole := _shape(before)) not in tried:
            tried.add(whole)
            later = (line.text for line in lines[at:] if not signature.search(line.text))
            if shape := _shared_shape(before, list(itertools.islice(later, 3))):
                shapes.add(shape)
            if len(tried) == MAX_PREFIX_SHAPES:
                break
    return re.compile("|".join(sorted(shapes, key=len, reverse=True))) if shapes else None


def _shared_shape(before: str, following: list[str]) -> str | None:
    """The shape of the most leading words that also begin one of the following lines."""
    before = re.split(r'["{]', before, maxsplit=1)[0]
    for end in reversed([word.end() for word in _PREFIX_END.finditer(before)]):
        shape = _shape(before[:end])
        if any(re.match(shape, text) for text in following):
            return shape
    return None


def _shape(prefix: str) -> str:
    """A pattern for this prefix with any other numbers in it, however they are padded."""
    parts = re.findall(r"\d+|\S", prefix)
    return "".join(r"\s*+" + (r"\d++" if p.isdecimal() else re.escape(p)) for p in parts)
