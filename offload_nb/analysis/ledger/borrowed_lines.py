"""Source lines for the calls of a framework's own threads, which have no Python stack."""

from dataclasses import replace

import numpy as np

from offload_nb.analysis.arrays import is_any, look_up
from offload_nb.analysis.ledger.stacks import own_sites
from offload_nb.model import MISSING, Activity, Recording

# A call may lie this far outside the wait that it belongs to, since that is known from samples.
_MARGIN_NS = 2_000_000


def with_borrowed_lines(recording: Recording) -> Recording:
    """Such a call gets the line on which thread 0 was waiting, as in `loss.backward()`."""
    calls, samples = recording.calls, recording.samples
    waits = samples.take(is_any(samples.activity, Activity.WAITING) & (samples.thread == 0))
    if not len(waits) or len(recording.threads) == 1:
        return recording
    has_lines = np.zeros(len(recording.threads), bool)
    has_lines[calls.thread[calls.site != MISSING]] = True
    has_lines[samples.thread[samples.stack != MISSING]] = has_lines[0] = True
    rows = np.flatnonzero(~has_lines[calls.thread] & (calls.process == 0))
    start = calls.start[rows]
    nearest = np.searchsorted((waits.end[:-1] + waits.start[1:]) // 2, start)
    near = np.maximum(waits.start[nearest] - start, start - waits.end[nearest]) <= _MARGIN_NS
    if not near.any():
        return recording
    rows, stack, site = rows[near], calls.stack.copy(), calls.site.copy()
    stack[rows] = waits.stack[nearest[near]]
    site[rows] = look_up(own_sites(recording.stacks), stack[rows])
    return replace(recording, calls=replace(calls, stack=stack, site=site))
