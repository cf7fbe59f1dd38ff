"""A small, ordinary pyopencl program, and its profile. Traces count this file as the user's."""

from collections.abc import Callable

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
from numpy.typing import NDArray

from offload_nb.capture.opencl.doctor.best_device import default_device
from offload_nb.results.trace import Trace
from offload_nb.running.record import record

SOURCE = """
__kernel void smooth(__global const float *in, __global float *out) {
    int i = get_global_id(0), last = get_global_size(0) - 1;
    out[i] = (in[max(i - 1, 0)] + in[i] + in[min(i + 1, last)]) / 3;
}
"""
STEPS = 4


def profile() -> Trace:
    context = cl.Context([default_device()])
    queue = cl.CommandQueue(context)
    program = cl.Program(context, SOURCE).build()
    smooth = program.smooth
    signal = np.random.default_rng(0).random(1 << 23, dtype=np.float32)
    _smooth_repeatedly(queue, smooth, signal)  # so that the profile is not one of compilation
    with record(label="demo") as recorder:
        _smooth_repeatedly(queue, smooth, signal)
    return recorder.trace


def _smooth_repeatedly(
    queue: cl.CommandQueue, smooth: Callable[..., cl.Event], signal: NDArray[np.float32]
) -> None:
    """Needlessly brings the signal home after every step, for the report to point out."""
    for _ in range(STEPS):
        before = cl_array.to_device(queue, signal)
        after = cl_array.empty_like(before)
        smooth(queue, signal.shape, None, before.data, after.data)
        signal = after.get()
