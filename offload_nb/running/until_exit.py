"""Recording the rest of a process's life, for `offload-nb run` and OFFLOAD_NB_SHOW_TIME."""

import atexit
import importlib
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from offload_nb.errors import OffloadError
from offload_nb.running.record import RecordedBlock, record

if TYPE_CHECKING:
    from offload_nb.results.trace import Trace


class UntilExit:
    """Records from now on. At exit, after the program's threads have ended, calls `report`."""

    def __init__(self, recorder: RecordedBlock, report: Callable[["Trace"], None]) -> None:
        self.error: BaseException | None = None  # what ended the program, if the caller knows
        self._recorder = recorder
        self._report = report
        self._pid = os.getpid()
        # pandas imports this, and Python refuses to import it once the exit has begun.
        importlib.import_module("concurrent.futures.thread")
        recorder.__enter__()
        atexit.register(self._finish)

    def _finish(self) -> None:
        if os.getpid() != self._pid:
            return
        try:
            self._recorder.__exit__(None, self.error or getattr(sys, "last_value", None), None)
        except KeyboardInterrupt:
            print("Interrupted while waiting for unfinished work.", file=sys.stderr)
        if sys.stdout is not None and not sys.stdout.closed:
            sys.stdout.flush()
        self._report(self._recorder.trace)


def show_time_at_exit() -> None:
    def report(trace: "Trace") -> None:
        from offload_nb.views.text import timers_report

        print(timers_report(trace._analysis), file=sys.stderr)

    try:
        UntilExit(record(), report)
    except OffloadError as error:  # an import must not fail for the sake of a report
        print(f"OFFLOAD_NB_SHOW_TIME is ignored: {error}", file=sys.stderr)
