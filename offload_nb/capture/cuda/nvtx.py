"""A library's NVTX ranges reach CUPTI only if a variable names it before the first of them."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from offload_nb.capture.cuda import driver, frameworks, library

VARIABLE = "NVTX_INJECTION64_PATH"


def offer(cupti: Path) -> None:
    os.environ.setdefault(VARIABLE, str(cupti))


@cache
def prepare() -> None:
    """Name CUPTI as soon as a framework shows which one is right. This loads nothing."""
    if driver.is_installed():
        _offer_if_known()
        frameworks.on_import(_offer_if_known)


def _offer_if_known() -> None:
    if VARIABLE not in os.environ and frameworks.imported():
        with suppress(library.Unavailable):
            offer(library.find())
