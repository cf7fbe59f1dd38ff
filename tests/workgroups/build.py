"""Hand-made recordings with work-groups."""

from dataclasses import replace

import numpy as np

from offload_nb import Trace
from offload_nb.model import MISSING, Run, TraceData, Workgroups
from tests.build import GPU, US, Builder


def recording_of(*launches, units=4, sizes=(), name="k", width=None):
    """Each launch is a list of (unit, start, end). `sizes` tell how many groups each really had."""
    builder = Builder(replace(GPU, compute_units=units))
    queue = builder.queue()
    launches = [np.array(groups, np.int64) for groups in launches]
    for i, groups in enumerate(launches):
        run = (groups[:, 1].min(), groups[:, 2].max())
        builder.launch(queue, (0, 0), run, name=name, line=10 + i)
    builder.finish(queue, (0, max(groups[:, 2].max() for groups in launches)))
    unit, start, end = np.concatenate(launches).T
    group = np.concatenate([np.arange(len(groups)) for groups in launches])
    y, x = np.divmod(group, width or len(group))
    command = np.repeat(np.arange(len(launches)), [len(groups) for groups in launches])
    groups = Workgroups(
        command=command, group=group, x=x, y=y, z=0 * x, unit=unit, start=start, end=end
    )
    recording = builder.recording(workgroups=groups, meta={"workgroups": {"resolution_ns": 32}})
    counts = list(sizes) or [MISSING] * len(launches)
    return replace(recording, commands=replace(recording.commands, groups=counts))


def disc(side=32, units=4, at_once=2):
    """A trace of side × side groups that take 10 µs, or 200 µs within a disc in the middle."""
    slots = units * at_once
    y, x = np.divmod(np.arange(-(-side * side // slots) * slots), side)
    slow = np.hypot(x - side / 2, y - side / 2) < side / 4
    duration = np.where(slow, 200 * US, 10 * US)
    end = duration.reshape(-1, slots).cumsum(axis=0).ravel()
    groups = np.stack([np.arange(len(end)) % units, end - duration, end], axis=1)
    recording = recording_of(groups[: side * side], units=units, width=side)
    return Trace(TraceData((Run(recording),)))
