"""What changed between the baseline and another row of a comparison: by phase, and by kernel."""

import numpy as np
import pandas as pd

from offload_nb.analysis.comparing.comparison import ComparisonAnalysis
from offload_nb.analysis.run_analysis import RunAnalysis


def by_phase(comparison: ComparisonAnalysis, row: int) -> pd.DataFrame:
    phases = comparison.breakdown_ms
    table = _changes(phases.iloc[comparison.baseline], phases.iloc[row])
    return table[(table["before_ms"] > 0) | (table["after_ms"] > 0)]


def by_kernel(comparison: ComparisonAnalysis, row: int) -> pd.DataFrame:
    before, after = (comparison.typical_runs[i] for i in (comparison.baseline, row))
    if before is None or after is None:
        return _changes(pd.Series(dtype=float), pd.Series(dtype=float))
    names = [*before.table("kernels").index, *after.table("kernels").index]
    return _changes(*(_kernel_ms(run, list(dict.fromkeys(names))) for run in (before, after)))


def _kernel_ms(run: RunAnalysis, names: list[str]) -> "pd.Series[float]":
    """A kernel that was not launched took no time; some runs and logs cannot tell."""
    totals = run.table("kernels")["total_ms"]
    times = dict(zip(totals.index, totals, strict=True))
    absent = 0.0 if run.saw_every_kernel and (run.has_ledger or times) else np.nan
    return pd.Series([times.get(name, absent) for name in names], names, dtype=float)


def _changes(before: "pd.Series[float]", after: "pd.Series[float]") -> pd.DataFrame:
    """The largest change first."""
    table = pd.DataFrame({"before_ms": before, "after_ms": after, "change_ms": after - before})
    return table.sort_values("change_ms", key=abs, ascending=False, kind="stable")
