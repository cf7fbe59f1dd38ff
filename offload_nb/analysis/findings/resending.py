"""Uploads of data that the device had already."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import look_up
from offload_nb.analysis.findings.allocations import freeing_calls
from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.rows import (
    NEVER,
    call_order,
    host_gaps,
    is_on_cuda,
    previous,
    split,
)
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.findings.traffic import Traffic, traffic
from offload_nb.analysis.formatting import counted, size
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Phase, Recording
from offload_nb.model.columns import Column

MIN_REPEATS = 2

# A host that read a download would be away for longer than this: the time to pass through the
# data at the speed of memory, plus what pyopencl's Python needs to reach the next call.
HOST_BYTES_PER_NS = 40
PYTHON_NS = 200_000
STAGING_BYTES_PER_NS = 3  # where the framework itself copies the data in that time


def round_trip(run: RunAnalysis) -> Iterator[Finding]:
    """Downloads that go back up unchanged, between kernels."""
    recording, moves = run.recording, traffic(run)
    launches = call_order(run, run.launched)
    source = _same_data_before(moves)
    # CUDA's frameworks stage an upload in memory of their own, so there the samples must do.
    staged = (source == MISSING) & (moves.fingerprint != MISSING)
    staged &= is_on_cuda(recording, moves.device)
    if staged.any():
        source[staged] = previous(moves.fingerprint, moves.bytes, moves.device)[staged]
    is_return = (moves.phase == Phase.UPLOAD) & (look_up(moves.phase, source) == Phase.DOWNLOAD)
    if not (len(launches) and is_return.any()):
        return
    is_return &= (moves.call[source] > launches.min()) & (moves.call < launches.max())
    returns = np.flatnonzero(is_return)
    host_ns = np.cumsum(host_gaps(recording))
    for at in split(returns, moves.site[returns]):
        up, down = moves.take(at), moves.take(source[at])
        away_ns = host_ns[up.call] - host_ns[down.call]
        rate = np.where(staged[at], STAGING_BYTES_PER_NS, HOST_BYTES_PER_NS)
        is_unread = np.median(away_ns - down.bytes / rate) < PYTHON_NS
        both = np.sort(np.concatenate([down.call, up.call]))
        yield Finding(
            evidence=f"{size(up.bytes.sum())} downloaded {_where(recording, down.site[0])}goes "
            f"back up here in {counted(len(up), 'upload')}, and samples of it are unchanged.",
            caveat="The estimate "
            + ("drops both directions." if is_unread else "keeps the downloads."),
            ns=saving(run, dropped=both if is_unread else up.call),
            site=up.site[0],
            calls=both,
            commands=np.sort(np.concatenate([down.commands, up.commands])),
        )


def _where(recording: Recording, site: int) -> str:
    return "" if site == MISSING else f"at {recording.sites[site].label} "


def repeated_upload(run: RunAnalysis) -> Iterator[Finding]:
    """Uploads of unchanged host memory, where the last copy could have stayed on the device."""
    moves = traffic(run)
    source = _same_data_before(moves)
    is_repeat = (moves.phase == Phase.UPLOAD) & (look_up(moves.phase, source) == Phase.UPLOAD)
    if is_repeat.sum() < MIN_REPEATS:
        return
    is_repeat &= _copy_could_stay(run.recording, moves, source)
    for uploads in moves.by_site(is_repeat):
        if len(uploads) >= MIN_REPEATS:
            yield Finding(
                evidence=f"{len(uploads):,} uploads ({size(uploads.bytes.sum())}) send host memory "
                "that had gone up before, and samples of it are unchanged.",
                ns=saving(run, dropped=uploads.call),
                site=uploads.site[0],
                calls=uploads.call,
                commands=uploads.commands,
            )


def _same_data_before(moves: Traffic) -> Column:
    """The last transfer of the same host memory and device, if it held the same; else missing."""
    before = previous(moves.address, moves.bytes, moves.device)
    is_known = (moves.address != MISSING) & (moves.fingerprint != MISSING)
    is_same = moves.fingerprint == look_up(moves.fingerprint, before)
    return np.where(is_known & (moves.device != MISSING) & is_same, before, MISSING)


def _copy_could_stay(recording: Recording, moves: Traffic, source: Column) -> Column:
    """Whether the copy that each transfer's `source` made was given up, with its data intact."""
    positions = np.arange(len(moves))
    successor = np.full(len(moves) + 1, MISSING)
    successor[source] = positions
    successor = successor[:-1]
    old = moves.buffer[source]
    # Other arrays filled from the same host memory live on. A copy that was given up is written
    # again, or is freed; `x = to_device(...)` does either only after its replacement exists.
    given_up = (old == moves.buffer) | (old == look_up(moves.buffer, successor))
    given_up |= freeing_calls(recording, old) < look_up(moves.call, successor, NEVER)
    # If the buffer was next read back, a kernel works on it in place; if it was next filled with
    # other data, it is a window onto more than the device should hold.
    next_use = np.full(len(moves) + 1, NEVER)
    next_use[previous(moves.buffer)] = positions
    could_stay: Column = (old != MISSING) & given_up & (next_use[source] >= positions)
    return could_stay
