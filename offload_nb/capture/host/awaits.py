"""Where a suspended coroutine stands: its frames are on no thread's stack for a sampler to find."""

import threading
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

from offload_nb.capture.sites import line_of
from offload_nb.capture.stacks import Frame
from offload_nb.model import MISSING

T = TypeVar("T")

frames: list[Frame] = []
"""Each place at which a followed coroutine has been suspended, and its callers."""

current = (0, MISSING)
"""The native id of the thread whose coroutine is suspended, and its row of `frames`."""

listeners: list[Callable[[int, int], None]] = []
"""They are told each change of `current`."""

_rows: dict[tuple[int, str, str, int, int], int] = {}


@types.coroutine
def followed(coroutine: Coroutine[Any, Any, T]) -> Generator[Any, Any, T]:
    """Await it. While it is suspended, samples that find none of the user's code go to its line."""
    resume: Callable[[Any], Any] = coroutine.send
    reply: Any = None
    while True:
        try:
            request = resume(reply)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        try:
            _announce(_row_of(coroutine))
            resume, reply = coroutine.send, (yield request)
        except BaseException as error:
            resume, reply = coroutine.throw, error
        finally:
            _announce(MISSING)


def _announce(row: int) -> None:
    global current
    current = threading.get_native_id(), row
    for listener in listeners:
        listener(*current)


def _row_of(awaited: Any) -> int:
    row = MISSING
    while live := getattr(awaited, "cr_frame", None) or getattr(awaited, "gi_frame", None):
        code, caller = live.f_code, row
        place = (code.co_filename, code.co_qualname, code.co_firstlineno, line_of(live))
        row = _rows.setdefault((caller, *place), len(frames))
        if row == len(frames):
            frames.append(Frame(None if caller == MISSING else frames[caller], *place))
        awaited = getattr(awaited, "cr_await" if hasattr(awaited, "cr_await") else "gi_yieldfrom")
    return row
