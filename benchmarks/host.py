"""The sampler against its targets: python -m benchmarks.host [--stress]

Sampled and unsampled rounds alternate, and each cost is the median of their ratios. Linux only.
"""

import argparse
import inspect
import threading
import time
from collections import Counter
from statistics import median

import numpy as np

import offload_nb as onb
from benchmarks.overhead import Bench
from offload_nb import capture
from offload_nb.capture.opencl.doctor.best_device import default_device
from tests.host.stress import stress

ROUNDS = 31
VALUES = np.random.default_rng(0).random(3_000_000)
ITEMS = list(range(5_000_000))


def known_costs(marks):
    """About a second. It times each of its lines itself."""
    mark, now = marks.append, time.perf_counter
    worker = threading.Thread(target=time.sleep, args=(0.1,))
    for _ in range(2):
        mark(now()), np.sort(VALUES)
        mark(now()), VALUES**1.5
        mark(now()), -1 in ITEMS
        mark(now()), sum(i * i for i in range(1_500_000))
        mark(now()), time.sleep(0.15)
        mark(now()), worker.ident or worker.start(), worker.join()
    mark(now())


def misplaced():
    """The share of the wall time that is not on the line that spent it."""
    marks, true = [], Counter()
    with onb.record() as recorder:
        known_costs(marks)
    source, first = inspect.getsourcelines(known_costs)
    lines = [first + i for i, text in enumerate(source) if "mark(now())," in text]
    for line, seconds in zip(lines * 2, np.diff(marks), strict=True):
        true[line] += seconds * 1e3
    table = recorder.trace.lines
    found = table[table.file == __file__].set_index("line").inclusive_ms
    return sum(max(ms - found.get(line, 0), 0) for line, ms in true.items()) / true.total()


def cost(work):
    """The ratios of wall time and of the thread's CPU time, to those with `sample=False`."""

    def timed(sample):
        with onb.record(sample=sample):
            before = np.array([time.perf_counter(), time.thread_time()])
            work()
            return np.array([time.perf_counter(), time.thread_time()]) - before

    ratios = []
    for turn in range(ROUNDS):
        times = {sample: timed(sample) for sample in (turn % 2 == 0, turn % 2 == 1)}
        ratios.append(times[True] / times[False])
    wall, cpu = np.median(ratios, axis=0) - 1
    return f"{wall:+.1%} wall, {cpu:+.1%} CPU (target 3%)"


def python_loop():
    total = 0
    for i in range(1_000_000):
        total += i


def share_of_a_core(idle_threads):
    done = threading.Event()
    for _ in range(idle_threads):
        threading.Thread(target=done.wait).start()
    with onb.record(runtimes=[], children=False):
        time.sleep(0.1)
        others, began = time.process_time() - time.thread_time(), time.perf_counter()
        while time.perf_counter() < began + 1:
            pass
        used = time.process_time() - time.thread_time() - others
    done.set()
    return used


def fixed_ms(sample):
    options, began = capture.Options(sample=sample), time.thread_time()
    for _ in range(200):
        capture.start(options).stop()
    return (time.thread_time() - began) * 1e3 / 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stress", action="store_true", help="take a million stressed samples")
    if parser.parse_args().stress:
        print(dict(stress(1_000_000)))
        return
    bench = Bench(default_device())

    def launch_loop():
        bench.tiny_launches(10_000)

    print(f"On the wrong line: {median(misplaced() for _ in range(5)):.2%} (target 2%)")
    print(f"A Python loop: {cost(python_loop)}")
    print(f"A loop of tiny launches: {cost(launch_loop)}")
    for idle in (0, 10):
        print(
            f"The sampler's thread, beside {idle} idle ones: {share_of_a_core(idle):.1%} of a core"
        )
    fixed_ms(True)
    print(f"Starting and stopping: {fixed_ms(True):.2f} ms, and {fixed_ms(False):.2f} without")


if __name__ == "__main__":
    main()
