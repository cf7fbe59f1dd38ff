"""What a comparison may claim: rates and sizes, cold points, failures, and rows that look alike."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import offload_nb as onb
from offload_nb.model import (
    ComparisonData,
    MergedData,
    MergedProcess,
    Op,
    Phase,
    Run,
    TraceData,
    Variant,
)
from offload_nb.views.comparison.page import ComparisonPage
from tests.analysis.shorthand import ms
from tests.build import MS, Builder
from tests.synthetic import recording, trace
from tests.views.groups import swept

ONCE = {"repeat": 1, "warmup": 0}


def sweep_of(points, metric="wall"):
    """Each point is its parameters and its runs."""
    variants = (
        Variant(", ".join(f"{k}={v}" for k, v in params.items()), TraceData(tuple(runs)), params)
        for params, runs in points
    )
    return onb.Comparison(ComparisonData(tuple(variants), metric))


def test_all_of_a_row_comes_from_the_run_with_the_median_metric():
    runs = [Run(recording(k, host), bytes=8e6) for k, host in [(1, 20), (2, 30), (8, 1)]]
    comparison = sweep_of([({"n": 1}, runs)], "kernel")
    row = comparison.table.iloc[0]
    assert (row.metric_ms, row.kernel_ms, row.wall_ms, row.kernel_gb_per_s) == (2, 2, 32, 4)
    assert comparison.traces[0].wall_ms == 32
    assert "Median of 3 runs by kernel time" in str(comparison.traces[0])


def test_a_rows_trace_keeps_its_run_when_saved_or_pickled_alone(tmp_path):
    runs = [Run(recording(k, host)) for k, host in [(1, 20), (2, 30), (8, 1)]]
    (row,) = sweep_of([({"n": 1}, runs)], "kernel").traces
    row.save(tmp_path / "row")
    for reopened in (onb.load(tmp_path / "row"), pickle.loads(pickle.dumps(row))):
        assert (reopened.wall_ms, str(reopened)) == (32, str(row))
    assert onb.compare(row, row).traces[0].wall_ms == 21


@pytest.mark.parametrize(("metric", "best"), [("kernel_gb_per_s", 3), ("kernel", 2)])
def test_unlike_sizes_are_judged_by_rate_with_a_best_for_each(metric, best):
    times = {("a", 1): 2, ("a", 100): 50, ("b", 1): 1, ("b", 100): 25}
    points = [
        ({"v": v, "n": n}, [Run(recording(time), bytes=n * 1e6)]) for (v, n), time in times.items()
    ]
    comparison = sweep_of(points, metric)
    assert comparison.best.name == best
    assert comparison.verdict.startswith(
        "v=b, n=100 has the highest rate over kernel time, 4.00 GB"
    )
    assert comparison.verdict.endswith("Best for each size: v=b at n=1; v=b at n=100.")
    assert list(comparison.table.speedup) == ([1, 4, 2, 8] if best == 3 else [1, 0.04, 2, 0.08])
    assert ("(best)" in str(comparison)) == (best == 3)


def test_a_rate_needs_the_work():
    with pytest.raises(onb.OffloadError, match="bytes="):
        onb.sweep(lambda n: 1 / 0, {"n": [1]}, metric="wall_gb_per_s", flops=1)
    with pytest.raises(onb.OffloadError, match="flops="):
        onb.compare(trace(1), trace(2), metric="wall_gflop_per_s")


@pytest.mark.parametrize("warmed", [False, True])
def test_a_first_point_that_compiles_is_not_ranked(warmed):
    b = Builder()
    b.build(ms(10, 37))
    b.finish(b.queue(), ms(37, 38))
    first = [Run(b.recording(), warmup=warmed), *[Run(recording(0.5))] * warmed]
    comparison = sweep_of([({"n": 1}, first), ({"n": 2}, [Run(recording(1))])])
    assert ("n=1 paid for compiling" in comparison.verdict) != warmed
    assert pd.isna(comparison.table.speedup[1]) != warmed


@pytest.mark.parametrize(
    ("interleave", "order"), [(False, [1, 1, 1, 0, 2, 2, 2]), (True, [1, 0, 2, 1, 2, 1, 2])]
)
def test_interleaving_takes_the_points_in_turn(interleave, order):
    seen = []
    comparison = onb.sweep(
        lambda n: (seen.append(n), 1 / n), {"n": [1, 0, 2]}, repeat=2, interleave=interleave
    )
    assert seen == order
    assert list(comparison.traces[2].runs.warmup) == [True, False, False]


def test_an_interrupt_keeps_the_interleaved_runs():
    turns = iter(range(3))

    def work(n):
        if next(turns, None) is None:
            raise KeyboardInterrupt

    comparison = onb.sweep(work, {"n": [1, 2]}, warmup=0, interleave=True)
    assert [len(t.runs) for t in comparison.traces] == [2, 1]


def test_values_that_print_alike_are_numbered():
    axes = {"f": [lambda: 0, lambda: 1], "x": [np.zeros(2), np.ones(2)], "n": [1000, int("1000")]}
    comparison = onb.sweep(lambda f, x, n: None, axes, **ONCE)
    assert list(comparison.table.param_f.unique()) == ["<lambda>#1", "<lambda>#2"]
    assert set(comparison.table.param_n) == {1000}
    assert [p.name for p in ComparisonPage(comparison._analysis).parameters] == ["f", "x"]


def test_the_magic_names_traces_and_values_by_their_variables(shell):
    shell.run_cell("naive, tiled = (lambda: 0), (lambda: 1)")
    for line in (
        "-v before pass",
        "-v after pass",
        "-v s --interleave --sweep f=[naive,tiled] f()",
    ):
        shell.run_cell(f"%offload_time -q {line}").raise_error()
    names = shell.user_ns
    assert list(onb.compare(names["before"], names["after"]).table.label) == ["before", "after"]
    assert list(names["s"].table.param_f) == ["naive", "tiled"]


def test_a_failed_first_point_passes_on_the_baseline_and_leaves_the_axis():
    comparison = swept(lambda n: {"k": n} if n else "ValueError", n=[0, 1, 10, 100])
    assert list(comparison.table.speedup[1:3]) == [1, pytest.approx(2 / 11)]
    assert "so the baseline is n=1" in comparison.notes[0]
    assert ComparisonPage(comparison._analysis).curves["x"][1:] == pytest.approx([0, 0.5, 1])


def test_failures_have_their_line_and_lead_when_all_fail(shell, tmp_path):
    shell.run_cell("%%offload_time -q -v s --sweep n=[1,2]\ndef f():\n    return 1 / 0\nf()")
    shell.user_ns["s"].save(tmp_path / "s.offload")
    comparison = onb.load(tmp_path / "s.offload")
    assert comparison.verdict.startswith("All 2 points failed at In[")
    assert "]:3: ZeroDivisionError" in comparison.verdict
    frames = [frame.split("]:")[1] for frame in comparison.table.traceback[0].splitlines()]
    assert frames == ["4 in <module>: f()", "3 in f: return 1 / 0"]
    assert str(comparison).count("in f: return 1 / 0") == 1


def test_a_mistyped_kernel_leads_the_view_with_the_names_that_exist():
    data = swept(lambda n: {"step": n / 10}, n=[1, 100, 1000])._data
    page = ComparisonPage(onb.Comparison(replace(data, metric="kernel:stop"))._analysis)
    assert page.verdict.endswith("Choose from step.")


def test_notes_that_differ_only_in_figures_appear_once():
    points = [({"n": n}, [Run(recording(n, overhead_ns=n * MS // 2))]) for n in (1, 30, 5000)]
    (note,) = sweep_of(points).notes
    assert note.endswith("(The figures are those of n=1.)")


def test_the_recorders_cost_is_one_note_whether_or_not_it_is_shown_apart():
    b = Builder()
    b.call("clFinish", Op.OTHER, Phase.PROFILER, ms(0, 10))
    runs = [b.recording(20 * MS, overhead_ns=10 * MS), recording(20, overhead_ns=10 * MS)]
    notes = sweep_of([({"n": n}, [Run(run)]) for n, run in enumerate(runs)]).notes
    assert sum("own cost" in note for note in notes) == 1


def test_a_comparison_on_a_busy_machine_may_be_noise():
    b = Builder()
    b.sample(ms(0, 100), 1, running=50 * MS, ready=50 * MS)
    busy = onb.Trace(TraceData((Run(b.recording(100 * MS)),) * 5))
    assert "may be noise" in onb.compare(busy, trace(*[1] * 5)).verdict


def engines(*times):
    processes = (MergedProcess(f"e{i}", trace(*own)._data) for i, own in enumerate(times))
    return onb.MergedTrace(MergedData(tuple(processes), repeatable=True))


@pytest.mark.parametrize(
    ("slower", "said"),
    [
        ([9, 14, 15, 16, 8], "within the noise"),
        ([30], "too few runs"),
        ([14, 15, 16, 17, 18], "e1 is the straggler"),
    ],
)
def test_a_straggler_must_stand_out_from_the_noise(slower, said):
    merged = engines([10, 9, 12, 13, 10][: len(slower)], slower)
    assert said in merged.verdict
    assert merged.table.straggler.any() == ("is the" in said)


def test_equal_engines_seldom_have_a_straggler():
    random = np.random.default_rng(0)
    named = [engines(*random.lognormal(2, 0.4, (4, 5))).table.straggler.any() for _ in range(20)]
    assert sum(named) <= 2
