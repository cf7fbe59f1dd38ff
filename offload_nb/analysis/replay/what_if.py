"""Predictions: the wall time if some phases took more or less time."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.errors import OptionError
from offload_nb.model import FAMILIES, MISSING, Phase, Role
from offload_nb.model.columns import Column, look_up

_PHASES = {phase.label: phase for phase in Phase}


class Prediction(NamedTuple):
    """An estimate; None where the recording does not hold what it would take."""

    wall_ms: float | None = None
    saving_ms: float | None = None
    speedup: float | None = None


def predict(run: RunLedger, factor: Column, replay: Callable[..., float]) -> Prediction:
    """`replay` is called only where the run has a ledger, and the answer needs it."""
    wall = run.wall_ns
    if wall is None or not run.has_shares:
        return Prediction()
    if (factor == 1).all():
        predicted = float(wall)
    elif (factor[_unknown_phases(run)] != 1).any():
        return Prediction()
    elif run.has_ledger:
        predicted = replay(phase_factor=factor)
    else:  # a log's rows partition its total, so none of them overlap
        stated = np.where(run.phase_ns == MISSING, 0, run.phase_ns)
        predicted = max(wall + float(stated @ (factor - 1)), 0)
    ours = run.profiler_ns
    return Prediction(
        predicted / 1e6, (wall - predicted) / 1e6, _ratio(wall - ours, predicted - ours)
    )


def _unknown_phases(run: RunLedger) -> Column:
    """Which phases have work of unknown length, so that scaling them predicts nothing."""
    unknown = np.full(len(Phase), run.is_cut or run.is_doubtful)
    ledger, commands = run.ledger, run.ledger.recording.commands
    # A blocking transfer is timed by its call, unless it waited for other untimed work.
    by_call = look_up(~ledger.blind, ledger.own_wait, False)
    untimed = ledger.graph.opaque & is_any(commands.role, Role.WORK) & ~by_call
    unknown[commands.phase[untimed]] = True
    unknown[Phase.KERNEL] |= not run.kernels_timed or run.phase_ns[Phase.KERNEL] < 0
    return unknown


def phase_factors(factors: Mapping[str, float]) -> Column:
    """A factor for each phase. One given for a phase overrides its family's."""
    if not isinstance(factors, Mapping):
        raise OptionError(f'what_if takes a dict such as {{"kernel": 0.5}}, not {factors!r}.')
    result = np.ones(len(Phase))
    for name in sorted(factors, key=lambda name: name not in FAMILIES):
        factor: object = factors[name]
        if name not in FAMILIES and name not in _PHASES:
            known = ", ".join(dict.fromkeys([*FAMILIES, *_PHASES]))
            raise OptionError(f"There is no phase or family {name!r}: choose from {known}.")
        if not isinstance(factor, Real) or not 0 <= float(factor) < math.inf:
            raise OptionError(f"The factor of {name} must be a number from 0 up, not {factor!r}.")
        result[list(FAMILIES.get(name) or [_PHASES[name]])] = float(factor)
    result[Phase.PROFILER] = 1
    return result


def _ratio(before: float, after: float) -> float:
    if after > 0:
        return before / after
    return math.inf if before > 0 else 1.0
