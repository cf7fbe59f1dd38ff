"""Other runtimes' timer reports, read as traces. See docs/logs.md."""

import os
from pathlib import PurePath
from typing import IO, Any

from offload_nb.errors import FileError
from offload_nb.model import Run, TraceData
from offload_nb.readers import perfetto_export, source
from offload_nb.readers.assembling.recording import build_recording
from offload_nb.readers.formats import FORMATS
from offload_nb.readers.parsing.lines import Line, number_lines, strip_prefixes, unwrap
from offload_nb.readers.parsing.report import Format, Report

PASTED = "the cell"
"""The name of a report that is in no file."""

_ADVICE = (
    "Keep a report's title and header lines with its rows. The known formats are: "
    f"{', '.join(format.title for format in FORMATS)}."
)


def read(file: str | os.PathLike[str] | IO[Any]) -> TraceData:
    """Read a log from a path or an open file, whatever its format."""
    name = source.name_of(file)
    return read_text(source.text_of(file, name), name)


def read_text(text: str, name: str) -> TraceData:
    """Read a log that is already text. Errors and the label call it `name`."""
    source.check_size(len(text), name)
    if (trace := perfetto_export.find(text, name)) is not None:
        return trace
    report = _choose(_reports(source.plain(text), name), name)
    return TraceData((Run(build_recording(report, name)),), label=PurePath(name).name)


def _reports(text: str, name: str) -> list[Report]:
    """What each format whose signature occurs in the text makes of it."""
    lowered = text.lower()
    formats = [format for format in FORMATS if format.signature.occurs_in(lowered)]
    del lowered
    if not formats:
        problem = "holds no report that offload_nb knows" if text.strip() else "is empty"
        raise FileError(f"{_subject(name)} {problem}. {_ADVICE}")
    lines = number_lines(text)
    return [_read_as(format, lines, name) for format in formats]


def _subject(name: str) -> str:
    return "The cell" if name == PASTED else repr(name)


def _read_as(format: Format, lines: list[Line], name: str) -> Report:
    def attempt(lines: list[Line]) -> Report:
        report = Report(format, name)
        format.read(strip_prefixes(lines, format.signature), report)
        return report

    report = attempt(lines)
    # Rows of equal width look just like lines that a terminal cut, so only the outcome can tell.
    if report.damage and (joined := unwrap(lines)):
        second = attempt(joined)
        gained = second.facts - report.facts
        if gained > 0 or (gained == 0 and 4 * second.damage < report.damage):
            return second
    return report


def _choose(reports: list[Report], name: str) -> Report:
    """The first report with times. Two tools may have timed the same work, so none are added."""
    found = sorted(
        (report for report in reports if report.rows),
        key=lambda report: (all(row.ns is None for row in report.rows), report.first_line),
    )
    if not found:
        report = max(reports, key=lambda report: report.damage)
        problem = (
            f"{_subject(name)} looks like {report.format.title} output, but has no row to read."
        )
        raise FileError(" ".join([problem, *report.remarks(), _ADVICE]))
    for other in found[1:]:
        found[0].note(
            f"The {other.format.title} report at line {other.first_line} is left out, as two tools "
            "may have timed the same work. Put it in a file of its own to read it."
        )
    return found[0]
