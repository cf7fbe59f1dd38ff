"""The rows of calls: from callbacks or from CUPTI's own records, within the recording, in order."""

from typing import NamedTuple

import numpy as np

from offload_nb.capture.cuda import journal
from offload_nb.capture.cuda.assembling.circumstances import Circumstances
from offload_nb.capture.cuda.functions import QUERIES, Kind
from offload_nb.capture.cuda.journal import Snapshot
from offload_nb.capture.cuda.records import ActivityKind
from offload_nb.capture.recorder import Timebase
from offload_nb.model import MISSING
from offload_nb.model.columns import Column, grouped

_NOT_APPLICABLE = 0xFFFFFFFF


class CallRows(NamedTuple):
    calls: Column
    polls: Column
    cut_at: int | None


def select(snapshot: Snapshot, known: Circumstances, timebase: Timebase) -> CallRows:
    rows = snapshot.calls
    if not known.has_callbacks:
        rows = np.concatenate([rows, _from_records(snapshot, known)])
    rows = rows[np.argsort(rows["start"], kind="stable")]
    limit = int(known.options.max_calls)
    cut_at = int(rows["start"][limit]) if len(rows) > limit else None
    last = timebase.code_end if cut_at is None else min(cut_at, timebase.code_end)
    rows = rows.compress((rows["end"] > timebase.origin) & (rows["start"] < last))
    rows["start"] = np.maximum(rows["start"], timebase.origin)
    rows["end"] = np.minimum(rows["end"], timebase.end)
    kinds = snapshot.kinds(rows)
    asks, spans = np.isin(kinds, QUERIES), np.isin(kinds, (Kind.COMPILE, Kind.PROFILER))
    calls = rows.compress(~asks & ~spans) if asks.any() or spans.any() else rows
    if spans.any():
        pieces = [_around(rows[spans][at], calls) for _, at in grouped(rows["thread"][spans])]
        calls = np.concatenate([*pieces, calls])
        calls = calls[np.argsort(calls["start"], kind="stable")]
    return CallRows(calls, rows[asks], None if last == timebase.code_end else last)


def _around(spans: Column, calls: Column) -> Column:
    """One thread's outermost spans, in pieces between the calls inside them. Each counts once."""
    spans = spans[spans["start"] >= np.append(0, np.maximum.accumulate(spans["end"])[:-1])]
    own = calls[calls["thread"] == spans["thread"][0]]
    pieces = []
    for span, first, stop in zip(
        spans, *np.searchsorted(own["start"], [spans["start"], spans["end"]]), strict=True
    ):
        piece = np.repeat(span, stop - first + 1)
        piece["start"][1:], piece["end"][:-1] = own["end"][first:stop], own["start"][first:stop]
        piece["count"][1:] = 0
        pieces.append(piece[piece["end"] > piece["start"]])
    return np.concatenate(pieces)


def _from_records(snapshot: Snapshot, known: Circumstances) -> Column:
    """Without callbacks there are no arguments, but other records tell streams and events."""
    by_driver, by_runtime = (
        snapshot.records[k] for k in (ActivityKind.DRIVER, ActivityKind.RUNTIME)
    )
    records = np.concatenate([by_driver, by_runtime])
    rows = journal.blank_calls(len(records))
    for ours, theirs in dict(
        start="start", end="end", correlation="correlationId", function="cbid", error="returnValue"
    ).items():
        rows[ours] = records[theirs]
    rows["function"][len(by_driver) :] += journal.RUNTIME_FUNCTIONS
    rows["thread"] = system_ids(snapshot, known, records["threadId"])
    rows = rows[np.lexsort((-rows["end"], rows["start"]))]
    outermost = ~np.isin(snapshot.kinds(rows), QUERIES) & (rows["start"] > 0)
    for thread, at in grouped(rows["thread"]):
        outermost[at[1:]] &= rows["start"][at[1:]] >= np.maximum.accumulate(rows["end"][at])[:-1]
        notes = snapshot.notes[snapshot.notes["thread"] == thread]
        noted = np.searchsorted(notes["at"], rows["start"][at], "right")
        rows["stack"][at] = np.append(MISSING, notes["stack"])[noted]
    rows = rows[outermost]
    for kind, event in (
        (ActivityKind.CUDA_EVENT, "eventId"),
        (ActivityKind.SYNCHRONIZATION, "cudaEventId"),
    ):
        facts = snapshot.records[kind]
        at = positions(rows["correlation"], facts["correlationId"])
        facts, at = facts[at != MISSING], at[at != MISSING]
        rows["context"][at] = facts["contextId"]
        for ours, theirs in (("stream", "streamId"), ("handle", event)):
            values = facts[theirs].astype(np.int64)
            rows[ours][at] = np.where(values == _NOT_APPLICABLE, MISSING, values)
    return rows


def system_ids(snapshot: Snapshot, known: Circumstances, reported: Column) -> Column:
    """CUPTI names a thread by its system id, or by the lower half of its pthread handle."""
    notes = snapshot.notes[np.unique(snapshot.notes["thread"], return_index=True)[1]]
    pairs = [(ident, thread) for thread, (ident, _) in known.threads.items()]
    pairs += notes[["ident", "thread"]].tolist()
    by_handle = {ident & 0xFFFFFFFF: thread for ident, thread in pairs}
    distinct, each = np.unique(reported, return_inverse=True)
    return np.array([by_handle.get(x, x) for x in distinct.tolist()], np.int64)[each]


def positions(keys: Column, wanted: Column) -> Column:
    """Where each wanted value last occurs among the keys, or missing."""
    if not len(keys):
        return np.full(len(wanted), MISSING)
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys[order], wanted, "right") - 1]
    return np.where(keys[found] == wanted, found, MISSING)
