"""Each question, answered for a real program. Times are compared with the driver's own."""

import inspect
import time

import numpy as np
import pyopencl as cl
import pytest

import offload_nb as onb
from tests.ledger import assert_ledger_is_whole


def event_ms(event):
    return (event.profile.end - event.profile.start) / 1e6


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


@pytest.fixture
def values(context):
    return cl.Buffer(context, cl.mem_flags.READ_WRITE, 4096)


def test_a_read_behind_a_kernel_charges_the_kernel_and_its_line(profiling_queue, spin, values):
    with onb.record() as recorder:
        event = spin(profiling_queue, 150)
        reading = next_line()
        cl.enqueue_copy(profiling_queue, np.empty(1024, np.int32), values)
    trace = recorder.trace
    assert_ledger_is_whole(trace)
    assert trace.lines["wall_ms"].sum() == pytest.approx(trace.wall_ms)
    assert trace.phases["busy_ms"]["kernel"] == pytest.approx(event_ms(event))
    assert "an infinitely fast kernel would save" in trace.verdict

    wait = trace.waits.query("kind == 'blocking'").set_index("line").loc[reading]
    kernel, read = trace.commands.iloc[0], trace.calls.loc[wait["call"]]
    waited_ms = max(kernel["end_ns"] - max(kernel["start_ns"], read["start_ns"]), 0) / 1e6
    assert wait["kernel_ms"] == pytest.approx(waited_ms)
    charged = trace.lines.dropna(subset="line").set_index("line")["kernel_ms"]
    assert charged[kernel["line"]] == pytest.approx(trace.phases["wall_ms"]["kernel"])
    assert charged[reading] == 0

    timers = trace.timers.set_index("name")["ms"]
    assert timers["Kernel Execution on Device"] == pytest.approx(event_ms(event))
    assert timers["Offload Total"] >= timers["Kernel Execution"] >= event_ms(event)

    assert trace.what_if({}).wall_ms == trace.wall_ms
    # The replay may give a wait the usual delays, of up to 0.1 ms each.
    saving_ms = trace.what_if({"kernel": 0.5}).saving_ms
    assert min(waited_ms, event_ms(event) / 2) - 0.2 <= saving_ms <= event_ms(event)


def test_work_left_in_flight_is_waited_for_and_explained(queue, spin):
    with onb.record() as recorder:
        spin(queue, 150)
    trace = recorder.trace
    (final,) = trace.waits.query("kind == 'final'")["call"]
    (ended_ns,) = trace.commands["end_ns"]
    assert ended_ns <= trace.calls["end_ns"][final]
    in_flight = ended_ns > trace.calls["start_ns"][final]
    assert ("ended with work in flight" in str(trace)) == in_flight


def test_a_kernel_hidden_behind_the_host_gains_nothing(queue, spin):
    with onb.record() as recorder:
        spin(queue, 20)
        queue.flush()
        time.sleep(0.3)
    trace = recorder.trace
    # On a busy CPU device, the kernel can hold up its own launch. The sleep is the host's.
    assert trace.phases["wall_ms"]["host"] >= 300
    assert trace.what_if({"kernel": 0}).wall_ms >= 300


def test_each_round_trip_is_an_activation_and_each_local_size_a_row(queue, add_one, values):
    data = np.zeros(1024, np.int32)
    with onb.record() as recorder:
        for local in (1, 2, 2):
            cl.enqueue_copy(queue, values, data)
            launching = next_line()
            add_one(queue, data.shape, (local,), values)
            cl.enqueue_copy(queue, data, values)
    trace = recorder.trace
    assert trace.regions["activation"].tolist() == [1, 2, 3]
    assert set(trace.regions["line"]) == {launching}
    assert trace.launches[["local_size", "count"]].to_numpy().tolist() == [[(1,), 1], [(2,), 2]]
    assert trace.timers.set_index("name")["count"]["Offload Total"] == 3
    assert trace.phases["bytes"]["upload"] == 3 * data.nbytes


def test_peak_bytes_is_the_most_held_at_once(context):
    with onb.record() as recorder:
        for size in (1000, 3000, 2000):
            cl.Buffer(context, cl.mem_flags.READ_WRITE, size).release()
    assert recorder.trace.peak_bytes == 3000
