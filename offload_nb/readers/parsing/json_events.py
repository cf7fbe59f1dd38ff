"""The events of a Chrome trace, decoded one at a time.

So each has a line number, a trace that was cut off still gives what it has, and a large one
never stands in memory as objects.
"""

import bisect
import itertools
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from offload_nb.errors import FileError
from offload_nb.readers.parsing.lines import Line
from offload_nb.readers.parsing.report import Report

MAX_DEPTH = 100

# For each error the decoder counts lines from the top, so after a few it sees only a window.
_FEW_ERRORS = 20
_WINDOW = 1 << 14

_NAMED_LIST = re.compile(r'"traceEvents"\s*+:\s*+\[')
_BARE_LIST = re.compile(r"\[(?=\s*+\{)")
_NEXT_EVENT = re.compile(r'(?<=[^:\s])\s*+(?=\{\s*+"(?:ph|name|cat)")')
_NOT_JSON = re.compile(r'": (?:-?inf|-?nan|N/A)(?=,|$| *+\})')  # PyTorch has written all of these
_GAP = re.compile(r"[\s,]*+")
_DECODER = json.JSONDecoder(parse_float=Decimal, strict=False)


def events_in(lines: list[Line], report: Report) -> Iterator[tuple[Line, Any]]:
    texts = [_NOT_JSON.sub('": null', line.text) for line in lines]
    text, ends = "\n".join(texts), list(itertools.accumulate(len(text) + 1 for text in texts))
    opening = _NAMED_LIST if _NAMED_LIST.search(text) else _BARE_LIST
    at = broken = 0
    while found := opening.search(text, at):
        report.parts += 1
        at = _skip_gap(text, found.end())
        while text[at : at + 1] != "]":
            number = lines[min(bisect.bisect(ends, at), len(lines) - 1)].number
            try:
                source, start = (text, at) if broken < _FEW_ERRORS else (text[at : at + _WINDOW], 0)
                event, length = _decode(source, start)
                end = at + length
            except RecursionError:
                raise FileError(
                    f"The event at line {number} of {report.name!r} is nested over the limit of "
                    f"{MAX_DEPTH} levels. Check that the file is a Chrome trace."
                ) from None
            except (ValueError, ArithmeticError):
                broken += 1
                following = _NEXT_EVENT.search(text, at + 1)
                if following is None:
                    report.note(
                        f"The JSON breaks off in the event at line {number}; all from there on "
                        "is left out."
                    )
                    return
                end = following.end()
                report.unreadable(Line(number, text[at : min(end, at + 200)]))
            else:
                yield Line(number, text[at : min(end, at + 200)]), event
            at = _skip_gap(text, end)


def _skip_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _decode(text: str, at: int) -> tuple[Any, int]:
    """The event that begins here, and its length."""
    event, end = _DECODER.raw_decode(text, at)
    if text.count("[", at, end) + text.count("{", at, end) > MAX_DEPTH:
        level = [event]
        for _ in range(MAX_DEPTH):
            level = [child for value in level for child in _children(value)]
        if any(isinstance(value, list | dict) for value in level):
            raise RecursionError
    return event, end - at


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []
