"""What a rule yields."""

from dataclasses import dataclass, field

import numpy as np

from offload_nb.model import MISSING
from offload_nb.model.columns import Column

MIN_SHARE = 0.02
"""A finding worth less than this share of the wall time is not shown."""

NO_ROWS: Column = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """One thing to change. `calls` and `commands` are the rows of the recording behind it."""

    evidence: str  # what was seen, in whole sentences
    ns: int  # the estimated saving; for a warning, the time involved
    site: int = MISSING
    callers: tuple[int, ...] = ()  # the lines that led there, outwards; filled in by `detect`
    calls: Column = field(default_factory=NO_ROWS.copy)
    commands: Column = field(default_factory=NO_ROWS.copy)
    warning: bool = False
    case: str = ""  # chooses among the fixes of a rule that has several
    caveat: str = ""  # follows the fix
    rule: str = ""  # filled in by `detect`, as is the fix
    fix: str = ""
