"""Host time by line and function, on hand-built samples."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from offload_nb.analysis.tables.lines import host_stretches
from offload_nb.model import MISSING, Phase, Process
from offload_nb.views import text
from tests.analysis.shorthand import ms, rows, us
from tests.build import GPU, MS, US, Builder, analysis_of

STATES = ("host_running_ms", "host_blocked_ms", "host_ready_ms")


def by_line(trace, column):
    return trace.table("lines").dropna(subset="line").set_index("line")[column].to_dict()


def test_host_time_goes_to_its_line_as_running_blocked_and_ready(b):
    b.sleeping(ms(0, 50), 2)
    b.sample(ms(50, 90), 3, "sort", running=30 * MS, ready=10 * MS)
    b.sample(ms(90, 100), 3)
    trace = analysis_of(b.recording(104 * MS))
    assert rows(trace.table("lines"), "line", "wall_ms", *STATES, "host_library_ms") == [
        [2, 50, 0, 50, 0, 0],
        [3, 50, 40, 0, 10, 40],
        [None, 4, None, None, None, None],
    ]
    assert trace.run.host_time.site_ns(*ms(40, 60)).tolist() == [10 * MS] * 2
    assert host_stretches(trace.run)[2].tolist() == [0, 1, 1, 2]


def test_what_the_sampler_could_not_measure_is_missing(b):
    b.sample(ms(0, 30), 2, ready=MISSING)
    assert rows(analysis_of(b.recording(30 * MS)).table("lines"), *STATES) == [[30, None, None]]


def test_samples_inside_tiny_calls_do_not_draw_host_time_to_their_line(b):
    # Of each 20 µs, line 2 computes for 3, and line 3 for 2 before a call of 15.
    q, launching = b.queue(), b.stack(3, "Kernel.__call__")
    for at in range(0, 20_000, 20):
        b.launch(q, us(at + 5, at + 20), line=3, stack=launching)
    for at in range(20):
        b.sample(ms(at, at + 1), *([2] if at % 7 == 0 else [3, "Kernel.__call__"]))
    assert by_line(analysis_of(b.recording()), "host_ms") == {2: 3, 3: 2}


def test_a_wait_in_the_same_samples_does_not_make_host_code_blocked(b):
    q = b.queue()
    for at in range(0, 40, 4):
        b.download(q, ms(at + 1, at + 4), ms(at + 1, at + 4), blocking=True, stack=b.stack(1))
    b.sample(ms(0, 40), 1, running=10 * MS)
    assert rows(analysis_of(b.recording()).table("lines"), *STATES) == [[10, 0, 0]]


def test_without_samples_a_loops_only_call_is_not_charged_with_the_rest_of_the_loop(b):
    q = b.queue()
    for at in (200, 401, 602):
        b.upload(q, ms(at, at + 1), blocking=True, line=7)
    table = analysis_of(b.recording()).table("lines")
    assert rows(table, "line", "source", "wall_ms", "inclusive_ms", "host_running_ms") == [
        [None, "between calls of line 7", 400, None, None],
        [None, "before line 7", 200, None, None],
        [7, None, 3, None, None],
    ]


@pytest.fixture
def helpers(b):
    """Lines 10 and 11 call `step`, whose line 2 launches and whose line 3 computes or recurses."""
    q = b.queue()
    b.launch(q, ms(0, 1), ms(1, 41), line=2, stack=b.stack(10, ("step", 2)))
    b.finish(q, ms(1, 41), line=12, stack=b.stack(12))
    b.sample(ms(0, 1), 10, ("step", 2))
    b.sleeping(ms(1, 41), 12)
    b.sample(ms(41, 71), 11, ("step", 3), ("step", 3), "sort")
    b.sample(ms(71, 80), 11, ("step", 3))
    return analysis_of(b.recording(80 * MS))


def test_device_work_and_host_time_roll_up_and_recursion_counts_once(helpers):
    assert by_line(helpers, "wall_ms") == {2: 41, 3: 39, 10: 0, 11: 0, 12: 0}
    assert by_line(helpers, "inclusive_ms") == {2: 41, 3: 39, 10: 41, 11: 39, 12: 0}
    columns = "name", "package", "wall_ms", "inclusive_ms", "kernel_ms"
    assert rows(helpers.table("functions"), *columns) == [
        ["step", None, 50, 80, 40],
        ["<module>", None, 0, 80, 0],
        ["sort", "library", 30, 30, 0],
    ]


def test_the_report_marks_only_sampled_figures_as_estimates(helpers):
    report = [" ".join(line.split()) for line in text.report(helpers).splitlines()]
    assert "In[1]:2 41.0 41.0 kernel 40.0, launch 1.00" in report
    assert "In[1]:3 ~39.0 ~39.0 host ~39.0 (77% in libraries)" in report
    assert "In[1]:11 0 ~39.0" in report
    assert "sort library ~30.0 ~30.0 host ~30.0" in report


def test_code_with_no_device_work_reports_its_lines(b):
    b.sleeping(ms(0, 50), 2)
    assert "host ~50.0 (100% blocked)" in text.report(analysis_of(b.recording(50 * MS)))


@pytest.mark.parametrize(("length", "few"), [(3, True), (30, False)])
def test_few_samples_are_said_to_be_few_and_name_no_line(b, length, few):
    b.sample(ms(0, length), 2)
    trace = analysis_of(b.recording(length * MS))
    assert any("few samples" in note for note in trace.notes) == few
    assert trace.run.host_time.costliest_line() == (None if few else (0, 30 * MS))


@pytest.mark.parametrize(("kind", "busy"), [("gpu", True), ("cpu", False)])
def test_a_busy_machine_is_noted_unless_the_programs_own_kernels_took_the_cores(kind, busy):
    b = Builder(replace(GPU, kind=kind))
    b.launch(b.queue(), ms(0, 1), ms(1, 100))
    b.sample(ms(0, 100), 2, running=40 * MS, ready=60 * MS)
    report = text.report(analysis_of(b.recording(100 * MS, cpu_ns=40 * MS)))
    assert ("machine was busy" in report) == busy
    assert ("CPU time was" in report) != busy


@pytest.mark.parametrize(("cpu_ms", "busy"), [(45, True), (100, False)])
def test_without_samples_the_threads_totals_tell_a_busy_machine(cpu_ms, busy):
    b = Builder(replace(GPU, kind="cpu"))
    b.launch(b.queue(), ms(0, 1), ms(1, 100))
    recording = b.recording(100 * MS, cpu_ns=cpu_ms * MS, running_ns=40 * MS, ready_ns=60 * MS)
    assert any("machine was busy" in note for note in analysis_of(recording).notes) == busy


def test_code_too_short_for_a_sample_says_so_and_blames_no_line(b):
    b.build(us(0, 10), line=2)
    b.create_kernel(us(90, 100), line=2)
    trace = analysis_of(b.recording(meta={"sampler": "native"}))
    assert by_line(trace, "host_ms") == {2: 0}
    assert "too few samples" in text.report(trace)


def test_what_a_thread_does_rolls_up_to_the_lines_that_wait_for_it(b):
    q = b.queue()
    b.waiting(ms(0, 100), 9, ("gather", 5), "Thread.join")
    b.sample(ms(0, 40), ("job", 2), thread=1)
    b.launch(q, ms(40, 41), ms(41, 100), line=3, stack=b.stack(("job", 3)), thread=1)
    b.finish(q, ms(41, 100), line=3, stack=b.stack(("job", 3)), thread=1)
    b.sleeping(ms(40, 100), ("job", 3), thread=1)
    b.sample(ms(100, 110), 10)
    trace = analysis_of(b.recording(110 * MS))
    assert by_line(trace, "wall_ms") == {2: 40, 3: 60, 5: 0, 9: 0, 10: 10}
    assert by_line(trace, "inclusive_ms") == {2: 40, 3: 60, 5: 100, 9: 100, 10: 10}


def test_lines_own_the_memory_that_they_allocate(b):
    first = b.allocate(ms(0, 1), 100, line=2)
    b.allocate(ms(1, 2), 30, line=2)
    b.allocate(ms(1, 2), 7, line=5, thread=1)
    b.free(first, ms(2, 3), line=3)
    columns = "line", "allocated_bytes", "held_bytes"
    table = analysis_of(b.recording()).table("lines")
    assert rows(table, *columns) == [[2, 130, 30], [3, 0, 0], [5, 7, 7]]
    blind = analysis_of(b.recording(unmeasured=(Phase.RELEASE,))).table("lines")
    assert rows(blind, *columns)[0] == [2, 130, None]


def test_a_finding_in_a_helper_names_the_calling_lines(b):
    for at, caller in enumerate([10, 10, 10, 11]):
        b.build(ms(at, at + 1), line=2, stack=b.stack(caller, ("prepare", 6), ("build", 2)))
    (finding,) = analysis_of(b.recording()).table("findings").itertuples()
    assert finding.line == 2
    assert "called from In[1]:10 via In[1]:6, and from In[1]:11 via In[1]:6." in finding.message


def test_processes_and_their_rows(b):
    b.launch(b.queue(), ms(0, 1), ms(1, 2), process=1, thread=1)
    child = Process(7, "python child.py", 0, 2 * MS, exit_status=-1)
    trace = analysis_of(b.recording(processes=(Process(6), child)))
    assert rows(trace.table("processes"), "pid", "exit_status") == [[6, None], [7, -1]]
    assert [trace.table(name)["process"][0] for name in ("calls", "commands")] == [1, 1]


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_lines_add_up_whatever_the_samples_say(seed):
    b, random = Builder(), np.random.default_rng(seed)
    stacks = [(1,), (1, "f"), (2, ("g", 3)), (2, ("g", 3), ("g", 3)), ()]
    calls, samples = np.sort(random.integers(0, 9_000, (2, 16)) * US).reshape(2, -1, 2).tolist()
    for call, sample in zip(calls, samples, strict=True):
        b.build(call, line=3, stack=b.stack(2, ("g", 3)))
        b.sample(sample, *stacks[random.integers(len(stacks))])
    trace = analysis_of(b.recording(9 * MS))
    table = trace.table("lines")
    assert table["wall_ms"].sum() == pytest.approx(9, abs=1e-9)
    assert (table["wall_ms"] >= 0).all()
    assert table["inclusive_ms"].between(table["wall_ms"], 9).all()
    known = table.dropna(subset="host_ready_ms")
    assert known[list(STATES)].sum(axis=1).to_numpy() == pytest.approx(known["host_ms"])
