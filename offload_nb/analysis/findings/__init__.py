"""Findings: known mistakes, each with its line, its evidence, a fix and an estimated saving."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from offload_nb.analysis.findings.allocations import allocation_in_loop, memory_growth
from offload_nb.analysis.findings.building import (
    compilation,
    first_launch,
    rebuilt_program,
    recreated_kernel,
)
from offload_nb.analysis.findings.callers import with_callers
from offload_nb.analysis.findings.finding import MIN_SHARE, Finding
from offload_nb.analysis.findings.fixes import fix_for
from offload_nb.analysis.findings.group_sizes import poor_group_size
from offload_nb.analysis.findings.launching import tiny_kernels, untyped_scalars, wait_in_loop
from offload_nb.analysis.findings.overlap import could_overlap
from offload_nb.analysis.findings.readbacks import readback_in_loop
from offload_nb.analysis.findings.resending import repeated_download, repeated_upload, round_trip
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
    "repeated-download": repeated_download,
    "small-transfers": small_transfers,
    "slow-transfer": slow_transfer,
    "could-overlap": could_overlap,
    "untyped-scalars": untyped_scalars,
    "tiny-kernels": tiny_kernels,
    "wait-in-loop": wait_in_loop,
    "readback-in-loop": readback_in_loop,
    "hidden-wait": hidden_wait,
    "poor-group-size": poor_group_size,
    "imbalance": imbalance,
    "too-few-groups": too_few_groups,
    "memory-growth": memory_growth,
    "unfinished-work": unfinished_work,
    "earlier-work": earlier_work,
}
RULES = tuple(_RULES)

# These fixes rewrite a loop, and so also save what a simple fix of the listed causes would.
_REWRITES = {
    "tiny-kernels": ("recreated-kernel", "untyped-scalars", "allocation-in-loop", "wait-in-loop"),
    "could-overlap": ("slow-transfer", "allocation-in-loop", "hidden-wait"),
    "readback-in-loop": ("recreated-kernel", "untyped-scalars"),
}
REWRITE_SHARE = 0.15  # of the wall time, that all lines together must save to be worth the trouble
_NEEDLESS_TRANSFERS = ("round-trip", "repeated-upload", "repeated-download")
_CAUSE_SHARE = 1 / 3  # of the saving, that a cause must have to come first


def detect(run: RunAnalysis, *, ignore: Collection[str] = ()) -> list[Finding]:
    """The findings worth showing: by saving, but causes before symptoms, and warnings last."""
    if not run.users_ns or not run.has_ledger:
        return []
    found = [
        finding
        for name in RULES
        if name not in ignore
        for finding in _apply(run, name, run.users_ns)
    ]
    return sorted(found, key=lambda f: (f.warning, -_rank_ns(f, found)))


def _apply(run: RunAnalysis, name: str, users_ns: int) -> list[Finding]:
    found = list(_RULES[name](run))
    if name in _REWRITES and sum(finding.ns for finding in found) < REWRITE_SHARE * users_ns:
        return []
    return [
        replace(
            with_callers(run.recording, finding),
            rule=name,
            fix=fix_for(run.recording, name, finding),
            ns=min(int(finding.ns), users_ns),
        )
        for finding in found
        if finding.ns >= MIN_SHARE * users_ns
    ]


def _rank_ns(finding: Finding, found: Sequence[Finding]) -> int:
    """Its saving, or just under that of a smaller one which it is to follow."""
    causes = [other for other in found if other.rule in _REWRITES.get(finding.rule, ())]
    if finding.rule == "slow-transfer":  # there is no need to speed up what need not move
        needless = (other for other in found if other.rule in _NEEDLESS_TRANSFERS)
        causes = [other for other in needless if np.isin(finding.calls, other.calls).any()]
    return min(
        [finding.ns, *(_rank_ns(f, found) - 1 for f in causes if f.ns >= _CAUSE_SHARE * finding.ns)]
    )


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
