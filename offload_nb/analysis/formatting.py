"""How figures and users' text are written, the same in every view."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, SupportsInt

ABSENT = "–"
"""Stands for what was not measured."""

_TIME_UNITS = (("ns", 1), ("µs", 1e3), ("ms", 1e6), ("s", 1e9))
_SIZE_UNITS = (("B", 1), ("KiB", 2**10), ("MiB", 2**20), ("GiB", 2**30), ("TiB", 2**40))
# Controls, line separators and lone surrogates; the marks that reorder text are added below.
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cs", "Zl", "Zp"})
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def is_absent(value: Any) -> bool:
    """Whether this is None, NaN or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # NA has no truth value
        return True


def number(value: Any) -> str:
    """Three significant digits, or all those before the point; never an exponent."""
    if is_absent(value):
        return ABSENT
    if value == 0 or math.isinf(value):
        return f"{value:g}"
    decimals = max(0, 2 - math.floor(math.log10(abs(float(f"{value:.3g}")))))
    return f"{value:,.{decimals}f}"


def duration(ns: Any) -> str:
    if is_absent(ns):
        return ABSENT
    unit, scale = _unit(ns, _TIME_UNITS)
    return f"{ns:.0f} ns" if scale == 1 else f"{number(ns / scale)} {unit}"


def millis(ms: Any) -> str:
    return ABSENT if is_absent(ms) else duration(ms * 1e6)


def size(n_bytes: Any) -> str:
    if is_absent(n_bytes):
        return ABSENT
    unit, scale = _unit(n_bytes, _SIZE_UNITS)
    scaled = n_bytes / scale
    return f"{int(scaled):,} {unit}" if scaled == int(scaled) else f"{number(scaled)} {unit}"


def percent(fraction: Any) -> str:
    """Rounding never turns a little into nothing, nor nearly all into all."""
    if is_absent(fraction):
        return ABSENT
    if 0 < fraction < 0.01:
        return "<1%"
    if 0.995 <= fraction < 1:
        return ">99%"
    return f"{fraction:.0%}"


def factor(ratio: float) -> str:
    """By how much something is faster or slower; rounding never turns it into no difference."""
    return "under 1%" if ratio < 1.005 else f"{ratio:,.2f}×"


def counted(count: SupportsInt, singular: str, plural: str | None = None) -> str:
    return f"{int(count):,} {singular if count == 1 else plural or singular + 's'}"


def numbered(names: Sequence[str]) -> list[str]:
    """Those that occur more than once become `name#1`, `name#2`."""
    total, seen = Counter(names), Counter[str]()
    result = []
    for name in names:
        seen[name] += 1
        result.append(f"{name}#{seen[name]}" if total[name] > 1 else name)
    return result


def place(file: Any, line: Any) -> str:
    if is_absent(file):
        return ABSENT
    return str(file) if is_absent(line) else f"{file}:{line}"


def plain(text: str) -> str:
    """The text on one line, with whatever could steer a terminal written as its escape."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_unsafe(char) else char for char in text)


def abridged(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def encodable(text: str) -> str:
    """Spell out the lone surrogates that stand for undecodable bytes in a file's name."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def source_lines(text: str) -> list[str]:
    # Not `splitlines`, which also breaks at characters that Python's compiler does not.
    return re.split(r"\r\n?|\n", text)


def _is_unsafe(char: str) -> bool:
    return char in _REORDERING or unicodedata.category(char) in _UNSAFE_CATEGORIES


def _unit(value: float, units: tuple[tuple[str, float], ...]) -> tuple[str, float]:
    """The largest unit of which the value, once rounded, is at least one."""
    return next((unit for unit in reversed(units) if abs(value) >= 0.9995 * unit[1]), units[0])
