"""Kernels that several processes each built, and that are shown as one."""

from collections import Counter
from collections.abc import Hashable

import numpy as np

from offload_nb.model import MISSING, Recording
from offload_nb.model.columns import Column


def shown_kernels(recording: Recording) -> Column:
    """For each kernel, the first with its name, program and kind of device in any process.

    Within one process two such kernels stay apart, since they are on two devices.
    """
    shown = np.arange(len(recording.kernels) + 1)
    shown[-1] = MISSING  # as an index, MISSING is the last
    if len(recording.processes) < 2:
        return shown
    commands = recording.commands
    rows = np.flatnonzero((commands.kernel != MISSING) & (commands.call != MISSING))
    launched, at = np.unique(commands.kernel[rows], return_index=True)
    processes = recording.calls.process[commands.call[rows[at]]]
    seen: Counter[Hashable] = Counter()
    firsts: dict[Hashable, int] = {}
    for position, process in zip(launched.tolist(), processes.tolist(), strict=True):
        kernel = recording.kernels[position]
        if kernel.program is not None and kernel.device is not None:
            key = kernel.name, recording.programs[kernel.program], recording.devices[kernel.device]
            seen[key, process] += 1
            shown[position] = firsts.setdefault((key, seen[key, process]), position)
    return shown
