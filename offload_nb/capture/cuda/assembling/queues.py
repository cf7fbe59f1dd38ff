"""The streams and devices that a recording met."""

import numpy as np

from offload_nb.capture.cuda.assembling.calls import positions
from offload_nb.capture.cuda.assembling.circumstances import Circumstances
from offload_nb.capture.cuda.assembling.work import stream_key
from offload_nb.capture.cuda.journal import Snapshot
from offload_nb.capture.cuda.records import ActivityKind, StreamFlag
from offload_nb.model import MISSING, Device, Queue
from offload_nb.model.columns import Column
from offload_nb.model.streams import Stream, StreamKind

UNKNOWN_STREAM = 0xFFFFFFFF  # holds earlier work that is only known to be in this context

_KINDS: dict[int, StreamKind] = {
    StreamFlag.DEFAULT: StreamKind.BLOCKING,
    StreamFlag.NULL: StreamKind.LEGACY,
}


class Listing:
    """What CUPTI listed of the contexts and streams, used or not."""

    def __init__(self, snapshot: Snapshot, work: Column) -> None:
        contexts, streams = (
            snapshot.records[k] for k in (ActivityKind.CONTEXT, ActivityKind.STREAM)
        )
        keys, first = np.unique(work["stream"] >> 32, return_index=True)
        self._contexts = np.append(keys, contexts["contextId"])
        self._devices = np.concatenate([work["device"][first], contexts["deviceId"], [MISSING]])
        self._kinds = {
            context << 32 | stream: _KINDS.get(flag, StreamKind.NON_BLOCKING)
            for context, stream, flag in streams.tolist()
        } | {context << 32 | null: StreamKind.LEGACY for context, _, null in contexts.tolist()}

    def device(self, contexts: Column) -> Column:
        """CUDA's ordinal."""
        return self._devices.take(positions(self._contexts, contexts))

    def kind(self, key: int) -> StreamKind:
        return self._kinds.get(key, StreamKind.NON_BLOCKING)


class Queues:
    """The rows of `Recording.queues` and `devices`."""

    def __init__(self, listing: Listing, known: Circumstances, calls: Column, work: Column) -> None:
        named = stream_key(calls["context"], calls["stream"])
        self._keys = np.union1d(work["stream"], named[named != MISSING])
        ordinals = listing.device(self._keys >> 32)
        of_calls = listing.device(calls["context"])
        self._ordinals = np.setdiff1d(np.append(ordinals, np.unique(of_calls)), [MISSING])
        self.devices = tuple(
            known.devices.get(ordinal, Device(f"CUDA device {ordinal}", runtime="cuda"))
            for ordinal in self._ordinals.tolist()
        )
        self.streams = [Stream(listing.kind(key), key >> 32) for key in self._keys.tolist()]
        self.device_of_queue = positions(self._ordinals, ordinals)
        self.queues = tuple(
            Queue(None if device == MISSING else device, label=_label(key, stream))
            for key, stream, device in zip(
                self._keys.tolist(), self.streams, self.device_of_queue.tolist(), strict=True
            )
        )
        self.of_call = self.rows(named)
        self.device_of_call = positions(self._ordinals, of_calls)

    def rows(self, keys: Column) -> Column:
        return positions(self._keys, keys)


def _label(key: int, stream: Stream) -> str:
    number = key & 0xFFFFFFFF
    if stream.kind == StreamKind.LEGACY:
        return "default stream"
    return "other streams" if number == UNKNOWN_STREAM else f"stream {number}"
