"""The figures of the phase breakdown, for the whole run or for a window."""

import numpy as np

from offload_nb.analysis.arrays import is_any, sum_by
from offload_nb.analysis.ledger.ledger import Segments
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.phases import ONLY_IN_LEDGER, transfer_calls
from offload_nb.model import FAMILIES, MISSING, Phase, Role
from offload_nb.model.columns import Column
from offload_nb.views.page import Answer
from offload_nb.views.trace import tracks


def whole(run: RunAnalysis) -> Answer:
    """A list per figure, with an entry per phase; `wall` is None if a log has no shares."""
    phases = run.table("phases")
    return {
        "total": run.wall_ns,
        "wall": (phases["wall_ms"] * 1e6).tolist() if run.has_shares else None,
        "busy": (phases["busy_ms"] * 1e6).tolist(),
        "count": phases["count"].tolist(),
        "bytes": phases["bytes"].tolist(),
        "host": _host_states(run),
    }


def _host_states(run: RunAnalysis) -> dict[str, float] | None:
    """The shares of the sampled host time in which the thread ran, was blocked or was ready."""
    if not run.has_ledger or not run.host_time.sampled or run.host_time.few_samples:
        return None
    spans = run.host_time.spans
    spans = spans.take(np.flatnonzero(spans.ready != MISSING))
    if not len(spans):
        return None
    running, ready = (ns.sum() / spans.ns.sum() for ns in (spans.running, spans.ready))
    return {"running": running, "blocked": 1 - running - ready, "waiting for a core": ready}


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


def busy_pieces(run: RunAnalysis, end: int, spans: int) -> Answer | None:
    """What a file needs for the busy time of any window: at most so many spans, or columns."""
    parts = _busy_spans(run)
    if run.has_ledger:
        own = run.segments.take(np.flatnonzero(is_any(run.segments.phase, *ONLY_IN_LEDGER)))
        parts = [part.take(np.flatnonzero(~is_any(part.phase, *ONLY_IN_LEDGER))) for part in parts]
        parts.append(own)
    every = Segments.joined(parts)
    if not len(every):
        return None
    every = every.take(np.argsort(every.start, kind="stable"))
    split = list(tracks.split(every.start, every.end, every.phase))
    exact, pieces = tracks.thin(split, (0, end), spans // 10, spans)
    return {"exact": exact, **pieces.geometry(), "phase": every.phase[pieces.first]}


def _busy_ns(run: RunAnalysis, start: int, end: int) -> Column:
    busy = np.zeros(len(Phase), np.int64)
    for part in _busy_spans(run):
        ns = part.end.clip(start, end) - part.start.clip(start, end)
        busy += sum_by(part.phase, ns, len(Phase))
    return busy


def _busy_spans(run: RunAnalysis) -> list[Segments]:
    calls, commands = run.recording.calls, run.recording.commands
    timed = np.flatnonzero(is_any(commands.role, Role.WORK) & (commands.end != MISSING))
    # A transfer's time on the device takes the place of its call's.
    transfers = timed[is_any(commands.phase[timed], *FAMILIES["transfer"])]
    kept = np.delete(np.arange(len(calls)), transfer_calls(run.recording, transfers))
    return [
        Segments(calls.start[kept], calls.end[kept], calls.phase[kept]),
        Segments(commands.start[timed], commands.end[timed], commands.phase[timed]),
    ]
