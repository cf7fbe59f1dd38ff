"""How both OpenCL recorders summarise what they see.

The native one does the same in C, and tests/capture/test_agreement.py compares the two.
"""

import numpy as np
from numpy.typing import NDArray

ARGUMENT_GAP_NS = 250_000
"""Calls that set arguments make one row, unless they are so far apart that the host did work."""

_PIECES, _PIECE_BYTES = 64, 64
_SAMPLE_BYTES = _PIECES * _PIECE_BYTES
_STEPS = np.arange(_PIECES, dtype=np.int64)
_KEYS = np.arange(1, _SAMPLE_BYTES // 8 + 1, dtype=np.uint64) * np.uint64(0x243F6A8885A308D3)
_FACTOR, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)


def fingerprint(data: NDArray[np.uint8]) -> int:
    """A hash of up to 4 KiB: all there is, or evenly spaced pieces from end to end."""
    size = len(data)
    if size > _SAMPLE_BYTES:
        last = size - _PIECE_BYTES
        pieces = np.ndarray((last + 1, _PIECE_BYTES), np.uint8, data, strides=(1, 1))
        data = pieces[_STEPS * last // (_PIECES - 1)]
    words = np.frombuffer(data.tobytes() + bytes(-data.size % 8), np.uint64)
    words = words ^ _KEYS[: len(words)]
    for _ in range(2):
        words *= _FACTOR
        words ^= words >> _SHIFT
    return (int(words.sum()) + size) % 2**63
