"""NVTX ranges as regions. Those of named domains are libraries' own, and are left out."""

from collections.abc import Callable

import numpy as np

from offload_nb.capture.cuda.journal import Snapshot
from offload_nb.capture.cuda.records import ActivityKind, MarkerFlag
from offload_nb.capture.recorder import Timebase
from offload_nb.model import MISSING, Calls, Regions
from offload_nb.model.columns import Column, grouped
from offload_nb.model.numbering import Numbering


def regions(
    snapshot: Snapshot,
    timebase: Timebase,
    calls: Calls,
    names: Numbering[str],
    thread_rows: Callable[[Column], Column],
) -> Regions:
    """A range that is still open ends where the code did. Its line is that of its first call."""
    markers = snapshot.records[ActivityKind.MARKER]
    ends = dict(markers[markers["flags"] & MarkerFlag.END != 0][["id", "timestamp"]].tolist())
    domains = [at for at in np.unique(markers["domain"]).tolist() if not snapshot.text(at)]
    starts = markers[
        (markers["flags"] & MarkerFlag.START != 0) & np.isin(markers["domain"], domains)
    ]
    starts = starts[
        (starts["timestamp"] >= timebase.origin) & (starts["timestamp"] < timebase.code_end)
    ]
    if not len(starts):
        return Regions()
    starts = starts[np.argsort(starts["timestamp"], kind="stable")]
    start = starts["timestamp"] - timebase.origin
    end = np.array([ends.get(number, timebase.code_end) for number in starts["id"].tolist()])
    end = np.maximum(np.minimum(end, timebase.code_end) - timebase.origin, start)
    thread = thread_rows(starts["threadId"])
    site, parent = np.full((2, len(starts)), MISSING)
    for row, at in grouped(thread):
        own = np.flatnonzero(calls.thread == row)
        following = np.searchsorted(calls.start[own], start[at])
        inside = np.append(calls.start[own], timebase.end)[following] < end[at]
        site[at[inside]] = calls.site[own[following[inside]]]
        enclosing: list[int] = []
        for region in at.tolist():
            while enclosing and end[enclosing[-1]] < end[region]:
                enclosing.pop()
            parent[region] = enclosing[-1] if enclosing else MISSING
            enclosing.append(region)
    name = [names[snapshot.text(at)] for at in starts["name"].tolist()]
    return Regions(start, end, np.array(name), site, thread, parent)
