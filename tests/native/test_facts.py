"""What the hooks put in the model, beyond what a trace's tables show."""

import threading
import time

import numpy as np
import pyopencl as cl
import pytest

from offload_nb.capture.opencl.native import cost, journal
from offload_nb.model import MISSING, Flag, Op, Phase, Role, State
from tests.capture.support import read, zeros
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

NAMESAKE = "kernel void set(global int *x) { x[0] = %s; }"


def of_op(recording, op):
    return recording.calls.take(recording.calls.op == op)


def launched(recording):
    return recording.commands.kernel[recording.commands.phase == Phase.KERNEL].tolist()


def pairs(recording):
    return list(zip(recording.depends.command.tolist(), recording.depends.on.tolist(), strict=True))


def test_a_buffer_is_freed_by_its_last_reference(context, queue):
    with recorded() as recording, unset_user_event(context) as user_event:
        buffer = zeros(context)
        again = cl.Buffer.from_int_ptr(buffer.int_ptr)
        fill(queue, buffer, 1, after=user_event)  # the driver holds it too, and that does not count
        del buffer, again
    (made,) = of_op(recording, Op.ALLOCATE).subject
    assert of_op(recording, Op.FREE).subject.tolist() == [MISSING, made]
    assert recording.commands.buffer[-1] == made


def test_buffer_ids_are_never_used_again(context):
    older = zeros(context)
    with recorded() as recording:
        del older
        for _ in range(50):
            zeros(context)
    made, freed = (of_op(recording, op).subject.tolist() for op in (Op.ALLOCATE, Op.FREE))
    assert freed[1:] == made
    assert len(set(freed) - {MISSING}) == 51


def test_flags_of_allocations(context):
    with recorded() as recording:
        zeros(context, 1024).get_sub_region(0, 64)
        cl.Buffer(context, cl.mem_flags.READ_WRITE, 64)
    made = of_op(recording, Op.ALLOCATE)
    assert made.flags.tolist() == [Flag.HOST_DATA, Flag.ALIAS, 0]
    assert made.bytes.tolist() == [4096, 64, 64]


def test_mapped_host_memory_is_pinned(context, queue):
    staging = cl.Buffer(context, cl.mem_flags.ALLOC_HOST_PTR, 128)
    buffer = zeros(context)
    with recorded() as recording:
        host, _ = cl.enqueue_map_buffer(queue, staging, cl.map_flags.WRITE, 0, 32, np.int32)
        cl.enqueue_copy(queue, buffer, host[16:])
        cl.enqueue_copy(queue, buffer, host[16:].copy())
        host.base.release(queue)
    flags = calls_named(recording, "clEnqueueWriteBuffer").flags & ~Flag.SHADOWED.value
    assert flags.tolist() == [Flag.BLOCKING | Flag.PINNED, Flag.BLOCKING]
    assert calls_named(recording, "clEnqueueUnmapMemObject").bytes.tolist() == [128]


@pytest.mark.parametrize("length", [1, 1024, 1025, 100_000])
def test_a_fingerprint_follows_the_data(context, queue, length):
    host = np.arange(length, dtype=np.int32)
    back = np.zeros_like(host)
    with recorded() as recording:
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
        cl.enqueue_copy(queue, buffer, host)
        cl.enqueue_copy(queue, back, buffer)
        for end in (0, -1):
            host[end] += 1
            cl.enqueue_copy(queue, buffer, host)
    moved = recording.calls.take(recording.calls.host_address != MISSING)
    assert moved.host_address[:3].tolist() == [host.ctypes.data] * 2 + [back.ctypes.data]
    assert len(set(moved.fingerprint[:3])) == 1
    assert len(set(moved.fingerprint) - {MISSING}) == 3


def test_a_download_is_sampled_when_the_program_learns_of_its_end(context, queue):
    host = np.arange(16, dtype=np.int32)
    buffer, back = zeros(context), np.zeros_like(host)
    with recorded() as recording:
        cl.enqueue_copy(queue, buffer, host)
        event = cl.enqueue_copy(queue, back, buffer, is_blocking=False)
        queue.finish()
        back[:] = 0
        del event
    up, down = recording.calls.fingerprint[recording.calls.host_address != MISSING]
    assert up == down != MISSING


def test_namesakes_never_merge_though_handles_are_reused(context, queue):
    def launch(value, options=()):
        program = cl.Program(context, NAMESAKE % value).build(list(options))
        cl.Kernel(program, "set")(queue, (1,), None, buffer).wait()

    buffer = zeros(context)
    older = cl.Kernel(cl.Program(context, NAMESAKE % 1).build(), "set")
    with recorded() as recording:
        older(queue, (1,), None, buffer).wait()
        del older
        launch(2)
        launch(1)
        launch(1, ["-DOTHER"])
        launch(2)
    a, b, a_again, c, b_again = launched(recording)
    assert (a_again, b_again, len({a, b, c})) == (a, b, 3)
    assert of_op(recording, Op.CREATE_KERNEL).subject.tolist() == [b, a, c, b]
    programs = [recording.kernels[kernel].program for kernel in (b, a, c, b)]
    assert of_op(recording, Op.BUILD).subject.tolist() == programs


def test_a_kernels_properties_and_shapes(context, device, queue, add_one):
    buffer = zeros(context)
    with recorded() as recording:
        for sizes in [((16,), None), ((4, 2), (2, 1)), ((16,), None)]:
            add_one(queue, *sizes, buffer)
    (kernel,) = recording.kernels
    info = cl.kernel_work_group_info
    assert kernel.max_group_size == add_one.get_work_group_info(info.WORK_GROUP_SIZE, device)
    assert kernel.local_mem_bytes == add_one.get_work_group_info(info.LOCAL_MEM_SIZE, device)
    assert recording.devices[kernel.device].name == device.name.strip()
    assert recording.commands.shape[-3:].tolist() == [0, 1, 0]
    assert np.transpose(list(recording.shapes.columns().values())).tolist() == [
        [16, -1, -1, -1, -1, -1],
        [4, 2, -1, 2, 1, -1],
    ]


def test_host_work_between_arguments_is_not_theirs(context, spin):
    with recorded() as recording:
        spin.kernel.set_arg(0, spin.state)
        time.sleep(0.005)
        spin.kernel.set_arg(1, np.uint64(0))
        spin.kernel.set_arg(1, np.uint64(0))
    assert of_op(recording, Op.SET_ARGUMENTS).count.tolist() == [1, 1, 1]


def test_a_wait_list_may_name_a_command_that_was_collected_long_ago(context, queue):
    buffer = zeros(context)
    with recorded() as recording:
        first = fill(queue, buffer, 1)
        first.wait()
        time.sleep(0.03)
        fill(queue, buffer, 2, after=first)
    last = len(recording.commands) - 1
    assert pairs(recording) == [(last, last - 1)]


def test_an_unfinished_event_from_before_is_earlier_work(context, any_queue):
    buffer = zeros(context)
    ended = fill(any_queue, buffer, 0)
    ended.wait()
    with unset_user_event(context) as user_event:
        older = fill(any_queue, buffer, 1, after=user_event)
        with recorded() as recording:
            other = cl.CommandQueue(context)
            cl.enqueue_marker(other, wait_for=[ended, older])
            user_event.set_status(COMPLETE)
            other.finish()
            read(other, buffer)  # something to set the device's clock by
    commands = recording.commands
    ((marker, earlier),) = pairs(recording)
    assert commands.role[[marker, earlier]].tolist() == [Role.MARKER, Role.EARLIER]
    assert commands.call[earlier] == MISSING
    assert (commands.end[earlier] != MISSING) == bool(any_queue.properties)
    (signalled,) = of_op(recording, Op.SIGNAL).subject
    assert commands.role[signalled] == Role.USER_EVENT


def test_a_user_event_ends_when_it_is_set(context, queue):
    with recorded() as recording, unset_user_event(context) as user_event:
        fill(queue, zeros(context), 1, after=user_event)
    signal = of_op(recording, Op.SIGNAL)
    assert signal.start[0] <= recording.commands.end[signal.subject[0]] <= signal.end[0]
    assert pairs(recording) == [(len(recording.commands) - 1, signal.subject[0])]


def test_there_is_a_final_wait_only_with_work_in_flight(queue, spin):
    with recorded() as waited:
        spin(queue, 1).wait()
    with recorded() as left:
        spin(queue, 200)
    assert not (waited.calls.flags & Flag.FINAL).any()
    assert left.calls.flags[-1] == Flag.FINAL
    assert left.awaits.command.tolist() == [len(left.commands) - 1]


def test_a_nested_recording_sees_the_outer_ones_work_as_earlier(context, any_queue):
    buffer = zeros(context)
    with recorded() as outer, unset_user_event(context) as user_event:
        first = fill(any_queue, buffer, 1, after=user_event)
        with recorded(sync=True) as inner:
            fill(any_queue, buffer, 2, after=first)
            user_event.set_status(COMPLETE)
            fill(any_queue, buffer, 3)
        fill(any_queue, buffer, 4)
    assert (read(any_queue, buffer) == 4).all()
    assert np.count_nonzero(inner.commands.role == Role.WORK) == 2
    assert inner.commands.role[inner.depends.on].tolist() == [Role.EARLIER]
    assert any("Despite sync, 1 of" in note for note in inner.notes)
    own = outer.commands.role[np.argmax(outer.commands.role == Role.WORK) :]
    assert own.tolist() == [Role.WORK] * 4
    assert np.count_nonzero(outer.calls.flags & Flag.FORCED) == 1


@pytest.mark.parametrize(("outer_limit", "inner_limit"), [(4, 1000), (1000, 4)])
def test_nested_recordings_have_limits_of_their_own(queue, outer_limit, inner_limit):
    with recorded(max_calls=outer_limit) as outer:
        for _ in range(10):
            queue.flush()
        with recorded(max_calls=inner_limit) as inner:
            for _ in range(10):
                queue.flush()
    for recording, limit, made in ((outer, outer_limit, 20), (inner, inner_limit, 10)):
        is_cut = limit < made
        assert len(calls_named(recording, "clFlush")) == (limit - 1 if is_cut else made)
        assert len(calls_named(recording, "not recorded")) == is_cut
        assert any("max_calls" in note for note in recording.notes) == is_cut


def test_another_threads_wait_may_outlast_the_recording(context, queue):
    buffer = zeros(context)
    with unset_user_event(context) as user_event, recorded() as recording:
        fill(queue, buffer, 1, after=user_event)
        thread = threading.Thread(target=queue.finish)
        thread.start()
        time.sleep(0.05)
    thread.join()
    assert recording.calls.end.max() <= recording.wall_ns
    assert recording.commands.state[-1] == State.UNFINISHED


def test_events_are_let_go_while_the_recording_runs(context, queue):
    with recorded():
        events = [cl.enqueue_marker(queue) for _ in range(2000)]
        queue.finish()
        assert eventually(lambda: all(event.reference_count == 1 for event in events[:-1]))


def test_events_are_let_go_while_the_program_keeps_enqueuing(context, queue):
    with recorded() as recording:
        events = []
        for _ in range(40):
            events += [cl.enqueue_marker(queue) for _ in range(250)]
            queue.finish()
        assert events[0].reference_count == 1
    assert (recording.commands.state == State.COMPLETE).all()


def test_every_call_has_an_estimate_of_what_its_hook_cost(queue):
    with recorded() as idle:
        time.sleep(0.001)
    with recorded() as busy:
        for _ in range(5000):
            queue.flush()
    assert idle.overhead_ns == 0
    flushes = calls_named(busy, "clFlush")
    assert (flushes.overhead_before >= 20).all()
    assert np.median(flushes.overhead_before) < 10_000


def test_timed_hooks_speak_for_their_function_and_are_charged_to_their_thread():
    first, second = 40, 41  # two functions
    rows = {
        "function": np.array([first, first, second, first, first], np.uint8),
        "thread": np.array([0, 0, 1, 0, 0]),
        "count": np.array([1, 1, 1, 3, 1], np.uint8),
        **dict.fromkeys(("start", "end"), np.zeros(5, int)),
    }
    costs = [(0, 900, 0, False), (1, 10, 1, True), (2, 50, 7, True), (3, 30, 3, True)]
    costs = np.array(costs, journal.ROWS["costs"])
    columns = cost.of_hooks(rows, costs, costs["call"])
    assert columns["overhead_before"].tolist() == [900, 22, 50, 22, 22]
    assert columns["overhead"].tolist() == [0, 0, 0, 44, 0]


def test_an_enqueue_says_what_we_asked_of_the_driver(context, queue, profiling_queue):
    buffer = zeros(context)
    with recorded() as recording:
        fill_from_c = entry(queue.device.platform, "clEnqueueFillBuffer")
        for own in (queue, profiling_queue):
            fill(own, buffer, 1)
            fill_from_c(*fill_arguments(own, buffer, 2))
            own.finish()
    flags = calls_named(recording, "clEnqueueFillBuffer").flags.tolist()
    assert flags == [Flag.SHADOWED, Flag.SHADOWED | Flag.OUR_EVENT, 0, Flag.OUR_EVENT]
