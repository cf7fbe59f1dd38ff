"""The programs of `test_gpu.py`: `python -m tests.cuda.gpu_cases NAME`.

They need PyTorch, CuPy, Numba-CUDA, Triton and JAX, and hold while others share the GPU.
"""

import linecache
import os
import sys
import tempfile
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import offload_nb as onb
from offload_nb.capture.cuda import driver
from tests.cuda import faults, workloads
from tests.ledger import assert_ledger_is_whole, waited_for_others
from tests.shells import python

CASES = {}


def case(function):
    CASES[function.__name__] = function


@contextmanager
def recorded(**options):
    """The report is printed, for when a check fails."""
    with onb.record(**options) as block:
        yield block
    print(block.trace, flush=True)
    assert_ledger_is_whole(block.trace)
    assert reopened(block.trace).verdict == block.trace.verdict


def reopened(result):
    with tempfile.TemporaryDirectory() as folder:
        result.save(Path(folder, "saved.offload"))
        return onb.load(Path(folder, "saved.offload"))


def trace_of(step, **options):
    with recorded(**options) as block:
        step()
    return block.trace


def ms(trace, phase):
    return trace.phases.wall_ms[phase]


def launches(trace):
    return trace.commands.query("phase == 'kernel'")


def unseen(trace):
    return [note for note in trace.notes if "CUDA" in note or "CUPTI" in note]


def rules(trace):
    return set(trace.findings.rule)


def sources(table):
    rows = table.dropna(subset="line")
    return [linecache.getline(f, n).strip() for f, n in zip(rows.file, rows.line, strict=True)]


def framework(name):
    """From the first import, through compiling, to agreeing with torch.profiler on either side."""
    with recorded() as cold:
        step = workloads.FRAMEWORKS[name]()
        step()
    assert not unseen(cold.trace)
    if name != "torch":
        assert cold.trace.calls.name.str.contains("compiler").any()
        assert ms(cold.trace, "compile") > 10
    step()
    warm = trace_of(step)
    assert not unseen(warm)
    assert ms(warm, "compile") < 1
    assert warm.phases.busy_ms["kernel"] > 0
    assert warm.kernels.index.str.len().max() < 72
    count = len(workloads.torch_profiler_kernels(step))
    assert len(launches(warm)) == count > 0
    after = trace_of(step)
    assert len(launches(after)) == count
    assert launches(after).line.tolist() == launches(warm).line.tolist()
    assert len(workloads.torch_profiler_kernels(step)) == count


CASES |= {name: partial(framework, name) for name in workloads.FRAMEWORKS}


@case
def torch_compile():
    import torch

    function, x = torch.compile(lambda x: (x.sin() * 2).sum()), torch.ones(1 << 20, device="cuda")
    cold = trace_of(lambda: function(x).item())
    assert ms(cold, "compile") > ms(cold, "host")
    assert "compilation" in rules(cold)
    assert ms(trace_of(lambda: function(x).item()), "compile") == 0


@case
def streams_and_events():
    import cupy

    spin, blocking = workloads.spinner(), cupy.cuda.Stream()
    side = cupy.cuda.Stream(non_blocking=True)

    def through_event():
        with side:
            spin(100)
        cupy.cuda.Stream.null.wait_event(side.record())
        cupy.cuda.Stream.null.synchronize()

    def through_default(stream):
        spin(100)
        with stream:
            spin(0)
        stream.synchronize()

    def of_blocking():
        with blocking:
            spin(100)
        cupy.cuda.Stream.null.synchronize()

    def for_event():
        spin(100)
        cupy.cuda.Stream.null.record().synchronize()

    def by_polling():
        spin(100)
        event = cupy.cuda.Stream.null.record()
        while not event.done:
            pass

    steps = [through_event, of_blocking, for_event]
    steps += [partial(through_default, stream) for stream in (blocking, cupy.cuda.Stream.ptds)]
    for step in (*steps, by_polling, None, *steps):
        if step is None:  # the same again, without callbacks
            workloads.torch_profiler_kernels(for_event)
            continue
        trace = trace_of(step)
        assert ms(trace, "kernel") > 80, step
        assert "unfinished-work" not in rules(trace), step


@case
def hidden_waits():
    import cupy
    import torch

    spin, side = workloads.spinner(), cupy.cuda.Stream(non_blocking=True)
    runtime, x = cupy.cuda.runtime, torch.ones(1 << 22, device="cuda")
    pageable = torch.ones(1 << 22)

    def fill_queue():
        for _ in range(3000):
            spin(0)

    for stream, step in [
        (side, lambda: runtime.free(runtime.malloc(1 << 20))),
        (side, lambda: runtime.freeHost(runtime.hostAlloc(1 << 20, 0))),
        (side, x.floor_),
        (cupy.cuda.Stream.null, lambda: x.copy_(pageable, non_blocking=True)),
        (cupy.cuda.Stream.null, x.cpu),
        (cupy.cuda.Stream.null, fill_queue),
    ]:
        with recorded() as block:
            with stream:
                spin(300)
            step()
        waits = block.trace.waits
        assert waits[waits.kind.isin(["held", "blocking"])].kernel_ms.sum() > 200, step


@case
def earlier_and_unfinished_work():
    import cupy

    spin = workloads.spinner()
    trace_of(lambda: None)
    for stream in (cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True)):
        for step in (cupy.cuda.Device().synchronize, stream.synchronize, lambda: spin(1)):
            with stream:
                spin(300)
                trace = trace_of(step)
            assert ms(trace, "other") > 200, (stream, step)
            assert "earlier-work" in rules(trace)
        with stream:
            trace = trace_of(lambda: spin(300))
            assert stream.done
        assert ms(trace, "kernel") > 280
        assert "unfinished-work" in rules(trace)
    synced = trace_of(lambda: [spin(20) for _ in range(3)], sync=True)
    assert synced.waits.kind.tolist() == ["forced"] * 3


@case
def graphs_and_ranges():
    import torch

    onb.load_ipython_extension(type("Shell", (), {"register_magics": print})())
    x, graph, side = (
        torch.zeros(1 << 24, device="cuda"),
        torch.cuda.CUDAGraph(),
        torch.cuda.Stream(),
    )
    y = x.clone()
    with torch.cuda.nvtx.range("before"):
        x.add_(0)
    with recorded(sync=True) as capture, torch.cuda.graph(graph):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            y.add_(1).add_(1)
        x.add_(1)
        torch.cuda.current_stream().wait_stream(side)
        x.add_(y)
    assert not unseen(capture.trace)
    with recorded() as block, torch.cuda.nvtx.range("outer"):
        with torch.cuda.nvtx.range("inner"):
            graph.replay()
        assert x[0].item() == 3
    trace = block.trace
    assert sources(launches(trace)) == ["graph.replay()"] * 4
    assert trace.regions.name.tolist() == ["outer", "inner"]
    assert trace.regions.parent.tolist()[1] == 0
    assert "unfinished-work" not in rules(trace)


@case
def backward_pass():
    import torch

    step = workloads.training(4096, 16384)
    step()
    torch.cuda.synchronize()
    trace = trace_of(lambda: ([step() for _ in range(10)], torch.cuda.synchronize()))
    assert trace.findings.empty
    assert trace.calls.thread.nunique() == 2
    lines = trace.lines.sort_values("kernel_ms", ascending=False)
    assert sources(lines)[0] == "loss.backward()"
    assert not trace.functions.name.str.contains("wrap|_call_impl").any()


@case
def findings():
    wrong = []
    for rule, prepare in faults.PROGRAMS:
        faulty, fixed, words = prepare()
        before, after = (onb.measure(code, repeat=1, warmup=1) for code in (faulty, fixed))
        messages = " ".join(before.findings.message[before.findings.rule == rule])
        if words not in messages and (messages or not waited_for_others(before)):
            wrong.append(f"{prepare.__name__} lacks {rule}: {before}")
        if rule in rules(after):
            wrong.append(f"{prepare.__name__}, fixed, has {rule}: {after}")
    assert not wrong, "\n\n".join(wrong)


@case
def torch_profiler():
    step = workloads.with_torch()
    step()
    count = len(launches(trace_of(step)))
    with recorded() as block:  # its very first start
        assert len(workloads.torch_profiler_kernels(step)) == count
    assert "CUDA" in block.trace.verdict
    assert "torch.profiler started" in unseen(block.trace)[0]

    inside = []
    assert len(workloads.torch_profiler_kernels(lambda: inside.append(trace_of(step)))) == count
    assert "torch.profiler is using CUPTI" in unseen(inside[0])[0]
    assert len(launches(trace_of(step))) == count


@case
def jax_profiler():
    import jax

    step = workloads.with_jax()
    step()

    def profile(act):
        with tempfile.TemporaryDirectory() as folder:
            with jax.profiler.trace(folder):
                result = act()
            data = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
        planes = [plane for plane in data.planes if "GPU" in plane.name]
        assert any(list(line.events) for plane in planes for line in plane.lines)
        return result

    count = len(launches(trace_of(step)))
    profile(step)
    assert len(launches(trace_of(step))) == count > 0
    assert "JAX's profiler is using" in unseen(profile(lambda: trace_of(step)))[0]
    assert "JAX's profiler started" in unseen(trace_of(lambda: profile(step)))[0]
    profile(step)


@case
def beside_opencl():
    import pyopencl as cl
    import pyopencl.array

    gpu = next(p for p in cl.get_platforms() if "NVIDIA" in p.name).get_devices()[0]
    a = cl.array.zeros(cl.CommandQueue(cl.Context([gpu])), 1000, np.float32)
    for _ in range(2):
        assert not unseen(trace_of(lambda: (a + 1).get()))
    assert "libcupti" not in Path("/proc/self/maps").read_text()
    spin = workloads.spinner()
    both = trace_of(lambda: (spin(5), (a + 1).get()))
    assert len(launches(both)) == 2
    assert {device["runtime"] for device in both.meta["devices"]} == {"cuda", "opencl"}


@case
def never_starts_cuda():
    import torch

    trace = trace_of(lambda: torch.ones(3).sum())
    assert not unseen(trace)
    assert driver.device_count() == 0
    if (child := os.fork()) == 0:
        os._exit(int(torch.ones(3, device="cuda").sum().item()))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
    assert len(launches(trace_of(lambda: torch.ones(3, device="cuda")))) == 1
    loader = torch.utils.data.DataLoader(torch.ones(8, 2), num_workers=2, pin_memory=True)
    assert len(launches(trace_of(lambda: [batch.cuda() + 1 for batch in loader]))) == 8


@case
def footprints():
    import cupy as cp

    def footprint(step):
        return trace_of(step).kernels.footprint_bytes.fillna(0).item()

    n = 1 << 24
    floats, doubles = cp.ones(n, cp.float32), cp.ones(n)
    assert footprint(lambda: floats * 2) == 8 * n
    assert footprint(lambda: doubles * 2) == 16 * n
    assert not footprint(lambda: floats[n // 2 :] * 2)
    cp.get_default_memory_pool().free_all_blocks()
    doubles = None  # the pool now has a block that is twice too large
    assert not footprint(lambda: floats * 2)


@case
def devices_and_doctor():
    row = onb.devices().query("runtime == 'cuda'").iloc[0]
    assert (row.timestamps, row.recorder, row.kind) == (True, "cupti", "gpu"), row.note
    assert row.memory_bytes > 1 << 30
    with tempfile.TemporaryDirectory() as no_drivers:
        done = python("-m", "offload_nb", "doctor", OCL_ICD_VENDORS=no_drivers)
    assert done.returncode == 0, done.stdout
    assert "ok   cuda" in done.stdout


def run_cells(*cells):
    """Returns the notebook's variables."""
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    for cell in ("%load_ext offload_nb", *cells):
        shell.run_cell(cell, store_history=True).raise_error()
    return shell.user_ns


@case
def the_magic():
    names = run_cells(
        "%%offload_time -v cold\nimport cupy\na = cupy.ones((512, 512))\nb = (a @ a).get()",
        "%%offload_time -v often -r 3 -w 1 --sync --workgroups\nb = a + 1",
        "from tests.cuda.workloads import spinner\nspin = spinner()",
        "%%offload_time -v swept -r 3 --sweep ms=[200,1]\nspin(ms)",
    )
    often = names["often"]
    assert set(launches(names["cold"]).line) == {3, 4}
    assert (len(often.runs), often.waits.kind.tolist()) == (4, ["forced"])
    assert "OpenCL only" in unseen(often)[0]
    slow, fast = (trace.kernels.total_ms.sum() for trace in reopened(names["swept"]).traces)
    assert (round(slow), round(fast)) == (200, 1)


@case
def on_engines():
    import ipyparallel

    with (
        tempfile.TemporaryDirectory() as folder,
        ipyparallel.Cluster(n=2, profile_dir=folder, log_level=40) as client,
    ):
        client[:].scatter("rank", client.ids, flatten=True, block=True)
        client[:].execute("from tests.cuda.workloads import spinner\nspin = spinner()", block=True)
        run_cells().update(engines=client)
        names = run_cells(
            "engines.activate()",
            "%%offload_time --px -r 7 -w 1 -v merged\nfor _ in range(1 + 3 * rank): spin(40)",
        )
    merged = reopened(names["merged"])
    assert [launches(trace).name.tolist() for trace in merged.traces] == [["spin"], ["spin"] * 4]
    assert not any(map(unseen, merged.traces))
    assert "engine 1 is the straggler" in merged.verdict
    assert "kernel is why" in merged.verdict


@case
def device_fault():
    import cupy

    kernel = cupy.RawKernel('extern "C" __global__ void bad(int *p) { *p = 1; }', "bad")
    trace = trace_of(lambda: kernel((1,), (1,), (np.int64(0),)))
    assert "faulted" in " ".join(trace.notes)
    os._exit(0)


@case
def a_thousand_recordings():
    import torch

    x, graph, done = torch.zeros(1000, device="cuda"), torch.cuda.CUDAGraph(), threading.Event()
    with torch.cuda.graph(graph):
        x.add_(1).add_(1)
    outcomes = []

    def capture_and_launch():
        with torch.cuda.stream(torch.cuda.Stream()):
            y, rounds = torch.zeros(1000, device="cuda"), 0
            while not done.wait(0.002):
                own, rounds = torch.cuda.CUDAGraph(), rounds + 1
                own.capture_begin(capture_error_mode="thread_local")
                y.add_(1)
                own.capture_end()
                own.replay()
                y.add_(1)
                torch.cuda.current_stream().synchronize()
            outcomes.append(y.eq(2 * rounds).all().item())

    x.zero_().add_(0)
    thread = threading.Thread(target=capture_and_launch, daemon=True)
    thread.start()
    for _ in range(1000):
        with onb.record() as block:
            graph.replay()
            x.add_(1)
        lines = sources(launches(block.trace))
        assert sum(line in ("graph.replay()", "x.add_(1)") for line in lines) == 3
    done.set()
    thread.join()
    assert outcomes == [True]
    assert x.eq(3000).all()
    assert len(workloads.torch_profiler_kernels(lambda: x.add_(1))) == 1


if __name__ == "__main__":
    CASES[sys.argv[1]]()
