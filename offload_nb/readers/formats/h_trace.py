"""H_TRACE: the functions offloaded to a Xeon Phi, and the bytes moved for them. No times."""

import re

from offload_nb.model import Phase
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.quantities import count
from offload_nb.readers.parsing.report import Format, Report, Row

_SIGNATURE = Signature(r"HOST:\s++(?:Offload\s++function|Total\s++\w++\s++data)\s", "host:")
_FUNCTION = re.compile(r"Offload function (\S+), is_empty=([01]),")
# The target prints the same transfers again, as "from host" and "to host".
_DATA = re.compile(r"Total (\w++ data (sent to|received from) target): \[([0-9]{1,18})\] bytes")
_LIKE_A_ROW = re.compile(r"Offload function|data (?:sent to|received from) target")


def read(lines: list[Line], report: Report) -> None:
    for line in lines:
        text = " ".join(line.text.split())
        if found := _DATA.search(text):
            phase = Phase.UPLOAD if found[2] == "sent to" else Phase.DOWNLOAD
            report.add(line, Row(found[1], "device", phase, bytes=count(found[3])))
        elif found := _FUNCTION.search(text):
            if found[2] == "0":  # an empty one only moves data
                report.add(line, Row(found[1], "device", Phase.KERNEL, count=1))
        elif _LIKE_A_ROW.search(text):
            report.unreadable(line)


FORMAT = Format("h_trace", "H_TRACE", _SIGNATURE, read)
