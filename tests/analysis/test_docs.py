"""The manual names every column, timer and phase that the code has, and no other."""

import re
from pathlib import Path

import pytest

from offload_nb.analysis.tables.columns import PHASE_COLUMNS
from offload_nb.analysis.trace import TABLES, TraceAnalysis
from offload_nb.model import FAMILIES, Run, TraceData
from tests.analysis.shorthand import ms, offload
from tests.build import Builder

DOCS = Path(__file__).parents[2] / "docs"
ON_OTHER_PAGES = {"findings"}


def table_rows(page, section, header):
    """The cells of the Markdown table with this first heading, in this section."""
    text = (DOCS / page).read_text(encoding="utf-8").split(f"\n## {section}\n")[1]
    lines = text.split(f"\n| {header} |")[1].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def quoted(cell):
    return re.findall(r"`(.+?)`", cell)


@pytest.fixture(scope="module")
def trace():
    b = Builder()
    b.init(ms(0, 1))
    b.build(ms(1, 2))
    b.create_kernel(ms(2, 3))
    offload(b, b.queue(), at=3)
    return TraceAnalysis(TraceData((Run(b.recording(), flops=1, bytes=1),)))


@pytest.mark.parametrize("name", sorted(set(TABLES) - ON_OTHER_PAGES))
def test_columns(trace, name):
    cells = [row[0] for row in table_rows("tables.md", f"`{name}`", "Column")]
    listed = " ".join(quoted(" ".join(cells))).replace("<phase>_ms", " ".join(PHASE_COLUMNS))
    assert listed.split() == list(trace.table(name).columns)


def test_timers(trace):
    listed = [row[0] for row in table_rows("tables.md", "`timers`", "Timer")]
    assert listed == trace.table("timers")["name"].tolist()


def test_phases():
    rows = table_rows("ledger.md", "Phases", "Family")
    assert [(*quoted(row[0]), *quoted(row[1])) for row in rows] == [
        (family, phase.label) for family, phases in FAMILIES.items() for phase in phases
    ]
