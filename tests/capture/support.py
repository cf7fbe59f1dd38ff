"""What the tests of both recorders share."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyopencl as cl

import offload_nb as onb
from tests.ledger import assert_ledger_is_whole

ROOT = Path(__file__).parents[2]
OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE


@contextmanager
def record(**options):
    """`onb.record`, and then the checks that every trace must pass."""
    with onb.record(**options) as recording:
        yield recording
    assert_sound(recording.trace)


def assert_sound(trace):
    wall_ns = round(trace.wall_ms * 1e6)
    assert_ledger_is_whole(trace)
    calls = trace.calls
    assert (calls.start_ns >= 0).all()
    assert (calls.end_ns <= wall_ns).all()
    for _, own in calls.groupby("thread", observed=True):
        assert (np.diff(own[["start_ns", "end_ns"]].to_numpy("int64").ravel()) >= 0).all()
    timed = trace.commands.dropna(subset=["start_ns", "call"])
    assert (timed.start_ns.to_numpy() >= calls.start_ns[timed.call].to_numpy()).all()
    assert (timed.start_ns <= timed.end_ns).all()
    assert (timed.end_ns <= wall_ns).all()


def assert_timed(trace, commands, device):
    """They have device times or, where the driver has no clock, none and a note that says so."""
    assert len(commands)
    if device.profiling_timer_resolution:
        assert commands.start_ns.notna().all()
    else:
        assert commands.start_ns.isna().all()
        assert noted(trace, "constants or counters")


def with_longer_kernels(check):
    """Run `check(ms)`, which needs a kernel to outlast some step of the host's.

    A loaded machine can hold up any step, so it gets two more tries, with longer kernels.
    """
    for ms in (60, 400):
        with suppress(AssertionError):
            return check(ms)
    return check(3000)


def line():
    """The caller's line number."""
    return sys._getframe(1).f_lineno


def zeros(context, count=16):
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    return cl.Buffer(context, flags, hostbuf=np.zeros(count, np.int32))


def read(queue, buffer):
    values = np.empty(buffer.size // 4, np.int32)
    cl.enqueue_copy(queue, values, buffer)
    return values


def durations_ns(commands):
    return (commands.end_ns - commands.start_ns).tolist()


def launches(trace):
    return trace.commands[trace.commands.phase == "kernel"]


def work(trace):
    """The phase and bytes of each transfer, in order."""
    moved = trace.commands[trace.commands.phase.isin(["upload", "download", "copy"])]
    return list(zip(moved.phase, moved.bytes, strict=True))


def noted(trace, words):
    return any(words in note for note in trace.notes)


def run_python(*arguments, **environment):
    """Run Python in a child process, which must succeed. Returns what it printed."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": path, **environment},
        capture_output=True,
        text=True,
        timeout=170,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
