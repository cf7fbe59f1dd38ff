"""Keeping Ctrl-C out of steps that must not be left half done."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import FrameType

# The handlers of timeouts and of termination often raise too.
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGALRM", "SIGTERM") if hasattr(signal, n)]


@contextmanager
def deferred() -> Iterator[None]:
    """A signal that comes during this block is handled when the block ends.

    It is for short steps, such as putting hooks in, and for imports: an interrupted one leaves
    half a package in `sys.modules`, which breaks the user's own later import of it.
    """
    if threading.current_thread() is not threading.main_thread():  # where handlers never run
        yield
        return
    handlers = {n: handler for n in _SIGNALS if callable(handler := signal.getsignal(n))}
    pending: dict[int, Callable[[], object]] = {}

    def hold(number: int, frame: FrameType | None) -> None:
        pending[number] = partial(handlers[number], number, frame)

    try:
        with ExitStack() as restore:
            for number, handler in handlers.items():
                restore.callback(signal.signal, number, handler)
                signal.signal(number, hold)
            yield
    finally:
        for handle in pending.values():
            handle()
