"""OFFLOAD_REPORT, levels 1 to 3: the times and bytes of each offload to a Xeon Phi.

It times no transfers. MIC Time is the kernel, and the rest of CPU Time is not taken for transfer
time, because the two clocks often disagree.
"""

import re
from collections import Counter

from offload_nb.model import Phase
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.quantities import count, nanoseconds
from offload_nb.readers.parsing.report import Format, Region, Report, Row

_SIGNATURE = Signature(r"\[Offload\]\s*+\[(?:MIC|HOST)", "[offload]")
_ENTRY = re.compile(r"\[(?:MIC ?[0-9]*+|HOST)\] ?(?:\[Tag ?([0-9]++)\] ?)?\[([^]]++)\] ?(.*)")
_FIGURE = re.compile(r"([^ (]++) ?\((seconds|bytes)\)")
_DIRECTIONS = {"CPU->MIC Data": Phase.UPLOAD, "MIC->CPU Data": Phase.DOWNLOAD}
_DETAILS = {"State", "Var", "Signal", "Stream"}  # level 3; its sizes repeat the Data lines
_FIELD = re.compile(r"\[(?:CPU|MIC)(?: Time|->)")


class _Reader:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._tags: dict[str, Region] = {}  # concurrent offloads interleave their lines
        self._latest: Region | None = None
        self._uses: Counter[str] = Counter()  # each process numbers its tags from 0

    def entry(self, line: Line, text: str) -> None:
        if not (found := _ENTRY.fullmatch(text)):
            raise ValueError(text)
        tag, field, value = found.groups()
        if field == "File":
            self._open().file = value
        elif field == "Line":
            known = self._latest if self._latest and self._latest.line is None else self._open()
            known.line = count(value)
        elif field == "Tag":
            tag = value.removeprefix("Tag").strip()
            self._tags[tag] = self._latest or self._open()
            self._uses[tag] += 1
            self._report.parts = max(self._report.parts, self._uses[tag])
        elif field not in _DETAILS:
            self._figure(line, tag, field, value)

    def _open(self) -> Region:
        self._latest = Region()
        self._report.regions.append(self._latest)
        return self._latest

    def _figure(self, line: Line, tag: str | None, field: str, value: str) -> None:
        found = _FIGURE.match(value)
        if found and found[2] == "bytes" and field in _DIRECTIONS:
            row = Row(field, "device", _DIRECTIONS[field], bytes=count(found[1]))
        elif found and found[2] == "seconds" and field == "CPU Time":
            row = Row(field, "host", None, nanoseconds(found[1], "s"), 1)
        elif found and found[2] == "seconds" and field == "MIC Time":
            row = Row(field, "device", Phase.KERNEL, nanoseconds(found[1], "s"), 1)
        else:
            raise ValueError(value)
        region = self._tags.get(tag) if tag else self._latest
        if region is None or any(other.name == field for other in region.rows):
            region = self._tags[tag or ""] = self._open()
        if field == "CPU Time":
            region.total_ns = row.ns
        elif field == "MIC Time":
            region.device_ns, row.kernel = row.ns, region.name
        region.rows.append(row)
        self._report.add(line, row)


def read(lines: list[Line], report: Report) -> None:
    reader = _Reader(report)
    for line in lines:
        before, *entries = " ".join(line.text.split()).split("[Offload]")
        if _FIELD.search(before):
            report.unreadable(line)
        for entry in entries:
            try:
                reader.entry(line, entry.strip())
            except ValueError:
                report.unreadable(line)
    if any((r.device_ns or 0) > r.total_ns for r in report.regions if r.total_ns is not None):
        report.note("MIC Time exceeds CPU Time in an offload: the two clocks disagree.")


FORMAT = Format("offload_report", "OFFLOAD_REPORT", _SIGNATURE, read)
