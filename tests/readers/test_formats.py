"""Each format's figures, and what is particular to it."""

import pandas as pd
import pytest

import offload_nb as onb
from offload_nb.model import Phase
from offload_nb.readers.formats import FORMATS
from offload_nb.readers.parsing.names import command_phase, host_phase
from tests.readers.fixtures import (
    EXPECTED,
    LOGS,
    busy_ms,
    complaints,
    figures,
    recording_of,
    text_of,
    trace_of,
)


def read(name):
    return onb.read_log(LOGS / name)


def test_every_format_and_fixture_has_expected_figures():
    assert {path.name for path in LOGS.iterdir()} == set(EXPECTED)
    assert {expected[0] for expected in EXPECTED.values()} == {format.name for format in FORMATS}


@pytest.mark.parametrize("name", EXPECTED)
def test_figures(name):
    recording = recording_of(text_of(name))
    assert figures(recording) == EXPECTED[name]
    assert not complaints(recording)
    assert not [note for note in recording.notes if "excerpt" in note]


def test_gfx_has_all_timers_and_overhead_is_decisive():
    trace = read("gfx.txt")
    timers = trace.timers.set_index("name")
    assert len(timers) == 13
    assert timers.loc["Buffer Creation", ["ms", "count"]].tolist() == [pytest.approx(0.3), 6]
    assert trace.timers.name[timers.parent["Kernel Execution on Device"]] == "Kernel Execution"
    assert busy_ms(trace)["latency"] == pytest.approx(3.5)
    assert busy_ms(trace)["compile"] == pytest.approx(12)
    assert trace.wall_ms is None
    assert trace.phases.share.isna().all()
    assert "Overhead is decisive" in trace.verdict


def test_gfx_without_device_time_gives_an_upper_bound():
    trace = trace_of(text_of("gfx.txt").replace("Kernel Execution on Device = 0.50, 2", ""))
    assert busy_ms(trace)["kernel"] == pytest.approx(4)
    assert any("upper bound" in note for note in trace.notes)


def test_h_time_partitions_the_wall_time():
    trace = read("h_time.txt")
    assert trace.wall_ms == pytest.approx(1800)
    assert trace.phases.wall_ms.sum() == pytest.approx(1800)
    assert trace.phases.wall_ms[["kernel", "latency", "allocate"]].tolist() == pytest.approx(
        [240, 15, 12]
    )


def test_h_time_has_a_region_per_offload():
    regions = read("h_time.txt").regions
    assert regions[["file", "line"]].drop_duplicates().to_numpy().tolist() == [["heat.c", 42]]
    assert regions.total_ms.tolist() == pytest.approx([1600, 100, 100])
    assert regions.warmup.tolist() == [True, False, False]
    assert regions.decisive.tolist() == ["setup", "kernel", "kernel"]


def test_h_time_nests_timers_within_their_region():
    timers = read("h_time.txt").timers
    second = timers[timers.region == 1]
    parents = second.dropna(subset="parent")
    assert set(timers.region[parents.parent]) == {1}
    nesting = dict(zip(parents.name, timers.name[parents.parent], strict=True))
    assert nesting["allocate buffers"] == "setup buffers"
    assert nesting["wait compute"] == "total offload time"
    assert nesting["compute"] == "entry time"
    assert nesting["add buffer reference"] == "scatter inputs"
    assert set(second.name) - set(nesting) == {"total offload time", "total time"}


@pytest.mark.parametrize(("total", "wall_ms"), [("0.099920", 1799.84), ("0.050000", None)])
def test_h_time_allows_rounding_but_no_more(total, wall_ms):
    trace = trace_of(text_of("h_time.txt").replace("0.100000", total))
    assert trace.wall_ms == pytest.approx(wall_ms)
    assert trace.phases.wall_ms.sum() == pytest.approx(wall_ms or 0)


def test_h_time_notes_an_offload_that_is_cut_short():
    text = text_of("h_time.txt")
    trace = trace_of(text[: text.rindex("host: wait compute")])
    assert trace.phases.wall_ms.sum() == pytest.approx(1800)
    assert any("lacks some of its timers" in note for note in trace.notes)


def test_offload_report_groups_interleaved_lines_by_tag():
    regions = read("offload_report_3.txt").regions
    found = regions[["line", "total_ms", "device_ms"]].to_numpy().tolist()
    assert found == [[20, 500, 250], [35, 20, 10]]


def test_nv_acc_time_flags_elapsed_time():
    trace = read("nv_acc_time.txt")
    assert trace.kernels.total_ms["wrap:7 kernel"] == pytest.approx(0.7)
    assert trace.kernels.max_ms["advance:20 kernel"] == pytest.approx(25)
    assert trace.regions.file.tolist()[-1] == "/src/tide/edges.c"
    assert any("upper bound" in note for note in trace.notes)


def test_omptarget_names_kernels_from_its_legend():
    trace = read("omptarget.txt")
    assert trace.kernels["count"]["__omp_offloading_1_2_tide_l10"] == 10
    assert busy_ms(trace)["compile"] == pytest.approx(2500)


def test_host_and_device_times_are_never_added():
    trace = read("intercept.txt")
    assert busy_ms(trace)["upload"] == pytest.approx(0.05)
    assert set(trace.kernels.index) == {"blur<float, 3> SIMD16 GWS[ 64 x 64 ]", "copy_edges"}
    assert "copy" not in busy_ms(read("nsys_summary.txt"))  # cudaMemcpy is those same transfers


def test_rows_that_miss_a_stated_total_are_noted():
    text = text_of("intercept.txt").replace("Total Time (ns): 714300", "Total Time (ns): 900000")
    assert any("excerpt" in note for note in recording_of(text).notes)


def test_enclosing_ranges_are_timers_in_no_phase():
    trace = read("nsys_summary.txt")
    assert {":step", "poll"} <= set(trace.timers.name)
    assert busy_ms(trace)["other"] == pytest.approx(0.001)
    assert trace.kernels.index.tolist() == ["advance(float *, int)"]


def test_a_trace_gives_the_timeline_and_its_summary_the_sums():
    trace = trace_of(text_of("nsys_kernels.csv") + text_of("nsys_trace.csv"))
    assert busy_ms(trace) == pytest.approx({"kernel": 4, "upload": 0.002})
    assert len(trace.commands) == 3


def test_two_processes_of_nvprof_do_not_repeat_each_other():
    both = text_of("nvprof_summary.csv") + text_of("nvprof_trace.txt")
    assert figures(recording_of(both))[1] == 4_400_000


def test_hsa_calls_inside_hip_calls_count_once():
    assert busy_ms(read("rocprof_stats.csv"))["allocate"] == pytest.approx(0.4)


def test_timestamps_are_exact_and_in_the_order_of_their_calls():
    trace = read("rocprof_v3.csv")
    assert trace.commands.start_ns.tolist() == [4000, 1000, 9000, 13000]
    assert trace.commands.end_ns.tolist() == [9000, 3000, 12001, 14000]
    assert trace.calls.name[trace.commands.call[0]] == "hipLaunchKernel"
    assert read("chrome.json").commands.start_ns.tolist() == [3001, 20002, 70000]


def test_counter_rows_of_one_dispatch_count_once():
    header = "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"
    rows = "1,relax,WAVES,4,100,600\n1,relax,CYCLES,9,100,600\n2,relax,WAVES,4,700,900\n"
    assert figures(recording_of(header + rows))[1] == 700


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("nvprof_trace.txt", (1024, 2, 1)),
        ("nsys_trace.txt", (1024, 1, 1)),
        ("chrome.json", (128, 1, 1)),
    ],
)
def test_grids_become_global_sizes(name, size):
    assert tuple(read(name).launches.global_size[0]) == size


def test_a_driver_call_inside_a_runtime_call_counts_once():
    trace = read("chrome.json")
    assert busy_ms(trace)["launch"] == pytest.approx(0.006)
    assert "cuLaunchKernel" in set(trace.timers.name)


def test_what_is_not_stated_is_missing_and_noted():
    trace = read("nsys_kernels.csv")
    assert pd.isna(trace.phases.busy_ms["upload"])
    assert trace.commands.empty
    assert any("upload time" in note and "no timeline" in note for note in trace.notes)


def test_logs_compare():
    faster = trace_of(text_of("nsys_kernels.csv").replace("3000000", "1000000"))
    assert onb.compare(read("nsys_kernels.csv"), faster).table.speedup.tolist() == pytest.approx(
        [1, 2]
    )


@pytest.mark.parametrize(
    ("phase", "calls"),
    [
        (Phase.INIT, "clCreateContext clGetPlatformIDs cuDeviceGetName cuCtxCreate_v2 zeInit"),
        (Phase.COMPILE, "clBuildProgram clCreateKernel cuModuleLoadData zeModuleCreate"),
        (Phase.ALLOCATE, "clCreateBuffer cudaMallocManaged zeMemAllocDevice hipHostMalloc"),
        (Phase.ARGUMENTS, "clSetKernelArg cudaSetupArgument zeKernelSetArgumentValue"),
        (Phase.LAUNCH, "clEnqueueNDRangeKernel cudaLaunchKernel zeCommandListAppendLaunchKernel"),
        (Phase.SYNC, "clFinish clWaitForEvents cuCtxSynchronize zeEventHostSynchronize"),
        (Phase.RELEASE, "clReleaseContext cudaFree zeModuleDestroy"),
        (Phase.UPLOAD, "clEnqueueWriteBuffer cuMemcpyHtoDAsync_v2 hipMemcpyHtoD"),
        (Phase.DOWNLOAD, "clEnqueueReadImage cuMemcpyDtoH_v2"),
        (Phase.COPY, "cudaMemcpy2D clEnqueueUnmapMemObject clEnqueueMapBuffer cuMemcpyDtoD"),
        (Phase.OTHER, "cudaEventRecord cudaMemset cudaGetLastError clRetainContext"),
    ],
)
def test_host_calls_have_their_phases(phase, calls):
    assert {call: host_phase(call) for call in calls.split()} == dict.fromkeys(calls.split(), phase)


@pytest.mark.parametrize("kernel", ["clamp", "copyHostToDevice", "wait_for_all", "zero"])
def test_a_kernel_is_a_kernel_whatever_its_name_says(kernel):
    assert command_phase(kernel) is Phase.KERNEL
