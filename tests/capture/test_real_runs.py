"""The ledger of real programs, with each recorder."""

import json
import time

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest
from pyopencl.scan import InclusiveScanKernel

from tests.capture.support import (
    durations_ns,
    launches,
    line,
    read,
    record,
    with_longer_kernels,
    work,
    zeros,
)

pytestmark = pytest.mark.usefixtures("recorder")


def ns_within(command, call):
    return min(command.end_ns, call.end_ns) - max(command.start_ns, call.start_ns)


@pytest.mark.device_times
def test_a_blocking_read_charges_its_wait_to_the_kernel(any_queue, spin):
    def check(ms):
        with record() as recording:
            spin(any_queue, ms)
            read(any_queue, spin.state)
        trace = recording.trace
        reading = trace.calls[trace.calls.phase == "download"].iloc[0]
        waited_ms = ns_within(launches(trace).iloc[0], reading) / 1e6
        assert waited_ms > 0
        assert trace.phases.wall_ms["kernel"] >= waited_ms - 1e-6
        rest_ms = (reading.end_ns - reading.start_ns) / 1e6 - waited_ms
        assert trace.phases.wall_ms["download"] <= rest_ms + 1e-6

    with_longer_kernels(check)


@pytest.mark.device_times
def test_a_launch_that_nobody_waits_for_shows_its_whole_time(any_queue, spin):
    def check(ms):
        with record() as recording:
            event = spin(any_queue, ms)
        assert event.command_execution_status == cl.command_execution_status.COMPLETE
        trace = recording.trace
        assert trace.wall_ms > trace.kernels.total_ms["spin"] > 10
        assert trace.phases.wall_ms["kernel"] > 0

    with_longer_kernels(check)


@pytest.mark.device_times
def test_kernel_times_are_the_drivers_own(profiling_queue, spin):
    with record() as recording:
        events = [spin(profiling_queue, ms) for ms in (0, 0.1, 2, 5)]
        profiling_queue.finish()
    expected = [event.profile.end - event.profile.start for event in events]
    assert durations_ns(launches(recording.trace)) == expected


@pytest.mark.device_times
def test_no_command_ends_after_its_wait(any_queue, spin):
    with record() as recording:
        for _ in range(30):
            spin(any_queue, 0.05).wait()
    trace = recording.trace
    waits = trace.calls[trace.calls.name == "clWaitForEvents"].iloc[:30]
    assert (launches(trace).end_ns.to_numpy("int64") <= waits.end_ns.to_numpy("int64")).all()
    assert 0 <= trace.meta["clock_error_ns"] < trace.wall_ms * 1e6 / 30


def test_counts_and_bytes_of_arrays_are_exact(queue):
    x = np.arange(1000, dtype=np.float32)
    with record() as recording:
        a = cla.to_device(queue, x)
        squares = (a * a).get()
    np.testing.assert_array_equal(squares, x * x)
    phases = recording.trace.phases
    assert work(recording.trace) == [("upload", 4000), ("download", 4000)]
    assert phases["count"][["allocate", "upload", "kernel", "download"]].tolist() == [2, 1, 1, 1]
    assert phases.bytes[["allocate", "upload", "download"]].tolist() == [8000, 4000, 4000]


@pytest.fixture
def enqueued(monkeypatch):
    """The events of launches, counted without a recorder's help."""
    events, launch = [], cl.Kernel.__call__

    def counting(*args, **kwargs):
        events.append(launch(*args, **kwargs))
        return events[-1]

    monkeypatch.setattr(cl.Kernel, "__call__", counting)
    return events


def test_every_stage_of_a_reduction_is_seen(profiling_queue, enqueued):
    a = cla.to_device(profiling_queue, np.ones(1 << 20, np.int32))
    with record() as recording:
        total = cla.sum(a).get()
    assert total == 1 << 20
    first, *rest = launches(recording.trace).name
    assert (first, set(rest)) == ("reduce_kernel_stage1", {"reduce_kernel_stage2"})
    assert 1 + len(rest) == len(enqueued)
    assert work(recording.trace) == [("download", 4)]


@pytest.fixture(scope="module")
def scan(context):
    return InclusiveScanKernel(context, np.int32, "a+b", neutral="0")


@pytest.mark.device_times
def test_every_stage_of_a_scan_is_seen(profiling_queue, scan, enqueued):
    a = cla.to_device(profiling_queue, np.ones(100_000, np.int32))
    with record() as recording:
        scan(a)
    assert a.get()[-1] == 100_000
    assert len(enqueued) == 3
    expected = [event.profile.end - event.profile.start for event in enqueued]
    assert durations_ns(launches(recording.trace)) == expected


@pytest.mark.parametrize("sync", [False, True])
def test_results_are_bit_identical(queue, sync):
    x = np.random.default_rng(0).random(10_000, np.float32)

    def compute():
        a = cla.to_device(queue, x)
        for _ in range(5):
            a = a * a
        return a.get().tobytes()

    bare = compute()
    with record(sync=sync):
        recorded = compute()
    assert recorded == bare == compute()


def test_calls_and_commands_name_the_users_line(queue):
    with record() as recording:
        a, upload = cla.to_device(queue, np.ones(8, np.float32)), line()
        b, launch = a * a, line()
        _, download = b.get(), line()
    trace = recording.trace
    assert trace.commands.line.tolist() == [upload, launch, download]
    assert set(trace.calls.file.dropna()) == {__file__}
    assert trace.lines.set_index("line").source[launch].strip() == "b, launch = a * a, line()"


def test_time_outside_opencl_is_host_time_even_while_the_device_works(queue, spin):
    with record() as recording:
        spin(queue, 10)
        queue.flush()
        time.sleep(0.05)
    assert recording.trace.phases.wall_ms["host"] >= 50


@pytest.mark.device_times
def test_a_dropped_event_waits_on_its_own_line(queue, spin):
    def check(ms):
        host = np.empty(1, np.uint32)
        with record() as recording:
            kernel = spin(queue, ms)
            dropping = line() + 1
            cl.enqueue_copy(queue, host, spin.state, is_blocking=False)
            status = kernel.command_execution_status
        assert status == cl.command_execution_status.COMPLETE, "the destructor must still wait"
        waits = recording.trace.waits
        assert waits[waits.line == dropping].kernel_ms.sum() > 0

    with_longer_kernels(check)


@pytest.mark.long_kernel
def test_work_from_before_the_recording_is_not_the_reads_fault(any_queue, spin):
    def check(ms):
        spin(any_queue, ms)
        with record() as recording:
            read(any_queue, spin.state)
        trace = recording.trace
        assert launches(trace).empty
        assert trace.phases.wall_ms["other"] > trace.phases.wall_ms["download"]

    with_longer_kernels(check)


def test_an_idle_queue_has_no_earlier_work(any_queue, context):
    buffer = zeros(context)

    def finds_some():
        with record() as recording:
            read(any_queue, buffer)
        return "earlier-work" in recording.trace.findings.rule.tolist()

    assert not all(finds_some() for _ in range(10))  # a loaded machine can hold up a marker


def test_an_idle_queue_beside_a_busy_one_has_no_earlier_work(any_queue, context, spin):
    """NVIDIA's markers wait for every queue of the context."""
    busy, buffer = cl.CommandQueue(context), zeros(context)

    def finds_some():
        with record() as recording:
            spin(busy, 20)
            busy.flush()
            read(any_queue, buffer)
        return "earlier-work" in recording.trace.findings.rule.tolist()

    assert not all(finds_some() for _ in range(10))


def test_meta_says_what_was_measured_and_how(queue, device, spin, recorder):
    with record() as recording:
        spin(queue, 0).wait()
    meta = json.loads(json.dumps(recording.trace.meta))
    assert meta["recorder"] == recorder
    assert device.name.strip() in str(meta["devices"])
    assert meta["driver"] == device.driver_version.strip()
    assert meta["versions"]["pyopencl"] == cl.VERSION_TEXT


def test_code_without_opencl_is_all_host():
    with record() as recording:
        time.sleep(0.002)
    trace = recording.trace
    assert trace.calls.empty
    assert trace.phases.wall_ms["host"] == trace.wall_ms >= 2
