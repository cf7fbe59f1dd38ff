"""The `lines` table: the ledger by source line."""

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import sum_by
from offload_nb.analysis.formatting import source_lines
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import (
    frame,
    integers,
    millis,
    phase_columns,
    stated,
    texts,
)
from offload_nb.model import MISSING, Phase, Recording, Site
from offload_nb.model.columns import Column

_Label = tuple[str | None, int | None, str | None]  # file, line and source
_NO_LINE: _Label = (None, None, "calls with no source line")


def lines_table(run: RunLedger) -> pd.DataFrame:
    recording, ledger = run.recording, run.ledger
    stride = len(recording.sites) + 1
    # Row 0 gathers what has no site.
    on_lines = np.zeros((stride, len(Phase)), np.int64)
    for part in (ledger.plain_calls, ledger.wait_pieces):
        cells = (part.site + 1) * len(Phase) + part.phase
        on_lines += sum_by(cells, part.ns, on_lines.size).reshape(on_lines.shape)

    (before, after), (start, end) = ledger.gap_sites, ledger.gap_bounds
    codes, pairs = pd.factorize((before + 1).astype(np.int64) * stride + after + 1)
    pair_ns = sum_by(codes, end - start, len(pairs))
    before, after = pairs // stride - 1, pairs % stride - 1
    inside = (before == after) & (before != MISSING)
    on_lines[before[inside] + 1, Phase.HOST] += pair_ns[inside]
    between = np.zeros((np.count_nonzero(~inside), len(Phase)), np.int64)
    between[:, Phase.HOST] = pair_ns[~inside]

    gaps = zip(before[~inside].tolist(), after[~inside].tolist(), strict=True)
    names = [_NO_LINE, *_line_labels(recording), *(_gap_label(recording, *gap) for gap in gaps)]
    return _frame(names, np.concatenate([on_lines, between]))


def _frame(names: list[_Label], ns: Column) -> pd.DataFrame:
    wall = ns.sum(axis=1)
    rows = np.argsort(-wall, kind="stable")[: np.count_nonzero(wall)]
    columns = {
        "file": texts(names[row][0] for row in rows),
        "line": integers(stated(names[row][1] for row in rows)),
        "source": texts(names[row][2] for row in rows),
        "wall_ms": millis(wall[rows]),
        **phase_columns(ns[rows]),
    }
    return frame(columns)


def _line_labels(recording: Recording) -> list[_Label]:
    files = {file: source_lines(text) for file, text in recording.sources.items()}

    def source(site: Site) -> str | None:
        lines = files.get(site.file, [])
        return lines[site.line - 1].strip() if 1 <= site.line <= len(lines) else None

    return [(site.file, site.line, source(site)) for site in recording.sites]


def _gap_label(recording: Recording, before: int, after: int) -> _Label:
    first, second = (None if row == MISSING else recording.sites[row] for row in (before, after))
    if first and second and first.file == second.file:
        return first.file, None, f"between lines {first.line} and {second.line}"
    if first and second:
        return None, None, f"between {first.label} and {second.label}"
    if first:
        return first.file, None, f"after line {first.line}"
    if second:
        return second.file, None, f"before line {second.line}"
    return None, None, "host code"
