import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offload_nb.analysis.tables.workgroups import SLICES, balance, report_lines, table
from offload_nb.model import Recording
from offload_nb.views.text import report
from tests.build import MS, analysis_of
from tests.workgroups.build import recording_of

# Unit 0 runs two at once and then stops; unit 1 goes on alone; unit 2 pauses; unit 3 is idle.
LAUNCH = [
    (unit, start * MS, end * MS)
    for unit, start, end in [(0, 10, 14), (0, 12, 16), (1, 10, 30), (2, 10, 12), (2, 13, 15)]
]


def test_a_launch_worked_out_by_hand():
    row = balance(recording_of(LAUNCH)).iloc[0]
    assert row[["groups", "units", "units_used", "peak_in_flight"]].tolist() == [5, 4, 3, 4]
    assert row[["span_ms", "tail_ms", "balanced_ms"]].tolist() == [20, 15, 32 / 4]
    assert row[["min_ms", "median_ms", "max_ms"]].tolist() == [2, 4, 20]
    assert row.unit_busy == (0.3, 1, 0.2, 0)
    assert row.busy_share == pytest.approx(0.375)
    assert (row.in_flight[0], row.in_flight[-1]) == pytest.approx((3, 1))


def test_tables_keep_their_columns_when_empty():
    for make in (table, balance):
        empty, full = make(Recording()), make(recording_of(LAUNCH))
        assert empty.empty
        assert empty.dtypes.equals(full.dtypes)


def test_a_launch_cut_short_by_the_cap_has_only_its_counts():
    launches = balance(recording_of(LAUNCH, sizes=[9]))
    assert launches.iloc[0][["groups", "recorded"]].tolist() == [9, 5]
    assert launches.iloc[0]["units_used":].isna().all()
    assert report_lines(launches) == []


def test_the_report_tells_of_the_longest_launch_as_plain_text():
    quick = [(0, 40 * MS, 41 * MS)]
    text = " ".join(report(analysis_of(recording_of(LAUNCH, quick, name="k\x1b[2J"))).split())
    assert "k\\x1b[2J (the longest of 2 launches): 5 work-groups on 3 of 4 units" in text
    assert "about 8.00 ms (estimate)" in text
    assert "\x1b" not in text


groups = st.tuples(st.integers(0, 3), st.integers(0, 30), st.integers(1, 20))
launches = st.lists(st.lists(groups, min_size=1, max_size=8), min_size=1, max_size=4)


@given(launches)
def test_overlapping_launches_agree_with_counting_each_instant(launches):
    launches = [[(unit, start, start + ns) for unit, start, ns in groups] for groups in launches]
    for groups, row in zip(launches, balance(recording_of(*launches)).itertuples(), strict=True):
        running = np.zeros((4, 50), int)
        for unit, start, end in groups:
            running[unit, start:end] += 1
        running = running[:, min(g[1] for g in groups) : max(g[2] for g in groups)]
        level = running.sum(axis=0)
        assert row.peak_in_flight == level.max()
        assert row.unit_busy == pytest.approx((running > 0).mean(axis=1))
        assert row.tail_ms * MS == pytest.approx(np.argmax(2 * level[::-1] > level.max()))
        assert row.balanced_ms * MS == pytest.approx(level.sum() / level.max())
        assert row.in_flight == pytest.approx(level.repeat(SLICES).reshape(SLICES, -1).mean(axis=1))
