"""The timelines of rocprof, TensorFlow and JAX, in which only a track's name tells its side."""

import re
from collections.abc import Callable

from offload_nb.model import Phase
from offload_nb.readers.parsing.json_events import TraceEvent, clean
from offload_nb.readers.parsing.names import host_phase, transfer_phase
from offload_nb.readers.parsing.quantities import bounded, count
from offload_nb.readers.parsing.report import Event, Report, Row

_STREAM = re.compile(r"(?i)/(?:device:)?GPU:([0-9]++)(?:/| .*?)stream(?::| #)([0-9]++)")


def rocprof_reader(
    events: list[TraceEvent], report: Report
) -> Callable[[TraceEvent], Row | None] | None:
    if not any("BeginNs" in event.args for event in events):
        return None
    report.format = report.format._replace(name="rocprof", title="rocprof")
    names = _track_names(events, "process_name")
    tracks = {names.get((event.pid, ""), "") for event in events if event.ph == "X"}
    used = [track for track in tracks if track.startswith("GPU")]

    def read(event: TraceEvent) -> Row | None:
        track, name = names.get((event.pid, ""), ""), event.name
        if "BeginNs" not in event.args:
            return None
        start = count(str(event.args["BeginNs"]))
        ns = bounded(count(str(event.args["EndNs"])) - start)
        if "API" in track:
            place = Event(start, f"thread {event.tid}")
            return Row(name, "host", host_phase(name), ns, 1, event=place)
        if track == "COPY" or name.startswith(("CopyHostTo", "CopyDeviceTo")):
            place = Event(start, "copies", used[0] if len(used) == 1 else "")
            return Row(name, "device", transfer_phase(name), ns, 1, event=place)
        if track.startswith("GPU"):
            phase = Phase.SYNC if name == "<barrier packet>" else Phase.KERNEL
            return Row(
                name, "device", phase, ns, 1, event=Event(start, f"queue {event.tid}", track)
            )
        return None

    return read


def tensorflow_reader(
    events: list[TraceEvent], report: Report
) -> Callable[[TraceEvent], Row | None] | None:
    """Only the numbered streams count, since the other tracks repeat their work."""
    processes, threads = _track_names(events, "process_name"), _track_names(events, "thread_name")
    if not any("gpu:" in name.lower() for name in processes.values()):
        return None

    def read(event: TraceEvent) -> Row | None:
        track = f"{processes.get((event.pid, ''))} {threads.get((event.pid, event.tid))}"
        if not (stream := _STREAM.search(track)):
            return None
        (start, ns), name = event.span(), event.name
        phase = Phase.OTHER if name.lower().startswith("memset") else Phase.KERNEL
        if name.lower().startswith("memcpy"):
            phase = transfer_phase(name)
        place = Event(start, f"stream {stream[2]}", f"GPU {stream[1]}")
        return Row(name, "device", phase, ns, 1, event=place)

    return read


def _track_names(events: list[TraceEvent], kind: str) -> dict[tuple[str, str], str]:
    return {
        (event.pid, event.tid if kind == "thread_name" else ""): clean(str(event.args.get("name")))
        for event in events
        if event.ph == "M" and event.name == kind
    }
