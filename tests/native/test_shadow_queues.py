"""A queue without profiling is timed through a shadow queue, and the program must never tell."""

import threading
import time

import numpy as np
import pyopencl as cl
import pytest

from offload_nb.capture.opencl.native import final_wait
from offload_nb.model import MISSING, Phase, Role, State
from tests.capture.support import OUT_OF_ORDER, read, run_python, zeros
from tests.native.support import (
    COMPLETE,
    calls_named,
    entry,
    eventually,
    fill,
    fill_arguments,
    recorded,
    unset_user_event,
)


@pytest.fixture
def loose(context):
    queue = cl.CommandQueue(context, properties=OUT_OF_ORDER)
    yield queue
    queue.finish()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(final_wait, "PATIENCE_NS", 50_000_000)


def is_held(event):
    """Long enough for a command that was let through by mistake to end."""
    event.command_queue.flush()
    time.sleep(0.03)
    return event.command_execution_status > COMPLETE


def states(recording):
    return recording.commands.state[recording.commands.role == Role.WORK].tolist()


def test_recorded_work_waits_for_earlier_work(context, queue):
    buffer = zeros(context)
    with unset_user_event(context) as user_event:
        fill(queue, buffer, 1, after=user_event)
        with recorded() as recording:
            assert is_held(fill(queue, buffer, 2))
            user_event.set_status(COMPLETE)
    assert (read(queue, buffer) == 2).all()
    assert np.count_nonzero(recording.commands.role == Role.EARLIER) == 1
    assert calls_named(recording, "fence").phase.tolist() == [Phase.PROFILER]


@pytest.mark.parametrize("max_calls", [1, 100])
def test_later_work_waits_for_recorded_work(context, queue, max_calls):
    buffer = zeros(context)
    with unset_user_event(context) as user_event:
        with recorded(drain=False, max_calls=max_calls):
            fill(queue, buffer, 1, after=user_event)
        assert is_held(fill(queue, buffer, 2))
    assert (read(queue, buffer) == 2).all()


def test_each_thread_fences_at_its_first_use(device, context, queue):
    """The unhooked call stands for one that was under way when the hooks went in."""

    def work():
        unhooked(*fill_arguments(queue, buffer, 1, after=user_event))
        held.append(is_held(fill(queue, buffer, 2)))

    buffer, held = zeros(context), []
    unhooked = entry(device.platform, "clEnqueueFillBuffer")
    with recorded(), unset_user_event(context) as user_event:
        fill(queue, buffer, 0).wait()
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert held == [True]


def test_finishing_covers_what_went_past_the_hooks(device, context, queue):
    buffer, unhooked = zeros(context), entry(device.platform, "clEnqueueFillBuffer")
    with recorded(), unset_user_event(context) as user_event:
        fill(queue, buffer, 0).wait()
        unhooked(*fill_arguments(queue, buffer, 1, after=user_event))
        opener = threading.Timer(0.03, user_event.set_status, [COMPLETE])
        opener.start()
        queue.finish()
        status = user_event.command_execution_status
        opener.join()
    assert status == COMPLETE


@pytest.mark.parametrize(
    "check",
    [
        "a_call_that_outlives_the_recording_fences_again",
        "commands_are_listed_in_the_order_they_ran",
        "an_extension_function_keeps_its_place",
        "a_failure_may_reach_the_fences",
    ],
)
def test_interposed(check):
    assert run_python("-m", "tests.native.interposed", check) == "passed\n"


def runs_out_of_order(context):
    queue, buffers = (
        cl.CommandQueue(context, properties=OUT_OF_ORDER),
        (zeros(context), zeros(context)),
    )
    with unset_user_event(context) as user_event:
        fill(queue, buffers[0], 1, after=user_event)
        free = fill(queue, buffers[1], 1)
        overtook = any(not is_held(free) for _ in range(30))
    queue.finish()
    return overtook


def test_a_busy_out_of_order_queue_is_left_untimed(context, loose):
    first, second, overtakes = zeros(context), zeros(context), runs_out_of_order(context)
    with unset_user_event(context) as user_event:
        fill(loose, first, 1, after=user_event)
        with recorded() as recording:
            free = fill(loose, second, 2)
            assert not overtakes or eventually(lambda: not is_held(free))
            user_event.set_status(COMPLETE)
    assert recording.commands.start[-1] == MISSING
    assert any("was busy with earlier work" in note for note in recording.notes)


def test_leaving_an_out_of_order_shadow_queue_holds_back_nothing(context, loose):
    first, second, overtakes = zeros(context), zeros(context), runs_out_of_order(context)
    with unset_user_event(context) as user_event:
        with recorded():
            fill(loose, first, 1, after=user_event)
        free = fill(loose, second, 2)
        assert not overtakes or eventually(lambda: not is_held(free))
        assert is_held(cl.enqueue_marker(loose)), (
            "yet all that the queue holds includes the shadow queue's"
        )


def test_a_barrier_on_an_out_of_order_shadow_queue_holds_afterwards(context, loose):
    first, second = zeros(context), zeros(context)
    with unset_user_event(context) as user_event:
        with recorded():
            fill(loose, first, 1, after=user_event)
            cl.enqueue_barrier(loose)
        assert is_held(fill(loose, second, 2))


def test_an_event_names_the_programs_queue_for_as_long_as_it_lives(context, queue):
    with recorded():
        event = fill(queue, zeros(context), 1)
    for _ in range(3):
        with recorded():
            cl.CommandQueue(context).finish()
    assert event.command_queue == queue


def test_a_shadow_queue_is_made_once_and_freed_with_its_queue(device):
    context = cl.Context([device])
    alone = context.reference_count
    queue = cl.CommandQueue(context)
    counts = []
    for _ in range(3):
        with recorded():
            queue.finish()
        counts.append(context.reference_count)
    assert max(counts) <= counts[0] + 2  # on some drivers a fence's event counts too

    def freed():
        with recorded():  # a queue that the driver still held is freed at the next chance
            return context.reference_count == alone

    del queue
    assert eventually(freed)


def test_queues_that_come_and_go_do_not_pile_up(device):
    context = cl.Context([device])
    alone = context.reference_count
    with recorded() as recording:
        for _ in range(50):
            cl.enqueue_marker(cl.CommandQueue(context)).wait()
        assert eventually(lambda: context.reference_count == alone)
    assert len(recording.queues) == 50


def test_an_unset_user_event_from_before_bounds_the_final_wait(context, any_queue, impatient):
    buffer = zeros(context)
    with unset_user_event(context) as user_event:
        fill(any_queue, buffer, 1, after=user_event)
        with recorded() as recording:
            fill(any_queue, buffer, 2)
    assert states(recording) == [State.UNFINISHED]
    assert any("from outside the recording" in note for note in recording.notes)
    assert (read(any_queue, buffer) == 2).all()


def test_the_final_wait_leaves_out_only_what_a_user_event_holds(context, queue, spin):
    second, third, buffer = cl.CommandQueue(context), cl.CommandQueue(context), zeros(context)
    with unset_user_event(context) as user_event, recorded() as recording:
        held = fill(queue, buffer, 1, after=user_event)
        fill(second, buffer, 2, after=held)
        spin(third, 30)
    second.finish()
    assert states(recording) == [State.UNFINISHED, State.UNFINISHED, State.COMPLETE]
    assert any("user event that had not been set" in note for note in recording.notes)


def test_the_final_wait_covers_work_past_the_limit(queue, spin):
    with recorded(max_calls=1):
        events = [spin(queue, 10) for _ in range(3)]
    assert events[-1].command_execution_status == COMPLETE
