"""The figures of the phase breakdown, for the whole run or for a window."""

import numpy as np

from offload_nb.analysis.arrays import is_any, sum_by
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.phases import ONLY_IN_LEDGER, transfer_calls
from offload_nb.model import FAMILIES, MISSING, Phase, Role
from offload_nb.model.columns import Column
from offload_nb.views.page import Answer


def whole(run: RunAnalysis) -> Answer:
    """A list per figure, with an entry per phase; `wall` is None if a log has no shares."""
    phases = run.table("phases")
    return {
        "total": run.wall_ns,
        "wall": (phases["wall_ms"] * 1e6).tolist() if run.has_shares else None,
        "busy": (phases["busy_ms"] * 1e6).tolist(),
        "count": phases["count"].tolist(),
        "bytes": phases["bytes"].tolist(),
    }


def within(run: RunAnalysis, start: int, end: int, metric: str) -> Answer:
    """One metric of a window; busy time where there is no ledger."""
    wall = run.breakdown(start, end)
    if run.has_ledger and metric == "wall":
        return {"total": wall.sum(), "wall": wall.tolist(), "busy": None}
    busy = _busy_ns(run, start, end).astype(float)
    if run.has_ledger:
        busy[ONLY_IN_LEDGER] = wall[ONLY_IN_LEDGER]
    busy[run.table("phases")["busy_ms"].isna().to_numpy()] = np.nan
    return {"total": end - start, "wall": None, "busy": busy.tolist()}


def _busy_ns(run: RunAnalysis, start: int, end: int) -> Column:
    calls, commands = run.recording.calls, run.recording.commands
    call_ns = np.append(calls.end.clip(start, end) - calls.start.clip(start, end), 0)
    timed = is_any(commands.role, Role.WORK) & (commands.end != MISSING)
    device_ns = (commands.end.clip(start, end) - commands.start.clip(start, end)) * timed
    # A transfer's time on the device takes the place of its call's.
    transfers = np.flatnonzero(timed & is_any(commands.phase, *FAMILIES["transfer"]))
    call_ns[transfer_calls(run.recording, transfers)] = 0
    busy: Column = sum_by(calls.phase, call_ns[:-1], len(Phase))
    return busy + sum_by(commands.phase, device_ns, len(Phase))
