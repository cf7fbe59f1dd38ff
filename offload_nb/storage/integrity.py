"""A loaded recording must refer only to what it holds, so that damage shows at once."""

from collections.abc import Iterable, Sized

import numpy as np

from offload_nb.model import MISSING, Op, Phase, Recording, Role, State


def check_integrity(recording: Recording) -> None:
    """Raise ValueError at the first column or field that points past the end of its table."""
    r = recording
    targets: dict[str, Sized] = {
        "name": r.names,
        "thread": r.threads,
        "site": r.sites,
        "queue": r.queues,
        "call": r.calls,
        "command": r.commands,
        "on": r.commands,
        "kernel": r.kernels,
        "shape": r.shapes,
        "parent": r.regions,
        "phase": Phase,
        "op": Op,
        "role": Role,
        "state": State,
    }
    for table in (r.calls, r.commands, r.depends, r.awaits, r.regions, r.workgroups):
        for name, values in table.columns().items():
            if name in targets and np.any((values < MISSING) | (values >= len(targets[name]))):
                raise ValueError(f"column {name!r} refers to a row that is not there")
    _check_positions((queue.device for queue in r.queues), r.devices)
    _check_positions((kernel.device for kernel in r.kernels), r.devices)
    _check_positions((kernel.program for kernel in r.kernels), r.programs)
    if r.totals is not None:
        _check_positions((timer.parent for timer in r.totals.timers), r.totals.timers)
        _check_positions((timer.region for timer in r.totals.timers), r.totals.regions)


def _check_positions(positions: Iterable[int | None], target: Sized) -> None:
    if any(position is not None and not 0 <= position < len(target) for position in positions):
        raise ValueError("the manifest refers to an entry that is not there")
