"""`%offload_auto`: a recording around every cell."""

from typing import TYPE_CHECKING

from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

from offload_nb import interrupts

if TYPE_CHECKING:
    from offload_nb.running.record import RecordedBlock


class AutoTimer:
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._on = False
        self._recorder: RecordedBlock | None = None
        self._cell: str | None = None  # the text of the cell being recorded

    def switch(self, on: bool) -> None:
        if on != self._on:
            change = self._shell.events.register if on else self._shell.events.unregister
            change("pre_run_cell", self._before)
            change("post_run_cell", self._after)
            change("post_run_cell", self._clean_up)
        self._on = on
        if not on:
            self.cancel()

    def cancel(self) -> None:
        """Drop this cell's recording, as when the cell times itself."""
        if self._recorder is not None:
            self._recorder.__exit__(None, None, None)
            self._recorder = None

    def _before(self, info: ExecutionInfo) -> None:
        # Else this cell is run by one that is being recorded.
        if self._recorder is None or self._recorder._has_ended:
            with interrupts.deferred():
                from offload_nb.running.record import record

                self._cell, self._recorder = info.raw_cell, record().__enter__()

    def _ending(self, result: ExecutionResult | None) -> "RecordedBlock | None":
        """By its text, since IPython makes a new `info` if it is interrupted between steps."""
        info = result and result.info
        return self._recorder if not info or info.raw_cell == self._cell else None

    def _clean_up(self, result: ExecutionResult | None) -> None:
        """IPython goes on to this callback even if an interrupt cut `_after` short."""
        if recorder := self._ending(result):
            recorder._abandon()
            self._recorder = None

    def _after(self, result: ExecutionResult | None) -> None:
        if (recorder := self._ending(result)) is None:
            return
        error = None if result is None else result.error_in_exec
        interrupted = False
        try:
            recorder.__exit__(None, error, None)
        except KeyboardInterrupt:  # IPython would report it as a fault of this callback
            interrupted = True
        if len(recorder._run.recording.calls):
            from offload_nb.magics.recent import remember

            remember(recorder.trace)
            recorder.trace.show()
        if interrupted and result is not None:  # so that Run All stops here
            result.error_in_exec = KeyboardInterrupt()
            self._shell.showtraceback((KeyboardInterrupt, result.error_in_exec, None))
