"""Findings: known mistakes, each with its line, its evidence, a fix and an estimated saving."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from offload_nb.analysis.findings.finding import Finding
from offload_nb.model import MISSING

if TYPE_CHECKING:
    from offload_nb.analysis.run import RunAnalysis

__all__ = ["RULES", "Finding", "detect", "find", "table"]

MIN_SHARE = 0.02
"""A finding worth less than this share of the wall time is not shown."""


def _nothing(run: RunAnalysis) -> Iterable[Finding]:
    return ()


_RULES: dict[str, Callable[[RunAnalysis], Iterable[Finding]]] = {
    "rebuilt-program": _nothing,
    "recreated-kernel": _nothing,
    "first-launch": _nothing,
    "allocation-in-loop": _nothing,
    "round-trip": _nothing,
    "repeated-upload": _nothing,
    "small-transfers": _nothing,
    "slow-transfer": _nothing,
    "tiny-kernels": _nothing,
    "wait-in-loop": _nothing,
    "hidden-wait": _nothing,
    "unfinished-work": _nothing,
    "earlier-work": _nothing,
}
RULES = tuple(_RULES)


def detect(run: RunAnalysis, *, first_run: bool, ignore: Collection[str] = ()) -> list[Finding]:
    """The findings worth showing: largest saving first, then the warnings."""
    wall_ns = run.recording.wall_ns
    if not wall_ns or run.recording.totals is not None:
        return []
    skipped = set(ignore) if first_run else {*ignore, "first-launch"}
    found = [
        replace(finding, rule=name, ns=min(int(finding.ns), wall_ns))
        for name, rule in _RULES.items()
        if name not in skipped
        for finding in rule(run)
        if finding.ns >= MIN_SHARE * wall_ns
    ]
    return sorted(found, key=lambda finding: (finding.warning, -finding.ns))


def table(run: RunAnalysis, found: Sequence[Finding]) -> pd.DataFrame:
    """A row per finding. A warning saves nothing, so its `saving_ms` is missing."""
    sites = [None if f.site == MISSING else run.recording.sites[f.site] for f in found]
    return pd.DataFrame(
        {
            "rule": pd.array([f.rule for f in found], "string"),
            "message": pd.array([f"{f.evidence} {f.fix}" for f in found], "string"),
            "saving_ms": pd.Series([None if f.warning else f.ns / 1e6 for f in found], dtype=float),
            "file": pd.array([site and site.file for site in sites], "string"),
            "line": pd.array([site and site.line for site in sites], "Int64"),
        }
    )


def find(run: RunAnalysis, *, first_run: bool, ignore: Collection[str] = ()) -> pd.DataFrame:
    """The `findings` table of a run."""
    return table(run, detect(run, first_run=first_run, ignore=ignore))
