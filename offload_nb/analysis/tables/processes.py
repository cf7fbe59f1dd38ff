"""The `processes` table."""

import pandas as pd

from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import frame, integers, texts
from offload_nb.model.columns import stated


def processes_table(run: RunLedger) -> pd.DataFrame:
    processes = run.recording.processes
    columns = {
        "pid": integers(stated(process.pid for process in processes)),
        "command": texts(process.command for process in processes),
        "start_ns": integers(stated(process.start_ns for process in processes)),
        "end_ns": integers(stated(process.end_ns for process in processes)),
        # A signal is negative, so it cannot pass through the marker for missing.
        "exit_status": pd.array([process.exit_status for process in processes], "Int64"),
    }
    return frame(columns)
