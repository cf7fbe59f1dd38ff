"""How both OpenCL recorders summarise what they see.

The native one does the same in C, and tests/capture/test_agreement.py compares the two.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from offload_nb.model import MISSING

ARGUMENT_GAP_NS = 250_000
"""Calls that set arguments make one row, unless they are so far apart that the host did work."""

Argument = tuple[int, int]
"""A buffer's handle and its bytes, or 0 and an integer that may count a buffer's elements."""

_USUAL_WIDTH, _WIDEST, _SLACK = 4, 16, 8
_PIECES, _PIECE_BYTES = 64, 64
_SAMPLE_BYTES = _PIECES * _PIECE_BYTES
_STEPS = np.arange(_PIECES, dtype=np.int64)
_KEYS = np.arange(1, _SAMPLE_BYTES // 8 + 1, dtype=np.uint64) * np.uint64(0x243F6A8885A308D3)
_FACTOR, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)


def footprint(arguments: Collection[Argument], work_items: int) -> int:
    """As `footprint_of` in csrc/footprint.h."""
    sizes = [size for buffer, size in dict(arguments).items() if buffer]
    if not sizes or MISSING in sizes:
        return MISSING
    largest = max(sizes)
    slack = largest // _SLACK
    if work_items >= (largest - slack) // _USUAL_WIDTH:
        return sum(sizes)
    counts = {
        n for buffer, n in arguments if not buffer and largest // (2 * _WIDEST) < n <= largest
    }
    elements, *others = counts or {0 if (0, 0) in arguments else work_items}
    is_even = not any(slack < size < largest - slack for size in sizes)
    widths = (2, _USUAL_WIDTH, 8, _WIDEST) if is_even else (2, _USUAL_WIDTH)
    is_whole = not others and any(abs(elements * width - largest) <= slack for width in widths)
    return sum(sizes) if is_whole else MISSING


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
