"""Launches that paid a one-off cost: a late compilation, or an upload the driver put off."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import has_flag, median, shifted
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.model import MISSING, Flag
from offload_nb.model.columns import Column, look_up

# Far beyond any driver's ordinary launch, and beyond this recording's.
_LEAST_NS = 1_000_000
_TIMES_USUAL = 5
# A CPU device's threads can wait some milliseconds for a core; its compiler takes 20 or more.
LEAST_ON_CPU_NS = 15_000_000


class Warmup(NamedTuple):
    commands: Column
    ns: Column  # the launch and latency time that each lost


def find_warmup(run: RunLedger) -> Warmup:
    calls, commands = run.recording.calls, run.recording.commands
    rows = run.launched
    # Without timestamps, a launch that was held up cannot be told from one that ran in its call.
    rows = rows[(commands.call[rows] != MISSING) & (commands.end[rows] != MISSING)]
    if not (run.has_ledger and run.first_run and len(rows)):
        return Warmup(rows[:0], rows[:0])
    call = commands.call[rows]
    pays_call = run.ledger.followed[call] & (call != shifted(call, MISSING))
    cost = np.where(pays_call, run.call_ns[call], 0) + run.latency_ns[rows]

    # Some drivers compile again for each new range.
    variant = (commands.kernel[rows].astype(np.int64) << 32) + commands.shape[rows]
    suspect = ~pd.Index(variant).duplicated()
    after_upload = np.searchsorted(call, np.flatnonzero(has_flag(calls.flags, Flag.HOST_DATA)))
    suspect[after_upload[after_upload < len(rows)]] = True
    usual = int(median(cost[~suspect]))
    is_cpu = run.recording.device_is_cpu
    on_cpu = look_up(is_cpu, run.ledger.graph.device[rows], bool(is_cpu.any()))
    least = np.maximum(np.where(on_cpu, LEAST_ON_CPU_NS, _LEAST_NS), _TIMES_USUAL * usual)
    slow = suspect & (cost >= least)
    return Warmup(rows[slow], cost[slow] - usual)
