"""Chrome trace JSON, laid out so that Perfetto shows every span."""

import base64
import io
import json
import os
from collections.abc import Iterator

from offload_nb import storage
from offload_nb.analysis.memory import MemorySteps
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.files import replacing
from offload_nb.model.tracks import pack
from offload_nb.views.perfetto.spans import HOST, Lane, Span, lanes_of


def write(trace: TraceAnalysis, path: str | os.PathLike[str]) -> None:
    """Write the events of the run that the tables describe, and beside them the saved trace.

    Events alone could not bring back wait lists, source lines or the other runs.
    """
    saved = io.BytesIO()
    storage.write(trace.data, saved)
    with replacing(path) as file:
        file.write(b'{"displayTimeUnit":"ns","traceEvents":[')
        for number, event in enumerate(_events(lanes_of(trace.run), trace.run.memory)):
            file.write((",\n" if number else "\n").encode() + event.encode())
        file.write(b'\n],"offload_nb_saved":"' + base64.b64encode(saved.getvalue()) + b'"}\n')


def _events(lanes: list[Lane], memory: MemorySteps) -> Iterator[str]:
    processes = {name: pid for pid, name in enumerate(dict.fromkeys(x.process for x in lanes), 1)}
    for name, pid in processes.items():
        yield from _naming("process", name, pid, pid)
    tid = len(processes)  # a thread whose id equals a process's would be taken for its main one
    for lane in lanes:
        pid = processes[lane.process]
        for number, track in enumerate([lane.spans] if lane.nested else _tracks(lane.spans), 1):
            tid += 1
            yield from _naming(
                "thread", f"{lane.name} ({number})" if number > 1 else lane.name, pid, tid
            )
            for span in track:
                yield from _span(span, lane.category, f'"pid":{pid},"tid":{tid}')
    for ns, size in zip(memory.start.tolist(), memory.bytes.tolist(), strict=True):
        place = f'"pid":{processes[HOST]},"ts":{_microseconds(ns)}'
        yield f'{{"ph":"C","name":"device memory",{place},"args":{{"bytes":{size}}}}}'


def _tracks(spans: list[Span]) -> list[list[Span]]:
    """The fewest tracks on which no two spans overlap: Perfetto drops those that cross."""
    spans = sorted(spans, key=lambda span: (span.start, -span.end))
    # An instant gets a nanosecond to itself, so that a flow cannot bind to its neighbour.
    numbers = pack((span.start, max(span.end, span.start + 1)) for span in spans)
    tracks: dict[int, list[Span]] = {}
    for number, span in zip(numbers, spans, strict=True):
        tracks.setdefault(number, []).append(span)
    return list(tracks.values())


def _naming(kind: str, name: str, pid: int, tid: int) -> Iterator[str]:
    for event, args in (("name", {"name": name}), ("sort_index", {"sort_index": tid})):
        yield json.dumps(
            {"ph": "M", "name": f"{kind}_{event}", "pid": pid, "tid": tid, "args": args}
        )


def _span(span: Span, category: str, track: str) -> Iterator[str]:
    place = f'{track},"ts":{_microseconds(span.start)}'
    yield (
        f'{{"ph":"X","cat":"offload.{category}","name":{json.dumps(span.name)},{place},'
        f'"dur":{_microseconds(span.end - span.start)},"args":{json.dumps(span.args)}}}'
    )
    for flow in span.flows_out:
        yield f'{{"ph":"s","cat":"offload.flow","name":"enqueue","id":{flow + 1},{place}}}'
    for flow in span.flows_in:
        yield f'{{"ph":"f","bp":"e","cat":"offload.flow","name":"enqueue","id":{flow + 1},{place}}}'


def _microseconds(ns: int) -> str:
    """Exact, as a float would not be after some hours."""
    return f"{ns // 1000}.{ns % 1000:03}"
