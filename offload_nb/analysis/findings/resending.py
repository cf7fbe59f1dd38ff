"""Transfers of data that the other side had already."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.rows import (
    NEVER,
    call_order,
    commands_of,
    count_between,
    freeing_calls,
    host_gaps,
    is_on_cuda,
    previous,
    split,
)
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.findings.statements import STAGING_BYTES_PER_NS
from offload_nb.analysis.findings.traffic import SMALL_BYTES, Traffic, had_no_time_for, traffic
from offload_nb.analysis.formatting import counted, size
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Phase, Recording
from offload_nb.model.columns import Column, look_up

MIN_REPEATS = 2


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
        away_ns = away_ns - staged[at] * down.bytes / STAGING_BYTES_PER_NS
        is_unread = had_no_time_for(down.bytes, away_ns).mean() > 0.5
        both = np.sort(np.concatenate([down.call, up.call]))
        yield Finding(
            evidence=f"{size(up.bytes.sum())} downloaded {_where(recording, down.site[0])}goes "
            f"back up here in {counted(len(up), 'upload')}, and samples of it are unchanged.",
            caveat="If it changes a small part, move only that part. The estimate "
            + ("drops both directions." if is_unread else "keeps the downloads."),
            ns=saving(run, deleted=both if is_unread else up.call),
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
                ns=saving(run, deleted=uploads.call),
                site=uploads.site[0],
                calls=uploads.call,
                commands=uploads.commands,
            )


def repeated_download(run: RunAnalysis) -> Iterator[Finding]:
    """Downloads of what the last download from the same place brought."""
    recording, moves = run.recording, traffic(run)
    downs = moves.take((moves.phase == Phase.DOWNLOAD) & (moves.buffer != MISSING))
    source = previous(downs.buffer, recording.calls.offset[downs.call], downs.bytes)
    if (source == MISSING).all():
        return
    is_same = (source != MISSING) & (downs.fingerprint == downs.fingerprint[source])
    is_sampled = downs.fingerprint != MISSING
    writers = call_order(run, commands_of(recording, Phase.KERNEL, Phase.COPY, Phase.UPLOAD))
    # On CUDA a buffer is an address, so there it takes no samples to know the place.
    untouched = is_same & (is_sampled | is_on_cuda(recording, downs.device))
    untouched &= count_between(writers, downs.call[source], downs.call) == 0
    # Kernels that run again on the same input give the same output. But where another download
    # brings something new, they were writing elsewhere.
    is_large = downs.bytes > SMALL_BYTES
    news = np.flatnonzero(is_sampled & (previous(downs.fingerprint) == MISSING))
    passed_over = is_same & is_sampled & is_large
    passed_over &= count_between(news, source, np.arange(len(downs)) + 2) > 0
    for at in split(np.flatnonzero(untouched | passed_over), downs.site[untouched | passed_over]):
        again, is_certain = downs.take(at), untouched[at].all()
        if is_certain or len(again) >= MIN_REPEATS:
            yield Finding(
                evidence=f"This line fetches {size(again.bytes.sum())} in "
                f"{counted(len(again), 'download')} that had come down before, and "
                + (
                    "nothing has written it since."
                    if is_certain
                    else "samples of it are unchanged."
                ),
                caveat="If the host changes its array, copy that first."
                + ("" if is_certain else " If a small part does change, download that part."),
                ns=saving(run, deleted=again.call),
                site=again.site[0],
                calls=again.call,
                commands=again.commands,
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
