"""Checks that need a process whose driver has not started. Each prints what it found."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import offload_nb as onb


def upload(size):
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue, buffer = cl.CommandQueue(context), cl.Buffer(context, cl.mem_flags.READ_WRITE, size)
    cl.enqueue_copy(queue, buffer, bytes(size))  # the upload
    return size


def check(trace, sizes):
    with open(__file__) as source:  # noqa: PTH123
        line = next(n for n, text in enumerate(source, 1) if text.endswith("# the upload\n"))
    calls = trace.calls.query("phase == 'upload'")
    assert sorted(calls.bytes) == sizes, trace
    assert set(zip(calls.file, calls.line, strict=True)) == {(__file__, line)}, calls.T
    assert trace.commands.start_ns.notna().all()
    assert not any("child" in note for note in trace.notes), trace.notes


def check_followed(trace):
    """The workers' own calls have a share of the time for which the parent waited."""
    assert trace.phases.wall_ms["init"] > 0, trace
    assert "inferred" in list(trace.waits.query("thread == 0").kind), trace


def pool(method):
    """The second recording finds the workers warm."""
    with onb.record() as first:
        workers = multiprocessing.get_context(method).Pool(2)
        workers.map(upload, [8, 12, 16])
    workers.map(upload, [100])
    with onb.record() as second, workers:
        workers.map(upload, [20, 24])
    check(first.trace, [8, 12, 16])
    check(second.trace, [20, 24])
    check_followed(first.trace)
    assert first.trace.calls.process.min() > 0


def executor():
    with onb.record() as block, ProcessPoolExecutor(1) as workers:
        workers.submit(upload, 8).result()
    check(block.trace, [8])
    check_followed(block.trace)
    assert block.trace.processes.exit_status[1] == 0


def joblib():
    from joblib import Parallel, delayed

    for sizes in ([8, 12], [16, 20]):
        with onb.record() as block:
            Parallel(2)(delayed(upload)(size) for size in sizes)
        check(block.trace, sizes)
        if 8 in sizes:
            check_followed(block.trace)


def records_itself():
    with onb.record() as block:
        upload(8)
        subprocess.run([sys.executable, __file__, "upload", "12"], check=True)
    upload(16)
    check(block.trace, [8, 12])


def records_one_that_records_itself():
    with onb.record() as block:
        subprocess.run([sys.executable, __file__, "records_itself"], check=True)
    check(block.trace, [8, 12, 16])
    assert len(block.trace.processes) == 3


if __name__ == "__main__":
    name, *words = sys.argv[1:]
    globals()[name](*(int(word) if word.isdecimal() else word for word in words))
