"""The timelines of Intel's Intercept Layer and unitrace."""

import re
from collections.abc import Callable

from offload_nb.model import FAMILIES
from offload_nb.readers.parsing.json_events import TraceEvent
from offload_nb.readers.parsing.names import command_phase, host_phase, size_in
from offload_nb.readers.parsing.report import Event, Report, Row, Span, SpanKind

_CALL = re.compile(r"(?:cl|ze[a-z]?)[A-Z]\w*+")
_TILE = re.compile(r"Tile #[0-9]++: ")
_STAGE = re.compile(r" \((Queued|Submitted|Execution)\)$")


def unitrace_reader(
    events: list[TraceEvent], report: Report
) -> Callable[[TraceEvent], Row | None] | None:
    if not any(e.cat == "gpu_op" or (e.cat == "cpu_op" and _CALL.match(e.name)) for e in events):
        return None
    # A flow begins with the call that made its command.
    flows = {(e.tid, str(e.ts)): e.id for e in events if e.ph == "s" and "flow_h2d" in e.cat}

    def read(event: TraceEvent) -> Row | None:
        if event.cat == "gpu_op":
            return _command(event, _TILE.sub("", event.name), f"GPU {event.pid}")
        if event.cat == "cpu_op" and _CALL.match(event.name):
            return _call(event, flows.get((event.tid, str(event.ts)), event.args.get("id")))
        if event.cat == "cpu_op":  # an ITT task, or a call of SYCL or MPI
            start, ns = event.span()
            thread = f"thread {event.tid}"
            report.spans.append(Span(start, start + ns, thread, event.name, SpanKind.REGION))
        return None

    return read


def intercept_reader(
    events: list[TraceEvent], report: Report
) -> Callable[[TraceEvent], Row | None] | None:
    if not any(not e.cat and (_CALL.match(e.name) or "clintercept" in e.name) for e in events):
        return None

    def read(event: TraceEvent) -> Row | None:
        if event.tid.removesuffix(".0").isdigit():  # a queue is numbered like 1.1 or -1
            return _call(event, event.args.get("id"))
        stage = _STAGE.search(event.name)
        if stage and stage[1] != "Execution":
            return None
        return _command(event, _STAGE.sub("", event.name), "device")

    return read


def _link(event: TraceEvent, number: object) -> str:
    return "" if number is None else f"{event.part} {number}"


def _call(event: TraceEvent, number: object) -> Row:
    start, ns = event.span()
    place = Event(start, f"thread {event.tid}", link=_link(event, number), process=event.pid)
    return Row(event.name, "host", host_phase(event.name), ns, 1, event=place)


def _command(event: TraceEvent, name: str, device: str) -> Row:
    (start, ns), phase = event.span(), command_phase(name)
    place = Event(start, f"queue {event.tid}", device, _link(event, event.args.get("id")))
    size = size_in(name) if phase in FAMILIES["transfer"] else None
    return Row(name, "device", phase, ns, 1, size, event=place)
