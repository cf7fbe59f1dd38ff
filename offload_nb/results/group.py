"""What `Comparison` and `MergedTrace` have in common: a table with a row per trace."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from offload_nb.analysis.comparing.group import GroupAnalysis
from offload_nb.analysis.formatting import counted, numbered
from offload_nb.errors import OptionError
from offload_nb.model import TraceData
from offload_nb.results.result import Result
from offload_nb.results.trace import Trace


class Group(Result):
    _analysis: GroupAnalysis

    @property
    def table(self) -> pd.DataFrame:
        """A row per trace."""
        return self._analysis.table.copy()

    @property
    def traces(self) -> list[Trace | None]:
        """The trace of each row, or None where it failed."""
        return list(self._traces)

    @cached_property
    def _traces(self) -> list[Trace | None]:
        return [None if p is None else Trace(p) for p in self._analysis.traces]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {counted(len(self._analysis.traces), 'trace')}>"


def labelled(arguments: Sequence[Any], noun: str) -> list[tuple[str, TraceData]]:
    """Traces given one by one, as a list or as a dictionary, each with a label."""
    given: Any = arguments
    if len(arguments) == 1 and isinstance(arguments[0], Mapping | list | tuple):
        given = arguments[0]
    pairs = given.items() if isinstance(given, Mapping) else [(None, trace) for trace in given]
    entries = []
    for position, (label, trace) in enumerate(pairs):
        if not isinstance(trace, Trace):
            raise OptionError(
                f"Expected a Trace, not {type(trace).__name__}. Get one from recorder.trace, "
                "measure, load, read_log, or %%offload_time -v NAME."
            )
        if label is None:
            label = trace.label or trace._variable or f"{noun} {position}"
        entries.append((str(label), trace._data))
    labels = numbered([label for label, _ in entries])
    return [(label, data) for label, (_, data) in zip(labels, entries, strict=True)]
