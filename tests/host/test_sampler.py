"""The sampler on real threads. Bounds are wide, or are against the test's own clocks."""

import asyncio
import errno
import os
import subprocess
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from offload_nb.capture.host import _sampler, recorder
from offload_nb.model import Activity
from tests.capture.support import run_python
from tests.host import stress
from tests.host.support import ms, path, sampled, spin, under


@pytest.fixture(params=["native", "portable"])
def sampler(request, monkeypatch):
    if request.param == "portable":
        monkeypatch.setattr(recorder, "_native_sampler", lambda: None)
    return request.param


def nap(seconds=0.1):
    time.sleep(seconds)


def test_computing_and_sleeping_are_told_apart(sampler):
    with sampled() as seen:
        spin(0.1)
        nap()
    r = seen.recording
    assert r.meta["sampler"] == sampler
    assert any("Python thread" in note for note in r.notes) == (sampler == "portable")
    assert 50 < ms(r, under(r, "spin"), "running") < 110
    assert ms(r, under(r, "nap"), "running") < 0.4 * ms(r, under(r, "nap"))
    assert set(r.samples.activity) == {Activity.WORKING}


def join():
    thread = threading.Thread(target=nap)
    thread.start()
    thread.join()


def event_loop():
    asyncio.run(asyncio.sleep(0.1))


def child():
    subprocess.run(["sleep", "0.1"], check=True)


def child_with_timeout():
    subprocess.run(["sleep", "0.1"], check=True, timeout=60)


def bare_lock():
    lock = threading.Lock()
    lock.acquire()
    lock.acquire(timeout=0.1)


def pipe():
    with subprocess.Popen(["sleep", "0.1"], stdout=subprocess.PIPE) as process:
        os.read(process.stdout.fileno(), 1)


def test_waits_are_marked(sampler):
    waits = [join, event_loop, child, child_with_timeout]
    waits += [bare_lock, pipe] if sampler == "native" else []  # no frame shows these
    with sampled() as seen:
        for wait in waits:
            wait()
    r = seen.recording
    waiting = r.samples.activity == Activity.WAITING
    assert [w.__name__ for w in waits if ms(r, waiting & under(r, w.__name__)) < 30] == []


def test_waiting_for_the_gil_is_not_a_wait():
    def contend():
        spin(0.08)

    rival = threading.Thread(target=contend)
    with sampled() as seen:
        rival.start()
        contend()
        rival.join()
    r = seen.recording
    assert set(r.samples.thread[under(r, "spin")]) == {0, 1}
    assert ms(r, under(r, "spin") & (r.samples.activity == Activity.WAITING)) < 5


def test_threads_keep_their_names_and_idle_ones_are_left_out(sampler):
    done, start = threading.Event(), threading.Thread.start
    idle = threading.Thread(target=lambda: done.wait(), name="idle")
    idle.start()
    nap(0.05)
    with sampled() as seen:
        for name in ("first", "second"):  # the second gets the ident of the first
            thread = threading.Thread(target=nap, name=name)
            thread.start()
            thread.join()
        reference = weakref.ref(thread)
        del thread
        assert reference() is None
    done.set()
    idle.join()
    r = seen.recording
    assert r.threads == ("MainThread", "first", "second")
    assert [set(r.samples.thread[under(r, "nap")]), threading.Thread.start] == [{1, 2}, start]


def test_a_pools_thread_is_kept_though_its_task_is_a_librarys(sampler):
    with sampled() as seen, ThreadPoolExecutor(1, "pool") as pool:
        pool.submit(time.sleep, 0.1).result()
    assert seen.recording.threads == ("MainThread", "pool_0")


def test_statements_that_take_each_others_memory_keep_their_lines():
    with sampled() as seen:
        for line in range(2, 8):
            exec(compile("\n" * (line - 1) + "time.sleep(0.04)", "cell.py", "exec"))
    assert {site.line for site in seen.recording.sites if site.file == "cell.py"} == {*range(2, 8)}


def test_a_deep_stack_keeps_its_root():
    def dive(depth):
        return dive(depth - 1) if depth else nap()

    with sampled() as seen:
        dive(400)
    r = seen.recording
    names = path(r, r.samples.stack[(r.samples.end - r.samples.start).argmax()])
    assert len(names) - names.index("test_a_deep_stack_keeps_its_root") == 403


def test_nested_recordings_have_only_their_own_time(sampler):
    with sampled() as outer:
        nap(0.05)
        with sampled() as inner:
            spin(0.05)
        nap(0.05)
    assert under(inner.recording, "spin").any()
    assert not under(inner.recording, "nap").any()
    spins, naps = (under(outer.recording, name).nonzero()[0] for name in ("spin", "nap"))
    assert naps[-1] > spins[-1]


def test_without_samples_the_threads_totals_are_still_stated():
    with sampled(sample=False) as seen:
        spin(0.02)
        nap(0.02)
    r = seen.recording
    assert (len(r.samples), r.meta["sampler"]) == (0, None)
    assert 20e6 <= r.running_ns < 30e6
    assert r.running_ns + r.ready_ns < r.wall_ns - 15e6


def test_a_refusal_by_the_system_is_named(monkeypatch):
    def refuse():
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(_sampler, "start", refuse)
    with sampled() as seen:
        nap(0.05)
    assert any("Operation not permitted" in note for note in seen.recording.notes)
    assert under(seen.recording, "nap").any()


def test_forking_is_silent_and_both_processes_sample_on():
    script = """
import os, warnings
from tests.host.support import sampled, spin, under
warnings.simplefilter("always")
with warnings.catch_warnings(record=True) as caught, sampled() as seen:
    if not (pid := os.fork()):
        with sampled() as own:
            spin(0.05)
        os._exit(not under(own.recording, "spin").any())
    spin(0.05)
print(os.waitpid(pid, 0)[1], under(seen.recording, "spin").any(), caught)
from offload_nb import capture
capture.start(capture.Options())  # and never stopped
"""
    alone = dict(OPENBLAS_NUM_THREADS="1", JE_ARROW_MALLOC_CONF="background_thread:false")
    assert run_python("-c", script, **alone) == "0 True []\n"


def test_stressed_samples_are_safe_and_true():
    seen = stress.stress(5000)
    assert seen["freed"]
    assert seen["wrong"] <= 1
