"""Keeping our own frames out of the user's tracebacks."""

import os
import runpy
from pathlib import Path
from types import TracebackType

_OURS = (f"{Path(__file__).parent}{os.sep}", runpy.run_path.__code__.co_filename)


def users_frames(traceback: TracebackType | None) -> TracebackType | None:
    """The same traceback without the frames of offload_nb, or of the runner of scripts."""
    kept = []
    while traceback is not None:
        if not traceback.tb_frame.f_code.co_filename.startswith(_OURS):
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback
