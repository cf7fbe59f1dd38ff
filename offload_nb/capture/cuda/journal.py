"""The extension's rows, as arrays. `src/journal.h` declares the same."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntFlag
from typing import Any

import numpy as np

from offload_nb.capture.cuda import _journal
from offload_nb.capture.cuda.frameworks import COMPILERS
from offload_nb.capture.cuda.functions import ENQUEUES, QUERIES, Function, Kind
from offload_nb.capture.cuda.records import LAYOUTS, STRINGS, ActivityKind
from offload_nb.capture.stacks import RawStacks
from offload_nb.model import MISSING
from offload_nb.model.columns import Column
from offload_nb.model.events import NOT_RECORDED

MAX_FUNCTIONS = 4096
RUNTIME_FUNCTIONS = 2048  # a function is its callback id; for the runtime, plus this
_MAX_KINDS = 64
_CALLS, _NOTES, _TEXTS = -1, -2, -3

FORCED_WAIT, FINAL_WAIT, PAST_CUT, ATTACH, FLUSH = range(MAX_FUNCTIONS - 1, MAX_FUNCTIONS - 6, -1)
COMPILER_IDS = {name: FLUSH - 1 - row for row, name in enumerate(dict.fromkeys(COMPILERS.values()))}
OWN_FUNCTIONS = {
    FORCED_WAIT: Function("cuStreamSynchronize", Kind.SYNC_STREAM),
    FINAL_WAIT: Function("final wait", Kind.SYNC_EVENT),
    PAST_CUT: Function(NOT_RECORDED, Kind.UNKNOWN),
    ATTACH: Function("cuptiSubscribe", Kind.PROFILER),
    FLUSH: Function("cuptiActivityFlushAll", Kind.PROFILER),
    **{number: Function(name, Kind.COMPILE) for name, number in COMPILER_IDS.items()},
}


def _dtype(**fields: str) -> np.dtype[Any]:
    return np.dtype([(name, kind) for kind, names in fields.items() for name in names.split()])


CALL = _dtype(
    i8="start end thread handle source bytes fingerprint stream found_busy footprint noted",
    u4="context correlation",
    i4="function stack error count",
)
NOTE = _dtype(i8="at thread ident stack")


class _Trait(IntFlag):
    RECORDED = 1
    PER_THREAD = 2
    ENQUEUES = 4
    NEEDS_STREAM_ID = 8
    QUERIES = 16
    BEGINS_CAPTURE = 32
    ENDS_CAPTURE = 64
    WAITS_FOR_STREAM = 128
    WAITS_FOR_CONTEXT = 256


def describe(imports: list[int], functions: Mapping[int, Function]) -> None:
    """Tell the extension what to call, and what to record."""
    table = np.zeros((MAX_FUNCTIONS, 8), np.int32)
    for number, function in functions.items():
        table[number] = _traits(function), *function.arguments
    layouts = np.zeros((_MAX_KINDS, 3), np.int32)
    for kind, layout in LAYOUTS.items():
        fields: Mapping[str, Any] = layout.fields or {}
        layouts[kind] = layout.itemsize, *(fields.get(s, (0, MISSING))[1] for s in STRINGS)
    _journal.describe(np.array(imports, np.uintp).tobytes(), table.tobytes(), layouts.tobytes())


def _traits(function: Function) -> int:
    kind = function.kind
    names_stream = function.arguments.stream != MISSING
    # A graph's nodes may all run on other streams than that of its launch.
    has_record = kind in ENQUEUES and kind != Kind.GRAPH_LAUNCH
    return (
        _Trait.RECORDED
        + _Trait.PER_THREAD * function.per_thread
        + _Trait.ENQUEUES * (kind in ENQUEUES)
        + _Trait.NEEDS_STREAM_ID * (names_stream and not has_record)
        + _Trait.QUERIES * (kind in QUERIES)
        + _Trait.BEGINS_CAPTURE * (kind == Kind.BEGIN_CAPTURE)
        + _Trait.ENDS_CAPTURE * (kind == Kind.END_CAPTURE)
        + _Trait.WAITS_FOR_STREAM * (kind == Kind.SYNC_STREAM)
        + _Trait.WAITS_FOR_CONTEXT * (kind == Kind.SYNC_DEVICE)
    )


def blank_calls(count: int) -> Column:
    rows = np.zeros(count, CALL)
    unknown = ["handle", "source", "bytes", "fingerprint", "stream", "found_busy", "footprint"]
    rows[[*unknown, "stack"]] = MISSING
    rows["count"] = 1
    return rows


@dataclass(frozen=True)
class Mark:
    """How far the journal had come when a recording joined it."""

    calls: int
    records: Mapping[ActivityKind, int]
    correlation: int

    @classmethod
    def now(cls) -> "Mark":
        # Streams and contexts are listed once, for every recording.
        listed = (ActivityKind.STREAM, ActivityKind.CONTEXT)
        records = {kind: 0 if kind in listed else _journal.count(kind) for kind in LAYOUTS}
        return cls(_journal.count(_CALLS), records, _journal.progress()[1])


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A copy of the journal from a mark onwards."""

    calls: Column
    notes: Column
    records: Mapping[ActivityKind, Column]
    texts: bytes
    stacks: RawStacks
    functions: Mapping[int, Function]
    first_correlation: int

    @classmethod
    def since(cls, mark: Mark, functions: Mapping[int, Function]) -> "Snapshot":
        # Rows come before what they refer to, since other threads may still be adding both.
        return cls(
            calls=np.frombuffer(_journal.read(_CALLS, mark.calls), CALL),
            records={
                kind: np.frombuffer(_journal.read(kind, first), LAYOUTS[kind])
                for kind, first in mark.records.items()
            },
            notes=np.frombuffer(_journal.read(_NOTES, 0), NOTE),
            texts=_journal.read(_TEXTS, 0),
            stacks=RawStacks(*_journal.stacks()),
            functions={**functions, **OWN_FUNCTIONS},
            first_correlation=mark.correlation,
        )

    def text(self, at: int) -> str:
        if at == MISSING:
            return ""
        return self.texts[at : self.texts.index(0, at)].decode(errors="replace")

    def kinds(self, calls: Column) -> Column:
        table = np.zeros(MAX_FUNCTIONS, np.int8)
        table[list(self.functions)] = [function.kind for function in self.functions.values()]
        return table.take(calls["function"])
