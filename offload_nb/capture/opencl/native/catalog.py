"""The things that a recording's events refer to, numbered as the events ask for them.

The journal may hold more than one recording used, and the same kernel under many handles.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from offload_nb.capture.opencl.native import functions
from offload_nb.capture.opencl.native.journal import Snapshot
from offload_nb.capture.opencl.native.platforms import Platform, describe_device
from offload_nb.capture.recorder import Timebase
from offload_nb.capture.stacks import StackBuilder
from offload_nb.model import MISSING, Device, Kernel, Program, Queue, Shapes
from offload_nb.model.columns import Column
from offload_nb.model.numbering import Numbering

_RESOURCES = ("local_mem_bytes", "private_mem_bytes", "max_group_size", "preferred_multiple")


def translate(indices: Column, position_of: Callable[[int], int]) -> Column:
    """Apply `position_of` once to each distinct index, in their order. MISSING stays."""
    if not len(indices):
        return np.empty(0, np.int32)
    least, most = int(indices.min()), int(indices.max())
    if least == most or (least, most) == (MISSING, 0):  # the usual cases, at a fifth of the cost
        position = MISSING if most == MISSING else position_of(most)
        if position == most:
            return indices.astype(np.int32, copy=False)
        return np.where(indices == most, np.int32(position), np.int32(MISSING))
    used = np.zeros(most + 2, bool)  # MISSING, as an index, is the last
    used[indices] = True
    positions = np.full(len(used), MISSING, np.int32)
    for index in np.flatnonzero(used[:-1]).tolist():
        positions[index] = position_of(index)
    return positions.take(indices)


class Catalog:
    """Each method turns an index of the journal's into a position in the recording."""

    def __init__(
        self,
        snapshot: Snapshot,
        platforms: Sequence[Platform],
        thread: Callable[[int], int],
        timebase: Timebase,
    ) -> None:
        self.snapshot, self.timebase = snapshot, timebase
        self._platforms, self.thread = platforms, thread
        self.names: Numbering[str] = Numbering()
        self.stacks = StackBuilder()
        self.programs: Numbering[Program] = Numbering()
        self.queue_rows: Numbering[int] = Numbering()
        self.shape_rows: Numbering[int] = Numbering()
        self._device_handles: Numbering[int] = Numbering()
        self.kernels: list[Kernel] = []
        self._kernel_positions: dict[tuple[str, int | None, int | None], int] = {}

    def function_name(self, function: int) -> int:
        return self.names[functions.NAMES[function]]

    def kernel_name(self, kernel: int) -> int:
        """By its position in the recording."""
        return self.names[self.kernels[kernel].name]

    def program(self, index: int) -> int:
        digest, options = self.snapshot.programs[index].item()
        return self.programs[Program(f"{digest:016x}", self.snapshot.text(options).strip())]

    def kernel(self, index: int) -> int:
        """One that was only created counts as the one that it was launched as, if that is known."""
        row = self.snapshot.kernels[index]
        name = self.snapshot.text(row["name"])
        program = None if row["program"] == MISSING else self.program(row["program"])
        device = self._device_handles[int(row["device"])] if row["device"] else None
        if (name, program, device) not in self._kernel_positions:
            stated = (key for key in _RESOURCES if row[key] != MISSING)
            resources: dict[str, Any] = {key: int(row[key]) for key in stated}
            self._kernel_positions[name, program, device] = len(self.kernels)
            self._kernel_positions.setdefault((name, program, None), len(self.kernels))
            self.kernels.append(Kernel(name, program, device, **resources))
        return self._kernel_positions[name, program, device]

    def queues(self) -> tuple[Queue, ...]:
        rows = self.snapshot.queues[list(self.queue_rows.items())]
        return tuple(
            Queue(self._device_handles[handle], in_order)
            for handle, in_order in rows[["device", "in_order"]].tolist()
        )

    def devices(self) -> tuple[Device, ...]:
        """Call it after `queues` and `kernel`."""
        return tuple(map(self._device, self._device_handles.items()))

    def _device(self, handle: int) -> Device:
        facts = self.snapshot.device_facts
        facts = facts[(facts["device"] == handle) & (facts["text"] != MISSING)]
        answers = {query: self.snapshot.data(text) for _, query, text in facts.tolist()}
        return describe_device(answers, self._platforms)

    def shapes(self) -> Shapes:
        rows = self.snapshot.shapes[list(self.shape_rows.items())]
        return Shapes(**{name: rows[name].copy() for name in rows.dtype.names or ()})
