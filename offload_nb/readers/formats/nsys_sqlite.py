"""The SQLite export of Nsight Systems."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from typing import Any

from offload_nb.errors import FileError
from offload_nb.model import Phase
from offload_nb.readers.formats import nsys
from offload_nb.readers.parsing.names import host_phase, transfer_phase
from offload_nb.readers.parsing.quantities import bounded
from offload_nb.readers.parsing.report import Event, Report, Row, Span, SpanKind, Stated
from offload_nb.readers.parsing.tables import work_items

Record = dict[str, Any]

_CUPTI = "CUPTI_ACTIVITY_KIND_"
# CUpti_ActivityMemcpyKind; nsys adds those from 11 on for unified memory.
_DIRECTIONS = dict(enumerate(["HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA"], 1))
_DIRECTIONS |= {8: "DtoD", 9: "HtoH", 10: "PtoP", 11: "HtoD", 12: "DtoH", 13: "DtoD"}
_THREAD_WAITS = {"pthread_cond_wait", "pthread_join", "sem_wait", "futex"}
_ID_BITS = 24  # a global id ends in those of the process and the thread


def recognises(data: bytes) -> bool:
    return data.startswith(b"SQLite format 3\0") and b"StringIds" in data


def read(data: bytes, name: str) -> Report:
    report = Report(nsys.FORMAT._replace(title="nsys"), name)
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        try:
            database.deserialize(data)
            _Export(database, report).read()
        except (sqlite3.Error, MemoryError, ValueError, TypeError, KeyError) as error:
            raise FileError(
                f"{name!r} is damaged, or not as nsys exports it ({error}). Export it again, or "
                "read what `nsys stats FILE` prints."
            ) from None
    report.refusal = "is an nsys export with no CUDA activity. Profile with `--trace=cuda`."
    return report


class _Export:
    def __init__(self, database: sqlite3.Connection, report: Report) -> None:
        self._database, self._report = database, report
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self._tables = {name for (name,) in tables}
        self._strings = {row["id"]: str(row["value"]) for row in self._records("StringIds")}

    def read(self) -> None:
        rows, spans = self._report.rows, self._report.spans
        rows += map(self._call, self._records(_CUPTI + "RUNTIME"))
        for record in self._records(_CUPTI + "KERNEL"):
            rows.append(_command(record, self._strings[record["demangledName"]], Phase.KERNEL))
        for record in self._records(_CUPTI + "MEMCPY"):
            name = f"[CUDA memcpy {_DIRECTIONS.get(record['copyKind'], 'unknown')}]"
            rows.append(_command(record, name, transfer_phase(name)))
        for record in self._records(_CUPTI + "MEMSET"):
            rows.append(_command(record, "[CUDA memset]", Phase.OTHER))
        for record in self._records(_CUPTI + "GRAPH_TRACE"):
            rows.append(_command(record, f"CUDA graph {record.get('graphId')}", Phase.KERNEL))
            self._report.note(
                "Each CUDA graph counts as one kernel, with its copies and gaps. To see inside "
                "them, profile with --cuda-graph-trace=node."
            )
        for table in ("SYNCHRONIZATION", "CUDA_EVENT"):
            for record in self._records(_CUPTI + table):
                event = str(record.get("eventId", ""))
                self._report.stated[_link(record)] = Stated(*_place(record), event)
        for record in self._records("NVTX_EVENTS"):
            text = record.get("text") or self._strings.get(record.get("textId"))
            if text and record["end"] is not None:
                spans.append(_span(record, str(text), SpanKind.REGION))
        for record in self._records("OSRT_API"):
            if (name := self._strings[record["nameId"]]) in _THREAD_WAITS:
                spans.append(_span(record, name, SpanKind.WAIT))

    def _records(self, table: str) -> Iterator[Record]:
        """nsys leaves out a table that has no rows, and its columns vary with the version."""
        if table in self._tables:
            cursor = self._database.execute(f"SELECT * FROM {table}")
            columns = [column[0] for column in cursor.description]
            yield from (dict(zip(columns, values, strict=True)) for values in cursor)

    def _call(self, record: Record) -> Row:
        name = re.sub(r"_v[0-9]{4,}$", "", self._strings[record["nameId"]])
        process = str(record["globalTid"] >> _ID_BITS & (1 << _ID_BITS) - 1)
        event = Event(_start(record), _thread(record), link=_link(record), process=process)
        return Row(name, "host", host_phase(name), _length(record), 1, event=event)


def _command(record: Record, name: str, phase: Phase) -> Row:
    grid, block = (
        tuple(bounded(record[key]) for axis in "XYZ" if (key := prefix + axis) in record)
        for prefix in ("grid", "block")
    )
    device, stream = _place(record)
    event = Event(_start(record), stream, device, _link(record), work_items(grid, block), block)
    size = None if record.get("bytes") is None else bounded(record["bytes"])
    return Row(name, "device", phase, _length(record), 1, size, event=event)


def _span(record: Record, name: str, kind: SpanKind) -> Span:
    return Span(_start(record), _start(record) + _length(record), _thread(record), name, kind)


def _start(record: Record) -> int:
    """What began before the session's own zero has a negative start."""
    return bounded(record["start"] + (1 << 60))


def _length(record: Record) -> int:
    return bounded(record["end"] - record["start"])


def _thread(record: Record) -> str:
    return f"thread {(record.get('globalTid') or 0) % (1 << _ID_BITS)}"


def _place(record: Record) -> tuple[str, str]:
    return f"GPU {record.get('deviceId')}", f"stream {record.get('streamId')}"


def _link(record: Record) -> str:
    return str(record.get("correlationId") or "")
