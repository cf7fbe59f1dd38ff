"""The timing tables of Intel's unitrace, and of onetrace, ze_tracer and cl_tracer before it."""

import re

from offload_nb.readers.formats.intercept import call_row
from offload_nb.readers.parsing.header import Cells, Header
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.quantities import nanoseconds
from offload_nb.readers.parsing.report import Format, Row, Side
from offload_nb.readers.parsing.tables import TableReader

_SECTION = r"===\s++(?:Device|API)\s++Timing|===\s++Kernel\s++Submission"
_HEADER = r'(?:Kernel|Function)"? *+[,;\t]\s*+"?(?:Calls|Compiled|SIMD)\b'
_TOTAL = re.compile(r"Total (Execution |Device |API )?[Tt]ime[^:]*+:[ ,;]*+(.*)")


class _Reader(TableReader):
    HEADER = Signature(_HEADER, "calls", "simd")
    TITLE = re.compile(r"===?\s++[A-Z]|Total\s++(?:(?:Execution|Device|API)\s++Time|time\s++\(ns)")

    _side: Side | None = None
    _repeats = False  # the submission table gives the device's times again

    def title(self, line: Line) -> None:
        text = " ".join(line.text.split()).strip('",; ')
        if text.startswith("==="):
            self._side = "host" if "API" in text else "device"
            self._repeats = "Submission" in text
        elif (total := _TOTAL.fullmatch(text)) and self._side and not self._repeats:
            ns = nanoseconds(total[2], "ns")
            if total[1] == "Execution ":
                self.report.elapsed_ns = ns
                self.report.note(f"The log states a total execution time of {ns / 1e6:,.3f} ms.")
            else:
                self.report.state_total(self._side, ns)

    def opens(self, header: Header) -> bool:
        return bool(header.find("time", "execute", "simd"))

    def row(self, cells: Cells) -> Row | None:
        if "calls" not in cells.header:  # Kernel Properties
            return None
        side = self._side or ("device" if "kernel" in cells.header else "host")
        row = call_row(cells, side, "time", "execute")
        row.rank = int("execute" in cells.header)
        return row


_SIGNATURE = Signature(f"{_SECTION}|{_HEADER}", "calls", "simd", "timing", "submission")
FORMAT = Format("unitrace", "unitrace", _SIGNATURE, _Reader.read)
