"""Copies and kernels that take turns, although each has an engine of its own."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import Coverage, following, shifted, sum_by
from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.rows import commands_of, host_gaps, previous, split
from offload_nb.analysis.findings.traffic import SMALL_BYTES, Traffic, had_no_time_for, traffic
from offload_nb.analysis.findings.transfer_rates import LEAST_SPEEDUP
from offload_nb.analysis.formatting import duration
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Phase
from offload_nb.model.columns import Column, look_up

MIN_STEPS = 4
_IN_TURN = 0.95  # of the commands' time has nothing beside it
_LEAST_GAIN = 0.15  # of the time that the steps would take with pinned memory alone
_HANDOVER_NS = 20_000  # what a pipeline's events add to each stage of a step

_UPLOAD, _KERNEL, _DOWNLOAD = range(3)


def could_overlap(run: RunAnalysis) -> Iterator[Finding]:
    """Steps of upload, kernels and download, in which no step needs the download before it."""
    recording, commands = run.recording, run.recording.commands
    moves = traffic(run)
    if np.count_nonzero(moves.bytes > SMALL_BYTES) < MIN_STEPS:
        return
    work = commands_of(recording, Phase.UPLOAD, Phase.KERNEL, Phase.COPY, Phase.DOWNLOAD)
    work = work[look_up(recording.calls.thread, commands.call[work]) == 0]
    if not run.ledger.graph.timed[work].all():
        return
    for rows in split(work, run.ledger.graph.device[work]):
        device = run.ledger.graph.device[rows[0]]
        if device != MISSING and recording.devices[device].discrete:
            yield from _on_device(run, moves, rows)


def _on_device(run: RunAnalysis, moves: Traffic, rows: Column) -> Iterator[Finding]:
    commands = run.recording.commands
    phase = commands.phase[rows]
    stage = np.select(
        [phase == Phase.UPLOAD, phase == Phase.DOWNLOAD], [_UPLOAD, _DOWNLOAD], _KERNEL
    )
    step = np.cumsum(stage < shifted(stage, _UPLOAD))
    step_of_call = np.full(len(run.recording.calls), MISSING)
    step_of_call[commands.call[rows]] = step
    moves = moves.take(step_of_call[moves.call] != MISSING)
    move_step, count = step_of_call[moves.call], step[-1] + 1

    is_whole = np.bincount(step, stage == _KERNEL, count) > 0
    is_whole &= np.bincount(move_step, moves.bytes > SMALL_BYTES, count) > 0
    joins = is_whole & shifted(is_whole, False) & _is_independent(run, moves, move_step, count)
    stream = np.cumsum(~joins)
    in_stream = (np.bincount(stream)[stream] >= MIN_STEPS)[step]
    ns = run.device_ns.copy()
    ns[moves.command] = moves.ns
    pinned_ns = ns.copy()
    pinned_ns[moves.command] = _if_pinned(run, moves)
    saved_ns, found, issued = 0, [], _host_progress(run)[commands.call[rows]]
    for at in split(np.flatnonzero(in_stream), stream[step[in_stream]]):
        own = rows[at]
        serial_ns = _serial_ns(run, own, ns[own])
        gain_ns = serial_ns - _pipeline_ns(issued[at], pinned_ns[own], stage[at], step[at])
        # Unless the host waited, it had work of its own to fill the time.
        gain_ns = min(gain_ns, _waited_ns(run, own))
        pinning_ns = (ns - pinned_ns)[own].sum()
        engines_ns = sum_by(stage[at], pinned_ns[own], 3)
        overlap_ns = min(gain_ns - pinning_ns, engines_ns.sum() - engines_ns.max())
        if overlap_ns > _LEAST_GAIN * (serial_ns - pinning_ns) > 0:
            saved_ns += gain_ns
            found.append(at)
    if not found:
        return
    at = np.concatenate(found)
    totals = sum_by(stage[at], ns[rows[at]], 3)
    parts = zip(("uploads", "kernels", "downloads"), totals, strict=True)
    *others, last = (f"{name} ({duration(total)})" for name, total in parts if total)
    copies = rows[at[stage[at] != _KERNEL]]
    yield Finding(
        evidence=f"In {len(np.unique(step[at])):,} steps, {', '.join(others)} and {last} take "
        "turns, though no step seems to need the download before it.",
        caveat="The estimate includes the gain from pinning." * bool((pinned_ns < ns).any()),
        ns=saved_ns,
        site=run.command_site[copies[ns[copies].argmax()]],
        calls=commands.call[copies],
        commands=copies,
    )


def _is_independent(run: RunAnalysis, moves: Traffic, step: Column, count: int) -> Column:
    """Whether each step could have begun before the last one's results were on the host."""
    is_up = moves.phase == Phase.UPLOAD
    is_large = moves.bytes > SMALL_BYTES
    # Data that was on the device before need not travel at all, which other rules say.
    source = previous(moves.address, moves.bytes)
    is_old = look_up(moves.phase, source) == Phase.DOWNLOAD
    is_old |= (look_up(moves.fingerprint, source) == moves.fingerprint) & (
        moves.fingerprint != MISSING
    )
    resends = np.bincount(step, is_up & is_large & is_old, count) > 0

    # A host that only moves on through an array, or is back at once, made nothing of a result.
    before = previous(moves.site, moves.phase)
    is_next = (before != MISSING) & (moves.address == (moves.address + moves.bytes)[before])
    has_upload = np.bincount(step, is_up & is_large, count) > 0
    advances = np.bincount(step, is_next & is_large & (is_up == has_upload[step]), count) > 0
    free = np.ones(count, bool)
    last = np.flatnonzero(~is_up & (step != following(step, MISSING)) & (step < count - 1))
    launches = run.recording.commands.call[run.launched]
    resumes = np.append(launches, np.intp(len(run.recording.calls) - 1))
    resumes = resumes[np.searchsorted(np.sort(launches), moves.call[last])]
    host_ns = np.cumsum(host_gaps(run.recording))
    away_ns = host_ns[resumes] - host_ns[moves.call[last]]
    free[step[last] + 1] = had_no_time_for(moves.bytes[last], away_ns)
    independent: Column = (free | advances) & ~resends
    return independent


def _if_pinned(run: RunAnalysis, moves: Traffic) -> Column:
    """How long each would take from pinned memory, without which copies do not overlap."""
    ceilings = run.recording.ceilings_of(int(moves.device[0]) if len(moves) else None)
    rates = ceilings.pinned_upload_gb_per_s or 0, ceilings.pinned_download_gb_per_s or 0
    rate = np.where(moves.phase == Phase.UPLOAD, *rates)
    ns = _HANDOVER_NS + moves.bytes / np.maximum(rate, 1e-9)
    return np.where(LEAST_SPEEDUP * ns < moves.ns, ns, moves.ns)


def _serial_ns(run: RunAnalysis, rows: Column, ns: Column) -> int:
    """How long these commands took from first to last, less our cost; 0 if they overlap now."""
    calls, graph = run.recording.calls, run.ledger.graph
    start, end = graph.start[rows], graph.end[rows]
    if Coverage(start, end).total < _IN_TURN * (end - start).sum():
        return 0
    span = np.array(
        [end[0] - ns[0], max(end.max(), calls.end[run.recording.commands.call[rows[-1]]])]
    )
    return int(span[1] - span[0] - run.breakdown(*span.clip(0))[Phase.PROFILER])


def _waited_ns(run: RunAnalysis, rows: Column) -> int:
    calls, made_by = run.recording.calls, run.recording.commands.call[rows]
    return int(run.command_ns[rows].sum() + (calls.end[made_by] - calls.start[made_by]).sum())


def _host_progress(run: RunAnalysis) -> Column:
    """The thread's own work up to each call's end, less the large copies."""
    calls = run.recording.calls
    ns = host_gaps(run.recording) + np.where(calls.bytes > SMALL_BYTES, 0, run.call_ns)
    return np.cumsum(ns * (calls.thread == 0))


def _pipeline_ns(issued: Column, ns: Column, stage: Column, step: Column) -> int:
    """How long these commands would take to pass through the host and then the three engines."""
    done = issued[step != following(step, MISSING)] - issued[0]
    for engine in (_UPLOAD, _KERNEL, _DOWNLOAD):
        own_ns = sum_by(step - step[0], ns * (stage == engine), len(done))
        own_ns += _HANDOVER_NS * (own_ns > 0)
        total_ns = np.cumsum(own_ns)
        done = total_ns + np.maximum.accumulate(done - total_ns + own_ns)
    return int(done[-1])
