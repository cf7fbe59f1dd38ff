"""The costliest line and kernel, which the buttons under the view name."""

from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING
from offload_nb.views.page import Answer
from offload_nb.views.trace.selection import sites_of


def line(run: RunAnalysis) -> Answer | None:
    """None where more time went to no one line than to any."""
    if not run.has_ledger or not run.users_ns or not len(lines := run.table("lines")):
        return None
    users_ms = lines["wall_ms"] - lines["profiler_ms"].fillna(0)
    top, ms = lines.iloc[[int(users_ms.argmax())]], users_ms.max()
    if (site := sites_of(run, top)[0]) == MISSING:
        return None
    return {
        "site": site,
        "share": ms * 1e6 / run.users_ns,
        "sampled": bool(len(run.recording.samples) and top["host_ms"].sum() > ms / 10),
    }


def kernel(run: RunAnalysis) -> Answer | None:
    total_ms = run.table("kernels")["total_ms"].dropna()
    return {"name": total_ms.idxmax(), "ns": total_ms.max() * 1e6} if len(total_ms) else None
