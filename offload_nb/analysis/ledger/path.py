"""Which thread the ledger follows at each instant, and that thread's steps."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import expand
from offload_nb.analysis.ledger.inferred_waits import Inference, InferredWaits
from offload_nb.analysis.ledger.thread_time import ThreadTime
from offload_nb.model import MISSING, Table
from offload_nb.model.columns import Column, column, look_up


@dataclass(frozen=True, eq=False)
class Steps(Table):
    """Calls and inferred waits. All else that a thread does is host time."""

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    thread: Column = column(np.int32, 0)
    call: Column = column(np.int32)
    inferred: Column = column(np.int32)  # the row of `InferredWaits`
    inside: Column = column(np.int32)  # on the path: the inferred wait that it lies in


class Path(NamedTuple):
    """The whole wall time, in order. Steps that began before they were followed are cut."""

    steps: Steps  # calls, and waits for commands
    gaps: Steps  # the host time around them, even where it is nil
    joins: Steps  # waits for threads, which hold the rest; each comes before those inside it


def find_steps(time: ThreadTime, inference: Inference) -> Steps:
    """Those of all that thread 0 depends on, thread by thread."""
    calls, waits = time.recording.calls, inference.waits
    if not time.has_calls[1:].any():
        steps = Steps(calls.start, calls.end, call=np.arange(len(calls), dtype=np.int32))
    else:
        rows = time.call_rows[(calls.end <= inference.until[calls.thread])[time.call_rows]]
        steps = Steps(calls.start[rows], calls.end[rows], calls.thread[rows], rows)
    if not len(waits):
        return steps
    flushes = inference.loop_parts.call
    steps = steps.take(~np.isin(steps.call, flushes[flushes != MISSING]))
    inferred = Steps(waits.start, waits.end, waits.thread, inferred=np.arange(len(waits)))
    steps = Steps.joined([inferred, steps])
    # The sum of its bounds puts an empty step before the one that starts with it.
    middle = time.key(steps.thread, steps.start) + time.key(steps.thread, steps.end)
    return steps.take(np.argsort(middle, kind="stable"))


def find_path(time: ThreadTime, steps: Steps, waits: InferredWaits) -> Path:
    if not (waits.command[waits.thread == 0] == MISSING).any():
        own = steps.take(steps.thread == 0) if steps.thread.any() else steps
        gaps = Steps(np.append(0, own.end), np.append(own.start, time.wall_ns))
        return Path(own, gaps, Steps())
    stretches, joins = _walk(time, waits)
    steps = steps.take(look_up(waits.command, steps.inferred, 0) != MISSING)
    starts, ends = time.spans(steps.thread, steps.start, steps.end)
    start, end = time.spans(stretches.thread, stretches.start, stretches.end)
    first = np.minimum(np.searchsorted(ends, start, "right"), np.searchsorted(starts, start))
    last = np.maximum(np.searchsorted(ends, end, "right"), first)
    last = np.where(stretches.inferred == MISSING, last, first)
    stretch, rows = expand(first, last)
    own = steps.take(rows)
    own = replace(
        own, start=np.maximum(own.start, stretches.start[stretch]), inside=stretches.inside[stretch]
    )
    stretch = np.repeat(np.arange(len(stretches)), last - first + 1)
    gaps = Steps(
        np.sort(np.append(stretches.start, own.end), kind="stable"),
        np.sort(np.append(own.start, stretches.end), kind="stable"),
        stretches.thread[stretch],
        inside=stretches.inside[stretch],
    )
    return Path(own, gaps, joins)


def _walk(time: ThreadTime, waits: InferredWaits) -> tuple[Steps, Steps]:
    """The stretches in which one thread is followed, and the waits for threads on the way.

    A stretch with `inferred` is the part of that wait which no other thread accounts for.
    """
    rows = np.flatnonzero(waits.command == MISSING)
    keys = time.key(waits.thread[rows], waits.end[rows]).tolist()
    starts, ends, threads = waits.start.tolist(), waits.end.tolist(), waits.thread.tolist()
    follows, released = waits.follows.tolist(), waits.released.tolist()
    is_shown = ((waits.stack != MISSING) | (waits.thread == 0)).tolist()
    stride, numbers = int(time.key(1, 0)), rows.tolist()
    stretches, joins = [], []
    pending = [(0, time.wall_ns, 0, MISSING)]
    while pending:
        at, stop, thread, inside = pending.pop()
        first, last = (bisect_right(keys, thread * stride + instant) for instant in (at, stop))
        for wait in numbers[first:last]:
            start, end = max(starts[wait], at), ends[wait]
            if start > at or not thread:
                stretches.append((at, start, thread, MISSING, MISSING, inside))
            if is_shown[wait]:
                joins.append((start, end, thread, MISSING, wait, inside))
            holder, freed = wait if is_shown[wait] else inside, max(released[wait], start)
            if freed > start:
                pending.append((start, freed, follows[wait], holder))
            if end > freed:
                stretches.append((freed, end, threads[holder], MISSING, wait, holder))
            at = end
        if stop > at or not thread:
            stretches.append((at, stop, thread, MISSING, MISSING, inside))
    return _table(sorted(stretches)), _table(joins)


def _table(rows: list[tuple[int, int, int, int, int, int]]) -> Steps:
    return Steps(*np.array(rows, np.int64).reshape(-1, 6).T)
