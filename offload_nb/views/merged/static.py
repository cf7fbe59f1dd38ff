"""The static output of merged processes: verdict, breakdowns or a heat map, and timelines."""

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing.merged import MergedAnalysis
from offload_nb.views import static
from offload_nb.views.group import static as group_static
from offload_nb.views.group.page import GroupPage
from offload_nb.views.merged.timelines import Timelines
from offload_nb.views.trace.static import picture

_MAX_COLUMNS = 128
_MAX_FAILURES = 3
_LEAST_SHARE = 0.005


def html(
    page: GroupPage, merged: MergedAnalysis, timelines: Timelines, *, clock: str, many: bool
) -> str:
    leading = list(page.leading_rows())
    heat = _heat_map(merged) if many else ""
    lanes = picture(timelines)
    if lanes:
        lanes += f"<div>{static.muted(f'Timelines: {clock}.')}</div>"
    failed = [row for row, error in enumerate(merged.errors) if error is not None]
    rows = [*leading[:3], *failed[:_MAX_FAILURES]]

    def parts(count: int) -> list[str]:
        every = not many and count >= len(merged.labels)
        shown = range(len(merged.labels)) if every else (rows if many else leading)
        captions = {row: _caption(merged, row) for row in shown[:count]}
        return [heat, group_static.breakdowns(merged, captions), lanes if count else ""]

    return group_static.html(page, parts)


def _caption(merged: MergedAnalysis, row: int) -> str:
    time, late = formatting.millis(merged.totals_ms.get(row)), merged.straggler
    if late is None or late.row != row:
        return time
    return f"{time} · straggler: {late.phase} +{formatting.millis(late.phase_ms)}"


def _heat_map(merged: MergedAnalysis) -> str:
    """Where processes outnumber the columns, a column shows the longest of its neighbours."""
    phases = merged.breakdown_ms
    phases = phases.loc[:, phases.gt(_LEAST_SHARE * phases.sum(axis=1), axis=0).any()]
    if phases.empty:
        return ""
    width = -(-len(phases) // _MAX_COLUMNS)
    phases, longest = phases.groupby(phases.index // width).max(), phases.max().max()
    heat = [
        [None if formatting.is_absent(ms) else ms / longest for ms in phases[name]]
        for name in phases
    ]
    pooled = f"; a column is the longest of {width} processes" * (width > 1)
    about = f"Time by process and phase: from 0, faintest, to {formatting.millis(longest)}{pooled}."
    return group_static.heat_map(heat, list(phases.columns), merged.labels[::width], about)
