"""The costliest line and kernel, which the buttons under the view name."""

from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Phase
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
    """`hidden` if the kernels' busy time is well above their part of the wall time."""
    total_ms = run.table("kernels")["total_ms"].dropna()
    if not len(total_ms):
        return None
    hidden = total_ms.sum() * 1e6 > 1.05 * run.phase_ns[Phase.KERNEL]
    return {"name": total_ms.idxmax(), "ns": total_ms.max() * 1e6, "hidden": hidden}
