"""GFX_SHOW_TIME: the timers of Intel's runtime for offloading to its graphics."""

import re

from offload_nb.model import Phase
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.quantities import count, nanoseconds
from offload_nb.readers.parsing.report import Format, Report, Row, Side

TOTAL, EXECUTION, ON_DEVICE = "Offload Total", "Kernel Execution", "Kernel Execution on Device"

# The runtime does not print the nesting. Only the timers of each single offload fit in the total.
TIMERS: dict[str, tuple[Phase | None, str | None]] = {
    TOTAL: (None, None),
    "Device Creation": (Phase.INIT, None),
    "Program Loading": (Phase.COMPILE, None),
    "ELF Parsing": (Phase.COMPILE, None),
    "Kernel Creation": (Phase.COMPILE, None),
    "Buffer Creation": (Phase.ALLOCATE, TOTAL),
    "Buffer Writing": (Phase.UPLOAD, TOTAL),
    "Argument Setup": (Phase.ARGUMENTS, TOTAL),
    "Iteration Space Splitting": (Phase.LAUNCH, TOTAL),
    EXECUTION: (None, TOTAL),
    ON_DEVICE: (Phase.KERNEL, EXECUTION),
    "Buffer Reading": (Phase.DOWNLOAD, TOTAL),
    "Buffer Destruction": (Phase.RELEASE, TOTAL),
}

_TITLE = Signature(r"GFX\s++performance\s++timers", "gfx")
_ROW = re.compile(r"([A-Z][A-Za-z ]*+)= ?([^ ,]++(?:,[0-9]++(?=,))?) ?, ?([^ ,]++)")
_LIKE_A_ROW = re.compile("|".join(TIMERS) + r"|= ?[0-9.]++ ?, ?[0-9]++$")


def read(lines: list[Line], report: Report) -> None:
    tables: list[list[Row]] = []
    last = 0  # the line of the latest title or row
    for at, line in enumerate(lines):
        text = " ".join(line.text.split())
        if _TITLE.search(text):
            tables.append([])
            last = at
        elif tables and (row := _row(text)) and _belongs(row, lines[at + 1 : at + 2], at - last):
            report.unreadable(*lines[last + 1 : at] if tables[-1] else ())
            report.add(line, row)
            tables[-1].append(row)
            last = at
        elif tables and _LIKE_A_ROW.search(text):
            report.unreadable(line)
    report.parts = sum(map(bool, tables))
    for rows in tables:
        _split_execution({row.name: row for row in rows}, report)


def _row(text: str) -> Row | None:
    if not (found := _ROW.fullmatch(text)):
        return None
    name = found[1].strip()
    phase, parent = TIMERS.get(name, (Phase.OTHER, None))
    side: Side = "device" if name == ON_DEVICE else "host"
    try:
        ns, activations = nanoseconds(found[2], "ms"), count(found[3])
    except ValueError:
        return None
    return Row(name, side, phase, ns, activations, parent=parent, kernel="")


def _belongs(row: Row, following: list[Line], distance: int) -> bool:
    """A timer that we don't know could be the program's output, unless others surround it."""
    if row.name in TIMERS:
        return True
    return distance == 1 and any(line.text.split("=")[0].strip() in TIMERS for line in following)


def _split_execution(rows: dict[str, Row], report: Report) -> None:
    """`Kernel Execution` runs from the enqueue to the completion: the kernel, and latency."""
    if (execution := rows.get(EXECUTION)) is None:
        return
    if (device := rows.get(ON_DEVICE)) is None:
        execution.phase = Phase.KERNEL
        report.note(f"With no '{ON_DEVICE}', kernel time is the host's figure: an upper bound.")
    else:
        waited = max(0, (execution.ns or 0) - (device.ns or 0))
        report.rows.append(Row("latency", "host", Phase.LATENCY, waited, listed=False))


FORMAT = Format("gfx", "GFX_SHOW_TIME", _TITLE, read)
