"""The report of Intel's Intercept Layer for OpenCL Applications (cliloader, cliprof)."""

import re

from offload_nb.model import FAMILIES
from offload_nb.readers.parsing.header import Cells, Header
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.names import command_phase, host_phase, size_in
from offload_nb.readers.parsing.quantities import nanoseconds
from offload_nb.readers.parsing.report import Format, Row, Side
from offload_nb.readers.parsing.tables import TableReader, summary_row

_SECTION = r"(Host|Device)\s++Performance\s++Timing\s++Results"
_HEADER = r"Function\s++Name\W++Calls"


def call_row(cells: Cells, side: Side, *total: str) -> Row:
    """A row named after an OpenCL or Level Zero call or, on the device, a kernel."""
    phase = host_phase(cells.name) if side == "host" else command_phase(cells.name)
    row = summary_row(cells, side, phase, *total)
    if phase in FAMILIES["transfer"]:
        row.bytes = cells.size("transferred")
        if row.bytes is None and row.count and (size := size_in(cells.name)) is not None:
            row.bytes = size * row.count
    return row


class _Reader(TableReader):
    HEADER = Signature(_HEADER, "calls")
    TITLE = re.compile(_SECTION + r"|Total\s++(?:Enqueues|Time\s*+\(\w++\):)")

    _side: Side | None = None

    def title(self, line: Line) -> None:
        text = " ".join(line.text.split()).strip('",; ')
        if section := re.match(_SECTION, text):
            self._side = "host" if section[1] == "Host" else "device"
            if device := text.partition(" for ")[2].rstrip(":"):
                self.report.devices[device] = None
        elif self._side and text.startswith("Total Time (ns):"):
            self.report.state_total(
                self._side, nanoseconds(text.partition(":")[2].strip(",; "), "ns")
            )

    def opens(self, header: Header) -> bool:
        return header.units.get(header.find("time", "totaltime")) == "ns"

    def row(self, cells: Cells) -> Row:
        if self._side is None:
            self.report.note("A table has lost its title, and is taken to be the device's.")
        return call_row(cells, self._side or "device", "time", "totaltime")


_SIGNATURE = Signature(f"{_SECTION}|{_HEADER}", "calls", "timing")
FORMAT = Format("intercept", "Intercept Layer", _SIGNATURE, _Reader.read)
