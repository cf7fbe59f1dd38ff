"""Setting apart spans that overlap."""

import heapq
from collections.abc import Iterable, Iterator


def pack(spans: Iterable[tuple[int, int]]) -> Iterator[int]:
    """For each (start, end), given in order of start, the lowest track that is free then."""
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for start, end in spans:
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        track = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (end, track))
        yield track
