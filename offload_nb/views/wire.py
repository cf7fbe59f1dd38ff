"""Answers as they travel: strict JSON, with the arrays beside it as raw bytes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from offload_nb.analysis.formatting import encodable, is_absent


def pack(value: Any) -> tuple[Any, list[bytes]]:
    """The value with a reference in place of each array; `unpack` in wire.js reverses it."""
    buffers: list[bytes] = []

    def convert(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            array = _for_javascript(item)
            buffers.append(array.tobytes())
            return {"$buffer": len(buffers) - 1, "dtype": array.dtype.name}
        if isinstance(item, str):
            return encodable(item)
        if isinstance(item, Mapping):
            return {convert(key): convert(part) for key, part in item.items()}
        if isinstance(item, list | tuple):
            return [convert(part) for part in item]
        if is_absent(item) or item in (np.inf, -np.inf):
            return None
        return item.item() if isinstance(item, np.generic) else item

    return convert(value), buffers


def _for_javascript(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if array.dtype == bool:
        return array.astype(np.uint8)
    # Doubles hold nanoseconds exactly for 104 days, and spare the other side BigInt.
    return array.astype(np.float64, copy=False) if array.itemsize == 8 else array
