"""How well `what_if` predicts: predict a change, really make it, and compare.

Run `python -m benchmarks.what_if`. It uses the GPU if there is one, and the targets are for a
GPU: on a CPU device, kernels and the host compete for cores, which no replay accounts for.
Name groups (`one-thread`, `waits`, `held-out`) to run only those.
"""

import asyncio
import math
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from queue import Queue

import numpy as np
import pyopencl as cl

import offload_nb as onb
from benchmarks.timing import elapsed_ms
from offload_nb.capture.opencl.doctor.best_device import default_device

MEDIAN_TARGET = 0.05
WORST_TARGET = 0.15
RUNS = 9
COLUMNS = ("before", "predicted", "recorded", "less profiler", "bare")
MIB = 2**20
SOURCE = """
kernel void spin(global uint *state, ulong rounds) {
    uint x = state[0];
    for (ulong i = 0; i < rounds; i++) x = (x ^ (x >> 7)) * 1664525u + 1013904223u;
    state[1] = x;
}
"""


class Bench:
    """Kernels, transfers and host work of a chosen length."""

    def __init__(self):
        self.context = cl.Context([default_device()])
        self.queues = [cl.CommandQueue(self.context) for _ in range(4)]
        self.queue, self.second_queue = self.queues[:2]
        self.launching = threading.Lock()  # a kernel holds one set of arguments
        self.kernel = cl.Kernel(cl.Program(self.context, SOURCE).build(), "spin")
        self.kernel.set_scalar_arg_dtypes([None, np.uint64])
        flags = cl.mem_flags.READ_WRITE
        self.states = {q: cl.Buffer(self.context, flags, 8) for q in self.queues}
        self.buffer = cl.Buffer(self.context, flags, 256 * MIB)
        self.pageable = np.ones(256 * MIB, np.uint8)
        pinned = cl.Buffer(self.context, flags | cl.mem_flags.ALLOC_HOST_PTR, 256 * MIB)
        self.pinned, _ = cl.enqueue_map_buffer(
            self.queue, pinned, cl.map_flags.WRITE, 0, 256 * MIB, np.uint8
        )
        self.empty_ms = self._time_ms(0)
        self.rounds_per_ms = 10**6 / (self._time_ms(10**6) - self.empty_ms)

    def spin(self, ms, queue=None, wait_for=None):
        queue = queue or self.queue
        rounds = int(max(ms - self.empty_ms, 0) * self.rounds_per_ms)
        with self.launching:
            return self.kernel(queue, (1,), (1,), self.states[queue], rounds, wait_for=wait_for)

    def submit(self, ms, queue=None):
        event = self.spin(ms, queue)
        (queue or self.queue).flush()
        return event

    def _time_ms(self, rounds):
        with onb.record() as recorder:
            for _ in range(50):
                self.kernel(self.queue, (1,), (1,), self.states[self.queue], rounds).wait()
        return recorder.trace.kernels["median_ms"]["spin"]


def work_on_host(ms):
    until = time.perf_counter() + ms / 1e3
    while time.perf_counter() < until:
        pass


def serial(bench, kernel_ms, mib, *, kernel=1, transfer=1):
    data = bench.pageable[: int(mib * MIB * transfer)]
    cl.enqueue_copy(bench.queue, bench.buffer, data)
    bench.spin(kernel_ms * kernel)
    cl.enqueue_copy(bench.queue, data, bench.buffer)


def overlapped(bench, kernel_ms, host_ms, *, kernel=1, host=1):
    for _ in range(5):
        bench.spin(kernel_ms * kernel)
        bench.queue.flush()
        work_on_host(host_ms * host)
        bench.queue.finish()


def side_by_side(bench, *, kernel=1):
    for _ in range(5):
        bench.spin(10 * kernel)
        bench.spin(6 * kernel, bench.second_queue)
        bench.second_queue.flush()
        bench.queue.finish()
        bench.second_queue.finish()
        work_on_host(2)


def pipeline(bench, kernel_ms, *, kernel=1, transfer=1):
    """One queue uploads each chunk, and another computes on it once it has arrived."""
    data = bench.pinned[: int(128 * MIB * transfer)]
    uploads = []  # a dropped event would wait for its copy
    for _ in range(12):
        uploads.append(cl.enqueue_copy(bench.second_queue, bench.buffer, data, is_blocking=False))
        bench.second_queue.flush()
        bench.spin(kernel_ms * kernel, wait_for=uploads[-1:])
        bench.queue.flush()
    bench.queue.finish()


def stream(bench, launches, kernel_ms, *, kernel=1):
    for _ in range(launches):
        bench.spin(kernel_ms * kernel)
    bench.queue.finish()


def waiting_each(bench, *, kernel=1):
    for _ in range(500):
        bench.spin(0.1 * kernel).wait()


def pool(bench, workers, tasks, kernel_ms, *, kernel=1):
    """The workers share one queue."""
    with ThreadPoolExecutor(workers) as executor:
        list(executor.map(lambda _: bench.spin(kernel_ms * kernel).wait(), range(tasks)))


def beside_a_sleeper(bench, *, kernel=1):
    with ThreadPoolExecutor(2) as executor:
        executor.submit(lambda: time.sleep(0.04))
        executor.submit(lambda: bench.spin(80 * kernel).wait())


def one_task_at_a_time(bench, *, kernel=1, host=1):
    with ThreadPoolExecutor(1) as executor:
        for _ in range(6):
            executor.submit(lambda: bench.spin(10 * kernel).wait()).result()
            work_on_host(4 * host)


def producer(bench, *, kernel=1):
    items = Queue()

    def produce():
        for _ in range(8):
            items.put(bench.spin(10 * kernel).wait())

    threading.Thread(target=produce).start()
    for _ in range(8):
        items.get()
        time.sleep(0.005)


def gathering(bench, *, kernel=1):
    async def gather():
        def job(queue, ms):
            bench.spin(ms * kernel, queue).wait()

        for _ in range(2):
            await asyncio.gather(*map(partial(asyncio.to_thread, job), bench.queues, (40, 25)))

    asyncio.run(gather())


def is_running(event):
    return event.command_execution_status > cl.command_execution_status.COMPLETE


def polling(bench, pause_s, *, kernel=1):
    for _ in range(3):
        event = bench.submit(25 * kernel)
        while is_running(event):
            if pause_s:
                time.sleep(pause_s)
        work_on_host(3)


def polling_coroutines(bench, *, kernel=1):
    async def chain(queue, ms):
        for _ in range(3):
            event = bench.submit(ms * kernel, queue)
            while is_running(event):
                await asyncio.sleep(0.0005)

    async def both():
        await asyncio.gather(*map(chain, bench.queues, (30, 20)))

    asyncio.run(both())


def stages(bench, *, kernel=1, transfer=1):
    """One thread uploads, and another computes on what has arrived."""
    arrived, data = Queue(2), bench.pageable[: int(48 * MIB * transfer)]

    def upload():
        for _ in range(8):
            arrived.put(cl.enqueue_copy(bench.second_queue, bench.buffer, data))

    def compute():
        for _ in range(8):
            arrived.get()
            bench.spin(10 * kernel).wait()

    threads = [threading.Thread(target=stage) for stage in (upload, compute)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def thread_for_each(bench, *, kernel=1, host=1):
    def job():
        work_on_host(3 * host)
        bench.spin(9 * kernel)
        bench.queue.finish()

    for _ in range(7):
        thread = threading.Thread(target=job)
        thread.start()
        thread.join()


def pool_in_a_thread(bench, *, kernel=1):
    def job(ms):
        bench.spin(ms * kernel).wait()
        time.sleep(0.002)

    def manage():
        with ThreadPoolExecutor(3) as executor:
            list(executor.map(job, [3, 12, 6] * 4))

    thread = threading.Thread(target=manage)
    thread.start()
    thread.join()


def results_as_completed(bench, *, kernel=1):
    with ThreadPoolExecutor(2) as executor:
        futures = [executor.submit(lambda: bench.spin(8 * kernel).wait()) for _ in range(10)]
        for _ in as_completed(futures):
            time.sleep(0.003)


def beside_the_main_thread(bench, *, kernel=1):
    with ThreadPoolExecutor(1) as executor:
        for _ in range(3):
            future = executor.submit(lambda: bench.spin(30 * kernel).wait())
            time.sleep(0.012)
            future.result()


def executor_and_heartbeat(bench, *, kernel=1):
    async def beat():
        while True:
            await asyncio.sleep(0.005)

    async def work():
        beating = asyncio.create_task(beat())
        for _ in range(4):
            await asyncio.to_thread(lambda: bench.spin(20 * kernel).wait())
        beating.cancel()

    asyncio.run(work())


def polling_a_batch(bench, *, kernel=1):
    for _ in range(2):
        events = [bench.submit(8 * kernel) for _ in range(5)]
        while any(map(is_running, events)):
            time.sleep(0.0005)


def polling_in_a_worker(bench, *, kernel=1):
    with ThreadPoolExecutor(1) as executor:
        executor.submit(polling, bench, 0.0002, kernel=kernel).result()


def prefetching(bench, *, kernel=1):
    with ThreadPoolExecutor(1) as executor:
        batch = executor.submit(time.sleep, 0.008)
        for _ in range(7):
            batch.result()
            batch = executor.submit(time.sleep, 0.008)
            bench.spin(13 * kernel).wait()


def at_a_barrier(bench, *, kernel=1):
    barrier = threading.Barrier(2)

    def rank(ms):
        for _ in range(4):
            bench.spin(ms * kernel).wait()
            barrier.wait()

    with ThreadPoolExecutor(2) as executor:
        list(executor.map(rank, (7, 16)))


def behind_a_lock(bench, *, kernel=1):
    device = threading.Lock()

    def job(_):
        time.sleep(0.004)
        with device:
            bench.spin(11 * kernel).wait()

    with ThreadPoolExecutor(3) as executor:
        list(executor.map(job, range(9)))


def server_thread(bench, *, kernel=1):
    requests, replies = Queue(), Queue()

    def serve():
        while ms := requests.get():
            replies.put(bench.spin(ms * kernel).wait())

    threading.Thread(target=serve).start()
    for ms in (9, 21, 5, 17, 12, 26):
        requests.put(ms)
        replies.get()
        work_on_host(2)
    requests.put(0)


def called_back(bench, *, kernel=1):
    for _ in range(4):
        done = threading.Event()
        complete = cl.command_execution_status.COMPLETE
        bench.submit(22 * kernel).set_callback(complete, lambda _, done=done: done.set())
        done.wait()


def limited_tasks(bench, *, kernel=1):
    async def task(limit):
        async with limit:
            await asyncio.to_thread(lambda: bench.spin(10 * kernel).wait())

    async def every():
        limit = asyncio.Semaphore(2)
        await asyncio.gather(*(task(limit) for _ in range(9)))

    asyncio.run(every())


def polling_then_reading(bench, *, kernel=1):
    for _ in range(4):
        event = bench.submit(18 * kernel)
        while is_running(event):
            time.sleep(0.0003)
        cl.enqueue_copy(bench.queue, bench.pageable[: 8 * MIB], bench.buffer)


def bounded_loader(bench, *, kernel=1):
    batches = Queue(2)

    def load():
        for number in range(9):
            time.sleep(0.006)
            batches.put(number < 8)

    threading.Thread(target=load).start()
    while batches.get():
        bench.spin(12 * kernel).wait()


def saving_behind(bench, *, kernel=1):
    with ThreadPoolExecutor(1) as writer:
        for _ in range(6):
            bench.spin(15 * kernel).wait()
            writer.submit(lambda: time.sleep(0.009))


def one_background_job(bench, *, kernel=1):
    thread = threading.Thread(target=lambda: time.sleep(0.05))
    thread.start()
    for _ in range(5):
        bench.spin(18 * kernel).wait()
    thread.join()


def with_a_progress_thread(bench, *, kernel=1):
    done = threading.Event()

    def report():
        while not done.wait(0.007):
            pass

    thread = threading.Thread(target=report)
    thread.start()
    pool(bench, 2, 6, 14, kernel=kernel)
    done.set()
    thread.join()


def taking_turns(bench, *, kernel=1):
    turns = threading.Semaphore(1), threading.Semaphore(0)

    def side(own):
        for _ in range(3):
            turns[own].acquire()
            bench.spin((11 + 8 * own) * kernel).wait()
            turns[1 - own].release()

    with ThreadPoolExecutor(2) as executor:
        list(executor.map(side, (0, 1)))


def asyncio_stages(bench, *, kernel=1):
    async def fetch(items):
        for number in range(7):
            await asyncio.sleep(0.003)
            await items.put(number < 6)

    async def compute(items):
        while await items.get():
            await asyncio.to_thread(lambda: bench.spin(16 * kernel).wait())

    async def both():
        items = asyncio.Queue()
        await asyncio.gather(fetch(items), compute(items))

    asyncio.run(both())


def polling_between_chores(bench, *, kernel=1):
    for _ in range(4):
        event = bench.submit(24 * kernel)
        work_on_host(5)
        while is_running(event):
            time.sleep(0.0005)


def pool_with_host_work(bench, *, kernel=1):
    def job(_):
        time.sleep(0.005)
        bench.spin(9 * kernel).wait()
        time.sleep(0.003)

    with ThreadPoolExecutor(2) as executor:
        list(executor.map(job, range(10)))


ONE_THREAD = [
    ("serial, kernel-bound", serial, (60, 32), {"kernel": 0.5}),
    ("serial, transfer-bound", serial, (10, 256), {"transfer": 0.5}),
    ("serial, transfer-bound", serial, (1, 256), {"kernel": 0.1}),
    ("overlapped, kernel hidden", overlapped, (6, 12), {"kernel": 0.5}),
    ("overlapped, host hidden", overlapped, (16, 10), {"kernel": 0.25}),
    ("overlapped, host hidden", overlapped, (16, 10), {"host": 0.5}),
    ("overlapped, kernel hidden", overlapped, (8, 14), {"host": 0.25}),
    ("two queues, side by side", side_by_side, (), {"kernel": 0.5}),
    ("two queues, pipeline", pipeline, (5,), {"kernel": 0.2}),
    ("two queues, pipeline", pipeline, (5,), {"transfer": 0.5}),
    ("two queues, pipeline", pipeline, (0.5,), {"transfer": 0.5}),
    ("launch-bound", stream, (4000, 0.014), {"kernel": 0.5}),
    ("launch-bound", stream, (4000, 0.014), {"kernel": 8}),
    ("full queue", stream, (4000, 0.1), {"kernel": 0.5}),
    ("full queue", stream, (4000, 0.1), {"kernel": 0.1}),
    ("wait after each launch", waiting_each, (), {"kernel": 0.25}),
]
WAITS = [
    ("pool, one worker", pool, (1, 4, 20), {"kernel": 0.25}),
    ("pool, four workers", pool, (4, 16, 5), {"kernel": 0.5}),
    ("pool, short tasks", pool, (2, 300, 0.3), {"kernel": 0.5}),
    ("pool, beside a sleeper", beside_a_sleeper, (), {"kernel": 0.25}),
    ("one task at a time", one_task_at_a_time, (), {"kernel": 0.25}),
    ("one task at a time", one_task_at_a_time, (), {"host": 0.25}),
    ("producer and consumer", producer, (), {"kernel": 0.25}),
    ("asyncio, threads", gathering, (), {"kernel": 0.5}),
    ("polling, spinning", polling, (0,), {"kernel": 0.25}),
    ("polling, sleeping", polling, (0.001,), {"kernel": 0.25}),
    ("asyncio, polling", polling_coroutines, (), {"kernel": 0.5}),
    ("two stages", stages, (), {"kernel": 0.2}),
    ("two stages", stages, (), {"transfer": 0.5}),
    ("a thread for each job", thread_for_each, (), {"kernel": 0.3}),
    ("a thread for each job", thread_for_each, (), {"host": 0.3}),
    ("pool inside a thread", pool_in_a_thread, (), {"kernel": 0.5}),
    ("results as completed", results_as_completed, (), {"kernel": 0.25}),
    ("beside the main thread", beside_the_main_thread, (), {"kernel": 0.2}),
    ("beside the main thread", beside_the_main_thread, (), {"kernel": 1.5}),
    ("asyncio, with a heartbeat", executor_and_heartbeat, (), {"kernel": 0.4}),
    ("polling a batch", polling_a_batch, (), {"kernel": 0.3}),
    ("polling in a worker", polling_in_a_worker, (), {"kernel": 0.4}),
    ("prefetching", prefetching, (), {"kernel": 0.3}),
    ("prefetching", prefetching, (), {"kernel": 2}),
    ("threads at a barrier", at_a_barrier, (), {"kernel": 0.4}),
    ("a lock round the device", behind_a_lock, (), {"kernel": 0.5}),
    ("a server thread", server_thread, (), {"kernel": 0.25}),
    ("an event's callback", called_back, (), {"kernel": 0.3}),
    ("asyncio, a semaphore", limited_tasks, (), {"kernel": 0.5}),
    ("polling, then reading", polling_then_reading, (), {"kernel": 0.2}),
]
# These were written once the rules were settled, to judge them by.
HELD_OUT = [
    ("a bounded loader", bounded_loader, (), {"kernel": 0.25}),
    ("saving behind the loop", saving_behind, (), {"kernel": 0.3}),
    ("one background job", one_background_job, (), {"kernel": 0.3}),
    ("pool, a progress thread", with_a_progress_thread, (), {"kernel": 0.4}),
    ("two threads take turns", taking_turns, (), {"kernel": 0.5}),
    ("asyncio, two stages", asyncio_stages, (), {"kernel": 0.4}),
    ("polling after a chore", polling_between_chores, (), {"kernel": 0.4}),
    ("pool with host work", pool_with_host_work, (), {"kernel": 0.5}),
]
GROUPS = {"one-thread": ONE_THREAD, "waits": WAITS, "held-out": HELD_OUT}


def measure_cases(bench, cases):
    """Each case's name and change, and its median times in the order of `COLUMNS`.

    Runs before and after alternate, since the machine's speed wanders.
    """
    for name, program, arguments, change in cases:
        run = partial(program, bench, *arguments)
        changed = partial(run, **change)
        rounds = []
        for _ in range(1 + RUNS):
            before = onb.measure(run, repeat=1, warmup=0)
            after = onb.measure(changed, repeat=1, warmup=0)
            bare_ms = elapsed_ms(changed)
            predicted = before.what_if(change).wall_ms or math.inf  # declining counts as a miss
            net = predicted - before.phases.wall_ms["profiler"]
            rounds.append((before.wall_ms, predicted, after.wall_ms, net, bare_ms))
        yield name, change, *np.median(rounds[1:], axis=0)


def judge(cases):
    """Print each error, as a share of the wall time that the changed program really took.

    A prediction holds the first recording's `profiler` time, while the changed program has its
    own. So it is judged twice: against a recording, and without that time against a bare run.
    """
    print(f"{'program, ms':26} {'change':16}", *(f"{name:>13}" for name in COLUMNS), " errors")
    errors = []
    for name, change, *times in cases:
        _, predicted, recorded, net, bare = times
        errors.append((abs(predicted / recorded - 1), abs(net / bare - 1)))
        what = ", ".join(f"{phase} × {factor}" for phase, factor in change.items())
        figures = [*(f"{ms:13.1f}" for ms in times), *(f"{error:7.1%}" for error in errors[-1])]
        print(f"{name:26} {what:16}", *figures)
    median, worst = np.median(errors, axis=0), np.max(errors, axis=0)
    for what, pair, target in (("median", median, MEDIAN_TARGET), ("worst", worst, WORST_TARGET)):
        print(f"{what} error {pair[0]:.1%} recorded, {pair[1]:.1%} bare (target {target:.0%})")
    return median.max() < MEDIAN_TARGET and worst.max() < WORST_TARGET


if __name__ == "__main__":
    print(default_device().name)
    bench = Bench()
    met = [judge(measure_cases(bench, GROUPS[group])) for group in sys.argv[1:] or GROUPS]
    sys.exit(not all(met))
