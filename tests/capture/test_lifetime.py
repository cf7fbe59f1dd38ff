"""Threads, nesting, limits and endings, with each recorder."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pytest
from pyopencl import enqueue_nd_range_kernel

import offload_nb as onb
from tests.capture.support import (
    assert_sound,
    assert_timed,
    launches,
    noted,
    read,
    record,
    run_python,
    zeros,
)

pytestmark = pytest.mark.usefixtures("recorder")

COMPLETE = cl.command_execution_status.COMPLETE


def test_order_holds_into_and_out_of_a_recording(context, queue, spin, add_one):
    buffer = zeros(context)
    for turn in range(1, 6):
        spin(queue, 2)
        cl.enqueue_fill_buffer(queue, buffer, np.int32(10 * turn), 0, 64)
        with onb.record():
            add_one(queue, (16,), None, buffer)
        add_one(queue, (16,), None, buffer)
        assert (read(queue, buffer) == 10 * turn + 2).all()


def test_objects_look_the_same_and_work_afterwards(context, add_one):
    with record():
        queue, buffer = cl.CommandQueue(context), zeros(context)
        event = add_one(queue, (16,), None, buffer)
        copy = cl.enqueue_copy(queue, np.empty(16, np.int32), buffer, is_blocking=False)
        types = [type(made) for made in (queue, buffer, event, copy)]
        assert (event.command_queue, queue.properties) == (queue, 0)
    assert types == [cl.CommandQueue, cl.Buffer, cl.Event, cl.NannyEvent]
    assert event.command_queue == event.get_info(cl.event_info.COMMAND_QUEUE) == queue
    add_one(event.command_queue, (16,), None, buffer)
    assert (read(queue, buffer) == 2).all()


def test_a_queue_used_as_a_context_manager(context, spin, recwarn):
    with record() as recording, cl.CommandQueue(context) as queue:
        spin(queue, 1)
    assert_timed(recording.trace, launches(recording.trace), context.devices[0])
    assert not [warning for warning in recwarn if "after exit" in str(warning.message)]


def test_a_function_imported_by_name_is_seen(context, queue, add_one):
    add_one.set_args(buffer := zeros(context))
    with record() as recording:
        enqueue_nd_range_kernel(queue, add_one, (16,), None)
    assert len(launches(recording.trace)) == 1
    assert (read(queue, buffer) == 1).all()


def test_no_buffer_or_event_is_kept(context, queue, add_one):
    with record():
        buffer = zeros(context)
        add_one(queue, (16,), None, buffer)
        event = cl.enqueue_marker(queue)
        queue.finish()
    add_one.set_args(zeros(context))  # on rusticl, a kernel holds its arguments
    give_up = time.monotonic() + 5  # the driver lets go from a thread of its own
    while buffer.reference_count + event.reference_count > 2 and time.monotonic() < give_up:
        cl.enqueue_marker(queue).wait()
    assert (buffer.reference_count, event.reference_count) == (1, 1)


def test_each_thread_has_its_own_calls(context, program, queue):
    def count(_):
        kernel, buffer = cl.Kernel(program, "add_one"), zeros(context)
        together.wait()
        for _ in range(50):
            kernel(queue, (16,), None, buffer)
        return read(queue, buffer)[0]

    together = threading.Barrier(3)
    with record() as recording, ThreadPoolExecutor(3) as pool:
        counts = list(pool.map(count, range(3)))
    assert counts == [50] * 3
    trace = recording.trace
    assert trace.calls.thread[launches(trace).call].value_counts().tolist()[:3] == [50] * 3
    assert_timed(trace, launches(trace), queue.device)


def test_recordings_come_and_go_while_a_thread_works(context, program, queue):
    def count():
        kernel, buffer, expected = cl.Kernel(program, "add_one"), zeros(context), 0
        while not done.is_set():
            kernel(queue, (16,), None, buffer)
            expected += 1
            assert read(queue, buffer)[0] == expected
        return expected

    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(count)
        try:
            for _ in range(30):
                with onb.record() as recording:
                    time.sleep(0.001)
        finally:
            done.set()
    assert counting.result() > 0
    assert_sound(recording.trace)


def test_nested_recordings_each_get_their_own_calls(context, any_queue, add_one, spin):
    buffer = zeros(context)
    with record() as outer:
        add_one(any_queue, (16,), None, buffer)
        with record() as inner:
            spin(any_queue, 5)
        add_one(any_queue, (16,), None, buffer)
    assert launches(inner.trace).name.tolist() == ["spin"]
    assert launches(outer.trace).name.tolist() == ["add_one", "spin", "add_one"]
    assert_timed(inner.trace, launches(inner.trace), any_queue.device)
    assert inner.trace.kernels.total_ms[["spin"]].equals(outer.trace.kernels.total_ms[["spin"]])
    assert (read(any_queue, buffer) == 2).all()


def test_recordings_may_overlap_without_nesting(queue, spin):
    first, second = onb.record().__enter__(), onb.record()
    spin(queue, 0)
    with second:
        spin(queue, 0)
        first.__exit__(None, None, None)
        spin(queue, 0)
        spin(queue, 0)
    assert (len(launches(first.trace)), len(launches(second.trace))) == (2, 3)


def test_sync_finishes_each_command(any_queue, spin):
    with record(sync=True) as recording:
        statuses = [spin(any_queue, 10).command_execution_status for _ in range(2)]
    assert statuses == [COMPLETE] * 2
    first, second = launches(recording.trace).itertuples()
    assert_timed(recording.trace, launches(recording.trace), any_queue.device)
    if any_queue.device.profiling_timer_resolution:
        assert first.end_ns <= recording.trace.calls.start_ns[second.call]


@pytest.mark.parametrize("sync", [False, True])
def test_an_unset_user_event_never_hangs_a_recording(context, any_queue, add_one, sync):
    buffer = zeros(context)
    user_event = cl.UserEvent(context)
    try:
        with record(sync=sync) as recording:
            add_one(any_queue, (16,), None, buffer)
            add_one(any_queue, (16,), None, buffer, wait_for=[user_event])
            add_one(any_queue, (16,), None, buffer)
    finally:
        user_event.set_status(COMPLETE)
    assert launches(recording.trace).status.tolist() == ["complete", "unfinished", "unfinished"]
    assert (read(any_queue, buffer) == 3).all()


@pytest.mark.slow
def test_a_queue_blocked_before_the_recording_never_hangs_it(context, queue, add_one):
    buffer, user_event = zeros(context), cl.UserEvent(context)
    add_one(queue, (16,), None, buffer, wait_for=[user_event])
    try:
        with record() as recording:
            add_one(queue, (16,), None, buffer)
    finally:
        user_event.set_status(COMPLETE)
    assert launches(recording.trace).status.tolist() == ["unfinished"]
    assert (read(queue, buffer) == 2).all()


def test_past_the_limit_the_program_runs_on_unrecorded(context, any_queue, add_one):
    buffer = zeros(context)
    with record(max_calls=20) as recording:
        for _ in range(100):
            add_one(any_queue, (16,), None, buffer)
        time.sleep(0.02)
    assert (read(any_queue, buffer) == 100).all()
    trace = recording.trace
    assert 5 <= len(launches(trace)) <= 20
    assert noted(trace, "max_calls")
    assert trace.phases.wall_ms["other"] >= 20, "unrecorded time must not pass for host time"


def test_an_exception_leaves_a_trace_and_no_hooks(queue, spin):
    recording = onb.record()

    def fail():
        with recording:
            spin(queue, 1)
            raise ValueError("mine")

    with pytest.raises(ValueError, match="mine"):
        fail()
    spin(queue, 0).wait()
    assert launches(recording.trace).status.tolist() == ["complete"]


@pytest.mark.parametrize("when", ["in the code", "in the final wait"])
@pytest.mark.long_kernel
def test_an_interrupt_leaves_the_work_unfinished(queue, spin, when):
    recording = onb.record()
    interrupt = threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT))

    def run():
        with recording:
            spin(queue, 500)
            interrupt.start()
            if when == "in the code":
                time.sleep(10)

    with pytest.raises(KeyboardInterrupt):
        run()
    assert launches(recording.trace).status.tolist() == ["unfinished"]
    assert_sound(recording.trace)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_that_ends_its_copy_of_the_recording_changes_nothing(queue, spin):
    with record() as recording:
        spin(queue, 0).wait()
        if (child := os.fork()) == 0:
            try:
                recording.__exit__(None, None, None)
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        spin(queue, 0)
    assert not noted(recording.trace, "child")
    assert len(launches(recording.trace)) == 2


def test_python_can_exit_while_recording():
    script = """
import numpy as np, pyopencl as cl, offload_nb as onb
from offload_nb.capture.opencl.doctor.best_device import default_device
context = cl.Context([default_device()])
queue = cl.CommandQueue(context)
recording = onb.record().__enter__()
buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 1 << 20)
event = cl.enqueue_copy(queue, buffer, np.zeros(1 << 20, np.uint8), is_blocking=False)
print("reached the end")
"""
    assert run_python("-c", script) == "reached the end\n"
