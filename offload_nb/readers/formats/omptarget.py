"""LIBOMPTARGET_PLUGIN_PROFILE: the timers of Intel's OpenMP offload runtime."""

import re

from offload_nb.model import FAMILIES, Phase
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.quantities import count, is_number, nanoseconds
from offload_nb.readers.parsing.report import Format, Report, Row

_SIGNATURE = Signature(
    r"LIBOMPTARGET_PLUGIN_PROFILE\s*+\(|Host\s++Time\s*+\([mu]sec\)", "libomptarget", "sec)"
)
_TITLE = re.compile(
    r"LIBOMPTARGET_PLUGIN_PROFILE ?\((?:[^)]*+\) for OMP DEVICE ?\([^)]*+\) ([^,]*))?"
)
_UNIT = re.compile(r"Time ?\(([mu]sec)\)")
_ENTRY = re.compile(r"(?:-- ?)?([A-Za-z][^:]*+): ?(.*)")
_KERNEL = re.compile(r"Kernel ?[0-9]++")
_PHASES = {
    "Compiling": Phase.COMPILE,
    "Linking": Phase.COMPILE,
    "OffloadEntriesInit": Phase.INIT,
    "DataAlloc": Phase.ALLOCATE,
    "DataDelete": Phase.RELEASE,
    "DataWrite": Phase.UPLOAD,
    "DataRead": Phase.DOWNLOAD,
    "DataCopy": Phase.COPY,
    "DataExchange": Phase.COPY,
    "Kernel": Phase.KERNEL,
}
_KNOWN = re.compile("|".join(_PHASES))
_ON_DEVICE = {Phase.KERNEL, *FAMILIES["transfer"]}


class _Reader:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._symbols: dict[str, str] = {}
        self._unit = ""
        self._width = 2  # older tables have only the two totals
        self._open = False  # between a table's header and its closing rule

    def take(self, line: Line, following: list[Line]) -> int:
        """Read a line. Returns how many of the following ones were its wrapped rest."""
        text = " ".join(line.text.split())
        if title := _TITLE.search(text):
            self._symbols, self._unit, self._width, self._open = {}, "", 2, False
            if title[1]:
                self._report.devices[title[1]] = None
        elif unit := _UNIT.search(text):
            self._report.parts += "Host" in text
            self._unit, self._open = unit[1], True
        elif text.startswith("====="):
            self._open = False
        elif self._open and text == "...":
            self._report.cut_short()
        elif entry := _ENTRY.fullmatch(text):
            return self._entry(line, entry[1].strip(), entry[2].split(), following)
        elif self._open and sum(map(is_number, text.split())) >= 2:
            raise ValueError(text)
        return 0

    def _entry(self, line: Line, name: str, cells: list[str], following: list[Line]) -> int:
        figures = sum(map(is_number, cells))
        if name == "Name":
            self._width = 9 if "Average" in cells else 2
        elif _KERNEL.fullmatch(name) and not self._open and not figures:
            self._symbols[name] = " ".join(cells) or name
        elif name != "Total" and (_KNOWN.match(name) or (self._open and figures >= 2)):
            used = 0
            while len(cells) < self._width and used < len(following):
                cells += following[used].text.split()
                used += 1
            self._report.add(line, *self._rows(name, cells))
            self._report.mended += used
            return used
        return 0

    def _rows(self, name: str, cells: list[str]) -> list[Row]:
        if len(cells) not in (self._width, 9) or not self._unit:
            raise ValueError(name)
        known = _KNOWN.match(name)
        phase = _PHASES[known[0]] if known else Phase.OTHER
        on_device = phase in _ON_DEVICE
        name = self._symbols.get(name, name)
        host = Row(name, "host", None if on_device else phase)
        device = Row(name, "device", phase if on_device else None)
        times = [nanoseconds(cell, self._unit) for cell in cells[:8]]
        if len(cells) == 2:
            host.ns, device.ns = times
        else:
            host.ns, _, host.min_ns, host.max_ns, device.ns, _, device.min_ns, device.max_ns = times
            host.count = device.count = count(cells[8])
        return [host, device] if on_device or device.ns else [host]


def read(lines: list[Line], report: Report) -> None:
    reader, at = _Reader(report), 0
    while at < len(lines):
        try:
            at += reader.take(lines[at], lines[at + 1 : at + 4])
        except ValueError:
            report.unreadable(lines[at])
        at += 1


FORMAT = Format("omptarget", "LIBOMPTARGET_PLUGIN_PROFILE", _SIGNATURE, read)
