"""The process that holds up the rest, judged by all the runs.

Its lateness must be beyond the noise. With runs enough, the rank test decides that. With three or
more, its quickest run must be slower than the others' slowest by `MARGIN`. Fewer cannot tell.
"""

from dataclasses import dataclass

import pandas as pd

from offload_nb.analysis.comparing.significance import LEVEL, differ

MARGIN = 0.1  # a process that is late by less than this share of the others' time is not named
_LEAST_RUNS = 3


@dataclass(frozen=True)
class Straggler:
    row: int
    late_ms: float  # behind the median of the others
    real: bool | None  # None where the runs are too few to tell
    phase: str
    phase_ms: float  # what that phase takes beyond the median of the others
    phase_is_clear: bool
    others_wait: bool  # wall times are level, since the others spend the difference on the host


def find_straggler(phases: pd.DataFrame, *, has_host: bool) -> Straggler | None:
    """`phases` has a row for each run, indexed by its process."""
    phases = phases.fillna(0)
    found = _slowest(phases, others_wait=False)
    if has_host and (found is None or found.real is False):
        # Behind a barrier every rank takes as long as the slowest, and waits as host time.
        hidden = _slowest(phases.drop(columns="host"), others_wait=True)
        if hidden and hidden.late_ms >= MARGIN * phases.sum(axis=1).median():
            return hidden
    return found


def _slowest(phases: pd.DataFrame, *, others_wait: bool) -> Straggler | None:
    totals = phases.sum(axis=1)
    medians = totals.groupby(level=0).median()
    row = int(medians.index[int(medians.argmax())])
    usual = medians.drop(row).median()
    if medians[row] <= usual * (1 + MARGIN):
        return None
    by_phase = phases.groupby(level=0).median()
    excess = by_phase.iloc[int(medians.argmax())] - by_phase.drop(row).median()
    phase = str(excess.idxmax())
    real, clear = (_stands_out(times, row, len(medians)) for times in (totals, phases[phase]))
    late_ms = medians[row] - usual
    return Straggler(row, late_ms, real, phase, excess.max(), clear is not False, others_wait)


def _stands_out(times: "pd.Series[float]", row: int, processes: int) -> bool | None:
    """The level allows for having picked the slowest of so many, which is slow on one side only."""
    own, others = times[times.index == row].tolist(), times[times.index != row].tolist()
    if len(own) < _LEAST_RUNS:
        return None
    real = differ(own, others, 2 * LEVEL / processes)
    if real is None and min(own) > max(others) * (1 + MARGIN):
        return True
    return real
