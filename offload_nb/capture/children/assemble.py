"""Turn the children's journals into parts of one `Recording`."""

import os
import shlex
import signal
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from offload_nb.capture.children import descendants
from offload_nb.capture.children.descendants import Descendant
from offload_nb.capture.children.journal_file import JournalFile
from offload_nb.capture.children.symbols.builder import CompiledStackBuilder
from offload_nb.capture.children.symbols.stacks import CompiledStacks
from offload_nb.capture.opencl.native import platforms
from offload_nb.capture.opencl.native.assemble import Assembly
from offload_nb.capture.opencl.native.catalog import Catalog
from offload_nb.capture.opencl.native.journal import PrivateFlag
from offload_nb.capture.opencl.notes import listed
from offload_nb.capture.opencl.recorder import tidied
from offload_nb.capture.recorder import Timebase
from offload_nb.model import MISSING, Process, Recording, Role, State, Table
from offload_nb.model.numbering import Numbering

_ERRORS_OF_DAMAGE = (ValueError, IndexError, TypeError, OverflowError, MemoryError)


def assemble(
    journals: Sequence[JournalFile], watched: Sequence[Descendant], timebase: Timebase, limit: int
) -> list[Recording]:
    """A part for each journal. The first part has no rows, but their processes and notes."""
    children = [_Child(own, watched, timebase) for own in _by_process(journals)]
    processes, parts, unseen = [Process()], [], []
    noted_by: dict[str, list[str]] = defaultdict(list)
    for child in children:
        try:
            own = child.parts(len(processes), limit)
        except _ERRORS_OF_DAMAGE as error:
            note = descendants.damaged(child.name, error)
            parts.append(Recording(notes=(note,), unseen=("a child process",)))
            continue
        if own:
            processes.append(child.process)
            notes = [*(note for part in own for note in part.notes), *child.notes(own)]
            for note in dict.fromkeys(notes):
                noted_by[note].append(child.name)
            unseen += child.unseen()
            parts += own
    errors = [clock["error_ns"] for part in parts for clock in part.meta.get("clocks", ())]
    summary = Recording(
        processes=tuple(processes),
        notes=tuple(f"In {listed(who)}: {note}" for note, who in noted_by.items()),
        unseen=tuple(unseen),
        # Children run side by side, so this process waits for one of them at most.
        overhead_ns=max((part.overhead_ns or 0 for part in parts), default=None),
        meta={"clock_error_ns": max(errors)} if errors else {},
    )
    bare = (
        replace(part, notes=(), overhead_ns=None, meta={}) if part.calls else part for part in parts
    )
    return [summary, *bare]


def _by_process(journals: Sequence[JournalFile]) -> list[list[JournalFile]]:
    """A process has a journal for each program that it has run. The earliest process is first."""
    groups = defaultdict(list)
    for journal in sorted(journals, key=lambda each: each.tables["calls"]["start"][:1].tolist()):
        groups[int(journal.header["ticks_at_birth"]), int(journal.header["pid"])].append(journal)
    return [groups[key] for key in sorted(groups)]


class _Child:
    def __init__(
        self, journals: Sequence[JournalFile], watched: Sequence[Descendant], timebase: Timebase
    ) -> None:
        self._journals, self._timebase = journals, timebase
        header, arguments = journals[-1].header, journals[-1].arguments
        pid, born = int(header["pid"]), int(header["born_by"])
        first_call = min(int(j.tables["calls"]["start"].min(initial=2**62)) for j in journals)
        # Of several with one pid, it is the first that outlived this call.
        own = [each for each in watched if each.pid == pid and not 0 <= each.ended_at < first_call]
        seen = own[0] if own else Descendant(found_at=born)
        self._exited = header["exited_at"] != MISSING
        ended_at = seen.ended_at if own else int(header["exited_at"])
        has_ended = ended_at != MISSING and (
            ended_at <= timebase.end or not self._exited or header["exited_at"] <= timebase.end
        )
        self._end = min(ended_at, timebase.end) if has_ended else timebase.end
        status = int(header["exit_status"]) if self._exited else None
        if seen.status != MISSING:
            status = os.waitstatus_to_exitcode(seen.status)
        start = min(born, seen.found_at, first_call) - timebase.origin
        self.name = f"{Path(arguments[0]).name} {pid}"
        self.process = Process(
            pid=pid,
            command=shlex.join(arguments),
            start_ns=start if start >= 0 else None,
            end_ns=self._end - timebase.origin if has_ended else None,
            exit_status=status if has_ended else None,
            compiled=not header["has_python"],
            cpu_ns=int(header["cpu_ns"]) if has_ended and self._exited and start >= 0 else None,
        )

    def parts(self, row: int, limit: int) -> list[Recording]:
        """Empty if it made no call during the recording."""
        threads: Numbering[int] = Numbering()
        firsts = [int(j.tables["calls"]["start"].min(initial=self._end)) for j in self._journals]
        parts = []
        for journal, end in zip(self._journals, [*firsts[1:], self._end], strict=True):
            timebase = replace(self._timebase, code_end=end, end=min(end, self._end))
            if (part := self._part(journal, timebase, threads, limit)) is not None:
                calls = replace(part.calls, process=np.full(len(part.calls), row, np.int32))
                parts.append(replace(part, calls=calls))
        return parts

    def _part(
        self, journal: JournalFile, timebase: Timebase, threads: Numbering[int], limit: int
    ) -> Recording | None:
        header = journal.header
        snapshot = journal.between(timebase.origin, timebase.end)
        if not len(snapshot.calls):
            return None

        def thread(index: int) -> int:
            tid = int(snapshot.threads["tid"][index])
            name = self.name if tid == header["pid"] else f"{self.name} thread {threads[tid] + 1}"
            return timebase.threads.row(-tid, name)

        catalog = Catalog(snapshot, self._platforms(journal), thread, timebase)
        if isinstance(journal.stacks, CompiledStacks):
            catalog.stacks = CompiledStackBuilder(journal.stacks)
        shortage = f"its journal could not grow: {os.strerror(header['error'])}"
        assembly = Assembly(catalog, limit, int(header["cut_at"]))
        part = tidied(assembly.recording(shortage) if header["error"] else assembly.recording())
        if isinstance(catalog.stacks, CompiledStackBuilder):
            part = catalog.stacks.annotate(part)
        _check(part)
        return part

    @staticmethod
    def _platforms(journal: JournalFile) -> list[platforms.Platform]:
        return platforms.described(journal.header["platforms"][: journal.header["platform_count"]])

    def _blind_spots(self) -> Iterator[platforms.BlindSpot]:
        for journal in self._journals:
            yield from platforms.blind_spots_of(self._platforms(journal), saw_calls=True)

    def unseen(self) -> list[str]:
        is_cut = any(journal.header["error"] for journal in self._journals)
        spots = [spot.unseen for spot in self._blind_spots() if spot.unseen]
        return [*spots, *(["a child process"] if is_cut else [])]

    def notes(self, parts: Sequence[Recording]) -> Iterator[str]:
        yield from (spot.note for spot in self._blind_spots())
        if any(j.header["error"] and j.header["cut_at"] == MISSING for j in self._journals):
            yield "Its journal could not grow, so some of its last rows are missing."
        yield from self._unseen_start()
        unfinished = any(
            ((part.commands.state == State.UNFINISHED) & (part.commands.role == Role.WORK)).any()
            for part in parts
        )
        ending = self._ending(unfinished)
        if ending:
            lost = ", with commands that it had not waited for" if unfinished else ""
            yield f"The process {ending}{lost}."

    def _unseen_start(self) -> Iterator[str]:
        """Only where it could make the host seem decisive."""
        first, start = self._journals[0].tables["calls"][:1], self.process.start_ns
        if start is None or not (first["private_flags"] & PrivateFlag.BEGAN_UNSEEN.value).any():
            return
        start += self._timebase.origin
        if 2 * (int(first["start"][0]) - start) > self._end - start:
            yield (
                "The host time before the first call includes the start of the OpenCL drivers, "
                "which this ICD loader completes before the recorder can enter."
            )

    def _ending(self, unfinished: bool) -> str | None:
        """None for an ordinary end, as which a pool's SIGTERM to an idle worker counts."""
        status = self.process.exit_status
        if self.process.end_ns is None:
            return "was still running when the recording ended" if unfinished else None
        if status is None:
            return "ended by a signal or by _exit, and only its own parent was told which"
        if status in (0, -signal.SIGTERM) and not unfinished:
            return None
        if status >= 0:
            return f"exited with status {status}"
        names = {number.value: number.name for number in signal.Signals}
        return f"was killed by {names.get(-status, f'signal {-status}')}"


def _check(part: Recording) -> None:
    """Damage that leaves every position in range must not reach the analysis either."""
    from offload_nb.storage.integrity import check_recording, checked_table

    for table in vars(part).values():
        if isinstance(table, Table) and len(table):
            checked_table(table.columns(), type(table))
    threads = ("",) * (1 + int(max(part.calls.thread.max(), part.polls.thread.max(initial=0))))
    check_recording(replace(part, threads=threads))
