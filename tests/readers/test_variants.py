"""The layouts that a tool's options and versions give, and excerpts of them."""

import pytest

from offload_nb import readers
from tests.readers.fixtures import busy_ms, complaints, figures, recording_of, text_of, trace_of

STATISTICS = "Name,Calls,TotalDurationNs\n"
KERNELS = text_of("nsys_kernels.csv")


def summary(title, name="advance", unit="nsec"):
    header = f"Name Calls DURATION ({unit}) AVERAGE ({unit}) STDDEV"
    return f"{title}\n{header}\n{name} 1 2000 2000 NaN\n"


@pytest.mark.parametrize(("unit", "ms"), [("ns", 0.002), ("usec", 2), ("msec", 2e3), ("sec", 2e6)])
def test_rocprof_summary_in_any_unit(unit, ms):
    assert busy_ms(trace_of(summary("ROCPROFV3 SUMMARY:", unit=unit))) == {"kernel": ms}


@pytest.mark.parametrize(
    "repeat",
    [
        summary("ROCPROFV3 KERNEL_DISPATCH SUMMARY:"),
        summary("ROCPROFV3 KERNEL_DISPATCH + HIP_API SUMMARY:"),
        "KERNELS_SUMMARY_BY_RANK:\nProcessID Name Calls DURATION (nsec) AVERAGE (nsec)\n"
        "77 advance 1 2000 2000\n",
        STATISTICS + "advance,1,2000\n",
        summary("MARKERS_SUMMARY:", "time_step"),
    ],
)
def test_rocprof_tables_of_one_run_count_once(repeat):
    recording = recording_of(repeat + summary("ROCPROFV3 SUMMARY:"))
    assert figures(recording)[1] == 2000
    assert not complaints(recording)


@pytest.mark.parametrize("name", ["ncclAllReduce", "roctxRangePop", "ROCDECODE_API"])
def test_rocprof_host_rows_are_no_kernels(name):
    recording = recording_of(f"{STATISTICS}{name},1,500\nncclDevKernel_Generic,1,30\n")
    assert figures(recording)[1] == 30


def test_rocprof_markers_are_told_by_their_file():
    trace = readers.read_text(STATISTICS + "time_step,1,500\n", "7_marker_api_stats.csv")
    totals = trace.runs[0].recording.totals
    assert [(timer.name, timer.side) for timer in totals.timers] == [("time_step", "host")]
    assert not totals.kernels


def test_rocprof_allocations_count_unless_the_calls_around_them_do():
    allocations = STATISTICS + "MEMORY_ALLOCATION_ALLOCATE,1,1000\nMEMORY_ALLOCATION_FREE,1,2000\n"
    assert busy_ms(trace_of(allocations)) == {"allocate": 0.001, "release": 0.002}
    assert busy_ms(trace_of(allocations + "hipMalloc,1,3000\n")) == {"allocate": 0.003}


def test_rocprof_name_column_that_a_script_renamed():
    assert figures(recording_of("HIP Kernel " + STATISTICS + "advance,1,30\n"))[1] == 30


def test_a_table_of_whole_numbers_is_not_dropped_silently():
    recording = recording_of(
        STATISTICS + 'k,1,30\nLabel,Calls,TotalDurationNs,Avg\n"m",2,5000,25\n'
    )
    assert "table at line 3" in complaints(recording)[0]


def test_nsys_report_is_not_told_by_the_name_of_the_profile():
    title = "Processing [nvtx_demo.sqlite] with [/opt/reports/cuda_gpu_kern_sum.py]...\n"
    assert figures(recording_of(title + KERNELS))[1] == 4_000_000


def test_nsys_warns_that_graphs_may_hide_kernels():
    calls = "Time (%),Total Time (ns),Num Calls,Name\n100.0,900,3,cudaGraphLaunch_v10000\n"
    assert any("--cuda-graph-trace" in note for note in recording_of(calls + KERNELS).notes)


def test_nsys_copies_to_and_from_arrays():
    rows = "60.0,600,1,[CUDA memcpy Host-to-Array]\n40.0,400,1,[CUDA memcpy Array-to-Host]\n"
    recording = recording_of("Time (%),Total Time (ns),Count,Operation\n" + rows)
    assert figures(recording)[2:4] == (600, 400)


@pytest.mark.parametrize(("first", "second"), [("", "API calls:"), ("GPU activities:", "")])
def test_nvprof_excerpt_without_its_header_and_a_label(first, second):
    rows = (
        f"{first} 2.00%  3.0000ms  1  3.0000ms  3.0000ms  3.0000ms  relax(float*, int)\n"
        f"{second} 90.00%  8.0000ms  2  4.0000ms  1.0000ms  7.0000ms  cudaMalloc\n"
    )
    assert busy_ms(trace_of(rows)) == {"kernel": 3, "allocate": 8}


def test_nv_acc_time_names_a_kernel_without_times():
    text = text_of("nv_acc_time.txt")
    recording = recording_of(text + "90: kernel launched 3 times\n  grid: [1]  block: [1]\n")
    assert f"line {len(text.splitlines()) + 1}," in complaints(recording)[0]


def test_omptarget_notes_rows_that_were_cut_out():
    text = text_of("omptarget.txt").replace("DataAlloc", "...\nDataAlloc")
    assert any("cut short" in note for note in recording_of(text).notes)


def test_calls_of_two_processes_do_not_nest():
    event = '{"ph": "X", "cat": "cuda_runtime", "name": "cudaFree", "tid": 1, '
    outer, inner = (
        event + '"pid": 1, "ts": 0, "dur": 900}',
        event + '"pid": 2, "ts": 5, "dur": 100}',
    )
    assert busy_ms(trace_of(f'{{"traceEvents": [{outer}, {inner}]}}')) == {"release": 1}


def test_kernels_survive_any_number_of_stack_frames_with_bare_quotes():
    frame = '{"ph": "X", "cat": "python_function", "name": "f("x")", "ts": 1, "dur": 0},\n'
    text = text_of("chrome.json").replace('"traceEvents": [', '"traceEvents": [' + frame * 100)
    recording = recording_of(text)
    assert recording.totals == recording_of(text_of("chrome.json")).totals
    assert complaints(recording)


def test_a_timeline_with_an_unreadable_kernel_calls_nothing_decisive():
    text = text_of("rocprof_v3.csv")
    assert "The kernel is decisive" in trace_of(text).verdict
    damaged = trace_of(text.replace("9100000000012002", "n/a"))
    assert "cannot tell" in damaged.verdict
    assert damaged.what_if({"kernel": 0}).wall_ms is None


def test_h_trace_counts_functions_and_gives_way_to_times():
    trace = trace_of(text_of("h_trace.txt"))
    assert trace.kernels["count"].to_dict() == {"__offload_entry_heat_c_42relax": 1}
    assert trace_of(text_of("h_trace.txt") + text_of("h_time.txt")).meta["format"] == "h_time"


def test_nothing_is_decisive_in_a_log_that_does_not_time_the_kernels():
    verdict = trace_of(STATISTICS + "hipMalloc,1,900\nhipLaunchKernel,1,100\n").verdict
    assert "cannot show what is decisive" in verdict
    assert "memory management is largest (90% of busy time)" in verdict
