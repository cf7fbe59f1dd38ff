"""rocprof and rocprofv3: statistics and traces as CSV, and the summary that v3 prints."""

import re

from offload_nb.model import Phase
from offload_nb.readers.parsing.header import Cells, Header
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.names import host_phase, transfer_phase
from offload_nb.readers.parsing.report import Event, Format, Row, Side, Size
from offload_nb.readers.parsing.tables import TableReader, dimensions, summary_row

_HEADER = Signature(
    r"TotalDurationNs|BeginNs|Start_Timestamp|Duration\s*+\([num]?s(?:ec)?\)\W++Av",
    "duration",
    "beginns",
    "start_timestamp",
)
_TOTAL = ("totaldurationns", "duration")
_START, _END = ("beginns", "starttimestamp"), ("endns", "endtimestamp")
_TIMES = (*_TOTAL, *_START, *_END, "durationns", "minns", "maxns")
_CALL = re.compile(r"(?:_*+hip[A-Z]|hsa_)\w*+")
_COPY = re.compile(
    r"MEMORY_COPY\w*+|Copy(?:Host|Device)To\w++|\w*?(?:HOST|DEVICE)_TO_\w++|async-copy"
)
_ENCLOSING = re.compile(  # whole domains, markers, and calls of libraries that call HIP
    r"[A-Z_]*_API(?:_EXT)?|MEMORY_ALLOCATION|SCRATCH_MEMORY\w*+|roctx\w++|nccl(?!Dev|Kernel)\w++"
)
_HOST_FILE = re.compile(r"(?:api|\.hip|\.hsa|\.roctx)_stats\.csv")
_TABLE_FILE = re.compile(  # what rocprof and rocprofv3 add to the name of a run
    r"(?:\.(?:(?:hip|hsa|copy|roctx)_)?stats"
    r"|_?(?:kernel|memory_(?:copy|allocation)|scratch_memory|domain|[a-z]++_api)_(?:stats|trace)"
    r"|_?agent_info|_?counter_collection)?\.csv$"
)

# All these tables may cover the same work; the first that is there counts.
_STATISTICS, _SUMMARY, _OF_A_DOMAIN, _OF_A_GROUP, _BY_RANK, _TRACE = range(6)
# Added to that: HIP calls contain HSA calls, those contain allocations, and a domain totals rows.
_OWN, _HSA, _ALLOCATIONS, _DOMAINS = range(0, 40, 10)


class _Reader(TableReader):
    HEADER = _HEADER
    TITLE = re.compile(r"ROCPROFV3\s|[A-Z_]*_SUMMARY(?:_BY_RANK)?:")

    _dispatch = _title = _domain = ""
    _rank = _STATISTICS

    def title(self, line: Line) -> None:
        self._title = line.text.strip()

    def opens(self, header: Header) -> bool:
        header.assume_unit("ns", _TIMES)
        renamed = [key for key in header.keys if key.endswith("kernelname")]
        header.name = header.find(*renamed, "name", "function", "direction", "operation")
        self._rank = _table_rank(header, self._title)
        # Statistics don't say what they are of, and a marker may have any name.
        if self._title.startswith("ROCPROFV3") or re.match("KERNEL|MEMORY_COP|$", self._title):
            self._domain = "API" if _HOST_FILE.search(self.report.name) else ""
        else:
            self._domain = self._title
        self._title = ""
        timed = header.find(*_TOTAL) or (header.find(*_START) and header.find(*_END))
        return bool(header.name and timed)

    def row(self, cells: Cells) -> Row | None:
        if not cells.name:
            raise ValueError(cells.name)
        side, phase, rank = _classify(cells, cells.text("kind", "domain") or self._domain)
        if not cells.header.find(*_START):
            row = summary_row(cells, side, phase, *_TOTAL)
            row.rank, row.kernel = rank + self._rank, "" if rank == _DOMAINS else None
            return row
        row = self._timed(cells, Row(cells.name, side, phase, count=1, rank=rank + _TRACE))
        if "countername" in cells.header:  # a dispatch has a row for each counter
            previous, self._dispatch = (
                self._dispatch,
                cells.text("dispatchid") + cells.text(*_START),
            )
            if previous == self._dispatch:
                return None
        return row

    def _timed(self, cells: Cells, row: Row) -> Row:
        row.ns, row.bytes = cells.time_if_any("durationns"), cells.count("bytes", "size")
        if "e" in cells.text(*_START).lower() + cells.text(*_END).lower():
            cells.time(*_START)
            self.report.note(
                "A spreadsheet has rounded the timestamps, as in 1.5E+15, so they are of no use. "
                "Read the file that rocprof wrote."
            )
            row.ns = cells.time("durationns")
            return row
        start, end = cells.time(*_START), cells.time(*_END)
        if end < start or (start == 0 and end > 1 << 40):  # a failed timer leaves a zero
            raise ValueError(start)
        row.ns = end - start if row.ns is None else row.ns
        row.event = _event(cells, row, start)
        return row


def run_of(path: str) -> str:
    """The path that the files of one run share. Any other file is a run by itself."""
    run = _TABLE_FILE.sub("", path)
    return run if run and not run.endswith("/") else f"{run}rocprof"


def _table_rank(header: Header, title: str) -> int:
    if "processid" in header:
        return _BY_RANK
    if "+" in title:
        return _OF_A_GROUP
    if len(title.split()) > 2:
        return _OF_A_DOMAIN
    return _SUMMARY if "duration" in header else _STATISTICS


def _classify(cells: Cells, domain: str) -> tuple[Side, Phase | None, int]:
    name = cells.name
    if cells.header.name.endswith("kernelname"):
        return "device", Phase.KERNEL, _OWN
    if name.startswith("MEMORY_ALLOCATION_"):
        return "host", host_phase(name), _ALLOCATIONS
    if _CALL.fullmatch(name) and domain != "KERNEL_DISPATCH":
        return "host", host_phase(name), _HSA if name.startswith("hsa_") else _OWN
    if _COPY.fullmatch(name) or domain == "MEMORY_COPY":
        return "device", transfer_phase(name), _DOMAINS if name == "MEMORY_COPY" else _OWN
    if _ENCLOSING.fullmatch(name) or domain not in ("", "KERNEL_DISPATCH"):
        return "host", None, _OWN
    if name == "<barrier packet>":
        return "device", Phase.SYNC, _OWN
    return "device", Phase.KERNEL, _DOMAINS if name == "KERNEL_DISPATCH" else _OWN


def _event(cells: Cells, row: Row, start: int) -> Event:
    link = cells.text("correlationid")
    if row.side == "host":
        thread = f"thread {cells.text('threadid', 'tid')}".strip()
        return Event(start, thread, link=link, process=cells.text("processid", "pid"))
    agent = "sourceagentid" if row.phase is Phase.DOWNLOAD else "destinationagentid"
    device = cells.text("agentid", "gpuid", agent)
    runs_on = f"queue {cells.text('queueid')}".strip() if row.phase is Phase.KERNEL else "copies"
    sizes = _size(cells, "gridsize", "grd"), _size(cells, "workgroupsize", "wgr")
    return Event(start, runs_on, f"Agent {device}" if device.isdigit() else device, link, *sizes)


def _size(cells: Cells, key: str, old_key: str) -> Size:
    flat = cells.count(key, old_key)
    return dimensions(cells, key) if flat is None else (flat,)


FORMAT = Format("rocprof", "rocprof", _HEADER, _Reader.read)
