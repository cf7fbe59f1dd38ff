"""The checks, on the notebooks' own code and on the mistakes that learners make."""

import ast
import re
import zipfile
from functools import cache

import numpy as np
import pytest

import offload_nb as onb
from offload_nb import workshop
from offload_nb.capture.opencl.doctor import checks as doctor
from offload_nb.workshop.resources import DATA
from tools.learner_notebooks import SOLUTIONS, read, tags

# The exercise, its lesson, the learner's function, and what the untouched one is told.
CASES = [
    ("honest-timer", 1, "timed_offload", "the clock stops before"),
    ("lean-offload", 2, "offload", "uploads 48 KiB, where 32 KiB would do"),
    ("build-once", 3, "multiply_all", "3 builds, where 1 would do"),
    ("wait-once", 4, "simulate", "waits after 49 of its launches"),
    ("stay-on-device", 5, "pipeline", "uploads 64 KiB, where 16 KiB would do"),
    ("overlap", 5, "process", "one queue does everything"),
    ("one-batch", 6, "advance_rows", "40 launches, where 1 would do"),
    ("fair-shares", 7, "deal", "one group has 32,000 steps"),
    ("capstone", 8, "simulate", "12 builds, where 1 would do"),
]
PRELUDE = """
import time, uuid, functools, numpy as np, pyopencl as cl, pyopencl.array
queue = open_queue()
queues = [queue, cl.CommandQueue(queue.context)]
buffers = [cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4096) for _ in queues]
"""


@cache
def lesson(number):
    """A lesson's kernel and helpers, without its measurements."""
    names = {"open_queue": workshop.open_queue}
    exec(PRELUDE, names)
    for cell in read(SOLUTIONS[number]).cells:
        if cell.cell_type == "code" and "%" not in cell.source and not tags(cell):
            for node in ast.parse(cell.source).body:
                source = ast.unparse(node)
                if re.match(r"def |SOURCE|advance( =|\.)", source):
                    exec(source, names)
    if number == 2:
        exec("saxpy = cl.Program(queue.context, SOURCE).build().saxpy", names)
    return names


def function(number, name, tag, *edit):
    """The exercise's function or its solution, perhaps with one piece of text replaced."""
    cells = read(SOLUTIONS[number]).cells
    source = next(c.source for c in cells if tag in tags(c) and f"def {name}(" in c.source)
    assert not edit or edit[0] in source
    names = dict(lesson(number))
    exec(source.replace(*edit) if edit else source, names)
    return names[name]


@pytest.mark.parametrize(("exercise", "number", "name", "problem"), CASES)
def test_the_exercise_fails_and_its_solution_passes(
    exercise, number, name, problem, recorder, capsys
):
    with pytest.raises(onb.OffloadError, match=f"Not yet: .*{problem}.*\nHint: "):
        workshop.check(exercise, function(number, name, "exercise"))
    workshop.check(exercise, function(number, name, "solution"))
    assert capsys.readouterr().out.startswith("Passed: ")


START, UPLOAD = "start = clock()", "states = cl.array.to_device(queue, seeds)"
KEPT = "events.append(cl.enqueue_copy(lane, buffer"


@pytest.mark.parametrize(
    ("exercise", "old", "new", "problem"),
    [
        ("honest-timer", f"{START}\n    {UPLOAD}", f"{UPLOAD}\n    {START}", "starts after"),
        ("honest-timer", "return result, seconds", "return result", "and return"),
        ("lean-offload", "out_dev.get()", "out_dev", "Array, and not a NumPy array"),
        ("lean-offload", "out_dev.get()", "(x_dev.get(), out_dev.get())[1]", "downloads 32 KiB"),
        ("wait-once", "range(steps)", "range(steps - 1)", "256 of the 256 values are wrong"),
        ("overlap", KEPT, "(cl.enqueue_copy(lane, buffer", "the host waits after"),
        ("one-batch", "device(rows", "device(rows.ravel()", "has shape"),
        ("one-batch", "with_device", "with_numpy", "no kernel ran"),
        ("fair-shares", "np.arange(len(steps))", "np.zeros(len(steps))", "each row's number once"),
        ("capstone", "old, new = new, old", "pass", "values are wrong"),
        ("capstone", "old, new = new, old", "old, new = new, old; queue.finish()", "host waits"),
    ],
)
def test_a_common_mistake_gets_its_own_advice(exercise, old, new, problem):
    _, number, name, _ = next(case for case in CASES if case[0] == exercise)
    with pytest.raises(onb.OffloadError, match=problem):
        workshop.check(exercise, function(number, name, "solution", old, new))


@pytest.mark.parametrize(
    ("exercise", "right", "wrong"),
    [("read-a-wait", "upload_ms", "sync"), ("read-a-log", " Upload", 3), ("best-case", 1.0, 30)],
)
def test_questions_about_a_trace(exercise, right, wrong):
    workshop.check(exercise, right)
    for answer in (wrong, None, np.zeros(2)):
        with pytest.raises(onb.OffloadError, match="Hint"):
            workshop.check(exercise, answer)


def test_a_learners_own_error_comes_through_and_ends_the_recording():
    with pytest.raises(ZeroDivisionError):
        workshop.check("one-batch", lambda rows, rounds: 1 / 0)
    with pytest.raises(onb.OffloadError, match="without calling it"):
        workshop.check("one-batch", np.zeros(3))


def test_unknown_names_list_the_known():
    with pytest.raises(onb.OffloadError, match="choose from honest-timer"):
        workshop.check("lesson 1", None)
    with pytest.raises(onb.OffloadError, match=r"choose from .*pinning"):
        workshop.recorded("pinned")


@pytest.mark.parametrize("path", sorted(DATA.glob("*.offload")), ids=lambda path: path.stem)
def test_a_recording_is_small_labelled_and_free_of_paths(path):
    result = workshop.recorded(path.stem)
    device = getattr(result, "traces", [result])[-1].meta["devices"][0]
    assert device["kind"] == "gpu"
    assert result.label.endswith(f"recorded on {device['name']}")
    assert path.stat().st_size < 200_000
    with zipfile.ZipFile(path) as archive:
        manifest = next(name for name in archive.namelist() if name.endswith(".json"))
        assert not re.search(rb"/\w+/\w+", archive.read(manifest))


def test_the_recordings_show_what_the_lessons_say_of_them():
    recorded = workshop.recorded
    for name in ("overlapping", "overlapped"):
        work = recorded(name).phases.loc[["upload", "kernel", "download"]]
        assert work.busy_ms.sum() > recorded(name).wall_ms
    assert recorded("light").verdict.startswith("Transfers are decisive")
    assert recorded("thrice").regions.total_ms.idxmax() == 0
    pageable, pinned = recorded("pinning").table.wall_ms
    assert pageable > 2 * pinned > 2 * recorded("overlapped").wall_ms
    sizes = recorded("sizes").table.pivot(index="param_n", columns="param_way", values="metric_ms")
    assert list((sizes["device"] < sizes["numpy"]).iloc[[0, -1]]) == [False, True]
    assert "imbalance" in list(recorded("uneven").findings.rule)
    assert list(recorded("even").findings.rule) == ["too-few-groups"]


def test_the_preflight_names_the_fix_for_a_failure(monkeypatch):
    broken = doctor.Check("launch", False, "it crashed", "Install gcc.")
    monkeypatch.setattr(doctor, "checks", lambda: [broken])
    with pytest.raises(onb.OffloadError, match="launch: Install gcc"):
        workshop.preflight()
