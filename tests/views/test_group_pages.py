"""What the pages of comparisons and of merged processes tell a browser, and their static output."""

import base64
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import offload_nb as onb
from offload_nb.model import (
    ComparisonData,
    MergedData,
    MergedProcess,
    Phase,
    Run,
    TraceData,
    Variant,
)
from offload_nb.views import static, wire
from offload_nb.views.notebook import display
from tests import synthetic
from tests.build import MS, Builder
from tests.views import groups
from tests.views.examples import HOSTILE, log, many, serial, trace_of


def page_of(result):
    return display.page_of(result._analysis)


def pictures(html):
    encoded = re.findall(r"base64,([^\"]+)", html)
    return [ElementTree.fromstring(base64.b64decode(data)) for data in encoded]


def words_in(picture):
    return list(picture.itertext())


def changes_ms(changes):
    return {c["name"]: c["change"] and c["change"] / MS for c in wire.pack(changes)[0]}


def assert_shows(result):
    """Both outputs can be made, the first as strict JSON and the second within its room."""
    page = page_of(result)
    json.dumps(wire.pack([page.opening(), page.prepare(1.0)])[0], allow_nan=False)
    html = page.static_html()
    assert len(html.encode()) <= static.MAX_BYTES
    assert "<img src=x" not in html
    assert not re.search(r"\bnan\b", html)
    assert all(not picture.findall(".//{*}img") for picture in pictures(html))


def test_changes_come_largest_first_and_a_kernel_that_went_saves_all_its_time():
    changes = page_of(groups.pair()).summary()["changes"]
    phases = changes_ms(changes["phases"])
    assert list(phases.items()) == [("upload", -12), ("download", -9), ("kernel", -5), ("host", 1)]
    assert changes_ms(changes["kernels"]) == {"blur": -10, "fused": 9, "scale": -4}


def test_what_a_log_does_not_state_has_no_change():
    silent = replace(log(), totals=replace(log().totals, kernels=()))
    summary = page_of(onb.compare(trace_of(silent), trace_of(serial()))).summary()
    assert summary["busy"]
    phases = changes_ms(summary["changes"]["phases"])
    assert phases == {"upload": 10, "kernel": 10, "compile": None, "download": None}
    assert changes_ms(summary["changes"]["kernels"]) == {"square": None, "total": None}


def test_each_run_is_given_in_the_metric():
    traces = synthetic.trace(10, 30, 20), synthetic.trace(5)
    runs = page_of(onb.compare(*traces, metric="kernel")).summary()["rows"][0]["runs"]
    assert [(run["ns"] / MS, run["opens"]) for run in runs] == [(10, 0), (30, 0), (20, 1)]


def test_a_breakdown_is_that_of_the_run_with_the_median_metric():
    times = [(50, 1), (1, 2), (5, 3)]  # the last has the median wall time
    trace = trace_of(*(groups.offload(host=host, k=ms) for host, ms in times))
    row = page_of(onb.compare(trace, trace, metric="kernel")).summary()["rows"][0]
    assert row["split"][Phase.KERNEL] == row["ns"] == 2 * MS


def test_a_sweep_of_sizes_leads_with_its_crossover():
    sweep = groups.sizes()
    page = page_of(sweep)
    assert page.verdict == "Overhead-bound up to n=16384, kernel-bound from n=65536."
    assert page.verdict in str(sweep)
    assert sweep.verdict in page.headline
    assert page.summary()["bestTag"] == "quickest"
    bands = [(band["name"], band["left"], band["right"]) for band in page.curves["bands"]]
    # Of nine evenly spaced points, the border is after the fourth, and the last failed.
    border = pytest.approx(3.5 / 8)
    assert bands == [("overhead-bound", 0, border), ("kernel-bound", border, pytest.approx(7 / 8))]
    (picture,) = pictures(page.static_html())
    assert {"overhead-bound", "kernel-bound", "1 ms", "65536"} <= set(words_in(picture))


def test_a_tuning_sweep_leads_with_its_best_point():
    sweep = groups.swept(lambda size: {"host": 2, "k": 8 / size}, once=True, size=[8, 1, 2])
    page = page_of(sweep)
    assert (page.verdict, page.summary()["bestTag"]) == (sweep.verdict, "best")
    assert "Kernel-bound up to size=2, overhead-bound from size=8." in page.headline


def test_a_bound_that_comes_back_is_no_crossover():
    sweep = groups.swept(lambda n: {"host": 2, "k": 3 if n == 2 else 1}, once=True, n=[1, 2, 3])
    assert page_of(sweep).curves["bands"] == []
    assert "bound" not in str(sweep)


def test_code_that_offloads_nothing_is_not_called_overhead_bound():
    runs = {n: Run(Builder().recording(wall=n * MS)) for n in (1, 2, 3)}
    variants = (Variant(f"n={n}", TraceData((run,)), {"n": n}) for n, run in runs.items())
    chart = page_of(onb.Comparison(ComparisonData(tuple(variants)))).curves
    assert (chart["bands"], [curve["name"] for curve in chart["curves"]]) == ([], ["wall time"])


@pytest.mark.parametrize(
    ("values", "has_curves", "has_heat_map"),
    [
        ({"n": [1, 2, 4]}, True, False),
        ({"n": [1, 2, 4], "fixed": ["x"]}, True, False),
        ({"kind": ["a", "b", "c"]}, False, False),
        ({"tile": [(1, 2), (2, 1), (4, 4)]}, False, False),
        ({"n": [1, 2, None]}, False, False),
        ({"n": [1, 2, 4], "kind": ["a", "b"]}, True, True),
        ({"tile": [(1, 2), (2, 1)], "fast": [True, False]}, False, True),
        ({"a": [1, 2, 3], "b": [1, 2], "c": [1, 2]}, False, False),
    ],
)
def test_the_parameters_choose_the_chart(values, has_curves, has_heat_map):
    page = page_of(groups.swept(lambda **_: {"k": 1}, once=True, **values))
    assert (bool(page.curves), bool(page.heat_map)) == (has_curves, has_heat_map)


def test_a_heat_map_puts_each_row_at_its_values():
    sweep = groups.swept(lambda a, b: {"host": 0, "k": a * b}, once=True, a=[2, 1], b=[4, 1, 2])
    chart = page_of(sweep).heat_map
    assert (chart["down"]["labels"], chart["across"]["labels"]) == (["1", "2"], ["1", "2", "4"])
    heat = [3 * chart["heat"][row] for line in chart["cells"] for row in line]
    assert heat == pytest.approx([0, 1, 2, 1, 2, 3])


def test_lanes_are_shifted_by_the_starts_and_state_the_clock_error():
    summary = page_of(groups.ranks(3, failed=[2])).summary()
    assert [lane["row"] for lane in summary["lanes"]] == [0, 1]
    assert summary["end"] == 43 * MS
    assert summary["clock"] == "each clock aligned to within ±150 µs"
    late = summary["frame"]["lanes"][1]
    kernel = late["phase"] == Phase.KERNEL
    assert (late["start"][kernel], late["end"][kernel]) == ([9 * MS], [39 * MS])


def test_files_have_an_unknown_clock_error_and_a_log_has_no_lane():
    summary = page_of(onb.merge([trace_of(serial(started_unix_ns=5)), trace_of(log())])).summary()
    assert "unknown error" in summary["clock"]
    assert [lane["row"] for lane in summary["lanes"]] == [0]


def test_many_processes_get_lanes_for_the_few_that_stand_for_them():
    assert len(page_of(groups.ranks(15)).summary()["lanes"]) == 15
    lanes = page_of(groups.ranks(16, late=9)).summary()["lanes"]
    assert lanes[0] == {"row": 9, "role": "straggler"}
    assert [lane["role"] for lane in lanes[-2:]] == ["median", "fastest"]


def test_a_file_holds_the_rows_that_matter_most():
    assert page_of(groups.ranks(40, late=37)).exported_children()[0] == "37"
    sweep = groups.tiles()
    exported = page_of(sweep).exported_children()
    assert exported[:2] == [str(sweep.best.name), "0"]
    assert len(exported) < len(sweep.table)


def test_a_failed_row_cannot_be_opened():
    with pytest.raises(onb.OffloadError, match="no part"):
        page_of(groups.ranks(2, failed=[0])).child("0")


def test_static_outputs_name_the_answer_and_the_failures():
    html = page_of(groups.pair()).static_html()
    assert "2.00× faster · best" in html
    assert "upload −12.0 ms" in html
    html = page_of(groups.ranks(20, late=7, failed=[3])).static_html()
    assert "straggler: kernel +20.0 ms" in html
    assert "the engine died" in html
    assert "±150 µs" in html
    heat_map, timelines = pictures(html)
    assert "kernel" in words_in(heat_map)
    assert "rank 7" in words_in(timelines)


def test_large_and_hostile_results_fit_the_static_output():
    long = HOSTILE * 40
    crowded = TraceData((Run(replace(many(2_000), notes=tuple(long + c for c in "abcdef"))),))
    for count in (15, 40):
        processes = (MergedProcess(f"{long}{i}", crowded, i * 1000) for i in range(count))
        assert_shows(onb.MergedTrace(MergedData(tuple(processes), label=long)))
    assert_shows(groups.hostile_sweep())
    assert_shows(groups.hostile_sweep(other=[f"{long}{i}" for i in range(6)]))
    assert_shows(groups.tiles(range(1, 21), range(1, 16)))


TRACES = st.sampled_from(
    [
        None,
        *(TraceData((Run(groups.offload(host=0, k=ms)),)) for ms in (0, 1e-6, 3, 1e6)),
        TraceData((Run(Builder().recording(wall=MS)),)),
        TraceData((Run(log()),)),
    ]
)
VALUES = st.one_of(st.integers(-2, 9), st.floats(), st.sampled_from([None, "a", (1, 2), 10**400]))


@settings(max_examples=30)
@given(
    st.lists(st.tuples(TRACES, st.integers(0, 3) | VALUES, st.booleans()), min_size=1),
    st.sampled_from(["wall", "kernel"]),
    st.booleans(),
)
def test_any_sweep_can_be_shown(points, metric, second):
    variants = (
        Variant(f"point {i}", data, {"a": a, "b": b and second}, None if data else "failed")
        for i, (data, a, b) in enumerate(points)
    )
    assert_shows(onb.Comparison(ComparisonData(tuple(variants), metric)))


@settings(max_examples=20)
@given(
    st.lists(st.tuples(TRACES, st.none() | st.integers(0, 10**12)), min_size=1, max_size=4),
    st.sampled_from([1, 16]),
)
def test_any_merged_trace_can_be_shown(members, copies):
    processes = (
        MergedProcess("p", data, at, error=None if data else "died") for data, at in members
    )
    assert_shows(onb.MergedTrace(MergedData(tuple(processes) * copies)))
