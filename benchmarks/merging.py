"""How long merging many traces takes, up to the overview, and how that grows with their number.

The processes are simulated: one real recording, loaded once for each, at its own start.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyopencl as cl

import offload_nb as onb
from offload_nb.capture.devices import default_device
from offload_nb.model import Measurement, Run

COMMANDS = 10_000
TARGET_S = 5


def one_recording():
    queue = cl.CommandQueue(cl.Context([default_device()]))
    kernel = cl.Program(queue.context, "kernel void tick(global int *n) { *n += 1; }").build().tick
    counter, host = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4), np.zeros(1, np.int32)
    with onb.record() as recorder:
        for _ in range(COMMANDS // 10):
            for _ in range(9):
                kernel(queue, (1,), None, counter)
            cl.enqueue_copy(queue, host, counter)
    return recorder.trace._data.runs[0].recording


def seconds_to_overview(recording, count, folder):
    starts = recording.started_unix_ns + 1_000_000 * np.arange(count)
    runs = [Run(replace(recording, started_unix_ns=int(start))) for start in starts]
    traces = {f"rank {i}": onb.Trace(Measurement((run,))) for i, run in enumerate(runs)}
    began = time.perf_counter()
    onb.merge(traces).to_html(folder / "overview.html")
    return time.perf_counter() - began


def main():
    recording = one_recording()
    with tempfile.TemporaryDirectory() as folder:
        _, few, many = (seconds_to_overview(recording, n, Path(folder)) for n in (16, 64, 256))
    print(f"256 traces of {COMMANDS:,} commands: {many:.2f} s (target: under {TARGET_S} s)")
    print(f"256 against 64 traces: {many / few:.1f} times (linear: 4)")


if __name__ == "__main__":
    main()
