"""Launches that paid a one-off cost: a late compilation, or an upload the driver put off."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import has_flag, median
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.model import Flag
from offload_nb.model.columns import Column

# Far beyond any driver's ordinary launch, and beyond this recording's.
_LEAST_NS = 1_000_000
_TIMES_USUAL = 5
# A CPU device's threads can wait some milliseconds for a core; its compiler takes far longer.
LEAST_ON_CPU_NS = 25_000_000


class Warmup(NamedTuple):
    commands: Column
    ns: Column  # the launch and latency time that each lost


def find_warmup(run: RunLedger) -> Warmup:
    calls, commands = run.recording.calls, run.recording.commands
    rows = run.launched
    if not (run.has_ledger and run.first_run and len(rows)):
        return Warmup(rows[:0], rows[:0])
    call = commands.call[rows]
    cost = np.where(calls.thread[call] == 0, run.call_ns[call], 0) + run.latency_ns[rows]

    # Some drivers compile again for each new range.
    variant = (commands.kernel[rows].astype(np.int64) << 32) + commands.shape[rows]
    suspect = ~pd.Index(variant).duplicated()
    after_upload = np.searchsorted(call, np.flatnonzero(has_flag(calls.flags, Flag.HOST_DATA)))
    suspect[after_upload[after_upload < len(rows)]] = True
    usual = int(median(cost[~suspect]))
    on_cpu = any(device.kind == "cpu" for device in run.recording.devices)
    slow = suspect & (cost >= max(LEAST_ON_CPU_NS if on_cpu else _LEAST_NS, _TIMES_USUAL * usual))
    return Warmup(rows[slow], cost[slow] - usual)
