"""Recording, and reading the samples back by line."""

import io
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from offload_nb import capture, storage
from offload_nb.model import MISSING, Run, TraceData


@contextmanager
def sampled(**options):
    """Gives an object that has the `recording` afterwards, which must be fit to save and open."""
    seen = SimpleNamespace()
    session = capture.start(capture.Options(**{"runtimes": [], **options}))
    try:
        yield seen
    finally:
        session.stop()
    seen.recording = recording = session.recording()
    file = io.BytesIO()
    storage.write(TraceData((Run(recording),)), file)
    storage.read(io.BytesIO(file.getvalue()), "the recording")
    samples = recording.samples
    assert (samples.start >= 0).all()
    assert (samples.end <= recording.wall_ns).all()
    assert (samples.running + samples.ready <= samples.end - samples.start).all()
    for thread in set(samples.thread):
        own = samples.thread == thread
        assert (samples.end[own][:-1] <= samples.start[own][1:]).all()


def path(recording, stack):
    """The names of a stack's functions, outermost first."""
    if stack == MISSING:
        return ()
    function = recording.functions[recording.stacks.function[stack]]
    return (*path(recording, recording.stacks.caller[stack]), function.name)


def under(recording, name):
    """A mask of the samples with a function of this name on their stack."""
    return np.array([name in path(recording, stack) for stack in recording.samples.stack], bool)


def ms(recording, mask, column=None):
    samples = recording.samples
    values = samples.end - samples.start if column is None else getattr(samples, column)
    return values[mask].sum() / 1e6


def spin(seconds):
    """For this much CPU time, however loaded the machine is."""
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass
