"""A line for the calls of a framework's own threads, such as the one of PyTorch's backward pass.

They have no Python frames. They work for the recording's thread, which makes no call meanwhile.
"""

from dataclasses import replace

import numpy as np

from offload_nb.model import MISSING, Activity, Recording
from offload_nb.model.columns import Column

_NEAR_NS = 3_000_000  # about what two samples leave open


def borrow_stacks(recording: Recording) -> Recording:
    """Each takes the stack at which that thread waited, or else that of its call just before."""
    calls, samples = recording.calls, recording.samples
    on_cuda = np.array([*(device.runtime == "cuda" for device in recording.devices), False])
    if not on_cuda.any():
        return recording
    rows = np.flatnonzero((calls.stack == MISSING) & (calls.thread != 0) & on_cuda[calls.device])
    rows = rows[~np.isin(calls.thread[rows], samples.thread[samples.stack != MISSING])]
    if not len(rows):
        return recording
    own = np.flatnonzero(calls.thread == 0)
    gap = np.searchsorted(calls.start[own], calls.start[rows], "right")
    since, until = (
        np.append(0, calls.end[own])[gap],
        np.append(calls.start[own], calls.end.max())[gap],
    )
    first_in_gap = calls.start[rows][np.searchsorted(gap, gap)]
    before = np.append(MISSING, calls.stack[own])[gap]
    borrowed = np.where(first_in_gap - since <= _NEAR_NS, before, MISSING)
    waited = _waiting_stack(recording, calls.start[rows], since, until)
    borrowed = np.where(waited == MISSING, borrowed, waited)

    stack, site = calls.stack.copy(), calls.site.copy()
    stack[rows], site[rows] = borrowed, _sites(recording, borrowed)
    return replace(recording, calls=replace(calls, stack=stack, site=site))


def _waiting_stack(recording: Recording, at: Column, since: Column, until: Column) -> Column:
    """That of thread 0's nearest wait between the same two of its calls, if one is near."""
    samples = recording.samples
    waits = samples.take((samples.thread == 0) & (samples.activity == Activity.WAITING))
    stack, nearest = np.full(len(at), MISSING), np.full(len(at), _NEAR_NS)
    following = np.searchsorted(waits.start, at, "right")
    for candidate in (following, following - 1) if len(waits) else ():
        wait = waits.take(candidate.clip(0, len(waits) - 1))
        distance = np.maximum(np.maximum(wait.start - at, at - wait.end), 0)
        middle = (wait.start + wait.end) // 2
        better = (distance <= nearest) & (since <= middle) & (middle <= until)
        stack[better], nearest[better] = wait.stack[better], distance[better]
    return stack


def _sites(recording: Recording, stacks: Column) -> Column:
    """A library's frame has none, and its caller is the user's."""
    site, caller = (np.append(c, MISSING) for c in (recording.stacks.site, recording.stacks.caller))
    return np.where(site[stacks] == MISSING, site[caller[stacks]], site[stacks])
