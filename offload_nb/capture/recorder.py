"""What the session asks of a recorder, and what it shares with all of them."""

import sys
import threading
import time
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from offload_nb.model import Recording

if sys.platform == "win32":
    now = time.perf_counter_ns
else:
    now = partial(time.clock_gettime_ns, time.CLOCK_MONOTONIC)
"""The host's clock. Recorders in C read the same one."""

PARENTS_VARIABLE = "OFFLOAD_NB_PARENTS"
"""Lists the recording processes that a child reports to. Our own helpers get it empty."""


class Threads:
    """The rows of `Recording.threads`. The thread that starts the recording has the first."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._rows: dict[tuple[int, str | None], int] = {}
        self.row(threading.get_ident(), threading.current_thread().name)

    def has(self, ident: int, name: str | None) -> bool:
        """Whether `row` would give one that is there already."""
        row = self._rows.get((ident, None))
        return (ident, name) in self._rows or (row is not None and self._is_unnamed(row))

    def _is_unnamed(self, row: int) -> bool:
        return self.names[row] == f"thread {row}"

    def row(self, ident: int, name: str | None = None) -> int:
        """By `threading.get_ident()`, and by name if the thread is known to be Python's.

        A new thread can inherit the ident of one that has ended, but hardly its name too.
        """
        if (ident, name) not in self._rows:
            row = self._rows.get((ident, None))
            if row is not None and self._is_unnamed(row):
                self.names[row] = name or self.names[row]
            else:
                row = len(self.names)
                self.names.append(name or f"thread {row}")
            self._rows[ident, name] = self._rows[ident, None] = row
        return self._rows[ident, name]


@dataclass(frozen=True)
class Timebase:
    """The instants of one recording, by `now`, and its threads."""

    origin: int
    code_end: int  # the final wait began
    end: int
    threads: Threads

    @property
    def wall_ns(self) -> int:
        return self.end - self.origin


class Recorder(Protocol):
    """One source of rows. It is made first, and does there whatever is slow.

    Interrupts are deferred during `start` and `stop`, so these must never wait for a device.
    """

    def start(self) -> None:
        """Begin to record. The time origin is taken once every recorder has."""

    def wait(self) -> None:
        """Wait for the work in flight, in a call with `Flag.FINAL`. It must be interruptible."""

    def stop(self) -> None:
        """Stop recording. It is called once for each `start`, even one that failed."""

    def recording(self, timebase: Timebase) -> Recording:
        """What it saw, with instants from the origin, and the shared rows of threads.

        Sites have Python's own file names. Its estimated cost is in the overhead columns of its
        calls, which the ledger leaves out, and `overhead_ns` is the rest.
        """


class Silent:
    """A recorder that is switched off."""

    def start(self) -> None:
        pass

    def wait(self) -> None:
        pass

    def stop(self) -> None:
        pass

    def recording(self, timebase: Timebase) -> Recording:
        return Recording()


def cut_note(at_ns: int, calls: int, why: str = "max_calls") -> str:
    return (
        f"The recording was cut at {at_ns / 1e6:,.1f} ms, after {calls:,} calls ({why}). "
        "The program ran on unrecorded, and that time counts as other."
    )
