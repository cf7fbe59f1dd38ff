"""Calls that wait for the whole device without saying so, and without a record of it.

These are frees, the unpinning of host memory, loading and unloading a module, and the first
launch of a kernel that is loaded lazily. The ledger itself finds staged copies and a full queue.
"""

import numpy as np

from offload_nb.capture.cuda.assembling.calls import positions
from offload_nb.capture.cuda.functions import Kind
from offload_nb.model import MISSING, Awaits, Calls, Commands, Depends
from offload_nb.model.columns import Column, grouped

_DRAINING = (Kind.FREE, Kind.UNPIN, Kind.LOAD, Kind.UNLOAD)
_LEAST_NS = 20_000
_LEAST_LOADING_NS = 100_000


def find_hidden_waits(
    calls: Calls, kinds: Column, commands: Commands, place: Column, queue_device: Column
) -> Awaits:
    """Those inside which all the device's work came to an end. `place` is as in `WORK`."""
    ns = calls.end - calls.start
    suspect = np.isin(kinds, _DRAINING) & (ns >= _LEAST_NS)
    kernels, first = np.unique(commands.kernel, return_index=True)
    launches = commands.call[first[(kernels != MISSING) & (commands.call[first] != MISSING)]]
    suspect[launches] = (kinds[launches] == Kind.LAUNCH) & (ns[launches] >= _LEAST_LOADING_NS)
    rows = np.flatnonzero(suspect & (calls.error == 0))
    outlasted = np.zeros(len(calls), bool)
    waiters, awaited = [rows[:0]], [rows[:0]]
    for queue, in_queue in grouped(commands.queue) if len(rows) else ():
        before = np.searchsorted(place[in_queue], 2 * rows)
        here = (before > 0) & np.isin(calls.device[rows], (queue_device[queue], MISSING))
        call, last = rows[here], in_queue[before[here] - 1]
        end = commands.end[last]
        outlasted[call[(end > calls.end[call]) | (end == MISSING)]] = True
        waiters.append(call[end > calls.start[call]])
        awaited.append(last[end > calls.start[call]])
    awaits = Awaits(np.concatenate(waiters), np.concatenate(awaited))
    return awaits.take(~outlasted[awaits.call])


def with_held_launches(depends: Depends, hidden: Awaits, commands: Commands) -> Depends:
    """A kernel also follows whatever held its launch."""
    own = positions(commands.call, hidden.call)
    later = np.append(depends.command, own[own != MISSING])
    earlier = np.append(depends.on, hidden.command[own != MISSING])
    order = np.argsort(later, kind="stable")
    return Depends(later[order], earlier[order])
