"""Judging a recorded call of a learner's function by counts, bytes and order. Never by seconds."""

from functools import cached_property
from typing import Any

import numpy as np

from offload_nb.analysis.arrays import is_any
from offload_nb.analysis.formatting import size
from offload_nb.model import Op, Phase, Role
from offload_nb.model.columns import Column
from offload_nb.running.record import record
from offload_nb.workshop.grading import call, ignored_argument, require
from offload_nb.workshop.ordering import Ordering, Wait

# pyopencl's arrays wait for their oldest events by themselves, and leave at least this many.
_QUEUED_BEHIND = 8


class Attempt:
    def __init__(self, function: object, *, in_place: bool = False, **arguments: Any) -> None:
        with record(sample=False, children=False, runtimes=["opencl"]) as recorder:
            self.result = call(function, arguments, in_place=in_place)
        self._ignored = ignored_argument(function, len(arguments))
        self.recording = recorder._run.recording
        self.order = Ordering(self.recording)
        self._calls, self._commands = self.recording.calls, self.recording.commands

    def calls(self, op: Op) -> Column:
        return np.flatnonzero(is_any(self._calls.op, op))

    def made_by(self, calls: Column) -> list[int]:
        """The commands of these calls."""
        work = is_any(self._commands.role, Role.WORK)
        return np.flatnonzero(np.isin(self._commands.call, calls) & work).tolist()

    @cached_property
    def launches(self) -> Column:
        """The calls that launched a kernel."""
        return self._commands.call.compress(is_any(self._commands.phase, Phase.KERNEL))

    def transfers(self, phase: Phase) -> Column:
        """The calls that move data one way. A map is an upload until a kernel has been launched."""
        calls = self._calls
        maps = [row for row, name in enumerate(self.recording.names) if "Map" in name]
        is_early = np.arange(len(calls)) < self.launches.min(initial=len(calls))
        is_map = np.isin(calls.name, maps) & (is_early == (phase == Phase.UPLOAD))
        return np.flatnonzero((is_any(calls.phase, phase) | is_map) & (calls.error == 0))

    def bytes(self, calls: Column) -> int:
        return int(self._calls.bytes[calls].clip(0).sum())

    @cached_property
    def _results(self) -> Column:
        """The downloads that follow a launch."""
        downloads = self.transfers(Phase.DOWNLOAD)
        return downloads.compress(downloads > self.launches.min(initial=len(self._calls)))

    def omission(self) -> str | None:
        """A hint, if the function leaves out something that a right result needs."""
        if self._ignored:
            return (
                f"The function never uses its argument {self._ignored}: the check passes its own."
            )
        if not len(self.launches):
            return "No kernel ran."
        if not len(self._results):
            return (
                "Nothing was downloaded after the launch. That takes .get(), or an enqueue_copy "
                "with the NumPy array first, as its destination."
            )
        return None

    def waits_for_downloads(self) -> None:
        downloads = self.made_by(self.transfers(Phase.DOWNLOAD))
        require(
            all(self.order.wait_for(download) for download in downloads),
            "the function returns while a download may still be on its way.",
            "Before it returns, something has to wait for each download, in every queue.",
        )

    def computes_on_device(self, nbytes: int) -> None:
        """Require that a result of this size came down after a kernel."""
        hint = "Return what the kernel computes, and not NumPy: that is what the exercise is about."
        require(len(self.launches), "the result is right, but no kernel ran.", hint)
        moved = self.bytes(self._results)
        require(
            moved >= nbytes,
            f"the result is right, but only {size(moved)} of its {size(nbytes)} were downloaded "
            "after a kernel.",
            hint,
        )

    @cached_property
    def stalls(self) -> list[Wait]:
        """The waits between launches that leave the device little or nothing to go on with."""
        launched, enqueued = self._calls.start[self.launches], self._calls.start
        stalls = []
        for wait in self.order.waits:
            awaited = enqueued[self._commands.call[wait.ended.bit_length() - 1]]
            done, due = np.searchsorted(launched, [awaited, wait.start], side="right")
            if 0 < due < len(launched) and due - done < _QUEUED_BEHIND:
                stalls.append(wait)
        return stalls

    def waits_at_end(self, hint: str) -> None:
        starts = [wait.start for wait in self.stalls]
        stops = len(set(np.searchsorted(self._calls.start[self.launches], starts)))
        problem = f"the result is right, but the host waits after {stops:,} of its launches."
        require(not stops, problem, hint)

    def at_most(self, limit: int, rows: Column, what: str, hint: str) -> None:
        problem = f"the result is right, but it took {len(rows):,} {what}, where {limit} would do."
        require(len(rows) <= limit, problem, hint)

    def moves_at_most(self, limit: int, phase: Phase, hint: str) -> None:
        moved = self.bytes(self.transfers(phase))
        problem = (
            f"the result is right, but it {phase.label}s {size(moved)}, "
            f"where {size(limit)} would do."
        )
        require(moved <= limit, problem, hint)
