"""`Trace`: the public face of the runs of one piece of code."""

import copy
import operator
from collections.abc import Mapping
from typing import Any

import pandas as pd

from offload_nb.analysis.replay.what_if import Prediction
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.errors import OptionError
from offload_nb.model import TraceData
from offload_nb.results.result import FilePath, Result
from offload_nb.views import text


class Trace(Result):
    """Where the time went. Made by the magics, `record`, `measure`, `load` and `read_log`.

    Each table is a fresh DataFrame. With several runs, the tables describe the measured run
    of median wall time or, in a comparison's row, the median by its metric.
    """

    _data: TraceData
    _analysis: TraceAnalysis

    def __init__(self, source: TraceData | TraceAnalysis) -> None:
        analysis = source if isinstance(source, TraceAnalysis) else TraceAnalysis(source)
        super().__init__(analysis.data, analysis)

    def _table(self, name: str) -> pd.DataFrame:
        return self._analysis.table(name).copy()

    @property
    def calls(self) -> pd.DataFrame:
        """A row per host call."""
        return self._table("calls")

    @property
    def commands(self) -> pd.DataFrame:
        """A row per device command."""
        return self._table("commands")

    @property
    def phases(self) -> pd.DataFrame:
        """The ledger: a row per phase, whose `wall_ms` add up to the wall time."""
        return self._table("phases")

    @property
    def kernels(self) -> pd.DataFrame:
        """A row per kernel."""
        return self._table("kernels")

    @property
    def launches(self) -> pd.DataFrame:
        """A row per kernel, global size and local size."""
        return self._table("launches")

    @property
    def transfers(self) -> pd.DataFrame:
        """A row per upload, download or copy."""
        return self._table("transfers")

    @property
    def waits(self) -> pd.DataFrame:
        """A row per wait, split into what it waited for."""
        return self._table("waits")

    @property
    def lines(self) -> pd.DataFrame:
        """A row per source line, charged with its host time and the work that it enqueued."""
        return self._table("lines")

    @property
    def functions(self) -> pd.DataFrame:
        """A row per function of yours, and per library function that you call."""
        return self._table("functions")

    @property
    def processes(self) -> pd.DataFrame:
        """A row per recorded process, this one first."""
        return self._table("processes")

    @property
    def regions(self) -> pd.DataFrame:
        """A row per activation of an offload region."""
        return self._table("regions")

    @property
    def timers(self) -> pd.DataFrame:
        """The classic table of an offload runtime, or a log's own rows."""
        return self._table("timers")

    @property
    def runs(self) -> pd.DataFrame:
        """A row per run, warm-ups first."""
        return self._table("runs")

    @property
    def workgroups(self) -> pd.DataFrame:
        """A row per work-group, where they were recorded."""
        return self._table("workgroups")

    @property
    def balance(self) -> pd.DataFrame:
        """A row per launch whose work-groups were recorded: how evenly they filled the device."""
        return self._table("balance")

    @property
    def findings(self) -> pd.DataFrame:
        """What to change, largest estimated saving first; but a simple fix precedes a rewrite."""
        return self._table("findings")

    @property
    def wall_ms(self) -> float | None:
        """The time that passed, the wait for unfinished work included."""
        return self._analysis.wall_ms

    @property
    def cpu_ms(self) -> float | None:
        """The CPU time of the whole process."""
        return self._analysis.cpu_ms

    @property
    def peak_bytes(self) -> int | None:
        """The most device memory held at once, of what the recording allocated."""
        return self._analysis.peak_bytes

    @property
    def meta(self) -> dict[str, Any]:
        """Devices, driver, versions, recorder, clock error and estimated overhead."""
        return copy.deepcopy(self._analysis.meta)

    def run(self, i: int) -> "Trace":
        """Row `i` of `runs`, as a trace of its own."""
        count = len(self._data.runs)
        try:
            position = range(count)[operator.index(i)]
        except (IndexError, TypeError):
            raise OptionError(f"There is no run {i!r}: choose 0 to {count - 1}.") from None
        return Trace(self._data.only(position))

    def what_if(self, factors: Mapping[str, float]) -> Prediction:
        """Estimate the wall time if these phases or families took so many times as long.

        >>> trace.what_if({"kernel": 0.5, "transfer": 0})
        """
        return self._analysis.what_if(factors)

    def to_perfetto(self, path: FilePath) -> None:
        """Write Chrome trace JSON, for Perfetto. `read_log` reads it back."""
        from offload_nb.views import perfetto

        perfetto.write(self._analysis, path)

    def __str__(self) -> str:
        return text.report(self._analysis)

    def __repr__(self) -> str:
        label = "" if self.label is None else f" {self.label!r}"
        wall = "" if self.wall_ms is None else f" of {self.wall_ms:.3f} ms"
        return f"<Trace{label}{wall}>"
