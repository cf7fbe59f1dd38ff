"""Running timed code that has a top-level `await`: on a terminal's loop, or on a kernel's."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import FrameType
from typing import Any, TypeVar

from IPython.core.interactiveshell import InteractiveShell

from offload_nb.errors import OptionError
from offload_nb.magics.await_transformer import loop_runs, uses_asyncio
from offload_nb.running.series import Turns, take_awaiting

T = TypeVar("T")


def runner(shell: InteractiveShell) -> Callable[[Coroutine[Any, Any, Any]], Any]:
    """What runs a coroutine to its end, for a magic that is not awaited."""
    if not shell.autoawait:
        raise OptionError("Top-level `await` is switched off. Run `%autoawait on`.")
    if not uses_asyncio(shell):
        return shell.loop_runner  # type: ignore[no-any-return]
    if loop_runs():
        raise OptionError(
            "The magic cannot `await` here, inside a plain function or another magic. Move it to "
            "the cell itself or to an `async def`, or use `with offload_nb.record():`."
        )
    return partial(_run_in_terminal, shell.loop_runner(_running_loop()))


async def _running_loop() -> asyncio.AbstractEventLoop:
    return asyncio.get_running_loop()


def _run_in_terminal(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, Any]) -> Any:
    """An interrupt stops the loop and not the task, which would go on under a later cell."""
    task = loop.create_task(_outcome(coroutine))
    try:
        value, error = loop.run_until_complete(task)
    except KeyboardInterrupt:
        if task.cancel():
            with suppress(asyncio.CancelledError):
                loop.run_until_complete(task)
        raise KeyboardInterrupt from None
    if error is not None:
        raise error
    return value


async def _outcome(coroutine: Coroutine[Any, Any, Any]) -> tuple[Any, BaseException | None]:
    """An error that passed through the loop would have asyncio's frames above the cell's."""
    try:
        return await coroutine, None
    except BaseException as error:
        return None, error


@contextmanager
def _handling_sigint(handler: Any) -> Iterator[Any]:
    """Gives the handler that it has set aside."""
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield None
        return
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield before
    finally:
        signal.signal(signal.SIGINT, before)


async def take_in_kernel(turns: Turns[T]) -> T:
    """A kernel interrupts an awaiting cell by cancelling its task, which acts only at an `await`.

    That holds for the user's code. The set-up, the check and the final wait can be interrupted.
    """
    loop = asyncio.get_running_loop()

    def interrupt(number: int, frame: FrameType | None) -> None:
        kernels_handler(number, frame)
        loop.call_soon_threadsafe(lambda: None)  # ipykernel 7 leaves the loop asleep

    async def wait_for(coroutine: Coroutine[Any, Any, Any]) -> Any:
        with _handling_sigint(interrupt if callable(kernels_handler) else kernels_handler):
            try:
                return await coroutine
            except asyncio.CancelledError as error:
                if (task := asyncio.current_task()) is None or not task.cancelling():
                    raise
                raise KeyboardInterrupt().with_traceback(error.__traceback__) from None

    with _handling_sigint(signal.default_int_handler) as kernels_handler:
        return await take_awaiting(turns, wait_for)
