"""The IPython magics. They parse, call and display; what they need is imported on first use."""

import sys
from typing import TYPE_CHECKING, Any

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
from offload_nb.magics.await_transformer import AWAITED, AwaitTransformer
from offload_nb.tracebacks import users_frames

if TYPE_CHECKING:
    from offload_nb.running.series import Outcome, Turns


@magics_class
class OffloadMagics(Magics):
    shell: InteractiveShell

    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self._auto = AutoTimer(shell)
        AwaitTransformer(shell).install()

    @no_var_expand
    @needs_local_scope
    @line_cell_magic
    def offload_time(
        self, line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None
    ) -> Any:
        with interrupts.deferred():
            from offload_nb.magics.timing import time_code
            from offload_nb.running.series import take

        self._auto.cancel()
        awaited, line = line.startswith(AWAITED), line.removeprefix(AWAITED)
        turns = time_code(self.shell, line, cell, local_ns, awaited=awaited)
        if awaited:
            return self._await(turns)
        outcome = None
        try:
            outcome = take(turns)
            return outcome.result()
        except BaseException as error:
            self._make_users(error, has_run=outcome is not None)
            raise  # a bare raise does not put this frame back

    async def _await(self, turns: "Turns[Outcome]") -> Any:
        from offload_nb.magics.awaiting import take_in_kernel

        outcome = None
        try:
            outcome = await take_in_kernel(turns)
            return outcome.result()
        except BaseException as error:
            self._make_users(error, has_run=outcome is not None)
            raise

    def _make_users(self, error: BaseException, *, has_run: bool) -> None:
        """A fault of our own keeps its frames, so that it can be reported."""
        if has_run or isinstance(error, OffloadError | SyntaxError | KeyboardInterrupt):
            error.__traceback__ = users_frames(error.__traceback__)
        if isinstance(error, OffloadError) and not (has_run and error.__traceback__):
            raise UsageError(str(error)) from None
        if isinstance(error, SyntaxError) and not has_run:
            _show_without_frames(self.shell, error)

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
        """Time every cell, and show a view under those that offloaded: %offload_auto on|off"""
        switch = line.partition("#")[0].strip()
        if switch not in ("on", "off"):
            raise UsageError("Say %offload_auto on, or %offload_auto off.")
        self._auto.switch(switch == "on")


def _show_without_frames(shell: InteractiveShell, error: SyntaxError) -> None:
    """IPython takes the error for one of running code, and would list its own way to the magic."""
    show: Any = shell.showsyntaxerror

    def show_ours(filename: str | None = None, running_compiled_code: bool = False) -> None:
        show(filename, running_compiled_code and sys.exception() is not error)

    def restore() -> None:
        vars(shell).pop("showsyntaxerror", None)
        shell.events.unregister("post_execute", restore)

    if "showsyntaxerror" not in vars(shell):
        vars(shell)["showsyntaxerror"] = show_ours
        shell.events.register("post_execute", restore)
