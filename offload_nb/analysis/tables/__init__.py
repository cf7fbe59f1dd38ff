"""The DataFrames that users get, each made from the analysis of one run."""

from collections.abc import Callable

import pandas as pd

from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables import (
    events,
    functions,
    kernels,
    lines,
    logs,
    phases,
    processes,
    regions,
    timers,
    workgroups,
)

_Maker = Callable[[RunLedger], pd.DataFrame]

_FROM_EVENTS: dict[str, _Maker] = {
    "calls": events.calls_table,
    "commands": events.commands_table,
    "phases": phases.phases_table,
    "kernels": kernels.kernels_table,
    "launches": kernels.launches_table,
    "transfers": events.transfers_table,
    "waits": events.waits_table,
    "lines": lines.lines_table,
    "functions": functions.functions_table,
    "processes": processes.processes_table,
    "regions": regions.regions_table,
    "timers": timers.timers_table,
    "workgroups": lambda run: workgroups.table(run.recording, run.kernel_names),
    "balance": lambda run: workgroups.balance(run.recording, run.kernel_names),
}
NAMES = tuple(_FROM_EVENTS)


def build(name: str, run: RunLedger) -> pd.DataFrame:
    stated = logs.stated_table(name, run)
    return _FROM_EVENTS[name](run) if stated is None else stated
