"""How much a file of a given size may unpack to, so that a small one cannot take great memory."""

import itertools
import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from offload_nb.model import Recording


class Limit(NamedTuple):
    what: str
    free: int  # in a file of any size
    per_byte: float  # of the file


# Measured times jitter, so real files stay several times below these rates.
BYTES = Limit("unpacked bytes", 16_000_000, 250)
VALUES = Limit("values", 1_000_000, 16)
RECORDINGS = Limit("runs", 5_000, 1 / 8)
ROWS = Limit("rows", 4_000_000, 32)

_UNITS_PER_ROW = 4  # a compute unit's figures take about a quarter of the memory of a row's
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[,\[{]')


class Usage:
    """What a file holds. Given the file's size, it raises ValueError once that is too much."""

    def __init__(self, file_size: int | None = None) -> None:
        self._file_size = file_size
        self._used: Counter[Limit] = Counter()

    @property
    def size_needed(self) -> int:
        """The size of the smallest file that may hold all this."""
        sizes = ((used - limit.free) / limit.per_byte for limit, used in self._used.items())
        return math.ceil(max(sizes, default=0))

    def add(self, limit: Limit, amount: int) -> None:
        self._used[limit] += max(amount, 0)
        if self._file_size is not None and self.size_needed > self._file_size:
            raise ValueError(f"it claims more {limit.what} than {self._file_size:,} bytes can hold")

    def add_json(self, text: str) -> None:
        """Count the values without parsing them, which is what takes the memory."""
        tokens = _TOKEN.finditer(text)
        while count := sum(1 for _ in itertools.islice(tokens, 100_000)):
            self.add(VALUES, count)

    def add_recording(self, recording: Recording) -> None:
        self.add(RECORDINGS, 1)
        if len(groups := recording.workgroups):
            # The analysis keeps figures for every compute unit of every traced launch.
            launches = 1 + int(np.count_nonzero(np.diff(groups.command)))
            stated = (device.compute_units or 0 for device in recording.devices)
            self.add(ROWS, launches * max([int(groups.unit.max()), *stated]) // _UNITS_PER_ROW)
