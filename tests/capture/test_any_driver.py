"""What must hold on every driver, with each recorder. Even a simulator runs these in seconds."""

import numpy as np
import pyopencl as cl
import pytest

from tests.capture.support import assert_timed, launches, noted, read, record, work, zeros
from tests.opencl import PROFILING, SOURCE

pytestmark = pytest.mark.usefixtures("recorder")

COMPLETE = cl.command_execution_status.COMPLETE


def test_results_counts_and_times(context, any_queue, add_one):
    buffer = zeros(context, 4096)
    with record() as recording:
        cl.enqueue_copy(any_queue, buffer, np.arange(4096, dtype=np.int32))
        for _ in range(3):
            add_one(any_queue, (4096,), None, buffer)
        values = read(any_queue, buffer)
    trace = recording.trace
    assert (values == np.arange(4096) + 3).all()
    assert work(trace) == [("upload", 16384), ("download", 16384)]
    assert trace.kernels["count"].to_dict() == {"add_one": 3}
    assert_timed(trace, trace.commands, any_queue.device)


def test_nothing_is_predicted_without_times(context, profiling_queue, add_one, device):
    buffer = zeros(context, 4096)
    with record() as recording:
        add_one(profiling_queue, (4096,), None, buffer).wait()
    trace, has_clock = recording.trace, device.profiling_timer_resolution > 0
    assert (trace.what_if({"kernel": 0}).wall_ms is not None) == has_clock
    assert ("were not timed" not in trace.verdict) == has_clock
    assert has_clock or "first-launch" not in trace.findings.rule.tolist()


def test_a_launch_that_nobody_waits_for_is_waited_for(context, any_queue, add_one):
    buffer = zeros(context, 4096)
    with record() as recording:
        event = add_one(any_queue, (4096,), None, buffer)
    assert event.command_execution_status == COMPLETE
    assert_timed(recording.trace, launches(recording.trace), any_queue.device)


@pytest.mark.parametrize("sync", [False, True])
def test_a_user_event_that_is_set_afterwards(context, any_queue, add_one, sync):
    buffer, user_event = zeros(context), cl.UserEvent(context)
    with record(sync=sync) as recording:
        add_one(any_queue, (16,), None, buffer)
        add_one(any_queue, (16,), None, buffer, wait_for=[user_event])
    user_event.set_status(COMPLETE)
    assert (read(any_queue, buffer) == 2).all()
    assert launches(recording.trace).status.iloc[1] == "unfinished"


def test_a_queue_that_a_user_event_held_before_the_recording(context, any_queue, add_one):
    buffer, user_event = zeros(context), cl.UserEvent(context)
    add_one(any_queue, (16,), None, buffer, wait_for=[user_event])
    with record():
        add_one(any_queue, (16,), None, buffer)
        user_event.set_status(COMPLETE)
    assert (read(any_queue, buffer) == 2).all()


@pytest.mark.parametrize("properties", [0, PROFILING])
def test_a_program_may_drop_its_context_and_program(device, properties):
    context = cl.Context([device])
    queue, buffer = cl.CommandQueue(context, properties=properties), zeros(context)
    kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "add_one")
    del context
    with record() as recording:
        kernel(queue, (16,), None, buffer)
        assert (read(queue, buffer) == 1).all()
    trace = recording.trace
    assert trace.kernels.index.tolist() == ["add_one"]
    if properties or not noted(trace, "Context"):
        assert_timed(trace, trace.commands, device)


def test_work_ahead_of_a_blocking_read_is_complete(queue, add_one):
    values = zeros(queue.context)
    for _ in range(20):
        with record() as recording:
            add_one(queue, (16,), None, values)
            read(queue, values)
        assert set(recording.trace.commands.status) == {"complete"}
