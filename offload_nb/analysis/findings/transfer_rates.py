"""Transfers that are needed, but slower than they could be."""

import math
from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.arrays import has_flag
from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.rows import call_order, count_between, is_on_cuda, streaks
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.findings.traffic import SMALL_BYTES, Traffic, traffic
from offload_nb.analysis.formatting import counted, duration, number, size
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import Flag, Phase, Recording
from offload_nb.model.columns import Column, look_up

MIN_BATCH = 16
BATCH_BYTES_PER_NS = 5  # what one large transfer reaches on any device

LARGE_BYTES = 4 << 20
MIN_SLOW_BYTES = 32 << 20  # for less in all, pinning is not worth its trouble
LEAST_SPEEDUP = 1.5
# For a trace without ceilings:
PINNED_BYTES_PER_NS = 12  # over PCIe 3; a transfer this fast may be pinned without our knowing
PINNED_SPEEDUP = 2  # assumed where the recording has no pinned transfer to go by


def small_transfers(run: RunAnalysis) -> Iterator[Finding]:
    """Runs of small transfers that could have been one."""
    moves = traffic(run)
    launches = call_order(run, run.launched)
    for small in moves.by_site(moves.bytes <= SMALL_BYTES):
        if len(small) < MIN_BATCH:
            continue
        joins = _joins_previous(small, launches)
        in_batch = streaks(joins) >= MIN_BATCH
        batched, spare = small.take(in_batch), small.take(in_batch & joins)
        bytes_ns = spare.bytes.sum() // BATCH_BYTES_PER_NS
        if not len(spare) or spare.ns.sum() <= 2 * bytes_ns:
            continue
        yield Finding(
            evidence=f"{counted(len(batched), Phase(small.phase[0]).label)} of typically "
            f"{size(np.median(batched.bytes))} take {duration(batched.ns.mean())} each, which is "
            "more for the call than for the bytes.",
            ns=saving(run, deleted=spare.call) - bytes_ns,
            site=small.site[0],
            calls=batched.call,
            commands=batched.commands,
        )


def _joins_previous(moves: Traffic, launches: Column) -> Column:
    """Whether each transfer could have gone with the one before it.

    With a kernel between them it may depend on that kernel, as in a loop that reads a residual
    after each step. Uploads of one array's consecutive slices are the exception.
    """
    joins = np.zeros(len(moves), bool)
    joins[1:] = count_between(launches, moves.call[:-1], moves.call[1:]) == 0
    if moves.phase[0] == Phase.UPLOAD:
        joins[1:] |= moves.address[1:] == moves.address[:-1] + moves.bytes[:-1]
    return joins


def slow_transfer(run: RunAnalysis) -> Iterator[Finding]:
    """Large transfers to or from a discrete device, at the rate of pageable memory."""
    recording, moves = run.recording, traffic(run)
    discrete = np.array([device.discrete is True for device in recording.devices], np.int64)
    is_large = (moves.bytes >= LARGE_BYTES) & (look_up(discrete, moves.device, 0) == 1)
    is_large &= moves.ns > 0
    is_pinned = has_flag(recording.calls.flags[moves.call], Flag.PINNED)
    pinned = moves.take(is_large & is_pinned)
    for slow in moves.by_site(is_large & ~is_pinned):
        rate = slow.bytes.sum() / slow.ns.sum()
        target, fastest_pageable, basis = _yardstick(recording, slow, pinned)
        is_pageable = rate < fastest_pageable or is_on_cuda(recording, slow.device).all()
        if not is_pageable or LEAST_SPEEDUP * rate >= target or slow.bytes.sum() < MIN_SLOW_BYTES:
            continue
        yield Finding(
            evidence=f"{counted(len(slow), Phase(slow.phase[0]).label)} "
            f"({size(slow.bytes.sum())}) ran at {number(rate)} GB/s, the pace of pageable "
            f"memory; {basis} {number(target)} GB/s.",
            ns=saving(run, scaled=slow.call, factor=rate / target),
            site=slow.site[0],
            calls=slow.call,
            commands=slow.commands,
        )


def _yardstick(recording: Recording, slow: Traffic, pinned: Traffic) -> tuple[float, float, str]:
    """The rate of pinned memory, the most that passes for pageable, and words for the former."""
    ceilings = recording.ceilings_of(int(slow.device[0]))
    if slow.phase[0] == Phase.UPLOAD:
        pageable, target = ceilings.upload_gb_per_s, ceilings.pinned_upload_gb_per_s
    else:
        pageable, target = ceilings.download_gb_per_s, ceilings.pinned_download_gb_per_s
    if pageable and target:
        return target, math.sqrt(pageable * target), "on this device pinned memory reaches"
    if len(pinned):
        return pinned.bytes.sum() / pinned.ns.sum(), math.inf, "the pinned transfers here reach"
    assumed = PINNED_SPEEDUP * slow.bytes.sum() / slow.ns.sum()
    return assumed, PINNED_BYTES_PER_NS, "pinned memory is assumed to reach"
