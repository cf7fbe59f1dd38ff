import pickle
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyopencl.array as cla
import pytest

import offload_nb as onb
from offload_nb.views.notebook import progress
from tests.shells import python


def test_measure_keeps_every_run_and_describes_the_median(queue, spin):
    trace = onb.measure(lambda: spin(queue, 1), repeat=4, warmup=2, label="spin")
    runs = trace.runs
    assert list(runs.warmup) == [True] * 2 + [False] * 4
    assert trace.wall_ms == sorted(runs.wall_ms[2:])[1]
    assert [trace.run(i).wall_ms for i in range(6)] == list(runs.wall_ms)
    with pytest.raises(onb.OffloadError, match="0 to 5"):
        trace.run(6)


def test_work_enqueued_by_setup_is_drained_and_not_timed(queue, spin):
    events = []
    trace = onb.measure(
        lambda: events[-1].command_execution_status,
        setup=lambda: events.append(spin(queue, 20)),
        check=lambda status: status == 0,
        repeat=1,
    )
    assert trace.commands.empty


def test_false_check_raises_and_the_runs_are_kept():
    answers = iter([True, np.array([True, False])])
    with pytest.raises(onb.OffloadError, match="check is false") as caught:
        onb.measure(lambda: None, check=lambda: next(answers))
    assert list(caught.value.trace.runs.error.notna()) == [False, True]


@pytest.mark.parametrize("form", [iter, pd.Series, pd.DataFrame, list, "device"])
def test_check_passes_only_if_all_of_its_answer_is_true(queue, form):
    def check(last):
        values = np.array([1, last], np.int32)
        return cla.to_device(queue, values) if form == "device" else form(values)

    comparison = onb.sweep(lambda last: None, {"last": [1, 0]}, check=check, repeat=1, warmup=0)
    assert pd.isna(comparison.table.error[0])
    assert "check is false" in comparison.table.error[1]


def test_function_that_a_call_does_not_run_is_refused():
    with pytest.raises(onb.OffloadError, match="generator"):
        onb.measure(lambda: (yield))


def test_interrupt_keeps_the_finished_runs():
    calls = []

    def work():
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt

    trace = onb.measure(work, repeat=10)
    assert len(trace.runs) == 3
    assert "Interrupted after 3 of 11 runs." in trace.notes


def test_sweep_gives_each_hook_what_it_names(queue):
    def work(n, dtype):
        if n == 3:
            raise ValueError("three")
        return cla.to_device(queue, np.ones(n, dtype)).get().sum()

    comparison = onb.sweep(
        work,
        {"n": np.array([1, 2, 3]), "dtype": [np.float32]},
        repeat=2,
        check=lambda total, n: total == n != 1,
        bytes=lambda n: 4 * n,
    )
    table = comparison.table
    assert list(table.label) == [f"n={n}, dtype=float32" for n in (1, 2, 3)]
    assert "check is false" in table.error[0]
    assert table.error[2] == "ValueError: three"
    assert (comparison.best.param_n, comparison.best.peak_bytes) == (2, 8)
    assert "GB/s" in str(comparison)


def test_sweep_by_region():
    def work(n):
        with onb.region("part"):
            sum(range(n))

    comparison = onb.sweep(work, {"n": [300_000, 1]}, metric="region:part")
    assert comparison.best.param_n == 1


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"repeat": 0}, "repeat"),
        ({"warmup": 0.5}, "warmup"),
        ({"repeats": 3}, "no option 'repeats'"),
        ({"check": True}, "lambda"),
        ({"check": lambda: None}, "gave None"),
        ({"flops": "many"}, "number"),
        ({"max_calls": 0}, "max_calls"),
    ],
)
def test_bad_options_are_named(options, said):
    with pytest.raises(onb.OffloadError, match=said):
        onb.measure(lambda: None, **options)


def test_long_series_shows_progress_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_S", 0)
    monkeypatch.setattr(progress, "INTERVAL_S", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    onb.sweep(lambda n: n, {"n": [1, 2]}, repeat=2, warmup=0)
    assert re.search(r"3/4 \[.*n=2\]", capsys.readouterr().err)


def test_progress_in_a_notebook_is_one_output_that_ends_empty(monkeypatch):
    shown = []
    handle = SimpleNamespace(update=lambda bundle, raw: shown.append(bundle["text/plain"]))
    handles = iter([handle])
    monkeypatch.setattr("IPython.display.display", lambda *_, **__: next(handles))
    monkeypatch.setattr(progress, "current_kernel", object)
    monkeypatch.setattr(progress, "DELAY_S", 1e-9)
    monkeypatch.setattr(progress, "INTERVAL_S", 0)
    onb.measure(lambda: None, repeat=3, warmup=0)
    assert any("2/3" in text for text in shown)
    assert shown[-1] == ""


def test_progress_starts_no_thread_and_leaves_the_start_method_to_the_user():
    code = (
        "import multiprocessing, threading; from offload_nb.views.notebook.progress import *;"
        "bar = Progress(2); print(threading.active_count(), multiprocessing.get_start_method(True))"
    )
    assert python("-c", code).stdout.split() == ["1", "None"]


def test_trace_is_immutable_and_picklable(queue):
    with onb.record() as recorder:
        with pytest.raises(onb.OffloadError, match="no trace yet"):
            _ = recorder.trace
        cla.to_device(queue, np.ones(4)).get()
    trace = recorder.trace
    phases = trace.phases
    phases.loc["upload", "bytes"] = 0
    trace.meta["devices"].clear()
    with pytest.raises(AttributeError):
        trace.label = "other"
    copy = pickle.loads(pickle.dumps(trace))
    assert trace.phases.bytes["upload"] == copy.phases.bytes["upload"] == 32
    assert trace.meta == copy.meta
    assert trace.meta["devices"]


def test_pyopencls_generated_launch_code_is_a_library_function(queue, spin):
    functions = onb.measure(lambda: spin(queue, 0.01), repeat=1).functions
    assert set(functions.package[functions.launch_ms > 0]) == {"pyopencl"}
