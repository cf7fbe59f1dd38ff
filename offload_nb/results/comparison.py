"""`Comparison` and `compare`: which variant is fastest, and is the difference real?"""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from offload_nb.analysis.comparing.comparison import ComparisonAnalysis
from offload_nb.errors import OffloadError, OptionError
from offload_nb.model import ComparisonData, Variant
from offload_nb.results.group import Group, labelled
from offload_nb.results.trace import Trace
from offload_nb.views.text import groups


class Comparison(Group):
    """Traces side by side; the first is the baseline. Made by `compare`, `sweep` and `--sweep`."""

    _analysis: ComparisonAnalysis

    def __init__(self, data: ComparisonData) -> None:
        super().__init__(data, ComparisonAnalysis(data))

    @property
    def best(self) -> "pd.Series[Any]":
        """The row of `table` with the lowest time or highest rate; never a failed row."""
        if self._analysis.best is None:
            raise OffloadError(f"There is no best row. {self.verdict}")
        return self.table.iloc[self._analysis.best]

    def __str__(self) -> str:
        return groups.comparison_report(self._analysis)


def compare(
    *traces: Trace | Sequence[Trace] | Mapping[str, Trace], metric: str = "wall"
) -> Comparison:
    """Set traces side by side: `compare(before, after)`. The first is the baseline.

    One list of traces, or one dictionary from label to trace, does as well.

    Args:
        metric: What to rank by: "wall", "kernel", "kernel:NAME", "region:NAME", or a rate
            such as "kernel_gb_per_s".
    """
    entries = labelled(traces, "trace")
    if len(entries) < 2:
        raise OptionError("compare needs two traces or more, like compare(before, after).")
    variants = [Variant(label, data, error=data.error) for label, data in entries]
    comparison = Comparison(ComparisonData(tuple(variants), metric))
    comparison._analysis.require_metric()
    return comparison
