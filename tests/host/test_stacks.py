"""Which frames are kept, on hand-built stacks and through both of OpenCL's recorders."""

import importlib
import json
import shutil
import threading

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import offload_nb as onb
from offload_nb.capture import ownership, sites
from offload_nb.capture.host.stretches import STRETCH, Sampled, State, assemble
from offload_nb.capture.host.thread_names import ThreadNames
from offload_nb.capture.recorder import Threads, Timebase
from offload_nb.capture.stacks import Frame, StackBuilder
from offload_nb.model import Activity, Calls, Function, Recording
from offload_nb.model.combine import combine
from tests.host.support import path

FILES = {"u": "mine.py", "l": json.__file__, "o": onb.__file__, "r": ownership.RUNNER, "g": "<x>"}


def frames(names, file=None):
    """Each name begins with its file's letter: user's, library's, ours, runner's or generated."""
    frame = None
    for line, name in enumerate(names.split(), 1):
        frame = Frame(frame, file or FILES[name[0]], name, line, line)
    return frame


@pytest.mark.parametrize(
    ("raw", "kept"),
    [
        ("l1 l2", ""),
        ("l1 u1 l2 l3", "u1 l2"),
        ("u1 l1 l2 u2 l3 l4", "u1 l1 u2 l3"),
        ("u1 o1 u2 o2 g1 l1", "u1 u2 l1"),
        ("u1 l1 o1 r1 l2 u2", "u2"),
        ("u1 l1 r1 o1", ""),
        ("u1 l.<locals>.wrapper l_call_impl l1 l2", "u1 l1"),
        ("u1 l_call_impl u2", "u1 u2"),
    ],
)
def test_kept_frames(raw, kept):
    builder = StackBuilder()
    stack = builder.stack(frames(raw))
    recording = Recording(**builder.fields())
    assert path(recording, stack) == tuple(kept.split())
    assert len(recording.stacks) == len(kept.split())


@pytest.mark.parametrize(
    ("file", "package"),
    [
        (np.linalg.__file__, "numpy"),
        (threading.__file__, "threading"),
        ("<frozen importlib._bootstrap>", "importlib"),
        ("<pyopencl invoker for 'add'>", "pyopencl"),
        ("<string>", None),
    ],
)
def test_packages(file, package):
    assert ownership.package_of(file) == package


def test_recorders_trees_become_one_under_the_cells_name():
    parts = []
    for file in ("<one>", "<other>"):
        sites.name_cell(file, "In[3]", "a\nb")
        builder = StackBuilder()
        calls = Calls(start=[0], end=[0], stack=[builder.stack(frames("<module> f", file))])
        parts.append(Recording(calls=calls, **builder.fields()))
    whole = sites.resolve(combine(parts))
    assert whole.functions == (Function("<module>", "In[3]", 1), Function("f", "In[3]", 2))
    assert (whole.stacks.caller.tolist(), whole.calls.stack.tolist()) == ([-1, 0], [1, 1])


def test_time_on_a_core_goes_to_the_samples_that_were_running():
    rows = np.zeros(4, STRETCH)
    rows["start"], rows["end"] = [100, 110, 120, 130], [110, 120, 130, 140]
    rows["first"] = rows["last"] = rows["start"] + 5
    rows["stack"], rows["state"] = [0, 1, 0, 1], [State.RUNNABLE, State.BLOCKED] * 2
    rows["running"], rows["count"], rows["awaiting"], rows["tid"] = 5, 1, -1, 7
    sampled = Sampled(rows, [frames("u1"), frames("u2")].__getitem__, interval_ns=10)
    samples = assemble(sampled, Timebase(100, 900, 900, Threads()), 7, ThreadNames()).samples
    assert samples.running.tolist() == [10, 0, 10, 0]
    assert samples.end.tolist() == [10, 20, 30, 40]


def test_a_librarys_sleep_for_its_workers_is_a_wait():
    file = "/env/site-packages/joblib/parallel.py"
    rows = np.zeros(2, STRETCH)
    rows["start"], rows["end"], rows["stack"] = [0, 10], [10, 20], [0, 1]
    rows["state"], rows["awaiting"] = State.BLOCKED, -1
    leaves = [frames("Parallel._retrieve", file), frames("Memory.cache", file)]
    sampled = Sampled(rows, leaves.__getitem__, interval_ns=1)
    samples = assemble(sampled, Timebase(0, 20, 20, Threads()), 0, ThreadNames()).samples
    assert samples.activity.tolist() == [Activity.WAITING, Activity.WORKING]


@pytest.mark.parametrize("backend", ["native", "portable"])
def test_calls_have_their_stacks_and_a_target_install_is_a_library(
    backend, queue, tmp_path, monkeypatch
):
    name, folder = f"target_{backend}", tmp_path / "target"
    (folder / "x-1.dist-info").mkdir(parents=True)
    (folder / "x-1.dist-info/RECORD").write_text(f"{name}.py,,\n")
    (folder / f"{name}.py").write_text("def apply(f, *args):\n    return f(*args)\n")
    (folder / f"beside_{name}.py").write_text("def make(f, *args):\n    return f(*args)\n")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", backend)
    library, own = map(importlib.import_module, (name, f"beside_{name}"))
    with onb.record(sample=False) as recorder:
        library.apply(cl.Buffer, queue.context, 1, 64)
        own.make(cla.empty, queue, 4, np.int32)
    shutil.rmtree(folder)
    r = recorder._run.recording
    here = len(path(r, r.calls.stack[0])) - 1  # with the frames of whatever runs the tests
    paths = {path(r, stack)[here:] for stack in r.calls.stack}
    assert {("apply",), ("make", "Array.__init__")} <= paths
    assert {f.package for f in r.functions} >= {None, name, "pyopencl"}
