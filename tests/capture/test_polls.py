"""The program's questions whether a command has ended are recorded in runs, and not as calls."""

import pyopencl as cl
import pytest

import offload_nb as onb

pytestmark = pytest.mark.usefixtures("recorder")

STATUS = cl.event_info.COMMAND_EXECUTION_STATUS


def recording_of(recorder):
    return recorder.trace._analysis.run.recording


@pytest.mark.parametrize(
    "status", [lambda e: e.command_execution_status, lambda e: e.get_info(STATUS)]
)
def test_a_loop_is_one_row_that_ends_with_the_first_yes(profiling_queue, status):
    with onb.record() as recorder:
        gate = cl.UserEvent(profiling_queue.context)
        event, looks, answers = cl.enqueue_marker(profiling_queue, [gate]), 0, []
        while answers.count(0) < 3:
            answers.append(status(event))
            looks += answers.count(0) == 0
            if len(answers) == 100:
                gate.set_status(0)
                profiling_queue.finish()
    recording = recording_of(recorder)
    polls = recording.polls
    assert (polls.count.tolist(), polls.complete.tolist()) == ([looks + 1], [1])
    assert recording.names[recording.commands.name[polls.command[0]]].startswith("clEnqueueMarker")
    assert polls.start[0] < recording.calls.start[-1] < polls.end[0] <= recording.wall_ns
    assert "clGetEventInfo" not in recording.names


def test_each_line_has_its_own_run_and_other_questions_have_none(profiling_queue):
    with onb.record() as recorder:
        gate = cl.UserEvent(profiling_queue.context)
        event = cl.enqueue_marker(profiling_queue, [gate])
        event.get_info(cl.event_info.REFERENCE_COUNT)
        first = event.command_execution_status
        second = event.command_execution_status
        gate.set_status(0)
        event.wait()
        last = event.command_execution_status
    assert (first > 0, second > 0, last) == (True, True, 0)
    polls = recording_of(recorder).polls
    assert (polls.count.tolist(), polls.complete.tolist()) == ([1, 1], [0, 0])


@pytest.mark.parametrize("sync", [False, True])
def test_the_recorders_own_questions_are_not_polls(queue, spin, sync):
    with onb.record(sync=sync) as recorder:
        spin(queue, 20)
    assert len(recording_of(recorder).polls) == 0
