"""A log with calls and commands on one clock has the whole ledger."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import offload_nb as onb
from offload_nb.model import Recording, Run, TraceData
from tests.readers.fixtures import busy_ms, trace_of
from tests.readers.timelines import AUTOGRAD, Torch, saving_us, wall_us

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)"


def test_an_idle_device_is_not_decisive():
    t = Torch(wall=10_000)
    t.launch(9000, (9010, 9210))
    t.call("cudaDeviceSynchronize", (9010, 9220))
    trace = t.read()
    assert wall_us(trace) == {"host": 9780, "launch": 10, "kernel": 200, "sync": 10}
    assert trace.verdict.startswith("Host code is decisive (98%)")
    assert busy_ms(trace) == {"launch": 0.01, "sync": 0.21, "kernel": 0.2}
    assert trace.timers.name.tolist() == ["cudaLaunchKernel", "relax", "cudaDeviceSynchronize"]
    assert trace.peak_bytes is None


def test_host_code_that_keeps_ahead_of_a_busy_device_is_not_decisive():
    t = Torch()
    for step in range(10):
        t.span("cpu_op", "aten::mm", (step * 600, step * 600 + 600))
        t.launch(step * 600, (step * 1000 + 10, step * 1000 + 1010))
    t.call("cudaDeviceSynchronize", (6000, 10_010))
    trace = t.read()
    assert wall_us(trace) == {"launch": 100, "host": 5900, "kernel": 4010}
    assert trace.verdict.startswith("The kernel is decisive (40%). Host code (59%) runs beside")


def test_the_report_states_the_idle_time():
    t = Torch()
    t.launch(0, (10, 110))
    t.launch(900, (910, 1010))
    assert "idle for 800 µs of 1.00 ms (80%)" in " ".join(str(t.read()).split())


def test_work_after_the_last_call_is_in_the_wall_time():
    t = Torch()
    t.launch(0, (10, 1000))
    assert wall_us(t.read()) == {"launch": 10, "kernel": 990}


@pytest.mark.parametrize("wait", ["cudaStreamSynchronize", "hipEventSynchronize"])
def test_a_wait_with_no_stated_target_is_for_what_ended_it(wait):
    t = Torch(wall=3000)
    t.launch(0, (10, 500), "short")
    t.launch(10, (20, 2500), "long", stream=8)
    t.call(wait, (20, 505))
    trace = t.read()
    assert wall_us(trace) == {"launch": 20, "kernel": 480, "sync": 5, "host": 2495}
    assert saving_us(trace, kernel=0) == pytest.approx(480, abs=5)


def test_a_kernel_that_another_stream_held_is_no_latency():
    t = Torch()
    t.launch(0, (10, 900), stream=8)
    t.call("cudaStreamWaitEvent", (10, 15))
    t.launch(20, (905, 1000))
    t.call("cudaStreamSynchronize", (30, 1000))
    assert wall_us(t.read()) == {"launch": 25, "host": 5, "kernel": 965, "latency": 5}


def test_stated_events_order_streams_where_the_timestamps_do_not_show_it():
    def slower(stated):
        t = Torch()
        t.launch(0, (10, 110), stream=8)
        record = t.call("cudaEventRecord", (10, 12))
        wait = t.call("cudaStreamWaitEvent", (200, 202))
        if stated:
            source = dict(wait_on_stream=8, wait_on_cuda_event_record_corr_id=record)
            t.on_device("cuda_sync", "Stream Wait Event", (200, 202), wait, **source)
        t.launch(210, (220, 320))
        t.call("cudaStreamSynchronize", (220, 320))
        return t.read().what_if({"kernel": 10}).wall_ms

    assert slower(stated=False) == pytest.approx(1.22, abs=0.02)
    assert slower(stated=True) == pytest.approx(2.01, abs=0.02)


@pytest.mark.parametrize("copy_is_traced", [True, False])
def test_a_blocking_copy_is_not_charged_with_its_wait(copy_is_traced):
    t = Torch()
    t.launch(0, (10, 910), by="hipLaunchKernel")
    call = t.call("hipMemcpyWithStream", (10, 1000), size="4096")
    if copy_is_traced:
        t.on_device("gpu_memcpy", "Memcpy DtoH (Device -> Host)", (920, 990), call)
    trace = t.read()
    moved = "download" if copy_is_traced else "copy"
    assert wall_us(trace) == {"launch": 10, "kernel": 900, moved: 90}
    assert trace.phases.bytes.dropna().tolist() == [4096] * copy_is_traced


def test_a_faster_kernel_does_not_shorten_a_collective():
    t = Torch()
    t.launch(0, (10, 1010))
    t.launch(10, (1015, 5000), ALL_REDUCE, stream=20)
    t.call("cudaDeviceSynchronize", (20, 5000))
    trace = t.read()
    assert trace.verdict.startswith("Communication in collectives is decisive (80%)")
    assert saving_us(trace, kernel=0) == pytest.approx(1000, abs=15)
    assert "Collectives took 3.98 ms" in str(trace)


def test_work_that_the_trace_lacks_is_neither_latency_nor_warm_up():
    t = Torch()
    t.launch(0, (50_010, 51_000))
    t.call("cudaDeviceSynchronize", (10, 51_000))
    trace = t.read()
    assert wall_us(trace) == {"launch": 10, "other": 50_000, "kernel": 990}
    assert len(trace.commands) == 1
    assert trace.findings.empty


def test_pages_that_a_kernel_faults_in_move_sooner_with_a_faster_kernel():
    t = Torch()
    t.launch(0, (10, 9010))
    for at in range(1000, 9000, 1000):
        t.on_device("gpu_memcpy", "Memcpy HtoD", (at, at + 100), call=None, stream=8)
    t.call("cudaDeviceSynchronize", (10, 9010))
    assert saving_us(t.read(), kernel=0) == pytest.approx(8200, abs=20)


def test_a_driver_call_gives_its_kernel_to_the_call_around_it():
    t = Torch()
    t.call("cudaLaunchKernel", (0, 30))
    t.launch(10, (30, 100), by="cuLaunchKernel")
    trace = t.read()
    assert trace.calls.name[trace.commands.call].tolist() == ["cudaLaunchKernel"]


def test_steps_and_annotations_are_regions():
    t = Torch()
    for step, at in enumerate((0, 1000)):
        t.span("user_annotation", f"ProfilerStep#{step}", (at, at + 1000))
        t.span("user_annotation", "forward", (at, at + 600))
        t.launch(at + 100, (at + 110, at + 400))
    regions = t.read().regions
    assert regions.name.tolist() == ["ProfilerStep", "forward"] * 2
    assert regions.activation.tolist() == [1, 1, 2, 2]
    assert regions.parent.dropna().tolist() == [0, 2]
    assert regions.total_ms.tolist() == [1, 0.6, 1, 0.6]


def test_stacks_give_lines_and_functions():
    t = Torch()
    t.span("python_function", "runpy.py(88): _run_code", (0, 1000))
    t.span("python_function", "train.py(3): main", (0, 1000))
    t.span("python_function", "data/load.py(20): batch", (0, 600))
    t.span("python_function", "torch/nn/functional.py(1500): relu", (700, 900))
    t.span("cpu_op", "aten::relu", (750, 850))
    t.launch(800, (810, 820))
    trace = t.read()
    lines = trace.lines.set_index(["file", "line"])
    assert lines.wall_ms.to_dict() == {("data/load.py", 20): 0.6, ("train.py", 3): 0.4}
    assert lines.inclusive_ms["train.py", 3] == 1
    functions = trace.functions.set_index("name")
    assert set(functions.index) == {"main", "batch", "relu"}
    assert functions.loc["relu", ["package", "inclusive_ms"]].tolist() == ["torch", 0.2]
    assert "data/load.py:20" in trace.verdict


def test_the_ledger_follows_the_backward_pass_into_its_thread():
    t = Torch(wall=50_000)
    t.span("python_function", "train.py(3): main", (0, 50_000))
    t.launch(0, (10, 100))
    t.span("cpu_op", "autograd::engine::evaluate_function: MmBackward0", (1000, 49_000), AUTOGRAD)
    t.launch(1100, (1110, 48_000), thread=AUTOGRAD)
    t.call("cudaStreamSynchronize", (1110, 48_000), AUTOGRAD)
    trace = t.read()
    assert wall_us(trace) == {"launch": 20, "kernel": 46_890, "host": 3090}
    assert trace.waits.kind[0] == "inferred"
    assert trace.lines[["line", "wall_ms", "inclusive_ms"]].to_numpy().tolist() == [[3, 50, 50]]
    assert saving_us(trace, kernel=0) == pytest.approx(46_890, abs=20)


def test_a_loop_that_polls_is_a_wait():
    t = Torch()
    t.launch(0, (10, 995))
    for at in range(10, 1001, 10):
        t.call("cudaEventQuery", (at, at + 2))
    assert wall_us(t.read())["kernel"] == 985


def test_findings_come_from_a_timeline():
    t = Torch()
    for at in range(0, 30_000, 100):
        t.launch(at, (at + 15, at + 17))
        t.call("cudaStreamSynchronize", (at + 10, at + 90))
    assert "wait-in-loop" in set(t.read().findings.rule)


def test_no_ledger_where_graphs_hide_their_kernels():
    t = Torch()
    t.launch(0, (10, 20))
    t.call("cudaGraphLaunch", (20, 60))
    t.call("cudaStreamSynchronize", (60, 9000))
    trace = t.read()
    assert trace.wall_ms is None
    assert "cannot show what is decisive" in trace.verdict


def test_no_ledger_for_two_clocks_or_two_runs():
    t = Torch()
    t.launch(0, (10**9, 10**9 + 10))
    assert t.read().wall_ms is None
    t = Torch()
    t.launch(0, (10, 20))
    assert trace_of(json.dumps({"traceEvents": t.events}) * 2).wall_ms is None


def test_a_log_saved_without_a_wall_time_still_has_no_ledger():
    t = Torch()
    t.launch(0, (10, 900))
    recording = t.read()._data.runs[0].recording
    old = Recording(**{**vars(recording), "wall_ns": None})
    assert "of busy time" in onb.Trace(TraceData((Run(old),))).verdict


NAMES = st.sampled_from(
    [
        *("cudaLaunchKernel", "cudaMemcpy", "cudaMemcpyAsync", "cudaFree", "cudaEventQuery"),
        *("cudaStreamSynchronize", "cudaDeviceSynchronize", "cudaStreamWaitEvent"),
    ]
)
SPANS = st.tuples(st.integers(0, 3000), st.integers(0, 1500)).map(lambda s: (s[0], sum(s)))
OTHERS = [("cpu_op", "AddBackward0"), ("user_annotation", "a"), ("python_function", "a.py(1): f")]


@settings(max_examples=40)
@given(
    st.lists(st.tuples(NAMES, SPANS, SPANS, st.integers(50, 51), st.integers(7, 8)), max_size=12),
    st.lists(st.tuples(st.sampled_from(OTHERS), SPANS, st.integers(50, 51)), max_size=6),
)
def test_any_timeline_adds_up_and_is_saved(tmp_path_factory, calls, others):
    t = Torch()
    t.launch(0, (10, 20))
    for name, span, run, thread, stream in calls:
        call = t.call(name, span, thread)
        if "Launch" in name:
            t.on_device("kernel", "relax", run, call, stream)
        elif "Memcpy" in name and stream == 7:
            t.on_device("gpu_memcpy", "Memcpy DtoH", run, call, stream)
    for (category, name), span, thread in others:
        t.span(category, name, span, thread)
    trace, path = t.read(), tmp_path_factory.getbasetemp() / "timeline.offload"
    assert trace.phases.wall_ms.min() >= 0
    assert trace.lines.wall_ms.sum() == pytest.approx(trace.wall_ms)
    trace.save(path)
    assert onb.load(path).verdict == trace.verdict
