"""Kernels, copies and fills from their activity records, each with its call."""

from typing import Any

import numpy as np

from offload_nb.capture.cuda.assembling.calls import CallRows, positions
from offload_nb.capture.cuda.functions import ENQUEUES
from offload_nb.capture.cuda.journal import Snapshot
from offload_nb.capture.cuda.records import ActivityKind, MemcpyKind, MemoryKind
from offload_nb.capture.recorder import Timebase
from offload_nb.model import MISSING, Phase
from offload_nb.model.columns import Column

KINDS = (
    ActivityKind.CONCURRENT_KERNEL,
    ActivityKind.MEMCPY,
    ActivityKind.MEMCPY2,
    ActivityKind.MEMSET,
)
EARLIER = 0  # the `kind` of a row that stands for work from before the recording

WORK: np.dtype[Any] = np.dtype(
    [
        *((name, "i8") for name in ("start", "end", "bytes", "stream", "correlation")),
        *((name, "i4") for name in ("call", "device", "record")),
        ("place", "i4"),  # among the calls: twice its call's row, or an odd number between two
        *((name, "i1") for name in ("kind", "phase", "memory")),
    ],
    align=True,
)


def stream_key(context: Column, stream: Column) -> Column:
    """A stream's id is unique only within its context."""
    return np.where(stream == MISSING, MISSING, context.astype(np.int64) << 32 | stream)


def collect(snapshot: Snapshot, rows: CallRows, kinds: Column, timebase: Timebase) -> Column:
    """In the order of their calls. One that had not ended has no instants."""
    work = np.concatenate([_of_kind(kind, snapshot.records[kind]) for kind in KINDS])
    calls = rows.calls
    enqueues = np.append(np.flatnonzero(np.isin(kinds, ENQUEUES)), MISSING)
    work["call"] = enqueues[positions(calls["correlation"][enqueues[:-1]], work["correlation"])]
    untimed = (work["start"] == 0) | (work["end"] < work["start"]) | (work["end"] > timebase.end)
    reached = np.maximum.accumulate(calls["correlation"])
    between = 2 * np.searchsorted(reached, work["correlation"], "right") - 1
    work["place"] = np.where(work["call"] == MISSING, between, 2 * work["call"])

    # Without a call, it is ours if it was enqueued after we began and before the code ended.
    last = timebase.code_end if rows.cut_at is None else 0
    ours = ~untimed & (work["start"] >= timebase.origin)
    ours &= work["correlation"] > snapshot.first_correlation
    ours &= (between < 2 * len(calls) - 1) | (work["start"] < last)
    for name in ("start", "end"):
        work[name] = np.where(untimed, MISSING, np.maximum(work[name], timebase.origin))
    work = work.compress((work["call"] != MISSING) | ours)
    return work.take(np.lexsort((work["start"], work["start"] == MISSING, work["place"])))


def _of_kind(kind: ActivityKind, records: Column) -> Column:
    work = np.zeros(len(records), WORK)
    work["kind"], work["record"] = kind, np.arange(len(records))
    work["start"], work["end"] = records["start"], records["end"]
    work["correlation"], work["device"] = records["correlationId"], records["deviceId"]
    work["stream"] = stream_key(records["contextId"], records["streamId"].astype(np.int64))
    is_kernel = kind == ActivityKind.CONCURRENT_KERNEL
    work["phase"] = Phase.KERNEL if is_kernel else Phase.COPY
    work["bytes"] = MISSING if is_kernel else records["bytes"]
    if kind == ActivityKind.MEMCPY:
        up = np.isin(records["copyKind"], (MemcpyKind.HTOD, MemcpyKind.HTOA))
        down = np.isin(records["copyKind"], (MemcpyKind.DTOH, MemcpyKind.ATOH))
        work["phase"][up], work["phase"][down] = Phase.UPLOAD, Phase.DOWNLOAD
        host = np.select([up, down], [records["srcKind"], records["dstKind"]])
        work["memory"] = np.where(np.isin(host, list(MemoryKind)), host, 0)
    return work
