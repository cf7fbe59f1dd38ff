"""`MergedTrace` and `merge`: which process is slow, and in which phase?"""

from collections.abc import Mapping, Sequence

from offload_nb.analysis.comparing.merged import MergedAnalysis, align_by_wall_clock
from offload_nb.errors import OptionError
from offload_nb.model import MergedData
from offload_nb.results.group import Group, labelled
from offload_nb.results.trace import Trace
from offload_nb.views.text import groups


class MergedTrace(Group):
    """Concurrent processes on one time axis. Made by `merge`, `measure_on` and `--px`."""

    _analysis: MergedAnalysis

    def __init__(self, data: MergedData) -> None:
        super().__init__(data, MergedAnalysis(data))

    def __str__(self) -> str:
        return groups.merged_report(self._analysis)


def merge(traces: Mapping[str, Trace] | Sequence[Trace]) -> MergedTrace:
    """Put the traces of concurrent processes on one time axis, by their wall-clock starts.

    >>> merge({"rank0": a, "rank1": b})
    """
    entries = labelled([traces], "process")
    if not entries:
        raise OptionError('merge needs at least one trace, like merge({"rank0": a, "rank1": b}).')
    return MergedTrace(align_by_wall_clock(entries))
