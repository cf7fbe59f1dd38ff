"""Work from before the recording, which has no record: it shows as a delay that nothing explains.

The default streams are asked at the start whether they are busy, and each stream before its first
command. Marking every stream at the start would tell the work's end, but invalidates a capture.
"""

from collections.abc import Iterator

import numpy as np

from offload_nb.capture.cuda.assembling.circumstances import Circumstances
from offload_nb.capture.cuda.assembling.queues import UNKNOWN_STREAM, Listing
from offload_nb.capture.cuda.assembling.work import EARLIER, WORK, stream_key
from offload_nb.capture.cuda.functions import Kind
from offload_nb.model import MISSING, Phase
from offload_nb.model.columns import Column
from offload_nb.model.streams import StreamKind

LEAST_DELAY_NS = 1_000_000  # on a device that is known to have been busy
LEAST_UNCONFIRMED_NS = 10_000_000  # a turn on a shared device, or for a core, takes less


def find_earlier(
    known: Circumstances, listing: Listing, calls: Column, kinds: Column, work: Column, origin: int
) -> tuple[Column, Column]:
    """A row of work for each stream that was held, and the call that showed it."""
    found: dict[int, tuple[int, int]] = {}
    drains = np.flatnonzero((kinds == Kind.SYNC_DEVICE) & (calls["error"] == 0))
    until = drains[0] if len(drains) else len(calls)
    if not known.drained and (work["end"] != MISSING).all():
        for key, call, since, end in sorted(_delays(known, listing, calls, kinds, work, until)):
            if key in found or end - since < LEAST_DELAY_NS:
                continue
            confirmed = any(known.default_streams_busy.values()) or _found_busy(calls, work, call)
            unexplained = end - work["end"][work["start"] < end].max(initial=since)
            if unexplained >= (LEAST_DELAY_NS if confirmed else LEAST_UNCONFIRMED_NS):
                found[key] = call, end
    rows = np.zeros(len(found), WORK)
    rows["stream"] = list(found)
    rows["start"], rows["end"] = origin, [end for _, end in found.values()]
    rows["kind"], rows["phase"], rows["place"] = EARLIER, Phase.OTHER, MISSING
    rows["call"] = rows["bytes"] = MISSING
    return rows, np.array([call for call, _ in found.values()], np.int64)


def _found_busy(calls: Column, work: Column, call: int) -> bool:
    """Whether this call found its stream busy while no recorded command was in flight."""
    in_flight = (work["place"] < 2 * call) & (work["end"] > calls["start"][call])
    return calls["found_busy"][call] == 1 and not in_flight.any()


def _delays(
    known: Circumstances, listing: Listing, calls: Column, kinds: Column, work: Column, until: int
) -> Iterator[tuple[int, int, int, int]]:
    """Each first use of a stream, up to the first device-wide wait: key, call, and two instants."""

    def may_be_held(key: int) -> bool:
        is_default = listing.kind(key) != StreamKind.NON_BLOCKING
        device = int(listing.device(np.array([key >> 32]))[0])
        return not is_default or known.default_streams_busy.get(device, True)

    keys, first = np.unique(work["stream"], return_index=True)
    first_calls = dict(zip(keys.tolist(), work["call"][first].tolist(), strict=True))
    for key, call, start in work[first][["stream", "call", "start"]].tolist():
        if not (MISSING < call < until and may_be_held(key)) or _is_branch(calls[call], key):
            continue
        # An idle stream of the blocking kind may still have to follow the legacy stream.
        if calls["found_busy"][call] or listing.kind(key) == StreamKind.BLOCKING:
            began, ended = calls[call][["start", "end"]].tolist()
            # In a default stream that was busy, the call itself may have waited.
            inside = listing.kind(key) != StreamKind.NON_BLOCKING and start - ended < LEAST_DELAY_NS
            yield (key, call, began, min(start, ended)) if inside else (key, call, ended, start)

    recorded = calls["handle"][kinds == Kind.RECORD_EVENT]
    waits = np.isin(kinds, (Kind.SYNC_STREAM, Kind.SYNC_DEVICE))
    waits |= (kinds == Kind.SYNC_EVENT) & ~np.isin(calls["handle"], recorded)
    waits &= (calls["end"] - calls["start"] >= LEAST_DELAY_NS) & (calls["error"] == 0)
    rows = np.flatnonzero(waits[: until + 1])
    stream = np.where(kinds[rows] == Kind.SYNC_STREAM, calls["stream"][rows], UNKNOWN_STREAM)
    for call, key in zip(
        rows.tolist(), stream_key(calls["context"][rows], stream).tolist(), strict=True
    ):
        if key != MISSING and call < first_calls.get(key, len(calls)) and may_be_held(key):
            yield key, call, int(calls["start"][call]), int(calls["end"][call])


def _is_branch(call: Column, key: int) -> bool:
    """Whether this is a stream that the driver took for a graph, and not that of its launch."""
    return call["stream"] not in (MISSING, key & UNKNOWN_STREAM)
