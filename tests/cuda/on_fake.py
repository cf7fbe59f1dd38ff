"""The CUDA recorder, through a fake libcupti. `test_on_fake.py` runs these."""

import _thread
import importlib
import linecache
import os
import signal
import sys
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

import offload_nb as onb
from offload_nb.capture import ownership
from offload_nb.capture.cuda import cupti, library, nvtx
from offload_nb.capture.cuda.assembling import earlier
from tests.cuda import fake as fakes
from tests.cuda import replay
from tests.cuda.fake import BLOCKING, LEGACY, OTHER_SIDE, PINNED, SIDE
from tests.ledger import assert_ledger_is_whole

EVENT = 5


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """The fake counts as an installed framework, so that calls get the lines of this file."""
    is_user_file = ownership.is_user_file
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ownership, "is_user_file", lambda f: f != fakes.__file__ and is_user_file(f))
        program = fakes.Program(fakes.Libraries(tmp_path_factory.mktemp("cuda")))
        onb.measure(lambda: None, repeat=1, warmup=0)  # only the first recording drains the device
        yield program


@pytest.fixture
def cuda(program, monkeypatch):
    monkeypatch.setattr(earlier, "LEAST_UNCONFIRMED_NS", 10**12)  # the machine may be loaded
    program.fake.reset()
    yield program
    assert (program.fake.subscriber, program.fake.kinds) == (None, set())


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes modules that can then be imported."""
    monkeypatch.syspath_prepend(tmp_path)

    def install(**sources):
        for name, source in sources.items():
            folder = tmp_path.joinpath(*name.split("__"))
            folder.mkdir(parents=True)
            (folder / "__init__.py").write_text(source)
        importlib.invalidate_caches()

    yield install
    for name in [name for name in sys.modules if name.partition(".")[0] in ("torch", "cupy")]:
        del sys.modules[name]


@contextmanager
def recorded(**options):
    seen = SimpleNamespace()
    with onb.record(**{"children": False, "sample": False, **options}) as block:
        yield seen
    seen.trace, seen.rows = block.trace, block.trace._analysis.run.recording
    seen.depends = list(zip(seen.rows.depends.command, seen.rows.depends.on, strict=True))
    seen.notes = " ".join(seen.trace.notes)
    assert_ledger_is_whole(block.trace)


def waited_ms(trace, kind):
    return trace.waits.kernel_ms[trace.waits.kind == kind].sum()


def sources(table):
    return [linecache.getline(*at).strip() for at in zip(table.file, table.line, strict=True)]


def test_commands_have_their_calls_lines_and_facts(cuda, tmp_path):
    data = np.arange(1000.0)
    with recorded() as seen:
        cuda.upload(data)
        cuda.launch("_ZN2at5scaleIfEEvPT_", ms=3)
        cuda.download(data)
    seen.trace.save(tmp_path / "saved.offload")
    trace = onb.load(tmp_path / "saved.offload")
    assert trace.commands.name.tolist() == ["memcpy HtoD", "scale", "memcpy DtoH"]
    assert [line.partition("(")[0] for line in sources(trace.commands)] == [
        "cuda.upload",
        "cuda.launch",
        "cuda.download",
    ]
    assert trace.phases.bytes[["upload", "download"]].tolist() == [8000, 8000]
    assert trace.kernels.total_ms.tolist() == [3]
    assert trace.commands.global_size[1] == (256,)
    assert waited_ms(trace, "blocking") == pytest.approx(3)
    (kernel,) = seen.rows.kernels
    assert (kernel.full_name, kernel.registers) == ("void at::scale<float>(float*)", 16)
    assert trace.meta["devices"][0]["name"] == "Fake GPU"


def test_a_kernel_whose_arrays_have_no_known_size_is_asked_about_once(cuda):
    a, b, threads = 1 << 40, 1 << 41, 1 << 20
    cuda.fake.allocations = {a: 4 * threads, b: 4 * threads}

    def launch(kernel, *addresses):
        values = np.array(addresses)
        parameters = values.ctypes.data + np.array([0, 8])
        sizes = np.array([threads // 64, 1, 1, 64, 1, 1], np.uint32).view(np.uint64).tolist()
        with cuda.call("cuLaunchKernel", kernel, *sizes, 0, 0, parameters.ctypes.data) as number:
            cuda.kernel(number)

    for _ in range(2):
        with recorded() as seen:
            cuda.fake.log.clear()
            for _ in range(2):
                launch(1, a, b)
                launch(2, a + 512, b)
            assert cuda.fake.log.count("cuPointerGetAttributes") == 2 + 1 + 2
        assert seen.rows.commands.footprint.tolist() == [8 * threads, -1] * 2


@pytest.mark.parametrize("length", [512, 1024, 100_000])
def test_a_copys_fingerprint_follows_its_content(cuda, length):
    data = np.arange(float(length))
    with recorded() as seen:
        for array in (data, data.copy(), np.append(data[:-1], 0)):
            cuda.upload(array)
    first, same, changed = seen.rows.calls.fingerprint[:3]
    assert -1 < first == same != changed


def test_events_and_the_default_stream_order_commands(cuda):
    with recorded() as seen:
        cuda.launch(stream=SIDE)
        cuda.do("cuEventRecord", EVENT, SIDE)
        cuda.launch(stream=BLOCKING)
        cuda.do("cuStreamWaitEvent", LEGACY, EVENT)
        cuda.launch(stream=LEGACY)
        cuda.launch(stream=OTHER_SIDE, ms=2)
        cuda.do("cuStreamSynchronize", LEGACY, runs=3)
    assert sorted(seen.depends) == [(2, 0), (2, 1)]
    assert waited_ms(seen.trace, "wait") == pytest.approx(3)
    assert waited_ms(seen.trace, "final") == pytest.approx(2)


def test_a_graph_is_one_call_and_its_branches_are_waited_for(cuda):
    with recorded() as seen:
        with cuda.call("cuGraphLaunch", 0, SIDE) as number:
            for stream in (SIDE, 99, 99):
                cuda.kernel(number, stream=stream)
        cuda.synchronize(SIDE)
    assert seen.trace.commands.call.tolist() == [0, 0, 0]
    assert waited_ms(seen.trace, "wait") == pytest.approx(3)


def test_the_cost_of_a_call_goes_by_what_it_did(cuda):
    with recorded() as seen:
        for nodes in (0, 0, 100):
            with cuda.call("cuGraphLaunch" if nodes else "cuLaunchKernel") as number:
                time.sleep(0.002)
                for _ in range(nodes or 1):
                    cuda.kernel(number, ms=0.001)
        cuda.synchronize()
    calls = seen.rows.calls
    assert calls.overhead.tolist() == [504_200, 4_200, 150_000, 350]
    assert (calls.overhead_before[1:] > 0).all()
    assert (calls.overhead_before[1:] <= calls.start[1:] - calls.end[:-1]).all()
    assert seen.trace.meta["overhead_ms"] == pytest.approx(seen.trace.phases.wall_ms["profiler"])


def test_captured_launches_make_no_command_and_no_doubt(cuda):
    cuda.fake.capturing = True
    with recorded(sync=True) as seen:
        cuda.do("cuStreamBeginCapture_v2", SIDE)
        cuda.do("cuLaunchKernel", 0, 0, 0, 0, 0, SIDE)
        cuda.do("cuStreamEndCapture", SIDE)
    assert (len(seen.rows.commands), seen.rows.unseen) == (0, ())
    assert {"cuStreamSynchronize", "cuStreamQuery"}.isdisjoint(cuda.fake.log)


def test_a_launch_without_a_record_is_owned_up_to(cuda):
    with recorded() as seen:
        cuda.do("cuLaunchKernel")
        cuda.do("cuLaunchKernel", result=1)
    assert "no record of 1 launches" in seen.notes
    assert "CUDA" in seen.trace.verdict
    assert seen.rows.calls.error[:2].tolist() == [0, 1]


def test_a_free_waits_for_every_stream_and_gives_its_bytes_back(cuda):
    address = np.array([1 << 40])
    with recorded() as seen:
        for _ in range(2):
            cuda.do("cuMemAlloc_v2", address.ctypes.data, 4096)
            cuda.launch(stream=SIDE, ms=2)
            cuda.launch(stream=OTHER_SIDE, ms=3)
            cuda.do("cuMemFree_v2", 1 << 40, runs=None)
    assert waited_ms(seen.trace, "held") == pytest.approx(10)
    assert seen.trace.peak_bytes == 4096


def test_a_first_launch_waits_and_a_faster_kernel_would_free_it(cuda):
    with recorded() as seen:
        cuda.launch("long", stream=SIDE, ms=100)
        with cuda.call("cuLaunchKernel") as number:
            cuda.fake.run()
            cuda.kernel(number, "lazy")
        cuda.synchronize()
    assert waited_ms(seen.trace, "held") == pytest.approx(100)
    assert seen.trace.what_if({"kernel": 0}).saving_ms > 20


@pytest.mark.parametrize("busy", [True, False])
def test_a_late_start_is_earlier_work_only_if_the_stream_was_busy(cuda, busy, monkeypatch):
    monkeypatch.undo()
    cuda.fake.busy = busy
    with recorded() as seen:
        cuda.launch()
        with cuda.call("cuStreamSynchronize", LEGACY):
            time.sleep(0.02)
            cuda.fake.run()
    assert seen.trace.phases.wall_ms["other" if busy else "latency"] > 19
    assert ("earlier-work" in set(seen.trace.findings.rule)) == busy


@pytest.mark.parametrize(("busy", "phase"), [(True, "other"), (False, "latency")])
def test_any_stream_is_asked_once_before_its_first_command(cuda, monkeypatch, busy, phase):
    monkeypatch.setattr(earlier, "LEAST_UNCONFIRMED_NS", 10**12 if busy else 10**6)
    with recorded() as seen:
        cuda.fake.busy, cuda.fake.log[:] = busy, []
        cuda.launch(stream=SIDE)
        cuda.launch(stream=SIDE)
        with cuda.call("cuStreamSynchronize", SIDE):
            time.sleep(0.005)
            cuda.fake.run()
    assert seen.trace.phases.wall_ms[phase] > 4.9
    assert cuda.fake.log.count("cuStreamQuery") == 1


def test_a_slow_first_launch_is_not_blamed_on_earlier_work_that_had_ended(cuda):
    cuda.fake.busy = True
    with recorded() as seen:
        cuda.fake.busy = False
        with cuda.call("cuLaunchKernel") as number:
            time.sleep(0.02)
            cuda.kernel(number)
            cuda.fake.run()
    assert seen.trace.commands.name.tolist() == ["scale"]


def test_a_long_wait_for_nothing_recorded_is_earlier_work(cuda, monkeypatch):
    monkeypatch.undo()
    with recorded() as seen, cuda.call("cuEventSynchronize", EVENT):
        time.sleep(0.02)
    assert seen.trace.phases.wall_ms["other"] > 19


def test_sync_waits_after_each_command_and_leaves_nothing_for_the_end(cuda):
    with recorded(sync=True) as seen:
        cuda.launch(stream=SIDE)
        cuda.launch(ms=2)
    waits = seen.trace.waits
    assert (waits.kind.tolist(), waits.kernel_ms.tolist()) == (["forced"] * 2, [1, 2])
    assert cuda.fake.log.count("cuptiActivityFlushAll") == 1


def test_a_loop_of_queries_is_one_poll(cuda):
    with recorded() as seen:
        cuda.launch()
        cuda.do("cuEventRecord", EVENT, LEGACY)
        for _ in range(5):
            cuda.do("cuEventQuery", EVENT, result=600)
        cuda.do("cuEventQuery", EVENT, runs=1)
        cuda.do("cuEventQuery", EVENT)
    polls = seen.rows.polls
    assert [column.tolist() for column in (polls.command, polls.count, polls.complete)] == [
        [0],
        [6],
        [1],
    ]


def test_after_a_fault_the_wait_ends_and_no_time_is_made_up(cuda):
    cuda.fake.stuck = True
    with recorded() as seen:
        cuda.launch()
        cuda.do("cuStreamSynchronize", LEGACY, result=700)
    assert seen.trace.commands.status.tolist() == ["unfinished"]
    assert "faulted (CUDA error 700)" in seen.notes
    assert seen.trace.what_if({"kernel": 0.5}).wall_ms is None


def test_the_final_wait_can_be_interrupted(cuda, monkeypatch):
    monkeypatch.setattr(cupti.load(), "flush", lambda: signal.raise_signal(signal.SIGINT))

    def code():
        with onb.record(runtimes="cuda"):
            cuda.launch()

    with pytest.raises(KeyboardInterrupt):
        code()


def test_a_recording_is_cut_at_max_calls(cuda):
    with recorded(max_calls=3) as seen:
        for _ in range(9):
            cuda.launch(ms=0.01)
    assert len(seen.rows.commands) == 3
    assert "max_calls" in seen.notes


def test_recordings_nest(cuda):
    with recorded() as outer:
        cuda.launch("first")
        with recorded() as inner:
            cuda.launch("second")
        cuda.launch("third")
    assert inner.trace.kernels.index.tolist() == ["second"]
    assert outer.trace.commands.name.tolist() == ["first", "second", "third"]


def test_nvtx_ranges_become_regions(cuda):
    with recorded() as seen, cuda.nvtx("step"), cuda.nvtx("theirs", domain="CCCL"):
        with cuda.nvtx("forward"):
            cuda.launch()
        cuda.synchronize()
    regions = seen.trace.regions
    assert (regions.name.tolist(), regions.parent[1]) == (["step", "forward"], 0)
    assert sources(regions) == ["cuda.launch()"] * 2
    assert os.environ[nvtx.VARIABLE] == str(cuda.fake.path)


def test_a_thread_keeps_its_name(cuda):
    with recorded(sample=True) as seen:
        worker = threading.Thread(target=lambda: cuda.launch("own"), name="worker")
        worker.start()
        worker.join()
    assert seen.rows.threads[seen.trace.calls.thread[0]] == "worker"


def test_a_frameworks_thread_gets_the_waiting_line(cuda):
    done = threading.Lock()
    with recorded(sample=True) as seen, done:
        _thread.start_new_thread(cuda.launch_later, (done,))
        done.acquire()
    assert sources(seen.trace.calls[:1]) == ["done.acquire()"]


def test_a_thread_that_launches_throughout_disturbs_no_recording(cuda):
    stop = threading.Event()

    def query():
        while not stop.wait(0.0001):
            cuda.do("cuEventRecord", EVENT, SIDE)

    thread = threading.Thread(target=query)
    thread.start()
    try:
        for _ in range(10):
            with recorded() as seen:
                cuda.launch()
            assert seen.trace.kernels["count"].tolist() == [1]
    finally:
        stop.set()
        thread.join()


def test_a_forked_child_leaves_cupti_alone(cuda):
    with recorded() as seen:
        if (child := os.fork()) == 0:
            cuda.fake.log.clear()
            with onb.record(children=False) as inside:
                cuda.launch()
            used = any(name.startswith("cupti") for name in cuda.fake.log)
            os._exit(used or "fork of one" not in inside.trace.notes[0])
        assert os.waitpid(child, 0)[1] == 0
        cuda.launch()
    assert len(seen.rows.commands) == 1


def test_reading_in_a_loop_and_round_trips_are_found_in_the_frameworks_words(cuda):
    value, data = np.zeros(1), np.arange(10_000.0)
    with recorded() as seen:
        for _ in range(10):
            cuda.launch("_ZN2at5scaleIfEEvPT_", ms=2)
            cuda.download(value)
            time.sleep(0.002)
    assert ".item()" in seen.trace.findings.set_index("rule").message["readback-in-loop"]
    with recorded() as seen:
        cuda.launch("cupy_add")
        cuda.download(data, ms=20)
        cuda.upload(data.copy(), ms=20)
        cuda.launch("cupy_add")
    assert "cupy.asarray" in seen.trace.findings.set_index("rule").message["round-trip"]


def test_states_that_are_kept_are_found(cuda):
    with recorded() as seen:
        for address in np.arange(1, 13)[:, None] << 40:
            cuda.launch("cupy_add", ms=0.01)
            cuda.do("cuMemAlloc_v2", address.ctypes.data, 16 << 20)
        cuda.synchronize()
    assert "list" in seen.trace.findings.set_index("rule").message["memory-growth"]


def test_pinned_downloads_that_nobody_waits_for_are_no_fault(cuda):
    with recorded() as seen:
        for _ in range(10):
            cuda.launch(ms=2)
            cuda.download(np.zeros(1), memory=PINNED)
        cuda.synchronize()
    assert "readback-in-loop" not in set(seen.trace.findings.rule)
    assert seen.trace.waits.kind.tolist() == ["wait"]


def test_a_framework_that_the_code_imports_is_recorded_and_its_compiler_timed(cuda, install):
    compiler = "import time\ndef _compile_module_with_cache(act): time.sleep(0.01); act()"
    install(cupy="from cupy.cuda import compiler", cupy__cuda="", cupy__cuda__compiler=compiler)
    cuda.fake.started = False
    with recorded() as seen:
        assert not any(name.startswith("cupti") for name in cuda.fake.log)
        module = importlib.import_module("cupy.cuda.compiler")
        module._compile_module_with_cache(cuda.launch)
    calls = seen.trace.calls
    assert calls.name[:4].tolist() == [
        "cuptiSubscribe",
        "CuPy compiler",
        "cuLaunchKernel",
        "CuPy compiler",
    ]
    assert calls["count"][1:4].tolist() == [1, 1, 0]
    assert seen.trace.phases.wall_ms["compile"] > 10
    assert seen.rows.stacks.site[seen.rows.calls.stack[1]] == seen.rows.calls.site[1]
    assert "compilation" in set(seen.trace.findings.rule)
    assert not hasattr(module._compile_module_with_cache, "__wrapped__")


def test_a_loaded_driver_alone_is_no_reason_to_touch_cupti(cuda, install):
    install(torch="class version: cuda = None")
    cuda.fake.started = False
    with recorded() as seen:
        importlib.import_module("torch")
    assert set(cuda.fake.log) == {"cuDeviceGetCount"}
    assert seen.rows.unseen == ()
    cuda.fake.reset()
    with recorded(runtimes="opencl"):
        assert cuda.fake.log == []


def test_cuda_that_starts_unforeseen_is_owned_up_to(cuda):
    cuda.fake.started = False
    with recorded() as seen:
        cuda.fake.started = True
    assert "--runtime cuda" in seen.notes
    with recorded(runtimes="cuda") as seen:
        cuda.launch()
    assert len(seen.rows.commands) == 1


@pytest.mark.parametrize(
    ("function", "error", "why"),
    [
        ("cuptiSubscribe", 39, "Another profiler"),
        ("cuptiSubscribe", 999, "CUPTI_ERROR_999"),
        ("cuptiActivityRegisterCallbacks", 15, "CUPTI_ERROR_15"),
        ("cuptiActivityEnable", 14, "no newer than the driver"),
    ],
)
def test_when_cupti_refuses_the_code_runs_and_the_verdict_says_so(cuda, function, error, why):
    cuda.fake.failures[function] = error
    with recorded() as seen:
        cuda.launch()
    assert "CUDA" in seen.trace.verdict
    assert why in seen.notes


def test_a_cupti_older_than_the_program_is_refused(cuda, monkeypatch):
    monkeypatch.setattr(cupti.load(), "version", 24)
    with recorded() as seen:
        cuda.launch()
    assert "is for CUDA 12, and the program uses CUDA 13" in seen.notes


def test_which_cupti_is_found(cuda, monkeypatch, tmp_path):
    assert library.find() == cuda.fake.path
    wheel = tmp_path / "nvidia/cuda_cupti/lib/libcupti.so.12"
    wheel.parent.mkdir(parents=True)
    wheel.touch()
    monkeypatch.setattr(library, "_mapped", lambda: iter(()))
    monkeypatch.setattr(library, "_IN_TOOLKITS", ())
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    with pytest.raises(onb.OffloadError, match=r"for CUDA 13.*only .*so\.12.*offload-nb\[cuda\]"):
        library.find()
    monkeypatch.setattr(library, "wanted_major", lambda: 12)
    assert library.find() == wheel


PROFILER = """
_is_profiler_enabled = False
class profile:
    def _prepare_trace(self, look): return look()
"""


@pytest.fixture
def torch_profiler(install):
    install(
        torch="class version: cuda = '13.0'", torch__autograd="", torch__autograd__profiler=PROFILER
    )
    return importlib.import_module("torch.autograd.profiler")


def test_an_active_profiler_is_left_alone(cuda, torch_profiler):
    torch_profiler._is_profiler_enabled = True
    with recorded() as seen:
        cuda.launch()
    assert not any(name.startswith("cupti") for name in cuda.fake.log)
    assert "torch.profiler is using CUPTI" in seen.notes


def test_a_profiler_that_starts_finds_cupti_free(cuda, torch_profiler):
    with recorded() as seen:
        cuda.launch()
        cuda.synchronize()
        assert torch_profiler.profile()._prepare_trace(lambda: cuda.fake.subscriber) is None
        cuda.launch()
    assert (len(seen.rows.commands), seen.rows.unseen) == (1, ("CUDA",))


def test_without_callbacks_calls_still_have_their_lines_and_streams(cuda, torch_profiler):
    cuda.fake.failures["cuptiSubscribe"] = 39
    with recorded() as seen:
        cuda.do("cudaGetDevice_v3020")
        with cuda.call("cudaLaunchKernel_v7000") as number:
            cuda.kernel(number, stream=SIDE, ms=2)
        cuda.launch(stream=OTHER_SIDE)
        with cuda.call("cudaStreamSynchronize_v3020") as number:
            cuda.fake.emit(fakes.ActivityKind.SYNCHRONIZATION, correlationId=number, streamId=SIDE)
            cuda.fake.run(1)
    assert seen.trace.calls.name[:3].tolist() == [
        "cudaLaunchKernel",
        "cuLaunchKernel",
        "cudaStreamSynchronize",
    ]
    assert sources(seen.trace.commands)[1] == "cuda.launch(stream=OTHER_SIDE)"
    assert (waited_ms(seen.trace, "wait"), waited_ms(seen.trace, "final")) == (2, 1)


def test_a_real_step_is_decoded(cuda):
    with recorded() as seen:
        saved = replay.play(cuda)
    commands = seen.trace.commands
    assert len(commands) == len(saved["records"])
    assert commands.call.notna().all()
    assert commands.bytes.dropna().iloc[[0, -1]].tolist() == [2048 * 512 * 4, 4]
    assert commands.phase.iloc[[0, -1]].tolist() == ["upload", "download"]
    assert "reduce_kernel<sum_functor>" in {name.partition("~")[0] for name in commands.name}


@pytest.mark.parametrize("stamps", [{"start": 0, "end": 0}, {"end": 0}, {"end": 2**62}])
def test_a_real_step_with_impossible_stamps_claims_no_times(cuda, stamps):
    def damage(record):
        for name, value in stamps.items():
            record[name] = value

    with recorded() as seen:
        replay.play(cuda, damage)
    assert seen.trace.commands.end_ns.isna().all()
    assert "no device time" in seen.notes
