"""Each table, on hand-built recordings with exact answers."""

import pandas as pd
import pytest

from offload_nb.analysis.trace import TABLES, TraceAnalysis
from offload_nb.errors import OptionError
from offload_nb.model import Flag, Op, Phase, Recording, Run, State, Totals, TraceData
from tests.analysis.shorthand import ms, offload, rows
from tests.build import CELL, MS, Builder, analysis_of

SOURCE = "%%offload_time\nbuild()\nupload()\n  launch()\ndownload()\n"


@pytest.fixture(scope="module")
def offloaded():
    b = Builder()
    b.init(ms(1, 3), line=2)
    b.build(ms(3, 9), line=2)
    b.create_kernel(ms(9, 10), "square", line=2)
    offload(b, b.queue(), at=10)
    return analysis_of(b.recording(wall=74 * MS, sources={CELL: SOURCE}))


def test_phases(offloaded):
    assert rows(
        offloaded.table("phases").reset_index(), "phase", "wall_ms", "busy_ms", "count", "bytes"
    ) == [
        ["init", 2, 2, 1, None],
        ["compile", 7, 7, 2, None],
        ["allocate", 1, 1, 1, 8_000_000],
        ["release", 1, 1, 1, 8_000_000],
        ["upload", 8, 2, 1, 8_000_000],
        ["download", 2, 1, 1, 1000],
        ["copy", 0, 0, 0, 0],
        ["arguments", 1, 1, 3, None],
        ["launch", 2, 2, 1, None],
        ["latency", 4, 4, None, None],
        ["sync", 5, 5, None, None],
        ["kernel", 32, 32, 1, None],
        ["host", 9, 9, None, None],
        ["other", 0, 0, 0, None],
        ["profiler", 0, 0, 0, None],
    ]
    assert offloaded.table("phases")["share"]["kernel"] == 32 / 74


def test_calls(offloaded):
    columns = "name", "phase", "start_ns", "end_ns", "thread", "bytes", "file", "line", "error"
    expected = ["clEnqueueWriteBuffer", "upload", *ms(12, 20), 0, 8_000_000, CELL, 3, None]
    assert rows(offloaded.table("calls"), *columns)[4] == expected


def test_commands(offloaded):
    kernel = offloaded.table("commands").loc[[1]]
    assert rows(kernel, *kernel.columns) == [
        [
            6,
            "square",
            "kernel",
            "Test GPU",
            0,
            *ms(24, 26),
            *ms(30, 62),
            None,
            (64,),
            (8,),
            "complete",
            CELL,
            4,
            0,
        ]
    ]


def test_a_blocking_transfers_rate_uses_its_ledger_time(offloaded):
    assert rows(
        offloaded.table("transfers"), "phase", "call_ms", "device_ms", "gb_per_s", "line"
    ) == [
        ["upload", 8, 2, 1, 3],
        ["download", 2, 1, 0.0005, 5],
    ]


def test_waits_say_where_the_other_nine_ms_are(offloaded):
    finish = offloaded.table("waits").query("name == 'clFinish'")
    assert rows(finish, "wait_ms", "latency_ms", "kernel_ms", "sync_ms", "line") == [
        [41, 4, 32, 5, 5]
    ]


def test_lines_charge_the_wait_to_the_launch_and_never_blame_the_next_call(offloaded):
    assert rows(offloaded.table("lines"), "line", "source", "wall_ms", "host_ms") == [
        [4, "launch()", 44, 0],
        [3, "upload()", 10, 1],
        [2, "build()", 9, 0],
        [None, "after line 5", 4, 4],
        [5, "download()", 3, 0],
        [None, "between lines 3 and 4", 3, 3],
        [None, "before line 2", 1, 1],
    ]


def test_lines_of_two_files_and_of_none(b):
    b.build(ms(0, 1), file="a.py", line=7)
    b.build(ms(2, 4), line=None)
    b.build(ms(8, 11), file="b.py", line=9)
    assert rows(analysis_of(b.recording()).table("lines"), "file", "source", "wall_ms") == [
        [None, "between a.py:7 and b.py:9", 5],
        ["b.py", None, 3],
        [None, "calls with no source line", 2],
        ["a.py", None, 1],
    ]


def test_timers(offloaded):
    assert rows(offloaded.table("timers"), "name", "side", "parent", "region", "ms", "count") == [
        ["Offload Total", "host", None, None, 61, 1],
        ["Device Creation", "host", None, None, 2, 1],
        ["Program Loading", "host", None, None, 6, 1],
        ["Kernel Creation", "host", 0, None, 1, 1],
        ["Argument Setup", "host", 0, None, 1, 3],
        ["Kernel Execution", "host", 0, None, 43, 1],
        ["Kernel Execution on Device", "device", 5, None, 32, 1],
        ["Buffer Creation", "host", 0, None, 1, 1],
        ["Buffer Destruction", "host", 0, None, 1, 1],
        ["Buffer Writing", "host", 0, None, 8, 1],
        ["Buffer Reading", "host", 0, None, 2, 1],
    ]


def test_timers_count_overlaps_once_and_leave_out_what_never_ran(b):
    q = b.queue()
    b.launch(q, ms(0, 1), ms(2, 10))
    b.launch(q, ms(1, 2), ms(10, 20))
    b.call("fence", Op.OTHER, Phase.PROFILER, ms(2, 3))
    b.finish(q, ms(3, 21))
    assert rows(analysis_of(b.recording()).table("timers"), "name", "ms", "count") == [
        ["Offload Total", 20, 1],
        ["Kernel Execution", 21, 2],
        ["Kernel Execution on Device", 18, 2],
    ]


def test_found_regions_take_the_set_up_before_them_and_the_releases_after(b):
    q = b.queue()
    b.build(ms(0, 200))
    offload(b, q, at=200)
    b.build(ms(270, 280), source="another")
    offload(b, q, at=280)
    offload(b, q, at=350, kernel_ms=2)
    columns = (
        "activation",
        "total_ms",
        "device_ms",
        "compile_ms",
        "release_ms",
        "warmup",
        "decisive",
    )
    regions = analysis_of(b.recording()).table("regions")
    assert rows(regions, *columns) == [
        [1, 260, 35, 200, 1, True, "setup"],
        [2, 70, 35, 10, 1, False, "kernel"],
        [3, 30, 5, 0, 1, False, "dispatch"],
    ]
    assert rows(regions, "name", "file", "line") == [["square", CELL, 4]] * 3


def test_named_regions_nest_and_only_the_outermost_make_the_total(b):
    offload(b, b.queue(), at=0)
    outer = b.region("step", ms(0, 60), line=2)
    b.region("solve", ms(13, 57), line=4, parent=outer)
    b.region("elsewhere", ms(20, 30), thread=1)
    trace = analysis_of(b.recording())
    assert rows(trace.table("regions"), "name", "parent", "total_ms", "device_ms", "kernel_ms") == [
        ["step", None, 60, 35, 32],
        ["solve", 0, 44, 32, 32],
        ["elsewhere", None, 10, 0, 0],
    ]
    assert rows(trace.table("timers"), "name", "ms", "count")[0] == ["Offload Total", 60, 1]


def test_namesakes_stay_apart_and_launches_split_by_range(b):
    q = b.queue()
    second, first = b.kernel("k", "new source"), b.kernel("k", local_mem_bytes=512)
    for at, kernel, local, length in [
        (0, first, 8, 1),
        (10, first, 16, 6),
        (20, first, 8, 2),
        (30, second, 8, 4),
    ]:
        b.launch(q, ms(at, at), ms(at, at + length), kernel=kernel, local=(local,))
    trace = analysis_of(b.recording(40 * MS))
    times = "count", "total_ms", "median_ms", "min_ms", "max_ms"
    assert rows(trace.table("kernels").reset_index(), "kernel", *times, "local_mem_bytes") == [
        ["k", 3, 9, 2, 1, 6, 512],
        ["k#2", 1, 4, 4, 4, 4, None],
    ]
    assert rows(trace.table("launches"), "kernel", "local_size", *times) == [
        ["k", (8,), 2, 3, 1.5, 1, 2],
        ["k", (16,), 1, 6, 6, 6, 6],
        ["k#2", (8,), 1, 4, 4, 4, 4],
    ]


def test_host_data_is_bytes_under_allocate_and_upload_and_time_under_upload(b):
    b.allocate(ms(0, 4), 4_000_000, host_data=True)
    trace = analysis_of(b.recording())
    phases = trace.table("phases").loc[["allocate", "upload"]]
    assert rows(phases, "wall_ms", "count", "bytes") == [[0, 1, 4_000_000], [4, 1, 4_000_000]]
    assert rows(trace.table("transfers"), "device_ms", "gb_per_s") == [[None, 1]]


def test_peak_bytes_ignores_views_failures_and_older_buffers(b):
    b.free(99, (0, 1))
    first = b.allocate((1, 2), 100)
    b.allocate((2, 3), 50)
    b.allocate((3, 4), 50, flags=Flag.ALIAS)
    b.allocate((4, 5), 10**15, error=-4)
    b.free(first, (5, 6))
    b.allocate((6, 7), 80)
    trace = analysis_of(b.recording())
    assert trace.peak_bytes == 150
    assert rows(trace.table("phases").loc[["allocate"]], "count", "bytes") == [[4, 230]]


def test_what_was_not_measured_is_missing_not_zero(b):
    q = b.queue()
    b.launch(q, ms(0, 1))
    b.download(q, ms(1, 9), blocking=True)
    trace = analysis_of(b.recording(unmeasured=(Phase.ALLOCATE,)))
    assert trace.peak_bytes is None
    phases = trace.table("phases").loc[["allocate", "kernel"]]
    assert rows(phases, "busy_ms", "count") == [[None, None], [None, 1]]
    assert rows(trace.table("kernels"), "count", "total_ms", "median_ms") == [[1, None, None]]
    assert rows(trace.table("transfers"), "device_ms", "gb_per_s") == [[None, None]]
    assert rows(trace.table("regions"), "device_ms") == [[None]]


def test_commands_show_their_status_and_leave_out_what_is_not_the_users(b):
    q = b.queue()
    b.earlier(q, 5)
    b.launch(q, (0, 1), state=State.FAILED)
    b.launch(q, (1, 2), state=State.UNFINISHED)
    table = analysis_of(b.recording()).table("commands").reset_index()
    assert rows(table, "index", "status", "start_ns") == [
        [1, "failed", None],
        [2, "unfinished", None],
    ]


def kernel_run(kernel_ms, **fields):
    b = Builder()
    b.wait([b.launch(b.queue(), ms(0, 1), ms(1, 1 + kernel_ms))], ms(1, 2 * kernel_ms))
    return Run(b.recording(), **fields)


def test_the_tables_are_those_of_the_lower_median_of_the_sound_measured_runs():
    runs = [kernel_run(1, warmup=True), *map(kernel_run, (8, 2, 6, 4)), kernel_run(3, error="no")]
    trace = TraceAnalysis(TraceData(tuple(runs)))
    assert trace.wall_ms == 8
    assert trace.table("phases")["wall_ms"]["kernel"] == 4
    table = rows(trace.table("runs"), "warmup", "wall_ms", "kernel_ms", "error")
    assert [table[0], table[-1]] == [[True, 2, 1, None], [False, 6, 3, "no"]]
    assert trace.notes == ("1 of 6 runs failed and are left out; the first: no",)


def test_rates_are_over_kernel_time_and_over_wall_time():
    table = TraceAnalysis(TraceData((kernel_run(2, flops=8e6, bytes=4e6),))).table("runs")
    rates = "kernel_gflop_per_s", "wall_gflop_per_s", "kernel_gb_per_s", "wall_gb_per_s"
    assert rows(table, *rates) == [[4, 2, 2, 1]]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    "empty", [Recording(wall_ns=5), Recording(totals=Totals())], ids=["host", "log"]
)
def test_tables_keep_their_columns_and_types_when_empty(offloaded, name, empty):
    table = analysis_of(empty).table(name)
    pd.testing.assert_series_equal(table.dtypes, offloaded.table(name).dtypes)
    for column, dtype in table.dtypes.items():
        if column.endswith(("_ns", "bytes", "count")):
            assert dtype == "Int64", column
        elif column.endswith("_ms"):
            assert dtype == "float64", column


def test_an_unknown_table_is_refused_with_the_known_ones(offloaded):
    with pytest.raises(OptionError, match="choose from calls"):
        offloaded.table("phase")


def test_an_untimed_read_behind_an_untimed_kernel_has_no_busy_time(b):
    q = b.queue()
    b.upload(q, ms(0, 2), blocking=True)
    b.launch(q, ms(2, 3))
    b.download(q, ms(3, 90), blocking=True)
    phases = analysis_of(b.recording()).table("phases").loc[["upload", "download"]]
    assert rows(phases, "busy_ms") == [[2], [None]]
