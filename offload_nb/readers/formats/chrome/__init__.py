"""Chrome trace JSON. Each tool that writes it marks calls and commands in a way of its own."""

from collections.abc import Callable

from offload_nb.readers.formats.chrome import intel, pytorch, tracks
from offload_nb.readers.parsing.json_events import TraceEvent, surviving_events, whole_events
from offload_nb.readers.parsing.lines import Line, Signature
from offload_nb.readers.parsing.report import Format, Report, Row

_SIGNATURE = Signature(r'"traceEvents"\s*+:|"ph"\s*+:\s*+"X"', '"traceevents"', '"ph"')

Reader = Callable[[TraceEvent], Row | None]
"""Gives an event's row, if it has one, and tells the report of anything else that it shows."""

# Each looks at all the events, and gives a reader if they are its tool's.
_TOOLS: tuple[Callable[[list[TraceEvent], Report], Reader | None], ...] = (
    pytorch.reader,
    intel.unitrace_reader,
    tracks.rocprof_reader,
    tracks.tensorflow_reader,
    intel.intercept_reader,
)


def read_document(text: str, name: str) -> Report | None:
    """The quick way, for a sound trace. It knows no line numbers, so damage makes it give up."""
    if not (events := whole_events(text, name)):
        return None
    report = Report(FORMAT, name)
    _read_events(events, report)
    return None if report.damage else report


def read(lines: list[Line], report: Report) -> None:
    _read_events(list(surviving_events(lines, report)), report)


def _read_events(events: list[TraceEvent], report: Report) -> None:
    reader = next(filter(None, (tool(events, report) for tool in _TOOLS)), None)
    for event in events if reader else ():
        line = event.line or Line(1, "")
        try:
            if event.ph == "X" and reader and (row := reader(event)):
                row.scope = f"{event.part} {event.pid}"
                report.add(line, row)
        except (ValueError, TypeError, KeyError, ArithmeticError):
            report.unreadable(line)
    _mark_nested_calls(report.rows)
    if not report.rows and not report.damage:
        report.refusal = _refusal(events)


def _refusal(events: list[TraceEvent]) -> str:
    spans = [event for event in events if event.ph == "X"]
    if any(event.name in ("Kernel Target", "HostToDev", "DevToHost") for event in spans):
        return (
            "is a LIBOMPTARGET_PROFILE trace, which times only the host's side of asynchronous "
            "work. For the device's times, run with LIBOMPTARGET_PLUGIN_PROFILE=T on Intel, "
            "`nsys profile --stats=true` on NVIDIA or `rocprofv3 --sys-trace` on AMD."
        )
    if others := sorted({event.cat for event in spans} - pytorch.HOST_CATEGORIES - {""}):
        return (
            f"is a Chrome trace with events of the categories {', '.join(others[:10])}, in which "
            "offload_nb knows no kernels or copies. Open it at https://ui.perfetto.dev."
        )
    return "is a Chrome trace without kernels, copies or calls. Profile with the GPU activity on."


def _mark_nested_calls(rows: list[Row]) -> None:
    """A driver call inside a runtime call stays a timer, but its time is not counted twice."""
    calls = [(row.event, row) for row in rows if row.side == "host" and row.event]
    busy_until: dict[tuple[str, str], int] = {}
    for event, row in sorted(calls, key=lambda call: (call[0].start, -(call[1].ns or 0))):
        end = event.start + (row.ns or 0)
        if end < busy_until.get((row.scope, event.runs_on), 0):
            row.phase = None
        else:
            busy_until[row.scope, event.runs_on] = end


FORMAT = Format("chrome", "Chrome trace JSON", _SIGNATURE, read)
