"""The tracer's life during one recording."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from offload_nb.capture.opencl.notes import listed
from offload_nb.capture.opencl.workgroups import harvest, support
from offload_nb.capture.opencl.workgroups.compiles import book_compiles
from offload_nb.capture.opencl.workgroups.support import NOT_BUILT, Method
from offload_nb.capture.options import Options
from offload_nb.errors import OffloadError
from offload_nb.model import MISSING, Phase, Recording, State
from offload_nb.model.columns import Column

_LARGEST_CAP = 100_000_000  # the tracer counts in 32 bits, and reserves addresses for them all

# As in tracer.h.
_CAPABILITY = np.dtype([("device", "S256"), ("driver", "S256"), ("method", "u8")])
_UNLISTED, _SUB_DEVICE = -1, -2

_Gathered = tuple[bytes, list[tuple[bytes, str | None, int, int]], list[bytes], bytes, bytes, int]


class Tracing:
    """`api` goes to the recorder's hooks; `finish` completes what they recorded.

    The first on a machine takes a few seconds to make, for the self-tests.
    """

    def __init__(self, options: Options) -> None:
        self._glob = options.workgroups if isinstance(options.workgroups, str) else "*"
        self._cap = min(int(options.max_workgroups), _LARGEST_CAP)
        self._process = os.getpid()
        self._gathered: _Gathered | None = None
        self._support: list[support.Support] = []
        self._refusals: dict[int, str | None] = {
            _UNLISTED: "a new process, in which devices are tested, did not find their device",
            _SUB_DEVICE: "sub-devices are not supported",
        }
        self.api: object | None = None
        if support.extension():
            from offload_nb.capture.opencl.workgroups import _tracer

            glob = self._glob.encode(errors="replace").replace(b"\0", b"\n")  # no name has either
            self.api = _tracer.start(glob, self._cap, self._capabilities())

    def _capabilities(self) -> bytes:
        try:
            known = support.listed()
        except OffloadError as failure:
            known, self._refusals[_UNLISTED] = [], str(failure)
        self._support = [support.support(facts) for facts in known]
        self._refusals |= enumerate(found.refusal for found in self._support)
        rows = [
            (facts.name.encode()[:255], facts.driver.encode()[:255], found.method)
            for facts, found in zip(known, self._support, strict=True)
        ]
        return np.array(rows, _CAPABILITY).tobytes()

    def gather(self, drained: bool) -> None:
        """Take the stamps, and free what was made. Unless all has ended, this can be slow."""
        if self.api is not None:
            from offload_nb.capture.opencl.workgroups import _tracer

            api, self.api = self.api, None
            self._gathered = _tracer.finish(api, drained)

    def finish(self, recording: Recording, row_of: Callable[[Column], Column]) -> Recording:
        """The recording, still on the devices' clocks, with its work-groups.

        `row_of` turns the numbers that the tracer was given into rows of its commands.
        """
        if os.getpid() != self._process:  # a forked child must not touch the parent's driver
            return recording
        self.gather(drained=not (recording.commands.state == State.UNFINISHED).any())
        if self._gathered is None:
            note = f"No work-groups were traced, because {NOT_BUILT}."
            return replace(recording, notes=(*recording.notes, note))
        launches, refusals, buffers, log, loads, seen = self._gathered
        traced = np.frombuffer(launches, harvest.TRACED).copy()
        traced["command"] = row_of(traced["command"])
        traced = traced[traced["command"] != MISSING]
        found = harvest.Harvest(recording.commands)
        found.add_stamp_buffers(
            traced, [np.frombuffer(buffer, harvest.STAMP) for buffer in buffers]
        )
        found.add_log(traced, np.frombuffer(log, harvest.POCL_GROUP), seen)

        totals = found.sizes.prod(axis=1)
        notes = [*self._refusal_notes(refusals), *self._loss_notes(recording, found)]
        if not len(traced) and not refusals:
            notes.append(self._no_match_note(recording))
        recording = replace(
            recording,
            commands=replace(recording.commands, groups=np.where(totals, totals, MISSING)),
            workgroups=found.workgroups(),
            notes=(*recording.notes, *notes),
            meta={**recording.meta, "workgroups": self._meta(traced, found)},
        )
        on_pocl = traced[traced["method"] == Method.POCL]
        return book_compiles(recording, on_pocl, np.frombuffer(loads, harvest.POCL_LOAD))

    def _meta(self, traced: Column, found: harvest.Harvest) -> dict[str, Any]:
        used = [s for s in self._support if s.method in traced["method"]]
        return {
            "resolution_ns": max((s.resolution_ns for s in used if s.resolution_ns), default=None),
            "unrecorded": found.over_cap,
        }

    def _refusal_notes(self, refusals: list[tuple[bytes, str | None, int, int]]) -> Iterator[str]:
        by_reason: dict[str | None, Counter[str]] = {}
        for kernel, reason, capability, launches in refusals:
            if capability == _UNLISTED:  # the next recording looks again
                support.LISTED.clear()
            reason = reason or self._refusals[capability]
            by_reason.setdefault(reason, Counter())[kernel.decode(errors="replace")] += launches
        for reason, kernels in by_reason.items():
            yield f"The work-groups of {_launches_of(kernels)} were not traced, because {reason}."

    def _loss_notes(self, recording: Recording, found: harvest.Harvest) -> Iterator[str]:
        for reason, rows in found.lost.items():
            kernels = Counter(recording.names[name] for name in recording.commands.name[rows])
            yield f"The work-groups of {_launches_of(kernels)} are missing, because {reason}."
        if found.over_cap:
            yield (
                f"{found.over_cap:,} work-groups ran unrecorded, beyond the cap of {self._cap:,}. "
                "Raise max_workgroups, or trace fewer kernels."
            )

    def _no_match_note(self, recording: Recording) -> str:
        commands = recording.commands
        names = [
            recording.names[n] for n in np.unique(commands.name[commands.phase == Phase.KERNEL])
        ]
        if not names or self._glob == "*":
            return "No work-groups were traced, because no OpenCL kernel was launched over a range."
        return (
            f"No work-groups were traced, because no kernel matches {self._glob!r}. "
            f"The kernels launched were: {listed(names)}."
        )


def _launches_of(kernels: Counter[str]) -> str:
    count = kernels.total()
    return f"{count:,} {'launch' if count == 1 else 'launches'} of {listed(kernels)}"
