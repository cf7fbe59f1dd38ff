"""`nsys stats`: the summaries and traces of Nsight Systems, as text or CSV, old and new."""

import re

from offload_nb.model import Phase
from offload_nb.readers.parsing.header import Cells, Header
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.names import CUDA_CALL, cuda_phase, host_phase
from offload_nb.readers.parsing.report import Event, Format, Row
from offload_nb.readers.parsing.tables import TableReader, dimensions, summary_row, work_items

_UNIT = r"\s?\((?:\w?s|\w?sec)\)"
_HEADER = Signature(
    rf"Time\s?\(%\)\W++Total\s++Time|Total\s++Time{_UNIT}\s*+[^:\s]|Total\s?\(\w?i?B\)"
    rf"|Total\W++(?:Operations|Count)\W++Av|Start{_UNIT}",
    "total",
    "start",
)
_TITLE = (
    r"(?:\[[0-9/]++\]\s++)?Executing\s++'|\*\*\s++[A-Z][^*]{0,80}\):|(?:Processing|Running)\s++\["
    r"|(?:CUDA|NVTX|Operating|OpenACC|OpenMP|MPI)\s[\w\s-]{0,60}Statistics"
)
_TIMES = ("totaltime", "min", "minimum", "med", "max", "maximum", "start", "duration")
_TRACE_ROW = re.compile(
    r"(?P<start>\S++) (?P<duration>\S++) (?P<figures>(?:[0-9][0-9.,]*+ ){0,14}+)"
    r"(?P<kinds>(?:(?:Pageable|Pinned|Device|Array|Managed|Unknown|Static) ){0,4}+)"
    r"(?P<device>[A-Za-z].{0,80}?\([0-9]++\)) (?:[0-9]++ ){0,2}(?P<strm>[0-9]++) (?P<name>.*)"
)

# The same kernels may appear in all these reports; the first that is there counts.
_OWN_SUMMARY, _GPU_SUMMARY, _API_AND_GPU_SUMMARY, _BY_GRID, _TRACE = range(5)


class _Reader(TableReader):
    HEADER = _HEADER
    TITLE = re.compile(_TITLE)

    _title = _table_title = ""

    def title(self, line: Line) -> None:
        # "Processing [FILE] with [DIRECTORY/REPORT]": only the last word says what follows.
        self._title = re.sub(r"^.*\bwith\s++\[(?:[^]]*[/\\])?", "", line.text.lower())

    def opens(self, header: Header) -> bool:
        self._table_title, self._title = self._title, ""
        header.assume_unit("ns", _TIMES)
        header.assume_unit("kib", ["total"])  # the versions that name no unit here all use KiB
        header.assume_unit("b", ["bytes"])
        if header.name not in ("name", "operation", "range"):
            return False
        if "start" in header:
            return "duration" in header and bool(header.find("strm", "corrid"))
        return bool(header.find("totaltime", "total"))

    def row(self, cells: Cells) -> Row:
        header = cells.header
        if not cells.name:
            raise ValueError(cells.name)
        if header.units.get(header.find("total", "bytes")) == "mb" and cells.text("total", "bytes"):
            self.report.note("nsys rounds sizes to 1,000 bytes.")
        if "GraphLaunch" in cells.name:
            self.report.note(
                "The run launches CUDA graphs, whose kernels nsys lists only if it profiled with "
                "--cuda-graph-trace=node. Without that, the kernel time is too low."
            )
        if "start" in header:
            return _event(cells)
        if "totaltime" not in header:
            size = cells.size("total")
            if size is None or cuda_phase(cells.name) is Phase.KERNEL:
                raise ValueError(cells.name)
            calls = cells.count("count", "operations")
            return Row(cells.name, "device", cuda_phase(cells.name), count=calls, bytes=size)
        row = self._summary(cells)
        if "category" in header:
            row.rank = _API_AND_GPU_SUMMARY if "api" in self._table_title else _GPU_SUMMARY
        elif "gridxyz" in header:
            row.rank = _BY_GRID
        return row

    def _summary(self, cells: Cells) -> Row:
        header, name, category = cells.header, cells.name, cells.text("category")
        if category == "CUDA_API" or (header.find("calls", "numcalls") and CUDA_CALL.match(name)):
            return summary_row(cells, "host", host_phase(name), "totaltime")
        if category or _is_kernel_table(header, self._table_title):
            return summary_row(cells, "device", cuda_phase(name), "totaltime")
        if header.find("operation", "operations"):
            if cuda_phase(name) is Phase.KERNEL:
                raise ValueError(name)
            return summary_row(cells, "device", cuda_phase(name), "totaltime")
        return summary_row(cells, "host", None, "totaltime")  # NVTX ranges, system calls and such

    def by_words(self, header: Header, text: str) -> dict[str, str]:
        return _trace_cells(text) if "strm" in header else header.by_words(text)


def _is_kernel_table(header: Header, title: str) -> bool:
    others = "nvtx_" in title or "nvtx " in title or "source" in header
    return "instances" in header and header.name == "name" and not others


def _event(cells: Cells) -> Row:
    start, ns, link = cells.time("start"), cells.time("duration"), cells.text("corrid")
    if "strm" not in cells.header:
        event = Event(
            start, f"thread {cells.text('tid')}".strip(), link=link, process=cells.text("pid")
        )
        return Row(cells.name, "host", host_phase(cells.name), ns, 1, rank=_TRACE, event=event)
    phase, block = cuda_phase(cells.name), dimensions(cells, "blk")
    size = work_items(dimensions(cells, "grd"), block)
    event = Event(start, f"stream {cells.text('strm')}", cells.text("device"), link, size, block)
    return Row(cells.name, "device", phase, ns, 1, cells.size("bytes"), rank=_TRACE, event=event)


def _trace_cells(text: str) -> dict[str, str]:
    """Without their alignment, a trace's empty cells leave no mark: go by the kind of row."""
    if not (found := _TRACE_ROW.fullmatch(" ".join(text.split()))):
        raise ValueError(text)
    cells, figures = found.groupdict(), found["figures"].split()
    if cuda_phase(cells["name"]) is Phase.KERNEL:
        keys = ["corrid", "grdx", "grdy", "grdz", "blkx", "blky", "blkz"]
    else:  # unified memory's copies have no CorrId
        keys = ["corrid", "bytes", "throughput"] if len(figures) > 2 else ["bytes", "throughput"]
    if len(figures) < len(keys):
        raise ValueError(text)
    return cells | dict(zip(keys, figures, strict=False))


FORMAT = Format("nsys", "nsys stats", _HEADER, _Reader.read)
