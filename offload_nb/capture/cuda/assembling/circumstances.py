"""What is known of a recording besides its journal."""

from collections.abc import Mapping
from dataclasses import dataclass

from offload_nb.capture.options import Options
from offload_nb.model import Device


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    options: Options
    devices: Mapping[int, Device]  # by CUDA's ordinal
    threads: Mapping[int, tuple[int, str]]  # the ident and name of Python's, by system id
    own_thread: int
    final_wait: tuple[int, int] | None
    drained: bool  # no work was in flight at the start
    default_streams_busy: Mapping[int, bool]  # at the start, for each device where it is known
    has_callbacks: bool
    cupti: str
    frameworks: tuple[str, ...]
