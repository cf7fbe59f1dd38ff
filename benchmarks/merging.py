"""From many traces to their overview in a real JupyterLab: python -m benchmarks.merging

The processes are simulated: one real recording, at a start of its own for each. Each is analysed
afresh, so every ledger counts towards the time.
"""

import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pyopencl as cl

import offload_nb as onb
from offload_nb.capture.opencl.doctor.best_device import default_device
from offload_nb.model import Run, TraceData
from tests.browser import harness

COMMANDS = 10_000
FEW, MANY = 64, 256
TARGET_S = 5
ROUNDS = 3

SETUP = "import time, offload_nb as onb\nfrom benchmarks.merging import ranks"
MERGE = """traces = ranks({})
began, cpu = time.time(), time.thread_time()
onb.merge(traces).show()
cpu = time.thread_time() - cpu"""


@cache
def one_recording():
    context = cl.Context([default_device()])
    queue = cl.CommandQueue(context)
    program = cl.Program(context, "kernel void tick(global int *n) { *n += 1; }").build()
    kernel = program.tick
    counter, host = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4), np.zeros(1, np.int32)
    with onb.record() as recorder:
        for _ in range(COMMANDS // 10):
            for _ in range(9):
                kernel(queue, (1,), None, counter)
            cl.enqueue_copy(queue, host, counter)
    return recorder.trace._data.runs[0].recording


def ranks(count):
    recording = one_recording()
    starts = (recording.started_unix_ns + 100_000 * rank for rank in range(count))
    runs = (Run(replace(recording, started_unix_ns=start)) for start in starts)
    return {f"rank {rank}": onb.Trace(TraceData((run,))) for rank, run in enumerate(runs)}


def seconds(notebook, count):
    """Until the first paint, and of the kernel's CPU time."""
    notebook.run(1, MERGE.format(count))
    painted = int(notebook.view(1).get_attribute("data-painted")) / 1000
    began, cpu = notebook.python("[began, cpu]")
    return painted - began, cpu


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        harness.chromium() as browser,
        harness.Lab(Path(folder)) as lab,
    ):
        notebook = harness.Notebook(browser, lab, [SETUP, ""])
        notebook.run(0)
        seconds(notebook, 16)  # a page's first view also loads the scripts
        rounds = [[seconds(notebook, count) for count in (FEW, MANY)] for _ in range(ROUNDS)]
        notebook.close()
    (few_s, few_cpu), (many_s, many_cpu) = np.median(rounds, axis=0)
    print(f"{MANY} traces of {COMMANDS:,} commands: {many_s:.2f} s (target: under {TARGET_S} s)")
    print(f"  of which CPU time in the kernel: {many_cpu:.2f} s")
    print(
        f"{MANY} against {FEW} traces: {many_s / few_s:.1f} times (linear: at most {MANY // FEW})"
    )
    print(f"  in the kernel: {many_cpu / few_cpu:.1f} times")
    return many_s > TARGET_S or many_s / few_s > MANY / FEW


if __name__ == "__main__":
    sys.exit(int(main()))
