"""Enqueues and releases that were held behind running commands.

No runtime says that it did so. Each function here looks for the evidence of one way of holding
a call, and gives for each call the command that held it, if one did.
"""

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any, latest, sum_by
from offload_nb.analysis.ledger.command_graph import CommandGraph
from offload_nb.model import FAMILIES, MISSING, Flag, Op, Phase, Recording
from offload_nb.model.columns import Column, look_up

# A call is slow if it takes this many times as long as the quick ones, within these bounds.
_TIMES_QUICK = 4
_SLOW_NS = (20_000, 100_000)
# About the shortest time for which an operating system takes a core from a thread.
_TIME_SLICE_NS = 500_000
# A queue has a ceiling if it is this deep, and this share of its enqueues finds it within 2%.
_LEAST_CEILING = 32
_SHARE_AT_CEILING = 0.1


def find_implicit_waits(
    recording: Recording, graph: CommandGraph, among: Column
) -> tuple[Column, Column]:
    """The held ones among the calls under this mask, and the command that held each."""
    calls = recording.calls
    open_to_it = is_any(calls.op, Op.ENQUEUE, Op.FREE, Op.RELEASE) & among
    open_to_it &= (calls.error == 0) & ~has_flag(calls.flags, Flag.BLOCKING)
    rows = np.flatnonzero(open_to_it & ~is_any(calls.phase, Phase.PROFILER))
    if not len(rows) or not len(graph.running):
        return rows[:0], rows[:0]
    ns = calls.end[rows] - calls.start[rows] - calls.overhead[rows]
    slow = ns >= _slow_ns(ns[is_any(calls.phase[rows], Phase.LAUNCH)])
    rows = rows[slow | _found_queue_full(recording, graph)[rows]]

    blocker = np.full(len(rows), MISSING)
    for find in (_staged, _preempted, _stalled):
        unexplained = np.flatnonzero(blocker == MISSING)
        if len(unexplained):
            blocker[unexplained] = find(recording, graph, rows[unexplained])
    held = look_up(graph.process, blocker) == calls.process[rows]
    return rows[held], blocker[held]


def _slow_ns(launch_ns: Column) -> float:
    tenth = len(launch_ns) // 10
    quick = np.partition(launch_ns, tenth)[tenth] if len(launch_ns) else 0
    return float(np.clip(_TIMES_QUICK * quick, *_SLOW_NS))


def _found_queue_full(recording: Recording, graph: CommandGraph) -> Column:
    """Which calls enqueued at a depth that their queue kept reaching and never passed.

    Behind short kernels, such a call is hardly slower than the others.
    """
    calls, commands = recording.calls, recording.commands
    full = np.zeros(len(calls) + 1, bool)
    rows = graph.by_queue[graph.in_order[graph.by_queue]]
    rows = rows[commands.call[rows] != MISSING]
    if len(rows) > _LEAST_CEILING:
        queue, call = commands.queue[rows], commands.call[rows]
        offset = queue * np.int64(max(graph.end.max(), calls.end.max()) + 2)
        ends = np.maximum.accumulate(offset + graph.end[rows])
        depth = np.arange(1, len(rows) + 1) - np.searchsorted(
            ends, offset + calls.end[call], "right"
        )
        ceiling = np.full(len(recording.queues), _LEAST_CEILING)
        np.maximum.at(ceiling, queue, depth)
        at_ceiling = depth >= 0.98 * ceiling[queue]
        enqueues = np.bincount(queue, minlength=len(ceiling))
        is_real = sum_by(queue, at_ceiling, len(ceiling)) >= _SHARE_AT_CEILING * enqueues
        full[call[at_ceiling & is_real[queue]]] = True
    return full[:-1]


def _staged(recording: Recording, graph: CommandGraph, rows: Column) -> Column:
    """Transfers that block without being asked to: their turn came inside their call."""
    calls = recording.calls
    own, start, end = graph.of_call[rows], calls.start[rows], calls.end[rows]
    held = is_any(calls.phase[rows], *FAMILIES["transfer"]) & look_up(graph.timed, own, False)
    if held.any():
        held &= (start < graph.ready[own]) & (np.maximum(graph.ready[own], graph.start[own]) <= end)
    if not held.any():
        return np.full(len(rows), MISSING)
    later, earlier = graph.edges
    decides = graph.end[earlier] == graph.ready[later]
    last_dependency = np.full(len(graph.end), MISSING)
    last_dependency[later[decides]] = earlier[decides]
    return np.where(held, last_dependency[own], MISSING)


def _preempted(recording: Recording, graph: CommandGraph, rows: Column) -> Column:
    """On a CPU device, a kernel takes the core of the thread that is enqueuing."""
    calls, commands = recording.calls, recording.commands
    start, end = calls.start[rows], calls.end[rows]
    held = is_any(calls.op[rows], Op.ENQUEUE) & (end - start >= _TIME_SLICE_NS)
    on_cpu = recording.device_is_cpu
    if not held.any() or not on_cpu.any():
        return np.full(len(rows), MISSING)
    kernels = graph.running[is_any(commands.phase[graph.running], Phase.KERNEL)]
    kernel = latest(kernels[look_up(on_cpu, graph.device[kernels], False)], graph.start, end - 1)
    held &= (look_up(graph.end, kernel) > end) & (commands.call[kernel] <= rows)
    own_ran = (commands.call[kernel] == rows) & (end - graph.start[kernel] >= _TIME_SLICE_NS)
    busy = 2 * graph.coverage.within(start, end) >= end - start
    return np.where(held & (busy | own_ran), kernel, MISSING)


def _stalled(recording: Recording, graph: CommandGraph, rows: Column) -> Column:
    """An enqueue waits for room in its own queue, and a release for the work on any.

    The call returns once a command has ended, and the device was busy for most of its length.
    On a CPU device, a kernel that ran inside its own call held it, however briefly.
    """
    calls, commands = recording.calls, recording.commands
    start, end = calls.start[rows], calls.end[rows]
    enqueues = is_any(calls.op[rows], Op.ENQUEUE)
    queue = look_up(commands.queue, graph.of_call[rows[enqueues]])
    last = np.empty(len(rows), np.int64)
    last[enqueues] = latest(graph.running, graph.end, end[enqueues], (commands.queue, queue))
    last[~enqueues] = latest(graph.running, graph.end, end[~enqueues])
    freed = np.maximum(look_up(graph.end, last), start)
    # A transfer that ran inside its own call is that call's work, and no wait.
    made_by = commands.call[last]
    own_kernel = (made_by == rows) & is_any(commands.phase[last], Phase.KERNEL)
    busy = (freed > start) & (2 * graph.coverage.within(start, freed) >= end - start)
    inline = own_kernel & look_up(recording.device_is_cpu, graph.device[last], False)
    return np.where((((made_by < rows) | own_kernel) & busy) | inline, last, MISSING)
