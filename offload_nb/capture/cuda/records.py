"""The parts of CUPTI's activity records that are read. Tests compare them with NVIDIA's headers.

Later releases only append fields, so each layout is a prefix that fits CUPTI 12 and 13.
"""

from enum import IntEnum
from typing import Any

import numpy as np


class ActivityKind(IntEnum):
    MEMCPY = 1
    MEMSET = 2
    DRIVER = 4
    RUNTIME = 5
    CONTEXT = 9
    CONCURRENT_KERNEL = 10
    MARKER = 12
    MEMCPY2 = 22  # between two devices
    CUDA_EVENT = 36
    STREAM = 37
    SYNCHRONIZATION = 38


class MemcpyKind(IntEnum):
    HTOD = 1
    DTOH = 2
    HTOA = 3
    ATOH = 4


class MemoryKind(IntEnum):
    PAGEABLE = 1
    PINNED = 2


class StreamFlag(IntEnum):
    DEFAULT = 1
    NON_BLOCKING = 2
    NULL = 3


class MarkerFlag(IntEnum):
    START = 2
    END = 4


def _layout(**fields: tuple[int, str]) -> np.dtype[Any]:
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": list(formats), "offsets": list(offsets)})


_PLACE = dict(start=(16, "i8"), end=(24, "i8"))
_TRANSFER = dict(
    **_PLACE, bytes=(8, "i8"), deviceId=(32, "u4"), contextId=(36, "u4"), streamId=(40, "u4")
)
_API = _layout(
    cbid=(4, "u4"),
    start=(8, "i8"),
    end=(16, "i8"),
    threadId=(28, "u4"),
    correlationId=(32, "u4"),
    returnValue=(36, "i4"),
)

STRINGS = ("name", "domain")
"""Fields whose pointer the extension replaces with a position in its list of strings."""

LAYOUTS: dict[ActivityKind, np.dtype[Any]] = {
    ActivityKind.CONCURRENT_KERNEL: _layout(
        **_PLACE,
        registersPerThread=(6, "u2"),
        deviceId=(40, "u4"),
        contextId=(44, "u4"),
        streamId=(48, "u4"),
        gridX=(52, "i4"),
        gridY=(56, "i4"),
        gridZ=(60, "i4"),
        blockX=(64, "i4"),
        blockY=(68, "i4"),
        blockZ=(72, "i4"),
        staticSharedMemory=(76, "i4"),
        dynamicSharedMemory=(80, "i4"),
        correlationId=(92, "u4"),
        name=(104, "i8"),
    ),
    ActivityKind.MEMCPY: _layout(
        **_TRANSFER,
        copyKind=(4, "u1"),
        srcKind=(5, "u1"),
        dstKind=(6, "u1"),
        correlationId=(44, "u4"),
    ),
    ActivityKind.MEMCPY2: _layout(**_TRANSFER, correlationId=(60, "u4")),
    ActivityKind.MEMSET: _layout(**_TRANSFER, correlationId=(44, "u4")),
    ActivityKind.DRIVER: _API,
    ActivityKind.RUNTIME: _API,
    ActivityKind.CONTEXT: _layout(contextId=(4, "u4"), deviceId=(8, "u4"), nullStreamId=(14, "u2")),
    ActivityKind.STREAM: _layout(contextId=(4, "u4"), streamId=(8, "u4"), flag=(16, "u4")),
    ActivityKind.MARKER: _layout(
        flags=(4, "u4"),
        timestamp=(8, "i8"),
        id=(16, "u4"),
        threadId=(28, "u4"),
        name=(40, "i8"),
        domain=(48, "i8"),
    ),
    ActivityKind.CUDA_EVENT: _layout(
        correlationId=(4, "u4"), contextId=(8, "u4"), streamId=(12, "u4"), eventId=(16, "u4")
    ),
    ActivityKind.SYNCHRONIZATION: _layout(
        correlationId=(24, "u4"), contextId=(28, "u4"), streamId=(32, "u4"), cudaEventId=(36, "u4")
    ),
}
