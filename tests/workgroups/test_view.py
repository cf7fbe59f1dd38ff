"""What the page of a launch sends to the browser."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offload_nb.errors import OptionError
from offload_nb.views import wire
from offload_nb.views.workgroups.page import WorkgroupsPage, stack
from tests.build import analysis_of
from tests.workgroups.build import recording_of


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), st.integers(1, 12)), min_size=1))
def test_stacked_groups_never_overlap_and_take_no_spare_level(groups):
    unit, start, duration = np.array(groups).T
    level = stack(unit, start, start + duration)
    running = np.zeros((3, len(groups), 50), int)
    for i in range(len(groups)):
        running[unit[i], level[i], start[i] : start[i] + duration[i]] += 1
    assert running.max() == 1
    assert running.any(axis=2).sum(axis=1).tolist() == running.sum(axis=1).max(axis=1).tolist()


def test_a_page_holds_its_own_launch_from_its_own_start():
    second = [(0, 5000, 5100), (0, 5050, 5400), (3, 5010, 5020), (1, 5000, 5000)]
    page = WorkgroupsPage(analysis_of(recording_of([(0, 0, 9)], second, width=2)).run, 1)
    groups = page.groups()
    assert groups["start"].tolist() == [0, 50, 10, 0]
    assert groups["duration"].tolist() == [100, 350, 10, 0]
    assert groups["level"].tolist() == [0, 1, 0, 0]
    assert groups["shape"] == [2, 2, 1]
    assert page.summary()["busy"] == (1, 0, 0, 0.025)


def test_a_launch_cut_short_claims_no_balance():
    page = WorkgroupsPage(analysis_of(recording_of([(0, 0, 9)], sizes=[7])).run, 0)
    summary, _ = wire.pack(page.summary())
    assert "1 of its 7 work-groups" in summary["sentence"]
    assert (summary["busy"], summary["tail"], summary["balanced"]) == (None, None, None)


def test_an_untraced_command_has_no_page():
    with pytest.raises(OptionError, match="--workgroups"):
        WorkgroupsPage(analysis_of(recording_of([(0, 0, 9)])).run, 5)
