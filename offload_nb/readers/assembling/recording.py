"""A report as a recording: its sums, its timeline, and notes on what it leaves unsaid."""

from collections.abc import Iterator
from dataclasses import replace

from offload_nb.errors import FileError
from offload_nb.model import Device, Phase, Recording, Totals
from offload_nb.readers.assembling.ledger import add_ledger
from offload_nb.readers.assembling.sums import add_up, without_repeats
from offload_nb.readers.assembling.timeline import add_timeline, by_side
from offload_nb.readers.parsing.report import Report, Row

CHECK_TOLERANCE = 0.001  # how far rounding may put the rows from a total that the log states


def build_recording(report: Report) -> Recording:
    rows = without_repeats(report.rows)
    try:
        totals = add_up(rows, report.regions, report.elapsed_ns)
    except OverflowError:
        raise FileError(
            f"The numbers in {report.name!r} add up to more than can be true. Check it for damage."
        ) from None
    recording = Recording(
        wall_ns=report.wall_ns,
        devices=tuple(Device(device) for device in report.devices),
        totals=totals,
        meta={"recorder": "log", "format": report.format.name},
    )
    recording = add_ledger(recording, report) or _with_timeline(recording, report)
    notes = *report.remarks(), *_checks(report, rows, recording), *_unstated(report, recording)
    return replace(recording, notes=notes + recording.notes)


def _with_timeline(recording: Recording, report: Report) -> Recording:
    host, device = by_side(report.rows)
    if not (firsts := [side[0][0].start for side in (host, device) if side]):
        return recording
    return add_timeline(recording, host, device, min(firsts))


def _checks(report: Report, rows: list[Row], recording: Recording) -> Iterator[str]:
    if report.parts > 1:
        yield f"The file holds {report.parts} reports, which are added up."
    if len(rows) < len(report.rows):
        yield "Where two tables cover the same work, the sums come from the summary alone."
    for side, stated in report.stated_ns.items():
        found = sum(row.ns or 0 for row in rows if row.side == side and row.phase is not None)
        if abs(found - stated) > CHECK_TOLERANCE * stated:
            yield (
                f"The log states {stated / 1e6:,.3f} ms on the {side}, but its rows add up to "
                f"{found / 1e6:,.3f} ms: it may be an excerpt. The tables hold the rows."
            )
    if len(processes := {row.event.process for row in report.rows if row.event} - {""}) > 1:
        yield f"The log holds {len(processes)} processes. For a ledger, profile each on its own."
    if {"host", "device"} <= {row.side for row in rows} and recording.wall_ns is None:
        yield (
            "Host and device timers overlap. Each phase takes the device's time where the log "
            "gives it; `timers` has both."
        )


def _unstated(report: Report, recording: Recording) -> Iterator[str]:
    stated = {total.phase: total for total in (recording.totals or Totals()).phases}
    missing = []
    if recording.wall_ns is None:
        missing.append("a wall time that its rows add up to")
    for phase in (Phase.KERNEL, Phase.UPLOAD, Phase.DOWNLOAD):
        if phase not in stated or stated[phase].busy_ns is None:
            missing.append(f"{phase.label} time")
    for phase in (Phase.UPLOAD, Phase.DOWNLOAD):
        if phase not in stated or stated[phase].bytes is None:
            missing.append(f"{phase.label} bytes")
    if not len(recording.calls) and not len(recording.commands):
        missing.append("timestamps (so there is no timeline)")
    if missing:
        yield f"Not stated in this {report.format.title} log: {', '.join(missing)}."
