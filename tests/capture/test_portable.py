"""What is particular to the portable recorder."""

import numpy as np
import pyopencl as cl
import pytest

from offload_nb import capture
from offload_nb.capture.opencl.portable import patching, progress
from offload_nb.model import Flag, Phase
from tests.capture.support import launches, noted, read, record, run_python, zeros


@pytest.fixture(autouse=True)
def _portable(monkeypatch):
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", "portable")


def patched_places():
    return [cl.wait_for_events, cl._cl.enqueue_nd_range_kernel, *vars(cl.Buffer).values()]


def test_pyopencl_is_left_as_it_was():
    before, shortcut = patched_places(), patching._vectorcall(cl.Buffer)
    with record():
        assert patched_places() != before
    assert patched_places() == before
    assert patching._vectorcall(cl.Buffer) == shortcut


def test_only_the_program_imports_pyopencl_or_starts_a_driver():
    script = """
import importlib.util, sys, offload_nb as onb
def has_driver():
    return any(name in open("/proc/self/maps").read() for name in ("pocl", "intelocl", "Rusticl"))
finders = list(sys.meta_path)
with onb.record():
    pass
assert "pyopencl" not in sys.modules and sys.meta_path == finders
with onb.record() as outer, onb.record() as inner:
    assert importlib.util.find_spec("pyopencl").origin and "pyopencl" not in sys.modules
    from pyopencl import Buffer, create_some_context
    with onb.record():
        assert not has_driver()
    context = create_some_context(interactive=False)
    Buffer(context, 1, 24)
assert sys.meta_path == finders
assert type(sys.modules["pyopencl"].__loader__) is type(onb.__loader__)
print([int(each.trace.phases.bytes["allocate"]) for each in (outer, inner)])
"""
    assert run_python("-c", script) == "[24, 24]\n"


def test_an_unset_user_event_bounds_the_wait_for_commands_that_seem_free(
    context, queue, add_one, monkeypatch
):
    buffer, user_event = zeros(context), cl.UserEvent(context)
    try:
        with record() as recording:
            add_one(queue, (16,), None, buffer, wait_for=[user_event])
            monkeypatch.setattr(progress, "PATIENCE_S", 0.02)
            monkeypatch.setattr(progress, "_is_stuck", lambda holder: False)
    finally:
        user_event.set_status(cl.command_execution_status.COMPLETE)
    assert launches(recording.trace).status.tolist() == ["unfinished"]
    assert noted(recording.trace, "had not been set")


def test_a_hook_that_the_user_kept_works_in_and_out_of_recordings(queue):
    with record():
        finish = queue.finish
    finish()
    with record() as recording:
        finish()
    assert "clFinish" in recording.trace.calls.name.tolist()


def test_subclasses_of_pyopencls_classes_are_seen(context):
    class Tagged(cl.Buffer):
        def __init__(self, size):
            super().__init__(context, cl.mem_flags.READ_WRITE, size=size)

    with record() as recording:
        assert type(Tagged(24)) is Tagged
    assert recording.trace.phases.bytes["allocate"] == 24


def test_the_time_of_releases_is_missing_and_not_zero(context):
    with record() as recording:
        zeros(context)
    assert recording.trace.phases.busy_ms.isna()["release"]


def test_a_dropped_map_is_unmapped_in_order(context, queue, add_one):
    buffer = zeros(context)
    with record():
        mapped, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.WRITE, 0, 16, np.int32)
    mapped[:] = 4
    del mapped
    add_one(queue, (16,), None, buffer)
    assert (read(queue, buffer) == 5).all()


def test_ended_commands_are_let_go_while_recording(context, queue, add_one):
    buffer = zeros(context)
    with record():
        for _ in range(200):
            add_one(queue, (16,), None, buffer)
        queue.finish()
        cl.enqueue_marker(queue).wait()  # rusticl may update a status after the wait for it
        assert not progress._in_flight


@pytest.mark.parametrize(
    ("sync", "phase", "note"), [(False, "other", "not waited for"), (True, "profiler", "Despite")]
)
def test_the_wait_for_earlier_work_is_bounded_and_not_blamed_on_dispatch(
    context, queue, add_one, monkeypatch, sync, phase, note
):
    monkeypatch.setattr(progress, "PATIENCE_S", 0.02)
    buffer, user_event = zeros(context), cl.UserEvent(context)
    cl.enqueue_marker(queue, wait_for=[user_event])
    try:
        with record(sync=sync) as recording:
            add_one(queue, (16,), None, buffer)
    finally:
        user_event.set_status(cl.command_execution_status.COMPLETE)
    trace = recording.trace
    assert launches(trace).status.tolist() == ["unfinished"]
    assert trace.phases.wall_ms[phase] >= 20
    assert trace.phases.wall_ms["sync"] == 0
    assert noted(trace, note)


def test_fences_are_charged_to_the_profiler(queue, profiling_queue, spin):
    fences = []
    for own in (queue, profiling_queue):
        with record() as recording:
            for _ in range(10):
                spin(own, 0)
        fences.append((recording.trace.calls.phase == "profiler").sum())
        assert noted(recording.trace, "PROFILING_ENABLE") == (own is queue)
    assert fences[0] >= 20
    assert fences[1] == 1


def test_transfers_say_which_host_memory_they_use(context, queue):
    pinned = cl.Buffer(context, cl.mem_flags.ALLOC_HOST_PTR, 40_000)
    buffer = zeros(context, 10_000)
    running = capture.start(capture.Options(sample=False))
    host, _ = cl.enqueue_map_buffer(queue, pinned, cl.map_flags.READ, 0, 10_000, np.int32)
    cl.enqueue_copy(queue, host, buffer)
    cl.enqueue_copy(queue, buffer, host)
    changed = np.zeros(10_000, np.int32)
    changed[-1] = 1
    cl.enqueue_copy(queue, buffer, changed)
    running.stop()
    recording = running.recording()
    calls = recording.calls.take(np.isin(recording.calls.phase, [Phase.UPLOAD, Phase.DOWNLOAD]))
    assert calls.host_address.tolist() == [host.ctypes.data] * 2 + [changed.ctypes.data]
    assert calls.fingerprint[0] == calls.fingerprint[1] != calls.fingerprint[2]
    assert (calls.flags & Flag.PINNED != 0).tolist() == [True, True, False]
    assert 0 < recording.overhead_ns < recording.wall_ns
