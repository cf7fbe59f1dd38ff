"""Loops that stop after each step to fetch a few bytes."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any, shifted
from offload_nb.analysis.findings.finding import NO_ROWS, Finding
from offload_nb.analysis.findings.rows import call_order, count_between, next_calls, previous
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.findings.statements import library_function
from offload_nb.analysis.findings.traffic import SMALL_BYTES, Traffic, traffic
from offload_nb.analysis.formatting import size
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Flag, Op, Phase, Recording
from offload_nb.model.columns import Column, look_up

MIN_READS = 8
_NEARLY_ALL = 0.9


def readback_in_loop(run: RunAnalysis) -> Iterator[Finding]:
    """Small downloads between launches, for each of which the host lets the device run dry."""
    for reads in readbacks(run):
        if _is_librarys_loop(run, reads.call):
            continue
        spare = reads.call[:-1]
        yield Finding(
            evidence=f"This line reads {size(np.median(reads.bytes))} back {len(reads):,} times "
            "between launches. Each time the host waits for the device, and then the device for "
            "the next launch.",
            ns=saving(
                run,
                deleted=spare,
                dropped=_waits_beside(run.recording, spare),
                prompt=_restarts(run, spare),
            ),
            site=reads.site[0],
            calls=reads.call,
            commands=reads.commands,
        )


def readback_ns(run: RunAnalysis) -> Column:
    """By phase, the ledger's time from each such download's request to the next kernel's start."""
    reads = np.concatenate([NO_ROWS, *(each.call for each in readbacks(run))])
    if not len(reads):
        return np.zeros(len(Phase), np.int64)
    restarts, segments = run.recording.commands.call[_restarts(run, reads)], run.segments
    rows = np.concatenate([reads, _waits_beside(run.recording, reads), restarts])
    is_theirs = np.isin(segments.call, rows)
    is_theirs &= is_any(segments.phase, Phase.DOWNLOAD, Phase.LAUNCH, Phase.LATENCY, Phase.SYNC)
    return segments.take(is_theirs).by_phase()


def readbacks(run: RunAnalysis) -> Iterator[Traffic]:
    """For each line that does so, the small downloads that it waits for after its steps."""
    recording, calls, moves = run.recording, run.recording.calls, traffic(run)
    is_read = (moves.phase == Phase.DOWNLOAD) & (moves.bytes <= SMALL_BYTES)
    if is_read.sum() < MIN_READS:
        return
    is_read &= run.ledger.threads.depended_on[moves.call]
    then_waits = _is_users_wait(recording, next_calls(recording)[moves.call])
    is_read &= has_flag(calls.flags[moves.call], Flag.BLOCKING) | then_waits
    # What goes back up is the host's part of the step.
    source = previous(moves.address, moves.bytes)
    is_read[source[(moves.phase == Phase.UPLOAD) & (source != MISSING)]] = False
    launches = call_order(run, run.launched)
    for reads in moves.by_site(is_read):
        steps = count_between(launches, shifted(reads.call, MISSING), reads.call)
        if np.count_nonzero(steps) >= MIN_READS:
            yield reads


def _is_librarys_loop(run: RunAnalysis, reads: Column) -> bool:
    """Whether one function of a library makes the steps too, as its solver does."""
    stack, launches = run.recording.calls.stack, run.recording.commands.call[run.launched]
    steps = launches[(launches > reads[0]) & (launches < reads[-1])]
    is_inside = np.mean(stack[steps] == stack[reads[0]]) > _NEARLY_ALL if len(steps) else False
    return bool(is_inside and library_function(run.recording, reads[0]))


def _restarts(run: RunAnalysis, reads: Column) -> Column:
    """The first launch after each of these calls."""
    launches: Column = run.launched[run.recording.commands.call[run.launched] != MISSING]
    after = np.searchsorted(run.recording.commands.call[launches], reads)
    return launches.take(after[after < len(launches)])


def _waits_beside(recording: Recording, reads: Column) -> Column:
    """The waits just before and after these calls, which are there for them."""
    before = previous(recording.calls.thread)[reads]
    rows = np.append(before, next_calls(recording)[reads])
    return rows.compress(_is_users_wait(recording, rows))


def _is_users_wait(recording: Recording, rows: Column) -> Column:
    op, flags = look_up(recording.calls.op, rows), look_up(recording.calls.flags, rows)
    is_wait: Column = is_any(op, Op.FINISH, Op.WAIT) & (flags == 0)
    return is_wait
