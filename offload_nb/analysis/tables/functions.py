"""The `functions` table: the ledger by function."""

import numpy as np
import pandas as pd

from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import frame, integers, millis, phase_columns, texts
from offload_nb.model import MISSING, Phase
from offload_nb.model.columns import stated


def functions_table(run: RunLedger) -> pd.DataFrame:
    recording, tree = run.ledger.recording, run.call_tree
    ns, inclusive = tree.function_ns.copy(), tree.function_inclusive_ns
    wall = ns.sum(axis=1)
    rows = np.unique(recording.stacks.function)
    rows = rows[np.lexsort((-wall[rows], -inclusive[rows]))]
    if not run.host_time.sampled:
        ns[ns[:, Phase.HOST] == 0, Phase.HOST] = MISSING
    functions = [recording.functions[row] for row in rows]
    columns = {
        "name": texts(function.name for function in functions),
        "file": texts(function.file for function in functions),
        "line": integers(stated(function.line for function in functions)),
        "package": texts(function.package for function in functions),
        "wall_ms": millis(wall[rows]),
        "inclusive_ms": millis(inclusive[rows]),
        **phase_columns(ns[rows]),
    }
    return frame(columns)
