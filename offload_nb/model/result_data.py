"""What the user holds and saves: runs of one program, rival programs, or concurrent processes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from offload_nb.model.recording import Recording


@dataclass(frozen=True, eq=False)
class Run:
    recording: Recording
    warmup: bool = False
    flops: float | None = None  # the work done, as the user stated it
    bytes: float | None = None
    error: str | None = None  # what it raised, or that its check failed


@dataclass(frozen=True, eq=False)
class TraceData:
    """One or more runs of the same code, warm-ups first. Behind a `Trace`."""

    runs: tuple[Run, ...]
    label: str | None = None
    ignore: tuple[str, ...] = ()  # rules whose findings are left out
    notes: tuple[str, ...] = ()  # about the series of runs; each recording has its own too
    runs_before: int = 0  # of the series that these runs were taken from
    shown: int | None = None  # the run that stands for them, if not that of median wall time
    median_of: str | None = None  # what that run is the median of

    def __post_init__(self) -> None:
        if not self.runs:
            raise ValueError("a measurement has no runs")
        if self.shown is not None and not 0 <= self.shown < len(self.runs):
            raise ValueError("a measurement lacks the run that it shows")

    def only(self, run: int) -> "TraceData":
        runs, before = (self.runs[run],), self.runs_before + run
        return replace(self, runs=runs, runs_before=before, shown=None, median_of=None)

    @property
    def error(self) -> str | None:
        """Why the first run that failed did so."""
        return next((run.error for run in self.runs if run.error is not None), None)


@dataclass(frozen=True, eq=False)
class Variant:
    label: str
    measurement: TraceData | None
    params: Mapping[str, Any] = field(default_factory=dict)  # JSON scalars, or tuples of them
    error: str | None = None
    error_at: str | None = None  # the innermost of the user's lines, like `In[7]:3`
    traceback: str | None = None  # a line for each frame, outermost first


@dataclass(frozen=True, eq=False)
class ComparisonData:
    """Variants to be ranked; the first is the baseline. Behind a `Comparison`."""

    variants: tuple[Variant, ...]
    metric: str = "wall"
    label: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class MergedProcess:
    label: str
    measurement: TraceData | None
    offset_ns: int | None = None  # when it started, after the first process did
    offset_error_ns: int | None = None
    error: str | None = None
    error_at: str | None = None  # the innermost of the user's lines, like `In[7]:3`
    traceback: str | None = None  # a line for each frame, outermost first


@dataclass(frozen=True, eq=False)
class MergedData:
    """Processes that ran side by side. Behind a `MergedTrace`."""

    processes: tuple[MergedProcess, ...]
    label: str | None = None
    notes: tuple[str, ...] = ()
    repeatable: bool = False  # the runs were made to order, so more of them can settle a doubt
