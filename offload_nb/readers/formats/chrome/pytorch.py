"""The traces of PyTorch's profiler (Kineto), and those of our own `to_perfetto`."""

import functools
import re
from collections.abc import Callable
from typing import Any

from offload_nb.model import Phase
from offload_nb.readers.parsing.json_events import TraceEvent, clean
from offload_nb.readers.parsing.names import host_phase, transfer_phase
from offload_nb.readers.parsing.quantities import count
from offload_nb.readers.parsing.report import (
    Event,
    Report,
    Row,
    Side,
    Size,
    Span,
    SpanKind,
    Stated,
)
from offload_nb.readers.parsing.tables import work_items

_COPIES = {"gpu_memcpy", "memcpy"}
_FILLS = {"gpu_memset", "memset"}
_CALLS = {"cuda_runtime", "cuda_driver", "runtime", "xpu_runtime", "xpu_driver"}
_OUR_SIDES: dict[str, Side] = {"offload.call": "host", "offload.command": "device"}
_WITH_ROWS = {"kernel", *_COPIES, *_FILLS, *_CALLS, *_OUR_SIDES}
_SPANS = {
    "user_annotation": SpanKind.REGION,
    "python_function": SpanKind.FUNCTION,
    "cpu_op": SpanKind.OPERATOR,
    "operator": SpanKind.OPERATOR,
    "trace": SpanKind.WHOLE,
}
HOST_CATEGORIES = set(_SPANS)
_OUR_PHASES = {phase.label: phase for phase in Phase}
_STEP = re.compile(r"ProfilerStep#[0-9]++")


def reader(events: list[TraceEvent], report: Report) -> Callable[[TraceEvent], Row | None] | None:
    if not any(event.cat in _WITH_ROWS for event in events):
        return None
    # ROCm states the size of a copy on its call.
    sizes = {
        _link(event): event.args.get("bytes", event.args.get("size"))
        for event in events
        if event.cat in _CALLS and "Memcpy" in event.name and "correlation" in event.args
    }
    # Without its waits and their targets, our own export would give a wrong ledger.
    report.one_run &= not any(event.cat in _OUR_SIDES for event in events)
    return functools.partial(_read, report, sizes)


def _read(report: Report, sizes: dict[str, Any], event: TraceEvent) -> Row | None:
    if event.cat in _WITH_ROWS:
        return _row(event, sizes)
    if event.cat == "cuda_sync":
        _state_order(event, report.stated)
    elif (kind := _SPANS.get(event.cat)) is not None:
        if str(event.dur).startswith("-"):
            return None  # PyTorch gives what was still running a negative length
        (start, ns), name = event.span(), event.name
        if _STEP.fullmatch(name):
            kind, name = SpanKind.REGION, "ProfilerStep"
        report.spans.append(Span(start, start + ns, f"thread {event.tid}", name, kind))
    return None


def _row(event: TraceEvent, sizes: dict[str, Any]) -> Row:
    name, args, link = event.name, event.args, _link(event)
    if event.cat == "kernel":
        row = Row(name, "device", Phase.KERNEL)
    elif event.cat in _COPIES:
        row = Row(name, "device", transfer_phase(name))
    elif event.cat in _FILLS:
        row = Row(name, "device", Phase.OTHER)
    elif event.cat in _CALLS:
        row = Row(name, "host", host_phase(name))
    else:
        row = Row(name, _OUR_SIDES[event.cat], _OUR_PHASES[args["phase"]])
    (start, row.ns), row.count = event.span(), 1
    if row.side == "host":
        row.event = Event(start, f"thread {event.tid}", link=link, process=event.pid)
        return row
    if (size := args.get("bytes", sizes.get(link) if event.cat in _COPIES else None)) is not None:
        row.bytes = count(str(size))
    grid, block = _size(args.get("grid")), _size(args.get("block"))
    items = work_items(grid, block) if len(grid) == len(block) else ()
    row.event = Event(
        start, _stream(args.get("stream", event.tid)), _device(event), link, items, block
    )
    return row


def _state_order(event: TraceEvent, stated: dict[str, Stated]) -> None:
    """An event goes by the call that recorded it."""
    record = event.args.get("wait_on_cuda_event_record_corr_id", -1)
    name = "" if record == -1 else f"{event.part} {record}"
    stated[_link(event)] = Stated(_device(event), _stream(event.args.get("stream")), name)
    if name:
        stated[name] = Stated(_device(event), _stream(event.args.get("wait_on_stream")), name)


def _link(event: TraceEvent) -> str:
    return f"{event.part} {event.args['correlation']}" if "correlation" in event.args else ""


def _device(event: TraceEvent) -> str:
    return f"GPU {clean(str(event.args.get('device', event.pid)))}"


def _stream(name: object) -> str:
    return f"stream {clean(str(name)).removeprefix('stream ')}"


def _size(value: Any) -> Size:
    return tuple(count(str(size)) for size in value[:3]) if isinstance(value, list) else ()
