"""Other runtimes' timer reports, read as traces. See docs/logs.md."""

import os
from collections.abc import Sequence
from pathlib import PurePath
from typing import IO, Any

from offload_nb.errors import FileError
from offload_nb.model import Run, TraceData
from offload_nb.readers import perfetto_export, refusals, source
from offload_nb.readers.assembling.recording import build_recording
from offload_nb.readers.formats import FORMATS, chrome, nsys_sqlite, rocprof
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
    data = source.bytes_of(file, name)
    if nsys_sqlite.recognises(data):
        return _trace(_choose([nsys_sqlite.read(data, name)], "", name))
    if advice := refusals.of_bytes(data):
        raise FileError(f"{name!r} {advice}")
    text = source.decoded(data)
    del data
    return read_text(text, name)


def read_text(text: str, name: str) -> TraceData:
    """Read a log that is already text. Errors and the label call it `name`."""
    source.check_size(len(text), name)
    return perfetto_export.find(text, name) or _trace(_choose(_reports(text, name), text, name))


def group_runs(paths: Sequence[str]) -> dict[str, list[str]]:
    """The files of each run, by its name: rocprof writes a file for each table."""
    runs: dict[str, list[str]] = {}
    for path in paths:
        runs.setdefault(rocprof.run_of(path), []).append(path)
    return runs


def read_run(paths: Sequence[str], name: str) -> TraceData:
    """Read the files of one rocprof run. Some, such as the list of agents, hold no times."""
    whole = Report(rocprof.FORMAT, name)
    for path in paths:
        text = source.plain(source.decoded(source.bytes_of(path, path)))
        report = _read_as(rocprof.FORMAT, number_lines(text), path)
        whole.rows += report.rows
        for remark in report.remarks() if report.rows else ["It has no times, and is left out."]:
            whole.note(f"{PurePath(path).name}: {remark}")
    return _trace(_choose([whole], "", name))


def _trace(report: Report) -> TraceData:
    recording = build_recording(report)
    # A profiler, not the program, chose where a timeline begins and ends.
    ignore = ("earlier-work", "unfinished-work") if len(recording.calls) else ()
    return TraceData((Run(recording),), PurePath(report.name).name, ignore)


def _reports(text: str, name: str) -> list[Report]:
    """What each format whose signature occurs in the text makes of it."""
    if report := chrome.read_document(text, name):
        return [report]
    text = source.plain(text)
    lowered = text.lower()
    formats = [format for format in FORMATS if format.signature.occurs_in(lowered)]
    del lowered
    lines = number_lines(text) if formats else []
    return [_read_as(format, lines, name) for format in formats]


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


def _choose(reports: list[Report], text: str, name: str) -> Report:
    """The first report with times. Two tools may have timed the same work, so none are added."""
    found = sorted(
        (report for report in reports if report.rows),
        key=lambda report: (all(row.ns is None for row in report.rows), report.first_line),
    )
    if not found:
        subject = "The cell" if name == PASTED else repr(name)
        raise FileError(f"{subject} {refusals.of_text(text) or _problem(reports, text)}")
    for other in found[1:]:
        found[0].note(
            f"The {other.format.title} report at line {other.first_line} is left out, as two tools "
            "may have timed the same work. Put it in a file of its own to read it."
        )
    return found[0]


def _problem(reports: list[Report], text: str) -> str:
    if not reports:
        return (
            f"{'holds no report that offload_nb knows' if text.strip() else 'is empty'}. {_ADVICE}"
        )
    report = max(reports, key=lambda report: (bool(report.refusal), report.damage))
    problem = f"looks like {report.format.title} output, but has no row to read."
    return report.refusal or " ".join([problem, *report.remarks(), _ADVICE])
