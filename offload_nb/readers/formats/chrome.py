"""Chrome trace JSON, as PyTorch's profiler and our own `to_perfetto` write it."""

from decimal import Decimal
from typing import Any

from offload_nb.model import Phase
from offload_nb.readers.parsing.json_events import events_in
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.names import host_phase, transfer_phase
from offload_nb.readers.parsing.quantities import bounded, count, nanoseconds
from offload_nb.readers.parsing.report import Event, Format, Report, Row, Side, Size
from offload_nb.readers.parsing.tables import work_items

_SIGNATURE = Signature(r'"traceEvents"\s*+:|"ph"\s*+:\s*+"X"', '"traceevents"', '"ph"')
_COPIES = {"gpu_memcpy", "memcpy"}
_FILLS = {"gpu_memset", "memset"}
_CALLS = {"cuda_runtime", "cuda_driver", "runtime", "xpu_runtime", "xpu_driver"}
_OUR_SIDES: dict[str, Side] = {"offload.call": "host", "offload.command": "device"}
_CATEGORIES = {"kernel", *_COPIES, *_FILLS, *_CALLS, *_OUR_SIDES}
_OUR_PHASES = {phase.label: phase for phase in Phase}


def read(lines: list[Line], report: Report) -> None:
    for line, event in events_in(lines, report):
        try:
            if row := _row(event, str(report.parts)):
                report.add(line, row)
        except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError):
            report.unreadable(line)
    _mark_nested_calls(report.rows)
    if report.parts and not report.rows:
        report.note("It has no kernels, copies or runtime calls: profile with the GPU activity on.")


def _row(event: Any, part: str) -> Row | None:
    """Operators and annotations only enclose the work, so they give no row."""
    category, args = str(event.get("cat")).lower(), event.get("args") or {}
    if category not in _CATEGORIES or event["ph"] in ("i", "I", "s", "t", "f", "M"):
        return None
    name = _text(event["name"])
    if category == "kernel":
        row = Row(name, "device", Phase.KERNEL)
    elif category in _COPIES:
        row = Row(name, "device", transfer_phase(name))
    elif category in _FILLS:
        row = Row(name, "device", Phase.OTHER)
    elif category in _CALLS:
        row = Row(name, "host", host_phase(name))
    else:
        row = Row(name, _OUR_SIDES[category], _OUR_PHASES[args["phase"]])
    row.ns, row.count = _nanoseconds(event["dur"]), 1
    if row.side == "device" and args.get("bytes") is not None:
        row.bytes = count(str(args["bytes"]))
    row.event, row.scope = _place(event, args, row, part), f"{part} {event.get('pid')}"
    return row


def _place(event: Any, args: Any, row: Row, part: str) -> Event:
    start = _nanoseconds(event["ts"])
    link = f"{part} {args['correlation']}" if "correlation" in args else ""
    if row.side == "host":
        return Event(start, f"thread {_text(event.get('tid', ''))}", link=link)
    runs_on = _text(args.get("stream", event.get("tid", ""))).removeprefix("stream ")
    device = _text(args.get("device", event.get("pid", "")))
    grid, block = _size(args.get("grid")), _size(args.get("block"))
    size = work_items(grid, block) if len(grid) == len(block) else ()
    return Event(start, f"stream {runs_on}", f"GPU {device}", link, size, block)


def _text(value: Any) -> str:
    """JSON can spell half a surrogate pair, which no table or file can hold."""
    return " ".join(str(value).split()).encode(errors="replace").decode()


def _nanoseconds(microseconds: int | Decimal | str) -> int:
    if isinstance(microseconds, str):
        return nanoseconds(microseconds, "us")
    return bounded(microseconds * 1000)


def _size(value: Any) -> Size:
    return tuple(count(str(size)) for size in value[:3]) if isinstance(value, list) else ()


def _mark_nested_calls(rows: list[Row]) -> None:
    """A driver call inside a runtime call stays a timer, but its time is not counted twice."""
    calls = [(row.event, row) for row in rows if row.side == "host" and row.event]
    busy_until: dict[tuple[str, str], int] = {}
    for event, row in sorted(calls, key=lambda call: (call[0].start, -(call[1].ns or 0))):
        end = event.start + (row.ns or 0)
        if end < busy_until.get((row.scope, event.runs_on), 0):
            row.phase = row.event = None
        else:
            busy_until[row.scope, event.runs_on] = end


FORMAT = Format("chrome", "Chrome trace JSON", _SIGNATURE, read)
