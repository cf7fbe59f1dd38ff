"""The `runs` table: every sample, with its rates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import frame, millis, phase_columns, texts
from offload_nb.analysis.tables.logs import stated_table
from offload_nb.analysis.tables.phases import phases_table
from offload_nb.model import Phase, Run
from offload_nb.model.columns import stated

RATE_COLUMNS = {
    "kernel_gflop_per_s": "kernel GFLOP/s",
    "wall_gflop_per_s": "wall GFLOP/s",
    "kernel_gb_per_s": "kernel GB/s",
    "wall_gb_per_s": "wall GB/s",
}
"""The columns that appear where the user stated the work done, and a heading for each."""


def runs_table(runs: Sequence[Run], analyses: Sequence[RunLedger]) -> pd.DataFrame:
    columns = {
        "warmup": np.array([run.warmup for run in runs], bool),
        "wall_ms": millis(stated(analysis.wall_ns for analysis in analyses)),
        **phase_columns(np.array([analysis.phase_ns for analysis in analyses])),
        "error": texts(run.error for run in runs),
    }
    users_ms = millis(stated(analysis.users_ns for analysis in analyses))
    for unit, work in (
        ("gflop_per_s", [run.flops for run in runs]),
        ("gb_per_s", [run.bytes for run in runs]),
    ):
        if any(amount is not None for amount in work):
            busy_ms = np.array([kernel_ms(analysis) for analysis in analyses])
            for clock, ms in (("kernel", busy_ms), ("wall", users_ms)):
                ns = np.where(ms > 0, ms * 1e6, np.nan)
                columns[f"{clock}_{unit}"] = np.array(work, float) / ns
    return frame(columns)


def kernel_ms(analysis: RunLedger) -> float:
    """Missing unless every kernel was timed: a part of the time would inflate the rate."""
    phases = stated_table("phases", analysis)
    busy_ms = (phases_table(analysis) if phases is None else phases)["busy_ms"]
    busy: float = busy_ms.to_numpy()[Phase.KERNEL]
    return busy if analysis.kernels_timed else np.nan
