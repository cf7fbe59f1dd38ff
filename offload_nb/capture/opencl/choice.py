"""Which recorder to use."""

import os
from dataclasses import dataclass

from offload_nb.errors import OffloadError, OptionError

VARIABLE = "OFFLOAD_NB_RECORDER"
BACKENDS = ("native", "portable")


@dataclass(frozen=True)
class Choice:
    recorder: str
    note: str | None = None  # why it is not the native one, if nobody asked for that


def choose() -> Choice:
    """The recorder that the environment asks for, or else the best one that works.

    Choosing starts no driver.
    """
    wanted = os.environ.get(VARIABLE, "").strip().lower()
    if wanted and wanted not in BACKENDS:
        raise OptionError(
            f"{VARIABLE} is {os.environ[VARIABLE]!r}. Set it to native or portable, or unset it."
        )
    if wanted == "portable":
        return Choice("portable")
    from offload_nb.capture.opencl import native

    reason = native.unavailable()
    if reason is None:
        return Choice("native")
    reason = reason.rstrip(".")
    if wanted == "native":
        raise OffloadError(
            f"{VARIABLE} asks for the native recorder, which cannot be used: {reason}. "
            f"Unset {VARIABLE} to use the portable one, or run `offload-nb doctor`."
        )
    return Choice("portable", f"The native recorder cannot be used: {reason}.")
