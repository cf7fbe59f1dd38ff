"""nvprof: summaries, GPU and API traces and unified memory, as text or CSV."""

import re

from offload_nb.model import Phase
from offload_nb.readers.parsing import quantities
from offload_nb.readers.parsing.header import Cells, Header
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.names import CUDA_CALL, cuda_phase, host_phase, transfer_phase
from offload_nb.readers.parsing.report import Event, Format, Report, Row, Size
from offload_nb.readers.parsing.tables import TableReader, dimensions, summary_row, work_items

_SECTION = r"==[=0-9]{0,12}==\s++([A-Za-z\s]{0,30}result|API\s++calls):"
_HEADER = (
    r"(?:Type\W{1,30})?Time\(%\)\W++(?:Time|Calls|Type)\b|Start\W++Duration\W++[A-Z]|Count\W++Avg\s++Size"
    r"|Invocations\W++(?:Metric|Event)"
)
_WORDS = ("time(%)", "duration", "avg", "invocations")
_REMARK = re.compile(r"\s*+==[=0-9]{0,12}== ")
_AFTER_HEADER = re.compile(r"((?:Max|Time|Duration|Stream|Ctx|Address) ++Name) ++(?!Correl)\S.*")
_LABEL = re.compile(r"\s*+([A-Za-z][^:%]{0,30}):")
_SUMMARY_HEADER = "Type Time(%) Time Calls Avg Min Max Name"
_LABELLED = r"(?:GPU\s++activities|API\s++calls):\s++(?=[0-9.]++%)"
_SUMMARY_ROW = re.compile(rf"\s*+(?:{_LABELLED})?[0-9.]++%\s++\S+s\s++[0-9]++(?:\s++\S+s){{3}}\s")
_SURELY_A_CALL = re.compile(  # an extern "C" kernel could be called cudaAdd, but hardly these
    r"cu(?:da)?(?:Malloc|Free|Mem[A-Zcs]|Launch|Device|Ctx|Module|Event|Stream[CDSW])\w*+"
)
_DEVICE = r"\S++(?: \S++){0,7}?"
_ID = r"(?:[0-9]++|-)"
_TRACE_CELLS = {  # the cells of a GPU trace that hold spaces or stand next to one that does
    "gridsize": r"\([^)]*+\)|-",
    "blocksize": r"\([^)]*+\)|-",
    "device": _DEVICE,
    "context": _ID,
    "stream": _ID,
    "srcdev": _DEVICE,
    "srcctx": _ID,
    "dstdev": _DEVICE,
    "dstctx": _ID,
    "unifiedmemory": r"(?:PC )?\S++",
    "virtualaddress": r"0x\w++|-",
    "name": r"[\[(<A-Za-z_].*",
}
_BINARY_UNITS = {unit.replace("i", ""): n for unit, n in quantities.BYTES.items() if "i" in unit}


class _Reader(TableReader):
    HEADER = Signature(_HEADER, *_WORDS)
    TITLE = re.compile(_SECTION + r"|Regs:\s|Total\s++CPU\s")

    _section = _process = _type = ""
    _in_range = False

    @classmethod
    def read(cls, lines: list[Line], report: Report) -> None:
        kept = [
            Line(number, _AFTER_HEADER.sub(r"\1", text) if " Name " in text else text)
            for number, text in lines
            if not _REMARK.match(text) or cls.TITLE.search(text)
        ]
        super().read(_with_header(kept, cls.HEADER), report)

    def title(self, line: Line) -> None:
        if section := re.search(_SECTION, line.text):
            self._process, self._section = section[0].split()[:2]
            self.report.parts += self._section == "Profiling"

    def opens(self, header: Header) -> bool:
        self._type = "API" if self._section == "API" else ""
        self._in_range = self._section == "NVTX"
        if "start" in header and not header.delimiter:
            self.report.note("nvprof rounds start times in text: the timeline is approximate.")
        header.byte_units = quantities.BYTES | _BINARY_UNITS
        return bool(header.name and header.find("time", "duration", "totaltime"))

    def row(self, cells: Cells) -> Row | None:
        if "duration" in cells.header:
            row = _event(cells)
        elif "totalsize" in cells.header:
            row = _migration(cells)
        else:
            row = self._summary(cells)
        if row:
            row.scope = self._process
        return row

    def _summary(self, cells: Cells) -> Row | None:
        kind = cells.text("type").rstrip(":") or self._type  # only a group's first row has it
        if self._in_range or kind == "Range":
            row = summary_row(cells, "host", None, "time")
            self._type, self._in_range = kind, True
            return row if kind == "Range" else None  # the main table has what ran inside it
        if not cells.text("type") and _SURELY_A_CALL.fullmatch(cells.name):
            kind = "API"  # an excerpt may have lost the label or title of the calls
        if kind.startswith("API") or (
            not (kind or self._section) and CUDA_CALL.fullmatch(cells.name)
        ):
            row = summary_row(cells, "host", host_phase(cells.name), "time")
        elif not kind or kind.startswith("GPU"):
            row = summary_row(cells, "device", cuda_phase(cells.name), "time")
        elif kind.startswith("Open"):  # OpenACC and OpenMP constructs enclose calls
            row = summary_row(cells, "host", None, "time")
        else:
            raise ValueError(kind)
        self._type = kind
        return row

    def by_words(self, header: Header, text: str) -> dict[str, str]:
        if "gridsize" in header:
            return _trace_cells([key for key in header.keys if key], text)
        if "type" not in header:
            return header.by_words(text)
        label = _LABEL.match(text)
        cells = header.by_words("- " + text[label.end() if label else 0 :])
        return cells | {"type": label[1] if label else ""}


def _with_header(lines: list[Line], header: Signature) -> list[Line]:
    """An excerpt may begin after the header. A summary has only one layout, so we supply it."""
    for at, line in enumerate(lines):
        if header.search(line.text):
            break
        if _SUMMARY_ROW.match(line.text):
            return [*lines[:at], Line(line.number, _SUMMARY_HEADER), *lines[at:]]
    return lines


def _migration(cells: Cells) -> Row | None:
    if not cells.text("totaltime") and cells.count("count") is not None:
        return None
    moves = " To " in cells.name or cells.name.startswith("Transfers")
    row = summary_row(cells, "device", transfer_phase(cells.name) if moves else None, "totaltime")
    row.bytes = cells.size("totalsize")
    return row


def _event(cells: Cells) -> Row | None:
    start, name = cells.time("start"), re.sub(r" \[[0-9]++\]$", "", cells.name)
    if name.startswith("[") and (not cells.text("duration") or "fault" in name):
        return None  # page faults are stalls inside a kernel
    if not name:
        raise ValueError(name)
    ns, link = cells.time("duration"), cells.text("correlationid")
    if not cells.text("device"):
        # Among the calls of a combined trace stand NVTX ranges, and kernels named by their launch.
        call = CUDA_CALL.match(name)
        phase = host_phase(name) if call else None
        return Row(
            call[0] if call else name, "host", phase, ns, 1, rank=1, event=Event(start, link=link)
        )
    grid = dimensions(cells, "grid") or _triple(cells.text("gridsize"))
    block = dimensions(cells, "block") or _triple(cells.text("blocksize"))
    stream = f"stream {cells.text('stream')}".strip()
    event = Event(start, stream, cells.text("device"), link, work_items(grid, block), block)
    phase = cuda_phase(name)
    size = None if phase is Phase.KERNEL else cells.size("size", "unifiedmemory")
    return Row(name, "device", phase, ns, 1, size, rank=1, event=event)


def _triple(text: str) -> Size:
    return tuple(map(quantities.count, text.strip("()").split()))


def _trace_cells(keys: list[str], text: str) -> dict[str, str]:
    """A GPU trace's cells hold spaces, so they are found by their form."""
    if len(set(keys)) < len(keys):
        raise ValueError(keys)
    pattern = " ".join(f"({_TRACE_CELLS.get(key, '[^ ]++')})" for key in keys)
    if not (found := re.fullmatch(pattern, " ".join(text.split()))):
        raise ValueError(text)
    return dict(zip(keys, found.groups(), strict=True))


_SIGNATURE = Signature(
    f"{_SECTION}|{_HEADER}|{_LABELLED}", "result:", "calls:", "activities:", *_WORDS
)
FORMAT = Format("nvprof", "nvprof", _SIGNATURE, _Reader.read)
