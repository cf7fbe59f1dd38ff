"""Our hold on CUPTI, which all recordings that overlap share."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from offload_nb.capture.cuda import _journal, cupti, driver, frameworks, journal, nvtx
from offload_nb.capture.cuda.library import Unavailable
from offload_nb.capture.cuda.wrapping import wrap
from offload_nb.capture.recorder import now

_LONGEST_NAP_S = 0.001
_PATIENCE_NS = 200_000_000


class Attachment:
    """Making one raises `Unavailable`, or else records until `release`.

    `give_way` is called with the name of another profiler, just before that one starts.
    """

    def __init__(self, give_way: Callable[[str], None]) -> None:
        if other := frameworks.active_profiler():
            raise Unavailable(f"{other} is using CUPTI. Record outside it.")
        self.cupti = cupti.load()
        nvtx.offer(self.cupti.path)
        self._ended_threads: list[threading.Thread] = []
        self._first_buffer = _journal.progress()[0]
        with ExitStack() as undo:
            _journal.open()
            undo.callback(_journal.close)
            undo.callback(self.cupti.release)
            self.cupti.subscribe()
            self.has_callbacks = self.cupti.has_callbacks
            self.configure(limit=0, sync=False)
            self.cupti.enable()
            for target, name in frameworks.COMPILERS.items():
                wrap(undo, target, partial(_Timed, journal.COMPILER_IDS[name]))
            for target, name in frameworks.PROFILERS.items():
                wrap(undo, target, partial(_after, partial(give_way, name)))
            wrap(undo, "threading:Thread._delete", partial(_after, self._note_thread))
            self.release = undo.pop_all().close

    def configure(self, limit: int, sync: bool) -> None:
        _journal.configure(limit, sync, not self.has_callbacks)

    def _note_thread(self) -> None:
        self._ended_threads.append(threading.current_thread())

    def threads(self) -> list[threading.Thread]:
        """All of Python's that may have made a call."""
        return [*self._ended_threads, *threading.enumerate()]

    def wait(self) -> None:
        """Wait until the commands so far have ended, which is when CUPTI gives their buffers back.

        That asks nothing of the driver, whose own waits would invalidate another thread's capture.
        Some buffers never come back: after a fault, or while another thread keeps filling them.
        So if it takes long, the driver is asked as well, from a thread that we can abandon.
        """
        began, lent = now(), _journal.progress()[0]
        helper: threading.Thread | None = None
        while _journal.outstanding(self._first_buffer, lent):
            is_last_try = helper is not None and not helper.is_alive()
            self.cupti.flush()
            if is_last_try or not _journal.outstanding(self._first_buffer, lent):
                return
            waited_ns = now() - began
            if helper is None and waited_ns > _PATIENCE_NS and not _journal.progress()[2]:
                helper = threading.Thread(target=driver.synchronize, daemon=True)
                helper.start()
            time.sleep(min(waited_ns / 1e9 / 100, _LONGEST_NAP_S))


class _Timed:
    """Records a block as a call of one of `journal.OWN_FUNCTIONS`.

    As a generator, it would have contextlib's frames on that call's stack.
    """

    def __init__(self, function: int) -> None:
        self._function, self._start = function, now()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        _journal.add_call(self._function, self._start)


@contextmanager
def _after(act: Callable[[], None]) -> Iterator[None]:
    act()
    yield
