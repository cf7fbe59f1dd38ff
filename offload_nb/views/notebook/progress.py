"""A progress bar for long repeats and sweeps. It is drawn between runs, never during one."""

import html
import sys
import time
from typing import Any, Self

from offload_nb.analysis.formatting import plain
from offload_nb.views.notebook.display import current_kernel

DELAY_S = 1.0  # shorter work shows nothing
INTERVAL_S = 0.2


class Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._done = 0
        self._label = ""
        self._next_draw = time.monotonic() + DELAY_S
        self._handle: Any = None  # of the notebook's output
        self._on_terminal = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._handle is not None:
            self._handle.update({"text/html": "", "text/plain": ""}, raw=True)
        if self._on_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def advance(self) -> None:
        self.update(self._done + 1, self._label)

    def update(self, done: int, label: str) -> None:
        self._done, self._label = done, label
        if done < self._total and time.monotonic() >= self._next_draw:
            self._draw()
            self._next_draw = time.monotonic() + INTERVAL_S

    def _draw(self) -> None:
        caption = f"run {self._done + 1} of {self._total}  {plain(self._label)}".rstrip()
        if current_kernel() is not None:
            from IPython.display import display

            bar = f'<progress value="{self._done}" max="{self._total}"></progress>'
            bundle = {"text/html": f"{bar} {html.escape(caption)}", "text/plain": caption}
            if self._handle is None:
                self._handle = display(bundle, raw=True, display_id=True)
            else:
                self._handle.update(bundle, raw=True)
        elif sys.stderr.isatty():
            self._on_terminal = True
            bar = "#" * (20 * self._done // self._total)
            print(f"\r\x1b[K[{bar:<20}] {caption[:55]}", end="", file=sys.stderr, flush=True)
