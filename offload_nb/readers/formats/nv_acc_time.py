"""NV_ACC_TIME, once PGI_ACC_TIME: the OpenACC and OpenMP timers of NVIDIA's compilers."""

import re
from dataclasses import replace

from offload_nb.model import Phase
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.quantities import count, nanoseconds
from offload_nb.readers.parsing.report import Format, Region, Report, Row

_TITLE = re.compile(r"Accelerator\s++Kernel\s++Timing\s++data")
_SIGNATURE = Signature(_TITLE.pattern + r"|devicenum=[0-9]", "accelerator", "devicenum")
_FUNCTION = re.compile(r"(\S++) .*devicenum=[0-9]++")
_TOTAL = re.compile(r"time ?\(us\): ?(\S++)")
_REGION = re.compile(r"(?:([0-9]{1,9}): )?[a-z ]{0,40}(?:region|directive|construct) reached .*")
_OPERATION = re.compile(
    r"(?:([0-9]{1,9}): )?([a-z ]{1,40}?) (?:launched|reached|transfers:) (\S++)(?: times?)?"
)
_TIME = re.compile(
    r"(device|elapsed) time ?\(us\): total=(\S++) max=(\S++) min=(\S++)(?: avg=\S*+)?"
)
_LIKE_A_ROW = re.compile(r"time ?\(us\)|total=|min=|\b(?:launched|reached) \S++ time|transfers:")
_PHASES = {
    "kernel": Phase.KERNEL,
    "reduction kernel": Phase.KERNEL,
    "data copyin": Phase.UPLOAD,
    "data copyout": Phase.DOWNLOAD,
}


class _Reader:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._file: str | None = None
        self._function = "unknown"
        self._operation: Row | None = None
        self._timed: dict[str, Row] = {}  # the rows of that operation, by clock
        self._titled = False  # a title stands before the next function
        self.untimed: list[Line] = []  # the operations that no time has followed

    def take(self, line: Line, text: str, previous: str) -> None:
        if found := _TIME.fullmatch(text):
            self._time(line, found)
        elif text.startswith("grid:"):
            pass
        elif _TITLE.search(text):
            self._titled = True
        elif found := _FUNCTION.fullmatch(text):
            self._file = None if _TITLE.search(previous) else previous
            self._report.parts += self._titled
            self._function, self._operation, self._titled = found[1], None, False
        elif found := _TOTAL.fullmatch(text):
            self._report.state_total("device", nanoseconds(found[1], "us"))
        elif found := _REGION.fullmatch(text):
            self._report.regions.append(Region(self._file, int(found[1]) if found[1] else None))
            self._operation = None
        elif (found := _OPERATION.fullmatch(text)) and (found[1] or found[2] in _PHASES):
            self._operation, self._timed = None, {}
            name = f"{self._function}:{found[1] or '?'} {found[2]}"
            phase = _PHASES.get(found[2], Phase.OTHER)
            self._operation = Row(name, "device", phase, count=count(found[3]))
            self.untimed.append(line)
        elif _LIKE_A_ROW.search(text):
            if "(us)" not in text:  # the times that follow are not the previous operation's
                self._operation = None
            raise ValueError(text)

    def _time(self, line: Line, found: re.Match[str]) -> None:
        clock = found[1]
        if self._operation is None or clock in self._timed or "elapsed" in self._timed:
            raise ValueError(found[0])
        total, high, low = (nanoseconds(text, "us") for text in found.groups()[1:])
        row = replace(self._operation, ns=total, min_ns=low, max_ns=high)
        if clock == "elapsed":
            row.side = "host"
            if "device" in self._timed:
                row.phase = None
            else:
                self._stand_in(row)
        if not self._timed:
            self.untimed.pop()
        self._timed[clock] = row
        self._report.add(line, row)
        if self._report.regions:
            self._report.regions[-1].rows.append(row)

    def _stand_in(self, row: Row) -> None:
        row.stands_in = True
        self._report.note(
            "Where the log gives no device time, the host's elapsed time stands in for it: "
            "an upper bound."
        )


def read(lines: list[Line], report: Report) -> None:
    reader, previous = _Reader(report), ""
    for line in lines:
        text = " ".join(line.text.split())
        try:
            reader.take(line, text, previous)
        except ValueError:
            report.unreadable(line)
        previous = text
    if reader.untimed:
        report.unreadable(*reader.untimed)
        report.note("The log lists an operation without its times, so the sums are too low.")
    report.regions = [region for region in report.regions if region.rows]
    for region in report.regions:
        times = [row.ns or 0 for row in region.rows if row.phase is Phase.KERNEL]
        region.device_ns = sum(times) if times else None
    if report.regions:
        report.note("A row of `regions` totals all the times that its region was reached.")


FORMAT = Format("nv_acc_time", "NV_ACC_TIME", _SIGNATURE, read)
