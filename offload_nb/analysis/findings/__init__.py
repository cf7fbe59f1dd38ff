"""Findings: known mistakes, each with its line, its evidence, a fix and an estimated saving."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

import pandas as pd

from offload_nb.analysis.findings.allocations import allocation_in_loop
from offload_nb.analysis.findings.building import first_launch, rebuilt_program, recreated_kernel
from offload_nb.analysis.findings.callers import with_callers
from offload_nb.analysis.findings.cuda import compilation, read_in_loop
from offload_nb.analysis.findings.finding import MIN_SHARE, Finding
from offload_nb.analysis.findings.fixes import fix_for
from offload_nb.analysis.findings.launching import tiny_kernels, wait_in_loop
from offload_nb.analysis.findings.resending import repeated_upload, round_trip
from offload_nb.analysis.findings.transfer_rates import slow_transfer, small_transfers
from offload_nb.analysis.findings.waiting import earlier_work, hidden_wait, unfinished_work
from offload_nb.analysis.findings.workgroups import imbalance, too_few_groups
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING

__all__ = ["RULES", "Finding", "detect", "table"]

_RULES: dict[str, Callable[[RunAnalysis], Iterable[Finding]]] = {
    "rebuilt-program": rebuilt_program,
    "recreated-kernel": recreated_kernel,
    "first-launch": first_launch,
    "compilation": compilation,
    "allocation-in-loop": allocation_in_loop,
    "round-trip": round_trip,
    "repeated-upload": repeated_upload,
    "small-transfers": small_transfers,
    "slow-transfer": slow_transfer,
    "tiny-kernels": tiny_kernels,
    "wait-in-loop": wait_in_loop,
    "read-in-loop": read_in_loop,
    "hidden-wait": hidden_wait,
    "imbalance": imbalance,
    "too-few-groups": too_few_groups,
    "unfinished-work": unfinished_work,
    "earlier-work": earlier_work,
}
RULES = tuple(_RULES)


def detect(run: RunAnalysis, *, ignore: Collection[str] = ()) -> list[Finding]:
    """The findings worth showing: largest saving first, then the warnings."""
    wall_ns = run.recording.wall_ns
    if not wall_ns or not run.has_ledger:
        return []
    found = [
        replace(
            with_callers(run.recording, finding),
            rule=name,
            fix=fix_for(run.recording, name, finding),
            ns=min(int(finding.ns), wall_ns),
        )
        for name, rule in _RULES.items()
        if name not in ignore
        for finding in rule(run)
        if finding.ns >= MIN_SHARE * wall_ns
    ]
    return sorted(found, key=lambda finding: (finding.warning, -finding.ns))


def table(run: RunAnalysis, found: Sequence[Finding]) -> pd.DataFrame:
    """A row per finding. A warning saves nothing, so its `saving_ms` is missing."""
    sites = [None if f.site == MISSING else run.recording.sites[f.site] for f in found]
    return pd.DataFrame(
        {
            "rule": pd.Series([f.rule for f in found], dtype="string"),
            "message": pd.Series([f"{f.evidence} {f.fix}" for f in found], dtype="string"),
            "saving_ms": pd.Series([None if f.warning else f.ns / 1e6 for f in found], dtype=float),
            "file": pd.Series([site and site.file for site in sites], dtype="string"),
            "line": pd.Series([site and site.line for site in sites], dtype="Int64"),
        }
    )
