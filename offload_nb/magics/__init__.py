"""The IPython magics. They parse, call and display; what they need is imported on first use."""

from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import (
    Magics,
    cell_magic,
    line_cell_magic,
    line_magic,
    magics_class,
    needs_local_scope,
    no_var_expand,
)

from offload_nb import interrupts
from offload_nb.errors import OffloadError
from offload_nb.magics import flags
from offload_nb.magics.auto import AutoTimer
from offload_nb.tracebacks import users_frames


@magics_class
class OffloadMagics(Magics):
    shell: InteractiveShell

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._auto = AutoTimer(shell)

    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    def offload_time(
        self, line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None
    ) -> Any:
        with interrupts.deferred():
            from offload_nb.magics.timing import time_code

        self._auto.cancel()
        outcome = None
        try:
            outcome = time_code(self.shell, line, cell, local_ns)
            if outcome.error is not None:
                raise outcome.error
            return outcome.value
        except BaseException as error:
            # A fault of our own keeps its frames, so that it can be reported.
            if outcome or isinstance(error, OffloadError | SyntaxError | KeyboardInterrupt):
                error.__traceback__ = users_frames(error.__traceback__)
            if isinstance(error, OffloadError) and not (outcome and error.__traceback__):
                raise UsageError(str(error)) from None
            raise  # a bare raise does not put this frame back

    offload_time.__doc__ = flags.TIME.format_help()

    @no_var_expand
    @cell_magic
    def offload_log(self, line: str, cell: str) -> Any:
        with interrupts.deferred():
            from offload_nb.magics.timing import read_pasted_log

        try:
            return read_pasted_log(self.shell, line, cell)
        except OffloadError as error:
            raise UsageError(str(error)) from None

    offload_log.__doc__ = flags.LOG.format_help()

    @line_magic
    def offload_auto(self, line: str) -> None:
        """Time every cell, and show a view under those that used OpenCL: %offload_auto on|off"""
        switch = line.partition("#")[0].strip()
        if switch not in ("on", "off"):
            raise UsageError("Say %offload_auto on, or %offload_auto off.")
        self._auto.switch(switch == "on")
