import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offload_nb as onb
from offload_nb.analysis.comparing.significance import differ, p_value
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import Op, Phase, PhaseTotal, Recording, Run, Totals, TraceData
from tests.build import Builder
from tests.synthetic import MS, recording, trace


def test_speedup_is_the_baselines_median_over_each_rows():
    before = trace(7, 7.1, 30, 6.9, 6.8, label="before")
    after = trace(1, 1.1, 0.9, 1.2, 0.8, label="after")
    comparison = onb.compare(before, after)
    table = comparison.table
    assert list(table.metric_ms) == [8, 2]
    assert list(table.kernel_ms) == [7, 1]
    assert list(table.speedup) == [1, 4]
    assert list(table.best) == [False, True]
    assert table.significant[1]
    assert comparison.best.label == "after"
    assert "after is 4.00× faster than before" in str(comparison)


@pytest.mark.parametrize("metric", ["kernel", "kernel:step"])
def test_metric_changes_the_ranking(metric):
    pair = trace(2, host_ms=1), trace(1, host_ms=9)
    assert onb.compare(*pair).best.name == 0
    assert list(onb.compare(*pair, metric=metric).table.speedup) == [1, 2]


def test_unknown_kernel_is_refused_with_the_known_ones():
    with pytest.raises(onb.OffloadError, match="Choose from step"):
        onb.compare(trace(1), trace(2), metric="kernel:stop")


def test_code_with_no_kernel_does_not_win_on_kernel_time():
    host_only = onb.Trace(TraceData((Run(Recording(wall_ns=MS)),)))
    assert list(onb.compare(trace(5), host_only, metric="kernel").table.best) == [True, False]


def test_too_few_runs_leave_significance_missing():
    comparison = onb.compare(trace(9, 9.1, 9.2), trace(1, 1.1, 1.2))
    assert comparison.table.significant.isna().all()
    assert "too few runs" in comparison.verdict


def test_failed_trace_is_never_best():
    failed = onb.Trace(TraceData((Run(recording(0.1), error="ValueError: no"),)))
    comparison = onb.compare({"slow": trace(5), "broken": failed})
    assert comparison.best.label == "slow"
    assert comparison.traces[1] is None
    assert pd.isna(comparison.table.wall_ms[1])
    assert "broken failed: ValueError: no" in str(comparison)


def test_logs_without_wall_time_are_ranked_by_busy_time_and_say_so():
    def log(ms):
        totals = Totals((PhaseTotal(Phase.KERNEL, ms * MS), PhaseTotal(Phase.SYNC, 50 * MS)))
        return onb.Trace(TraceData((Run(Recording(totals=totals)),)))

    comparison = onb.compare(log(6), log(2))
    assert list(comparison.table.speedup) == [1, 3]
    assert comparison.table[["wall_ms", "upload_ms"]].isna().all(axis=None)
    assert "busy time" in comparison.verdict


@pytest.mark.parametrize("arguments", [(), (trace(1),), (trace(1), "file")])
def test_compare_needs_traces(arguments):
    with pytest.raises(onb.OffloadError, match=r"(?i)trace"):
        onb.compare(*arguments)


@pytest.mark.parametrize("runs", [7, 40])
def test_false_alarms_are_rare_and_real_changes_are_found(runs):
    random = np.random.default_rng(1)

    def rate(change):
        pairs = random.normal(1, 0.05, (1000, 2, runs))
        return np.mean([differ(a, b * change) for a, b in pairs])

    assert rate(1) <= 0.07
    assert min(rate(0.8), rate(1.2)) >= 0.9


samples = st.lists(st.integers(0, 5), min_size=2, max_size=5)


@given(samples, samples)
def test_p_value_is_that_of_trying_every_split(first, second):
    ranks = list(pd.Series(first + second).rank())
    middle = len(first) * (len(ranks) + 1) / 2
    seen = abs(sum(ranks[: len(first)]) - middle)
    splits = [abs(sum(s) - middle) >= seen for s in itertools.combinations(ranks, len(first))]
    assert p_value(first, second) == pytest.approx(np.mean(splits))


def test_the_report_and_the_rates_leave_out_the_profilers_time():
    b = Builder()
    b.call("trace work-groups", Op.BUILD, Phase.PROFILER, (0, 80 * MS))
    kernel = b.launch(b.queue(), (80 * MS, 80 * MS), (80 * MS, 100 * MS))
    b.wait([kernel], (80 * MS, 100 * MS))
    probed = onb.Trace(TraceAnalysis(TraceData((Run(b.recording(), flops=1e9),))))
    comparison = onb.compare(probed, probed)
    assert list(comparison.table.wall_gflop_per_s) == [50, 50]
    header, row = (line.split() for line in str(comparison).splitlines()[1:3])
    assert (header[-2:], row[-1]) == (["GFLOP/s", "kernel"], "20.0")
    header, row = (line.split() for line in str(onb.merge([probed, probed])).splitlines()[1:3])
    assert (header[-2:], row[-3:]) == (["kernel", "profiler"], ["100.0", "20.0", "80.0"])


def test_a_tiny_difference_is_not_given_as_a_factor_of_one():
    assert " is under 1% slower than " in str(onb.compare(trace(1000), trace(1001)))
