"""The activations of offload regions: those the user named, or else those a heuristic finds."""

from dataclasses import dataclass

import numpy as np

from offload_nb.analysis.arrays import following, is_any, shifted
from offload_nb.model import FAMILIES, MISSING, Calls, Op, Phase, Regions
from offload_nb.model.columns import Column, look_up


@dataclass(frozen=True, eq=False)
class Activations:
    regions: Regions
    names: tuple[str, ...]  # what `regions.name` refers to
    owner: Column  # for each call, the thread whose activations it can lie in


def find_activations(
    calls: Calls, rows: Column, launches: Column, names: tuple[str, ...], kernels: Column
) -> Activations:
    """Among the calls in `rows`, which go thread by thread.

    `launches` is the call of each launch, and `kernels` its position in `names`.
    """
    rows = rows[~is_any(calls.phase, Phase.PROFILER)[rows]]
    owner = _owners(calls, rows)
    if owner is not calls.thread:
        rows = rows[np.lexsort((rows, owner[rows]))]
    is_launch = np.zeros(len(calls) + 1, bool)
    is_launch[launches] = True
    is_launch = is_launch[rows]
    first = _first_calls(calls, rows, is_launch, owner[rows])
    last = following(first, len(rows)) - 1

    launch = _first_within(is_launch, first, last)
    transfer = _first_within(is_any(calls.phase[rows], *FAMILIES["transfer"]), first, last)
    heading = np.where(launch == MISSING, transfer, launch)
    real = heading != MISSING
    call = rows[heading[real]]
    name_of_call = np.full(len(calls) + 1, len(names))
    name_of_call[launches[::-1]] = kernels[::-1]  # a call's first launch names it
    regions = Regions(
        start=calls.start[rows[first[real]]],
        end=np.maximum.reduceat(calls.end[rows], first)[real],
        name=name_of_call[call],
        site=calls.site[call],
        thread=owner[call],
    )
    regions = regions.take(np.argsort(regions.start, kind="stable"))
    return Activations(regions, (*names, "transfers"), owner)


def _owners(calls: Calls, rows: Column) -> Column:
    """Thread 0 for a thread that does only a part of each of its regions.

    PyTorch's backward pass works in its queues, and does not both upload and download. XLA's
    threads make the transfers for its launches.
    """
    thread = calls.thread[rows]
    if not thread.any():
        return calls.thread
    phase, queue = calls.phase[rows], calls.queue[rows]
    enqueues = is_any(calls.op[rows], Op.ENQUEUE) & (queue != MISSING)
    sharing = thread[enqueues & np.isin(queue, queue[enqueues & (thread == 0)])]
    whole = np.intersect1d(thread[phase == Phase.UPLOAD], thread[phase == Phase.DOWNLOAD])
    helpers, launching = np.setdiff1d(sharing, whole), thread[enqueues & (phase == Phase.LAUNCH)]
    if 0 in launching:
        helpers = np.append(helpers, np.setdiff1d(thread, launching))
    return np.where(np.isin(calls.thread, helpers), 0, calls.thread)


def _first_calls(calls: Calls, rows: Column, is_launch: Column, thread: Column) -> Column:
    """Where among these calls each region begins."""
    phase, op = calls.phase[rows], calls.op[rows]
    opens = is_launch | is_any(phase, Phase.ALLOCATE, Phase.UPLOAD)
    closes = is_any(phase, Phase.DOWNLOAD)
    events = np.flatnonzero(opens | closes)
    turns = np.flatnonzero(opens[events] & shifted(closes[events], False))
    # After the download, set-up looks ahead; releases and waits still belong to what is over.
    prepares = is_any(phase, Phase.INIT, Phase.COMPILE, Phase.ARGUMENTS)
    prepares &= ~is_any(op, Op.RELEASE, Op.FREE)
    ahead = np.flatnonzero(prepares | opens)
    first = ahead[np.searchsorted(ahead, events[turns - 1])]
    return np.union1d(first, np.flatnonzero(thread != shifted(thread, MISSING)))


def _first_within(chosen: Column, first: Column, last: Column) -> Column:
    """For each range of positions, the first that is chosen."""
    positions = np.flatnonzero(chosen)
    found = look_up(positions, np.searchsorted(positions, first))
    return np.where(found <= last, found, MISSING)
