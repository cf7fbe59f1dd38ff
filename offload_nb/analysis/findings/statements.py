"""What goes from a program with a call: the calls that serve it, and the library's code around."""

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any, median, sum_by
from offload_nb.analysis.findings.rows import (
    NEVER,
    calls_of,
    freeing_calls,
    host_gaps,
    next_calls,
    split,
)
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Flag, Function, Op, Phase, Recording
from offload_nb.model.columns import Column, look_up

# Samples come each millisecond, and say nothing of less time than this.
_LEAST_SAMPLED_NS = 4_000_000
# Without them, so much of the gap before a call is taken to be the library's.
_UNSAMPLED_NS = 20_000
_ENQUEUE_NS = 10_000  # with no allocation in it
_MOST_COMPILED_NS = 100_000
STAGING_BYTES_PER_NS = 3  # at which a framework copies an upload into memory of its own


def with_helpers(recording: Recording, rows: Column) -> Column:
    """These calls, what their lines did to prepare them and to wait for them, and the frees."""
    calls = recording.calls
    order = np.argsort(calls.thread, kind="stable")
    op, site, flags = calls.op[order], calls.site[order], calls.flags[order]
    is_main = is_any(op, Op.ENQUEUE, Op.BUILD) | has_flag(flags, Flag.HOST_DATA)
    at = np.arange(len(order))
    last = np.maximum.accumulate(np.where(is_main, at, 0))
    coming = np.minimum.accumulate(np.where(is_main, at, at[-1])[::-1])[::-1]
    waits = is_any(op, Op.FINISH, Op.WAIT)
    served = np.where(waits, last, coming)
    helps = waits | is_any(op, Op.SET_ARGUMENTS, Op.ALLOCATE, Op.CREATE_PROGRAM, Op.CREATE_KERNEL)
    helps &= ~has_flag(flags, Flag.FINAL | Flag.FORCED | Flag.HIDDEN)
    helps &= is_main[served] & (site[served] == site) & (calls.phase[order] != Phase.PROFILER)
    helps &= calls.thread[order[served]] == calls.thread[order]

    chosen = np.zeros(len(calls), bool)
    chosen[rows] = True
    chosen[order[helps & chosen[order[served]]]] = True
    made = np.flatnonzero(chosen & is_any(calls.op, Op.ALLOCATE))
    frees = freeing_calls(recording, calls.subject[made])
    chosen[frees[frees != NEVER]] = True
    return np.flatnonzero(chosen)


def deferred_ns(run: RunAnalysis, rows: Column) -> Column:
    """For each call, the time that it spent on the allocations among these.

    A driver may put an allocation off until the next enqueue. That costs about as much as the
    release and, with host data, as much again as the call took to copy it.
    """
    recording, calls = run.recording, run.recording.calls
    made, frees = (rows[is_any(calls.op[rows], op)] for op in (Op.ALLOCATE, Op.FREE))
    enqueues = calls_of(recording, Op.ENQUEUE)
    if not (len(made) and len(enqueues)):
        return np.zeros(len(calls), np.int64)
    sign = np.where(has_flag(calls.flags[made], Flag.HOST_DATA), 1, -1)
    owed_ns = (median(run.call_ns[frees]) + sign * run.call_ns[made]).clip(0)
    first = look_up(enqueues, np.searchsorted(enqueues, made))
    ns: Column = sum_by(first + 1, owed_ns, len(calls) + 1)[1:]
    return ns.clip(0, (run.call_ns - _ENQUEUE_NS).clip(0))


def library_ns(run: RunAnalysis, rows: Column) -> Column:
    """For each call, the part of the gap before it that went to the code around these calls.

    The samples tell how much host time a stack has. That is dealt out evenly to the gaps beside its
    calls, as far as they hold it, since a longer gap has other work in it too.
    """
    recording, calls, stack = run.recording, run.recording.calls, run.recording.calls.stack
    gap_ns, after = host_gaps(recording), next_calls(recording)
    is_last = (after != MISSING) & (stack[after] != stack)
    is_sampled = np.isin(calls.thread, run.host_time.spans.thread)
    is_destructor = is_any(calls.op, Op.FREE) | has_flag(calls.flags, Flag.HIDDEN)
    ns = np.zeros(len(gap_ns), np.int64)
    for own in split(rows, stack[rows]):
        alike = stack == stack[own[0]]
        beside = np.append(gap_ns[alike], gap_ns[after[alike & is_last]])
        in_library = library_function(recording, own[0]) is not None
        own = own if in_library else own[~is_destructor[own]]
        if not len(own):
            continue
        if stack[own[0]] == MISSING or not is_sampled[own[0]] or beside.sum() < _LEAST_SAMPLED_NS:
            ns[own] += _UNSAMPLED_NS
            continue
        level = np.full(len(own), _level(beside, _sampled_ns(run, stack[own[0]])))
        if not in_library:  # compiled code has no frame to tell it from NumPy on the same line
            staged = calls.bytes[own] * is_any(calls.phase[own], Phase.UPLOAD)
            level = np.minimum(level, _MOST_COMPILED_NS + staged // STAGING_BYTES_PER_NS)
        ns[own] += level
        ns[after[own[is_last[own]]]] += level[is_last[own]]
    within: Column = np.minimum(ns, gap_ns)
    return within


def _sampled_ns(run: RunAnalysis, stack: int) -> int:
    """The host time of a stack, with what its line does in the same library that makes no call."""
    recording, stacks, spans = run.recording, run.recording.stacks, run.host_time.spans
    package = recording.functions[stacks.function[stack]].package
    beside = np.setdiff1d(
        np.flatnonzero(stacks.caller == stacks.caller[stack]), recording.calls.stack
    )
    same = [row for row in beside if recording.functions[stacks.function[row]].package == package]
    return int(spans.ns[np.isin(spans.stack, [stack, *(same if package else [])])].sum())


def _level(capacities: Column, amount: int) -> int:
    """How full each gets when the amount is poured evenly into them all."""
    levels = np.append(0, np.sort(capacities))
    poured = np.cumsum(levels) + levels * np.arange(len(levels))[::-1]
    return int(np.interp(amount, poured, levels))


def library_function(recording: Recording, call: int) -> Function | None:
    """The function of an installed package through which the user's code made this call."""
    stack = recording.calls.stack[call : call + 1]
    row = int(look_up(recording.stacks.function, stack)[0])
    return recording.functions[row] if row != MISSING and recording.functions[row].package else None
