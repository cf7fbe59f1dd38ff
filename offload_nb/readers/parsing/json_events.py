"""The events of a Chrome trace: of a whole JSON document, or those that a damaged one has left."""

import bisect
import functools
import itertools
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from offload_nb.errors import FileError
from offload_nb.readers.parsing.lines import Line
from offload_nb.readers.parsing.quantities import bounded, nanoseconds
from offload_nb.readers.parsing.report import Report

_USED_ARGS = {
    *("name", "id", "correlation", "device", "stream", "grid", "block", "bytes", "size", "phase"),
    *("wait_on_stream", "wait_on_cuda_event_record_corr_id", "BeginNs", "EndNs"),
}
_OPENING = re.compile(r'"traceEvents"\s*+:')
_EVENT = re.compile(r'(?<!:)(?<!: )\{\s*+"(?:ph|name|cat|pid|args)"')
_NOT_JSON = re.compile(r'": (?:-?inf|-?nan|N/A)(?=,|$| *+\})')  # PyTorch has written all of these


class TraceEvent(NamedTuple):
    ph: str
    cat: str  # in lower case
    name: str
    pid: str
    tid: str
    ts: Any
    dur: Any
    args: dict[str, Any]
    id: Any
    line: Line | None = None  # only known where the events were decoded one by one
    part: int = 0  # which of several traces in the file

    def span(self) -> tuple[int, int]:
        """Its start and duration in nanoseconds."""
        return _nanoseconds(self.ts), _nanoseconds(self.dur)


def _as_event(fields: dict[str, Any]) -> Any:
    """Slims each event as it is decoded, so that a large trace never stands in memory as dicts."""
    if "ph" not in fields:
        return fields
    get, args = fields.get, fields.get("args")
    used = {key: args[key] for key in _USED_ARGS.intersection(args)} if type(args) is dict else {}
    cat, name = clean(str(get("cat", "")).lower()), clean(str(get("name", "")))
    pid, tid = clean(str(get("pid", ""))), clean(str(get("tid", "")))
    return TraceEvent(str(get("ph")), cat, name, pid, tid, get("ts"), get("dur"), used, get("id"))


_DECODER = json.JSONDecoder(object_hook=_as_event, parse_float=Decimal, strict=False)


def whole_events(text: str, name: str) -> list[TraceEvent] | None:
    """The events, if the text is a sound trace and nothing else."""
    try:
        document = _DECODER.decode(text)
    except RecursionError:
        raise FileError(f"{name!r} is nested too deeply to be a Chrome trace.") from None
    except (ValueError, ArithmeticError):
        return None
    events = document.get("traceEvents") if isinstance(document, dict) else document
    return [e for e in events if type(e) is TraceEvent] if type(events) is list else None


def surviving_events(lines: list[Line], report: Report) -> Iterator[TraceEvent]:
    """Each event that is sound by itself.

    A killed program leaves its trace open, and PyTorch does not escape the quotes in some names.
    """
    texts = [_NOT_JSON.sub('": null', line.text) for line in lines]
    text, ends = "\n".join(texts), list(itertools.accumulate(len(text) + 1 for text in texts))
    openings = [found.start() for found in _OPENING.finditer(text)]
    report.parts = max(len(openings), 1)
    starts = [found.start() for found in _EVENT.finditer(text)]
    for start, end in itertools.pairwise([*starts, len(text)]):
        line = Line(lines[bisect.bisect(ends, start)].number, text[start : min(end, start + 200)])
        try:
            event = _DECODER.raw_decode(text[start:end])[0]
        except (ValueError, ArithmeticError, RecursionError):
            report.unreadable(line)
        else:
            if type(event) is TraceEvent:
                yield event._replace(line=line, part=bisect.bisect(openings, start))


@functools.lru_cache(maxsize=4096)
def clean(text: str) -> str:
    """JSON can spell half a surrogate pair, which no table or file can hold."""
    return " ".join(text.split()).encode(errors="replace").decode()


def _nanoseconds(microseconds: int | Decimal | str) -> int:
    if isinstance(microseconds, str):
        return nanoseconds(microseconds, "us")
    return bounded(microseconds * 1000)
