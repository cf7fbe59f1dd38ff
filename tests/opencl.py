"""Fixtures for tests that use a real device: the GPU where there is one, else PoCL."""

import numpy as np
import pyopencl as cl
import pytest

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.doctor.best_device import default_device

PROFILING = cl.command_queue_properties.PROFILING_ENABLE

SOURCE = """
kernel void spin(global uint *state, ulong rounds) {
    uint x = state[0];
    for (ulong i = 0; i < rounds; i++) x = (x ^ (x >> 7)) * 1664525u + 1013904223u;
    state[0] = x;
}
kernel void add_one(global int *values) { values[get_global_id(0)] += 1; }
"""


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not any(
        device.type & cl.device_type.GPU for device in devices.available()
    ):
        pytest.skip("needs a GPU")


class Spin:
    """`spin(queue, ms)` launches one work-item that is busy for roughly that long.

    A loaded machine stretches it, so compare with the event's own time and not with `ms`.
    """

    def __init__(self, program):
        self.kernel = cl.Kernel(program, "spin")
        self.state = cl.Buffer(program.context, cl.mem_flags.READ_WRITE, 4)
        queue = cl.CommandQueue(program.context, properties=PROFILING)
        cl.enqueue_copy(queue, self.state, np.ones(1, np.uint32))
        self.rounds_per_ms = 200_000 / min(self._time_ms(queue, 200_000) for _ in range(10))

    def __call__(self, queue, ms, wait_for=None):
        return self._launch(queue, ms * self.rounds_per_ms, wait_for)

    def _launch(self, queue, rounds, wait_for=None):
        return self.kernel(queue, (1,), (1,), self.state, np.uint64(rounds), wait_for=wait_for)

    def _time_ms(self, queue, rounds):
        event = self._launch(queue, rounds)
        event.wait()
        return (event.profile.end - event.profile.start) / 1e6


@pytest.fixture(scope="session")
def device():
    return default_device()


@pytest.fixture(scope="session")
def context(device):
    return cl.Context([device])


@pytest.fixture(scope="session")
def program(context):
    """Built, with the kernels `spin` and `add_one`."""
    return cl.Program(context, SOURCE).build()


@pytest.fixture(scope="session")
def add_one(program):
    """`add_one(queue, (n,), None, buffer)` increments n int32 values."""
    return cl.Kernel(program, "add_one")


@pytest.fixture(scope="session")
def spin(program):
    return Spin(program)


@pytest.fixture
def queue(context):
    """As most users make it: in order, and without profiling."""
    queue = cl.CommandQueue(context)
    yield queue
    queue.finish()


@pytest.fixture
def profiling_queue(context):
    queue = cl.CommandQueue(context, properties=PROFILING)
    yield queue
    queue.finish()


@pytest.fixture(params=["native", "portable"])
def recorder(request, monkeypatch):
    """Runs the test with each recorder, here and in subprocesses. Its value is the name."""
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", request.param)
    return request.param


@pytest.fixture(params=["queue", "profiling_queue"])
def any_queue(request):
    return request.getfixturevalue(request.param)
