"""On a real local cluster of two engines. The last tests end one of them, and then all."""

import os
import re
import threading

import ipyparallel
import pytest

import offload_nb as onb
from offload_nb.cluster import hub
from offload_nb.cluster.client import Engine, _Engines
from offload_nb.model import Recording, Run
from tests.saved import Parts, bytes_of
from tests.synthetic import trace

pytestmark = pytest.mark.slow

SET_UP = """
import numpy as np, pyopencl as cl
from offload_nb.capture.opencl.doctor.best_device import default_device
queue = cl.CommandQueue(cl.Context([default_device()]))
spin = cl.Program(queue.context, SOURCE).build().spin
state = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)
def work():
    for _ in range(1 + 2 * rank):
        spin(queue, (1,), (1,), state, np.uint64(30_000_000))
    queue.finish()
work()
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    from tests.opencl import SOURCE

    folder = str(tmp_path_factory.mktemp("cluster"))
    with ipyparallel.Cluster(n=2, profile_dir=folder, log_level=40) as client:
        client[:].scatter("rank", client.ids, flatten=True, block=True)
        client[:].push({"SOURCE": SOURCE}, block=True)
        client[:].execute(SET_UP, block=True)
        yield client


def in_notebook(source):
    """A function as a notebook defines it, whose globals are then the engine's."""
    return eval(source, {"__name__": "__main__"})


def test_px_names_the_straggler_and_its_phase(client, shell, capsys):
    client.activate()
    shell.run_cell("%%offload_time --px -r 3 -w 1 -v merged\nprint('rank', rank)\nwork()")
    merged = shell.user_ns["merged"]
    assert list(merged.table.straggler) == [False, True]
    assert "engine 1 is the straggler" in merged.verdict
    assert "kernel is why" in merged.verdict
    assert [(len(t.runs), len(t.commands)) for t in merged.traces] == [(4, 1), (4, 3)]
    assert (merged.table.clock_error_ns > 0).all()
    assert "[engine 1] rank 1" in capsys.readouterr().out


def test_named_view(client, shell):
    shell.user_ns["second"] = client[1]
    merged = shell.run_cell("%offload_time -oq --view second work()").result
    assert list(merged.table.label) == ["engine 1"]


@pytest.mark.parametrize("targets", [-1, slice(1, None)])
def test_targets_are_read_as_ipyparallel_reads_them(client, targets):
    view = client[:]
    view.targets = targets
    merged = onb.measure_on(view, in_notebook("lambda: rank"), repeat=1, warmup=0)
    assert list(merged.table.label) == ["engine 1"]


def test_a_cell_that_fails_everywhere_leads_with_its_line(client, shell):
    shell.user_ns["both"] = client[:]
    merged = shell.run_cell("%%offload_time -oq --view both\npass\n1 / 0").result
    assert re.match(r"All 2 processes failed at In\[\d+\]:3: ZeroDivisionError", merged.verdict)


def test_engine_that_raises_is_a_row(client):
    merged = onb.measure_on(client[:], in_notebook("lambda: (work(), 1 / rank)"), repeat=2)
    assert merged.table.error[0].startswith("ZeroDivisionError")
    assert merged.traces[0] is None
    assert "in <lambda>" in merged.table.traceback[0]
    assert len(merged.traces[1].runs) == 3


def test_hooks_run_on_the_engines(client):
    check = in_notebook("lambda value: value == 0")
    merged = onb.measure_on(client[:], in_notebook("lambda: rank"), check=check, repeat=1)
    assert list(merged.table.error.notna()) == [False, True]


def test_engine_without_the_package_is_a_row(client):
    hide = "import sys; hidden = {m: sys.modules[m] for m in sys.modules if 'offload_nb' in m}"
    client[0].execute(f"{hide}; sys.modules.update(dict.fromkeys(hidden))", block=True)
    try:
        merged = onb.measure_on(client[:], in_notebook("lambda: work()"), repeat=1, warmup=0)
    finally:
        client[0].execute("sys.modules.update(hidden)", block=True)
    assert "not installed on this engine" in merged.table.error[0]
    assert len(merged.traces[1].commands) == 3


def test_clock_offset_is_the_middle_of_the_tightest_bounds():
    run = Run(Recording(started_unix_ns=5000))
    engine = Engine(0, [run], at_least_ns=[900, 980], at_most_ns=[1020, 1300])
    assert (engine.start_ns(0), engine.clock_error_ns) == (4000, 20)


def test_engine_that_sends_a_newer_trace_is_a_row():
    parts, engine = Parts(bytes_of(trace(3))), Engine(0)
    parts.recording["novelty"] = 1
    engine.add_run(parts.packed(), warmup=False)
    assert not engine.runs
    assert "Upgrade" in engine.error


def test_not_a_view():
    with pytest.raises(onb.OffloadError, match=r"client\[:\]"):
        onb.measure_on(object(), os.getpid)


def test_engine_that_dies_is_a_row_then_and_afterwards(client):
    view = client[:]
    die = in_notebook("lambda: work() if rank else __import__('os')._exit(1)")
    for _ in range(2):
        merged = onb.measure_on(view, die, repeat=2, warmup=0)
        assert "died" in merged.table.error[0]
        assert len(merged.traces[1].runs) == 2


def test_a_cluster_that_stops_ends_the_run_and_refuses_the_next(client, monkeypatch):
    monkeypatch.setattr(hub, "SILENCE_S", 2)
    view = client[1]
    stopping = threading.Thread(target=client.cluster.stop_controller_sync)
    monkeypatch.setattr(_Engines, "compare_clocks", lambda _: stopping.start())  # before the runs
    merged = onb.measure_on(view, in_notebook("lambda: __import__('time').sleep(60)"))
    stopping.join()
    assert "has stopped" in merged.verdict
    monkeypatch.setattr(hub, "FIRST_ANSWER_S", 0.1)
    with pytest.raises(onb.OffloadError, match="has stopped"):
        onb.measure_on(view, os.getpid)
