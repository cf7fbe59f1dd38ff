"""What a rule yields."""

from dataclasses import dataclass, field

import numpy as np

from offload_nb.model import MISSING
from offload_nb.model.columns import Column


def _no_rows() -> Column:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """One thing to change. `calls` and `commands` are the rows of the recording behind it."""

    evidence: str  # what was seen, in whole sentences
    fix: str  # what to do about it, in pyopencl's terms
    ns: int  # the estimated saving; for a warning, the time involved
    site: int = MISSING
    calls: Column = field(default_factory=_no_rows)
    commands: Column = field(default_factory=_no_rows)
    warning: bool = False
    rule: str = ""  # filled in by `detect`
