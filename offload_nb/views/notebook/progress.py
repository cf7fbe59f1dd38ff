"""A progress bar for long repeats and sweeps. It is drawn between runs, never during one."""

import threading
from typing import Any

from tqdm import tqdm

from offload_nb.analysis.formatting import plain
from offload_nb.views.notebook.display import current_kernel

DELAY_S = 1.0  # shorter work shows nothing
INTERVAL_S = 0.2


class Progress(tqdm):  # type: ignore[misc]
    monitor_interval = 0  # tqdm's own thread would draw during a run

    def __init__(self, total: int) -> None:
        in_kernel = current_kernel() is not None
        super().__init__(
            total=total,
            unit="run",
            file=_CellOutput() if in_kernel else None,
            disable=False if in_kernel else None,  # None: draw on a terminal alone
            position=0,  # whatever bars the user's code has open
            leave=False,
            delay=DELAY_S,
            mininterval=INTERVAL_S,
            miniters=0,
        )

    def advance_to(self, done: int, label: str) -> None:
        self.set_postfix_str(plain(label), refresh=False)
        self.update(done - self.n)


# tqdm's own lock is a multiprocessing one, after which the user could not choose a start method.
Progress.set_lock(threading.RLock())


class _CellOutput:
    """An output that shows the last text written. tqdm's widget would be saved in the notebook."""

    encoding = "utf-8"
    _handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        bundle = {"text/plain": text.strip()}
        if text and self._handle is not None:
            self._handle.update(bundle, raw=True)
        elif text.strip():
            self._handle = display(bundle, raw=True, display_id=True)
