"""Numbers as logs and spreadsheets print them, turned exactly into integers.

Each function raises ValueError for text that is not such a number.
"""

import functools
import re
from decimal import Decimal

LARGEST = 1 << 62  # leaves room in the model's 64-bit columns

NANOSECONDS = {
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1),
    **dict.fromkeys(("us", "usec", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s"), 10**3),
    **dict.fromkeys(("ms", "msec"), 10**6),
    **dict.fromkeys(("s", "sec", "seconds"), 10**9),
}
BYTES = {
    **dict.fromkeys(("b", "bytes"), 1),
    **{f"{prefix}b": 1000**power for power, prefix in enumerate("kmgt", 1)},
    **{f"{prefix}ib": 1024**power for power, prefix in enumerate("kmgt", 1)},
}

_QUANTITY = re.compile(
    r"([0-9](?:[0-9.,'\u2019\u202f]| (?=[0-9]{3}(?![0-9]))){0,40}+)([eE][-+]?[0-9]{1,3})?"
    r" ?(%|[nu\u00b5\u03bcm]?s|[kKMGT]?i?B)?"
)
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:([.,'\u2019\u202f ])[0-9]{3})(?:\1[0-9]{3})*")
_LAKHS = re.compile(r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")
_LAST_MARK = re.compile(r"(.*)([.,])([0-9]*)")


def is_number(text: str) -> bool:
    """Whether this looks like a number, with or without a unit."""
    return _QUANTITY.fullmatch(text) is not None


def decimal_mark(text: str) -> str | None:
    """The decimal mark that this number proves its table to use. "1,234" proves nothing."""
    found = _QUANTITY.fullmatch(text)
    parts = _LAST_MARK.fullmatch(found[1]) if found else None
    if parts is None:
        return None
    if parts[2] in parts[1]:
        return "." if parts[2] == "," else ","
    return None if _GROUPED.fullmatch(parts[0]) else parts[2]


@functools.lru_cache(maxsize=1024)  # a trace repeats its grids and blocks in every row
def count(text: str, mark: str = ".") -> int:
    return quantity(text, {"": 1}, "", mark)


def nanoseconds(text: str, unit: str, mark: str = ".") -> int:
    return quantity(text, NANOSECONDS, unit, mark)


def quantity(text: str, units: dict[str, int], unit: str, mark: str = ".") -> int:
    """A number times its own unit or, if it has none, `unit`. `mark` settles "1,234"."""
    if text.isascii() and text.isdigit() and len(text) < 20 and unit in units:
        return bounded(int(text) * units[unit])
    found = _QUANTITY.fullmatch(text)
    scale = units.get((found[3] or unit).lower()) if found else None
    if found is None or scale is None:
        raise ValueError(text)
    digits = found[1]
    if mark != "." or not digits.replace(".", "", 1).isdigit():
        digits = _ungroup(digits, decimal_mark(digits) or mark)
    return bounded(Decimal(digits + (found[2] or "")) * scale)


def bounded(value: int | Decimal) -> int:
    if not 0 <= value < LARGEST:
        raise ValueError(value)
    return round(value)


def _ungroup(digits: str, mark: str) -> str:
    whole, _, fraction = digits.partition(mark)
    if not whole.isdigit():
        if not (_GROUPED.fullmatch(whole) or _LAKHS.fullmatch(whole)):
            raise ValueError(digits)
        whole = re.sub(r"\D", "", whole)
    if fraction and not fraction.isdigit():
        raise ValueError(digits)
    return f"{whole}.{fraction}"
