"""Wall time without the recorder, to judge its figures by."""

import multiprocessing
import time


def elapsed_ms(function):
    began = time.perf_counter()
    function()
    return 1e3 * (time.perf_counter() - began)


def in_turn(function, jobs):
    """Call `function(job, barrier, lock)` for each job at once, in a process of its own.

    A recorder leaves traces in its process, and so does a program. Each times under the lock.
    """
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(len(jobs)) as pool:
        shared = manager.Barrier(len(jobs), timeout=150), manager.Lock()
        return pool.starmap(function, [(job, *shared) for job in jobs], 1)
