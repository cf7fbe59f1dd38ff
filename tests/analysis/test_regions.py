"""Regions as a metric, in the report, and as evidence of warm-up."""

import pytest

from offload_nb.analysis import explain
from offload_nb.analysis.comparing.metrics import Metric
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Op, Phase, Recording, RegionTotal, State, Totals
from offload_nb.views import text
from tests.analysis.shorthand import ms
from tests.build import MS, analysis_of


def metric(b, wall=None):
    return Metric.parse("region:step").of(RunAnalysis(b.recording(wall and wall * MS)))


def remarks(b):
    return dict(explain.remarks(analysis_of(b.recording())))


def warmups(b, wall=None):
    return list(analysis_of(b.recording(wall and wall * MS)).table("regions")["warmup"])


def test_a_region_that_only_enqueues_is_ranked_with_its_work(b):
    q = b.queue()
    for at, run in [(0, ms(1, 50)), (2, ms(50, 100))]:
        b.launch(q, ms(at, at + 1), run)
        b.region("step", ms(at, at + 1))
    b.launch(q, ms(3, 4), ms(100, 130))
    b.finish(q, ms(4, 130))
    assert metric(b) == 100
    assert remarks(b)["outlived-region"].startswith(
        "Region step ended before the work that it enqueued, which took 98.0 ms more."
    )


def test_the_metric_leaves_out_the_profiler(b):
    b.call("trace work-groups", Op.BUILD, Phase.PROFILER, ms(0, 80))
    b.wait([b.launch(b.queue(), ms(80, 80), ms(80, 99))], ms(80, 100))
    b.region("step", ms(0, 100))
    assert metric(b, wall=120) == 20
    assert "outlived-region" not in remarks(b)


@pytest.mark.parametrize(
    ("state", "end", "expected"),
    [(State.COMPLETE, 60, 60), (State.COMPLETE, 1, None), (State.UNFINISHED, 60, None)],
)
def test_untimed_work_must_be_seen_to_end_inside_the_region(b, state, end, expected):
    b.wait([b.launch(b.queue(), ms(0, 1), state=state)], ms(1, 50))
    b.region("step", ms(0, end))
    assert metric(b, wall=60) == expected


def test_a_log_keeps_its_stated_totals():
    totals = Totals(regions=(RegionTotal("step", total_ns=3 * MS),) * 2)
    assert Metric.parse("region:step").of(RunAnalysis(Recording(totals=totals))) == 6


def test_recursive_activations_count_once_and_are_not_compared(b):
    b.build(ms(0, 70))
    b.wait([b.launch(b.queue(), ms(90, 90), ms(90, 100))], ms(90, 100))
    parent = MISSING
    for name, start in [("step", 0), ("step", 70), ("between", 80), ("step", 90)]:
        parent = b.region(name, ms(start, 100), parent=parent)
    assert metric(b) == 100
    assert not any(warmups(b))
    assert "regions" not in remarks(b)
    report = " ".join(text.report(analysis_of(b.recording())).split())
    assert "step In[1]:1 3 100 10.0 100 – compile 70.0, host 20.0" in report


@pytest.mark.parametrize("busy", ["kernel", "host", "profiler"])
def test_a_first_activation_that_does_more_is_no_warm_up(b, busy):
    q = b.queue()
    if busy == "kernel":
        b.wait([b.launch(q, ms(0, 0), ms(0, 64))], ms(0, 64))
    if busy == "profiler":
        b.call("trace work-groups", Op.BUILD, Phase.PROFILER, ms(0, 60))
    b.wait([b.launch(q, ms(64, 64), ms(64, 68))], ms(64, 68))
    b.region("step", ms(0, 64))
    b.region("step", ms(64, 68))
    assert warmups(b) == [False, False]
    assert remarks(b)["regions"].endswith("took 64.0 ms and the second 4.00 ms.")


@pytest.mark.parametrize(("first_bytes", "expected"), [(64, True), (1024, False)])
def test_a_slow_first_transfer_is_warm_up_only_if_it_is_no_larger(b, first_bytes, expected):
    q = b.queue()
    for span, size in [(ms(0, 64), first_bytes), (ms(64, 68), 64)]:
        b.upload(q, span, span, bytes=size, blocking=True)
        b.region("step", span)
    assert warmups(b) == [expected, False]
