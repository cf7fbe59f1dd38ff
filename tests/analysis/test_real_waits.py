"""Each kind of wait, in a real program. Shares are of the kernels' own time, whatever the load."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import pyopencl as cl
import pytest

import offload_nb as onb
from tests.ledger import assert_ledger_is_whole


def joining(launch):
    thread = threading.Thread(target=lambda: launch().wait())
    thread.start()
    thread.join()


def joining_a_joiner(launch):
    thread = threading.Thread(target=joining, args=(launch,))
    thread.start()
    thread.join()


def in_a_pool(launch):
    with ThreadPoolExecutor(1) as pool:
        list(pool.map(lambda _: launch().wait(), range(2)))


def from_a_queue(launch):
    results = Queue()
    thread = threading.Thread(target=lambda: results.put(launch().wait()))
    thread.start()
    results.get()
    thread.join()


def awaiting_a_thread(launch):
    asyncio.run(asyncio.to_thread(lambda: launch().wait()))


def awaiting_an_event(launch):
    async def poll(event):
        while event.command_execution_status != cl.command_execution_status.COMPLETE:
            await asyncio.sleep(0.001)

    asyncio.run(poll(launch()))


def polling(launch):
    event = launch()
    while event.command_execution_status != cl.command_execution_status.COMPLETE:
        time.sleep(0.001)


def polling_and_flushing(launch):
    event = launch()
    while event.command_execution_status != cl.command_execution_status.COMPLETE:
        event.command_queue.flush()
        time.sleep(0.001)


def called_back(launch):
    done = threading.Event()

    def late(_):
        time.sleep(0.015)
        done.set()

    launch().set_callback(cl.command_execution_status.COMPLETE, late)
    done.wait()


@pytest.fixture
def launch(profiling_queue, spin):
    def launch():
        event = spin(profiling_queue, 100)
        profiling_queue.flush()
        return event

    return launch


@pytest.mark.parametrize(
    "code",
    [
        joining,
        joining_a_joiner,
        in_a_pool,
        from_a_queue,
        awaiting_a_thread,
        awaiting_an_event,
        polling,
        polling_and_flushing,
        called_back,
    ],
)
def test_the_wait_is_followed_to_the_kernel(code, launch):
    for _ in range(4):  # a starved sampler can miss the evidence, and the verdict must then say so
        with onb.record() as recorder:
            code(launch)
            time.sleep(0.005)
        trace = recorder.trace
        assert_ledger_is_whole(trace)
        if "may have been a wait" not in trace.verdict:
            break
    kernel = trace.phases.loc["kernel"]
    assert kernel["wall_ms"] > 0.5 * kernel["busy_ms"]
    assert trace.what_if({"kernel": 0}).saving_ms > 0.5 * kernel["busy_ms"]
    inferred = trace.waits.query("kind == 'inferred' and thread == 0")
    assert inferred["file"].dropna().eq(__file__).any()


@pytest.mark.parametrize("pause", [None, 0.005])
def test_a_loop_that_asks_after_a_future_is_not_blamed(pause, launch):
    launch().wait()
    with onb.record() as recorder, ThreadPoolExecutor(1) as pool:
        future = pool.submit(lambda: [launch().wait() for _ in range(2)])
        while not future.done():
            if pause:
                time.sleep(pause)
    assert recorder.trace.what_if({"kernel": 0}).wall_ms is None


@pytest.mark.parametrize("rest", [time.sleep, threading.Event().wait], ids=["sleep", "timeout"])
def test_a_rest_that_outlasts_the_kernel_stays_host(rest, profiling_queue, spin):
    with onb.record() as recorder:
        event = spin(profiling_queue, 10)
        profiling_queue.flush()
        rest(0.4)
    trace = recorder.trace
    assert event.command_execution_status == cl.command_execution_status.COMPLETE
    assert "inferred" not in list(trace.waits["kind"])
    assert trace.phases["wall_ms"]["host"] >= 400
    assert "if that code polls" not in trace.verdict
