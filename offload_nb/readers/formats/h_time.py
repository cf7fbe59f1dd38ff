"""H_TIME: the host and target timers of each offload to a Xeon Phi."""

import re

from offload_nb.model import Phase
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.quantities import count, nanoseconds
from offload_nb.readers.parsing.report import Format, Region, Report, Row, Side

TOTAL, WAIT = "total offload time", "wait compute"
TARGET_TOTAL, ENTRY, COMPUTE = "total time", "entry time", "compute"
ROUNDING_NS = 100_000  # 13 timers, printed to as few as five decimals, may overshoot by this

# Each timer's phase and parent. The nesting is that of the runtime's source, liboffloadmic.
HOST: dict[str, tuple[Phase | None, str | None]] = {
    TOTAL: (None, None),
    "initialize target": (Phase.INIT, TOTAL),
    "acquire target": (Phase.INIT, TOTAL),
    "wait dependencies": (Phase.SYNC, TOTAL),
    "setup buffers": (Phase.ALLOCATE, TOTAL),
    "allocate buffers": (None, "setup buffers"),
    "setup misc_data": (Phase.ARGUMENTS, TOTAL),
    "allocate buffer": (None, "setup misc_data"),
    "send pointers": (Phase.UPLOAD, TOTAL),
    "gather inputs": (Phase.ARGUMENTS, TOTAL),
    "map IN data buffer": (None, "gather inputs"),
    "unmap IN data buffer": (None, "gather inputs"),
    "initiate compute": (Phase.LAUNCH, TOTAL),
    WAIT: (None, TOTAL),
    "initiate pointer reads": (Phase.DOWNLOAD, TOTAL),
    "scatter outputs": (Phase.ARGUMENTS, TOTAL),
    "map OUT data buffer": (None, "scatter outputs"),
    "unmap OUT data buffer": (None, "scatter outputs"),
    "wait pointer reads": (Phase.DOWNLOAD, TOTAL),
    "destroy buffers": (Phase.RELEASE, TOTAL),
}
TARGET: dict[str, tuple[Phase | None, str | None]] = {
    TARGET_TOTAL: (None, None),
    "setup offload descriptor": (None, TARGET_TOTAL),
    "entry lookup": (None, TARGET_TOTAL),
    ENTRY: (None, TARGET_TOTAL),
    "scatter inputs": (None, ENTRY),
    "add buffer reference": (None, "scatter inputs"),
    COMPUTE: (Phase.KERNEL, ENTRY),
    "gather outputs": (None, ENTRY),
    "remove buffer reference": (None, "gather outputs"),
}

_SIGNATURE = Signature(r"Offload\s++from\s++file|host:\s++total\s++offload\s++time", "offload")
_SITE = re.compile(r"Offload from file (.{1,4096}?),? ?[Ll]ine:? ([0-9]{1,9})$")
_ROW = re.compile(r"(host|target): ?(.+) (\S+)")
_LIKE_A_ROW = re.compile(r"Offload from|(?:host|target): ?[a-z]++ [A-Za-z]|.* [0-9]+\.[0-9]{5,6}$")


def read(lines: list[Line], report: Report) -> None:
    seen: dict[str, Row] = {}  # the rows of the latest offload
    last = -2  # the position of the latest line that we read
    for at, line in enumerate(lines):
        text = " ".join(line.text.split())
        if site := _SITE.match(text):
            report.regions.append(Region(site[1], count(site[2])))
            seen, last = {}, at
        elif text == "timer data (sec)":
            report.parts += 1
        elif row := _row(text):
            if not report.regions or row.name in seen:  # its first line is lost
                report.regions.append(Region())
                seen = {}
            elif at - last == 2:
                report.unreadable(lines[at - 1])
            seen[row.name], last = row, at
            report.regions[-1].rows.append(row)
            report.add(line, row)
        elif (at - last == 1 or text.startswith(("host:", "target:", "Offload"))) and (
            _LIKE_A_ROW.match(text)
        ):
            report.unreadable(line)
    _fill_wall_time(report)


def _row(text: str) -> Row | None:
    found = _ROW.fullmatch(text)
    timers = HOST if found and found[1] == "host" else TARGET
    if not found or found[2] not in timers:
        return None
    phase, parent = timers[found[2]]
    side: Side = "host" if timers is HOST else "device"
    once = 1 if found[2] in (TOTAL, TARGET_TOTAL, COMPUTE) else None  # the rest may not have run
    try:
        return Row(found[2], side, phase, nanoseconds(found[3], "s"), once, parent=parent)
    except ValueError:
        return None


def _fill_wall_time(report: Report) -> None:
    if any(len(region.rows) < len(HOST) + len(TARGET) for region in report.regions):
        report.note("An offload lacks some of its timers, so their time is in no phase of its own.")
    whole = [_partition(region, report) for region in report.regions]
    if all(whole):
        report.wall_ns = sum(region.total_ns or 0 for region in report.regions)
        report.note("The wall time is that of the offloads; the log has none of the host's own.")
    else:
        report.note("The timers of an offload don't add up to its total, so shares are missing.")
        for row in report.rows:
            row.wall_ns = None


def _partition(region: Region, report: Report) -> bool:
    """Share an offload's total among its phases. False if its timers don't allow that."""
    rows = {row.name: row for row in region.rows}
    times = {name: row.ns or 0 for name, row in rows.items()}
    region.total_ns, region.device_ns = times.get(TOTAL), times.get(COMPUTE)
    parts = [row for row in region.rows if row.side == "host" and row.phase is not None]
    for row in parts:
        row.wall_ns = row.ns

    def derive(phase: Phase, ns: int) -> None:
        row = Row(phase.label, "host", phase, ns, wall_ns=ns, listed=False)
        parts.append(row)
        region.rows.append(row)
        report.rows.append(row)

    if kernel := rows.get(COMPUTE):
        kernel.kernel, kernel.wall_ns = region.name, min(times[COMPUTE], times.get(WAIT, 0))
        parts.append(kernel)
        if WAIT in times:
            derive(Phase.LATENCY, times[WAIT] - kernel.wall_ns)
    if region.total_ns is None:
        return False
    rest = region.total_ns - sum(row.wall_ns or 0 for row in parts)
    if rest >= 0:
        derive(Phase.OTHER, rest)
        return True
    largest = max(parts, key=lambda row: row.wall_ns or 0)
    largest.wall_ns = (largest.wall_ns or 0) + rest
    return -rest <= ROUNDING_NS and largest.wall_ns >= 0


FORMAT = Format("h_time", "H_TIME", _SIGNATURE, read)
