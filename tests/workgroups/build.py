"""Hand-made recordings with work-groups."""

from dataclasses import replace

import numpy as np

from offload_nb.model import MISSING, Workgroups
from tests.build import GPU, Builder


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
