"""`%offload_auto`: a recording around every cell."""

from typing import TYPE_CHECKING

from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

if TYPE_CHECKING:
    from offload_nb.running.record import Recorder


class AutoTimer:
    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._on = False
        self._recorder: Recorder | None = None
        self._info: ExecutionInfo | None = None  # of the cell being recorded

    def switch(self, on: bool) -> None:
        if on != self._on:
            change = self._shell.events.register if on else self._shell.events.unregister
            change("pre_run_cell", self._before)
            change("post_run_cell", self._after)
        self._on = on
        if not on:
            self.cancel()

    def cancel(self) -> None:
        """Drop this cell's recording, as when the cell times itself."""
        recorder, self._recorder = self._recorder, None
        if recorder is not None:
            recorder.__exit__(None, None, None)

    def _before(self, info: ExecutionInfo) -> None:
        from offload_nb.running.record import record

        if self._recorder is None:  # else this cell is run by one that is being recorded
            self._info = info
            self._recorder = record().__enter__()

    def _after(self, result: ExecutionResult | None) -> None:
        if self._recorder is None or (result is not None and result.info is not self._info):
            return
        recorder, self._recorder = self._recorder, None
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
