from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offload_nb.model import MISSING, Phase, Process
from offload_nb.views.trace import breakdown
from offload_nb.views.trace.lanes import MAX_LANES, stack
from offload_nb.views.trace.selection import Selection
from offload_nb.views.trace.timeline import Timeline
from offload_nb.views.trace.tracks import Track
from tests.build import MS, Builder, analysis_of
from tests.views.examples import allocating, crowded, many, serial

PAIRS = st.lists(st.tuples(st.integers(0, 200), st.integers(0, 60)), min_size=1, max_size=30)


@given(PAIRS)
def test_stacking_uses_the_fewest_levels_on_which_nothing_overlaps(pairs):
    start, length = np.array(sorted(pairs)).T
    end = start + length + 1
    level = stack(start, end, max_levels=100)
    for a, b in combinations(range(len(start)), 2):
        assert level[a] != level[b] or end[a] <= start[b]
    assert level.max() + 1 == max(((start <= t) & (t < end)).sum() for t in start)


@given(PAIRS, st.integers(0, 2000), st.integers(1, 4000), st.integers(1, 12))
def test_binning_loses_no_span_and_no_time(pairs, first, width, columns):
    gap, length = np.array(pairs).T
    end = np.cumsum(gap + length)
    start = end - length
    edges = np.linspace(first, first + width, columns + 1).astype(np.int64)
    pieces = Track(np.arange(len(start)), start, end).binned(edges)

    visible = (end >= first) & (start <= first + width)
    assert (pieces.size.sum(), pieces.busy.sum()) == (visible.sum(), length[visible].sum())
    assert len(pieces.size) <= 2 * columns + 3
    long = visible & (length > width / columns + 1)
    assert set(np.flatnonzero(long)) <= set(pieces.first[pieces.size == 1])


def test_a_frame_of_a_long_trace_is_small_and_keeps_the_ledger():
    run = analysis_of(many(20_000)).run
    timeline = Timeline(run)
    ledger = timeline.frame((0, timeline.end_ns), 100)["lanes"][0]
    assert not ledger["exact"]
    assert len(ledger["start"]) < 1_000
    assert np.bincount(ledger["phase"], ledger["busy"], len(Phase)).tolist() == list(run.phase_ns)


def test_binned_pieces_have_a_line_only_if_all_their_spans_are_on_it():
    run = analysis_of(many(20_000)).run
    timeline = Timeline(run)
    window = (0, timeline.end_ns)
    assert (timeline.frame(window, 50)["lanes"][-1]["site"] == MISSING).all()
    queue = timeline.frame(window, 50, Selection(site=1))["lanes"][-1]
    assert queue["busy"][queue["site"] == 1].sum() == run.device_ns[run.command_site == 1].sum()


def test_the_last_lane_takes_the_queues_that_are_too_many():
    lanes = [lane for lane in Timeline(analysis_of(crowded(40)).run).lanes if lane.kind == "queue"]
    assert (len(lanes), lanes[-1].label) == (MAX_LANES, "9 queues")
    assert sum(len(lane.spans) for lane in lanes) == 42


@pytest.mark.parametrize("recording", [serial(), crowded(), many(500)])
@pytest.mark.parametrize("metric", ["wall", "busy"])
def test_the_breakdowns_of_two_halves_add_up_to_the_phases_table(recording, metric):
    run = analysis_of(recording).run
    cut = run.wall_ns // 3
    halves = [breakdown.within(run, *w, metric)[metric] for w in ((0, cut), (cut, run.wall_ns))]
    assert np.sum(halves, axis=0) == pytest.approx(breakdown.whole(run)[metric])


def test_a_window_clips_the_spans_at_its_edges():
    times = breakdown.within(analysis_of(serial()).run, 10 * MS, 25 * MS, "busy")["busy"]
    assert (times[Phase.UPLOAD], times[Phase.KERNEL], sum(times)) == (10 * MS, 5 * MS, 15 * MS)


def test_the_memory_lane_has_the_bytes_in_use_whatever_is_selected():
    timeline = Timeline(analysis_of(allocating()).run)
    steps = timeline.frame((0, 100 * MS), 100, Selection(site=0))["lanes"][-1]
    assert (timeline.lanes[-1].kind, timeline.lanes[-1].peak) == ("memory", 128 << 20)
    assert (steps["start"] // MS).tolist() == [10, 40, 70]
    assert (steps["end"] // MS).tolist() == [40, 70, 100]
    assert (steps["bytes"] >> 20).tolist() == [32, 128, 96]


def test_a_process_gives_its_memory_back_when_it_exits():
    b = Builder()
    b.allocate((0, 10), 100, thread=1, process=1)
    b.allocate((30, 40), 70, thread=2, process=2)
    processes = (Process(), Process(1, end_ns=20), Process(2))
    run = analysis_of(b.recording(wall=60, processes=processes)).run
    steps = Timeline(run).frame((0, 60), 60)["lanes"][-1]
    assert (steps["start"].tolist(), steps["bytes"].tolist()) == ([10, 20, 40], [100, 0, 70])
    assert run.peak_bytes == 100


def test_a_brief_peak_of_memory_survives_binning():
    b = Builder()
    for i in range(100):
        buffer = b.allocate((10 * i, 10 * i + 1), 999 if i == 37 else 8)
        b.free(buffer, (10 * i + 2, 10 * i + 3))
    timeline = Timeline(analysis_of(b.recording(wall=1000)).run)
    assert timeline.frame((0, 1000), 4, exact_spans=0)["lanes"][-1]["bytes"].tolist() == [
        8,
        999,
        8,
        8,
    ]


@pytest.mark.parametrize(
    "recording", [serial(), replace(allocating(), unmeasured=(Phase.ALLOCATE,))]
)
def test_without_recorded_allocations_there_is_no_memory_lane(recording):
    assert "memory" not in [lane.kind for lane in Timeline(analysis_of(recording).run).lanes]
