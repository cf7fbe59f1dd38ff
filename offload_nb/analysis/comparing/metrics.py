"""What a comparison ranks by."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.ledger.families import NOT_BUSY
from offload_nb.analysis.ledger.region_work import elapsed_ns
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.runs import RATE_COLUMNS
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.errors import OptionError


@dataclass(frozen=True)
class Metric:
    kind: str  # "wall", "kernel" or "region"; "busy" stands in for "wall" where logs lack it
    name: str = ""
    rate: str = ""  # a column of `runs`: the stated work over that time, of which more is better

    @classmethod
    def parse(cls, text: str) -> Self:
        if isinstance(text, str) and text in RATE_COLUMNS:
            return cls(text.partition("_")[0], rate=text)
        kind, _, name = str(text).partition(":")
        if text not in ("wall", "kernel") and not (kind in ("kernel", "region") and name):
            raise OptionError(
                f"There is no metric {text!r}. Choose wall, kernel, kernel:NAME, region:NAME, "
                f"or a rate: {', '.join(RATE_COLUMNS)}."
            )
        return cls(kind, name)

    @property
    def work(self) -> str | None:
        """The option that a rate needs."""
        return ("bytes" if "_gb_" in self.rate else "flops") if self.rate else None

    @property
    def title(self) -> str:
        return RATE_COLUMNS[self.rate] if self.rate else self.time_title

    @property
    def time_title(self) -> str:
        return f"time in {self.kind} {self.name}" if self.name else f"{self.kind} time"

    def cost(self, trace: TraceAnalysis, run: int) -> float | None:
        """What is ranked, lowest first: milliseconds, or the inverse of the rate."""
        if not self.rate:
            return self.of(trace.analyses[run])
        rate = rate_of(trace, run, self.rate)
        return 1 / rate if rate is not None and rate > 0 else None

    def written(self, cost: float) -> str:
        if not self.rate or formatting.is_absent(cost):
            return formatting.millis(cost)
        return f"{formatting.number(1 / cost)} {RATE_COLUMNS[self.rate].split()[-1]}"

    def of(self, run: RunAnalysis) -> float | None:
        """Its time in milliseconds, or None where the run has none."""
        if self.kind == "region" and run.has_ledger:
            regions = run.table("regions")
            ns = elapsed_ns(run, regions.index[regions["name"] == self.name].to_numpy())
            return None if ns is None else ns / 1e6
        if self.kind == "kernel" and not run.saw_every_kernel:
            return None
        if self.name:
            return _total(self._named(run).loc[lambda times: times.index == self.name])
        if self.kind == "wall":
            return None if run.users_ns is None else run.users_ns / 1e6
        phases = run.table("phases")
        if self.kind == "busy":
            return _total(phases["busy_ms"].drop(NOT_BUSY))
        # Code that launches nothing is not the fastest kernel.
        launched = pd.isna(count := phases["count"]["kernel"]) or count > 0
        return _total(phases["busy_ms"][["kernel"]]) if launched else None

    def choices(self, run: RunAnalysis) -> list[str]:
        """The kernels or regions that could have been named."""
        return list(self._named(run).index.unique()) if self.name else []

    def _named(self, run: RunAnalysis) -> "pd.Series[float]":
        if self.kind == "kernel":
            return run.table("kernels")["total_ms"]
        return run.table("regions").set_index("name")["total_ms"]


def rate_of(trace: TraceAnalysis, run: int, column: str) -> float | None:
    if trace.data.runs[run].flops is None and trace.data.runs[run].bytes is None:
        return None
    runs = trace.table("runs")
    return float(runs[column][run]) if column in runs else None


def _total(times: "pd.Series[Any]") -> float | None:
    return float(times.sum()) if times.notna().any() else None
