"""Faults that the frameworks on CUDA invite."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import is_any, look_up, shifted
from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.rows import (
    call_order,
    count_between,
    is_on_cuda,
    next_calls,
    split,
)
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.findings.traffic import traffic
from offload_nb.analysis.findings.transfer_rates import SMALL_BYTES
from offload_nb.analysis.formatting import duration, size
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.runtimes import runtimes
from offload_nb.model import MISSING, Flag, Op, Phase

MIN_READS = 8
MIN_COMPILE_NS = 1_000_000


def read_in_loop(run: RunAnalysis) -> Iterator[Finding]:
    """Downloads between launches, for each of which the host waits and lets the device run dry."""
    recording, calls = run.recording, run.recording.calls
    if "cuda" not in runtimes(recording):
        return
    moves, launches = traffic(run), call_order(run, run.launched)
    following = next_calls(recording)[moves.call]
    then_waits = is_any(look_up(calls.op, following), Op.FINISH, Op.WAIT)
    then_waits &= look_up(calls.flags, following) == 0
    then_waits &= look_up(calls.site, following) == moves.site
    reads = (moves.phase == Phase.DOWNLOAD) & (calls.thread[moves.call] == 0)
    reads &= is_on_cuda(recording, moves.device)
    reads &= then_waits | (calls.flags[moves.call] & Flag.BLOCKING != 0)
    for at in split(np.flatnonzero(reads), moves.site[reads]):
        rows = moves.call[at]
        steps = np.count_nonzero(count_between(launches, shifted(rows, MISSING), rows))
        if steps < MIN_READS:
            continue
        # The last read stays, and so does the time that large ones take for their bytes.
        spare = at[:-1]
        dropped = np.append(moves.call[spare], following[spare][then_waits[spare]])
        bytes_ns = moves.ns[spare][moves.bytes[spare] > SMALL_BYTES].sum()
        yield Finding(
            evidence=f"This line reads {size(np.median(moves.bytes[at]))} back {len(rows):,} "
            "times between launches, so the device is idle until each next launch arrives.",
            ns=saving(run, dropped=dropped) - bytes_ns,
            site=moves.site[at[0]],
            calls=rows,
            commands=moves.take(at).commands,
        )


def compilation(run: RunAnalysis) -> Iterator[Finding]:
    """Just-in-time compilers, the loading of modules and the start of CUDA."""
    recording, calls = run.recording, run.recording.calls
    if "cuda" not in runtimes(recording):
        return
    rows = np.flatnonzero(is_any(calls.op, Op.BUILD, Op.CREATE_PROGRAM, Op.INIT))
    rows = rows[(calls.thread[rows] == 0) & is_on_cuda(recording, calls.device[rows])]
    for own in split(rows, calls.site[rows]):
        ns = run.call_ns[own]
        if ns.sum() < MIN_COMPILE_NS:
            continue
        name = recording.names[np.bincount(calls.name[own], ns).argmax()]
        yield Finding(
            evidence=f"This line spends {duration(ns.sum())} compiling or setting up, most of it "
            f"in {name}.",
            case="" if run.first_run else "again",
            ns=ns.sum(),
            site=calls.site[own[0]],
            calls=own,
        )
