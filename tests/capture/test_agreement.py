"""The two recorders give the same answers, in the same words."""

import re

import numpy as np
import pyopencl as cl
import pytest

from offload_nb import capture
from offload_nb.capture.opencl import summaries
from offload_nb.capture.opencl.native import _hooks
from offload_nb.capture.opencl.portable import progress
from offload_nb.model import Phase
from tests.capture.support import record, zeros


@pytest.fixture
def with_each(monkeypatch):
    def run(action):
        for name in ("native", "portable"):
            monkeypatch.setenv("OFFLOAD_NB_RECORDER", name)
            yield action()

    return run


def test_the_limits_in_c_are_those_in_python():
    assert _hooks.ARGUMENT_GAP_NS == summaries.ARGUMENT_GAP_NS
    assert _hooks.EARLIER_PATIENCE_NS == progress.PATIENCE_S * 10**9


def test_fingerprints(with_each, context, queue):
    data = np.random.default_rng(0).integers(0, 256, 1_000_003, np.uint8)
    sizes, buffer = (1, 7, 8, 4095, 4096, 4097, len(data)), zeros(context, len(data))

    def upload():
        session = capture.start(capture.Options())
        for size in sizes:
            cl.enqueue_copy(queue, buffer, data[:size])
        session.stop()
        calls = session.recording().calls
        return calls.fingerprint[calls.phase == Phase.UPLOAD].tolist()

    native, portable = with_each(upload)
    assert native == portable
    assert len(set(native)) == len(sizes)


def test_a_fingerprint_tells_signs_order_and_length_apart():
    values = np.arange(1.0, 65)
    flipped = [values * np.where(values <= count, -1, 1) for count in range(65)]
    arrays = [*flipped, values[::-1].copy(), np.zeros(64), np.zeros(63)]
    assert len({summaries.fingerprint(array.view(np.uint8)) for array in arrays}) == len(arrays)


@pytest.mark.parametrize(
    ("options", "words"),
    [({}, "had not been set"), ({"sync": True}, "Despite sync"), ({"max_calls": 3}, "was cut")],
)
def test_notes(with_each, context, profiling_queue, options, words):
    buffer = zeros(context)

    def fill():
        user_event = cl.UserEvent(context)
        with record(**options) as recording:
            for _ in range(5):
                cl.enqueue_fill_buffer(profiling_queue, buffer, np.int32(1), 0, 64, [user_event])
        user_event.set_status(cl.command_execution_status.COMPLETE)
        profiling_queue.finish()
        return [re.sub(r"[\d,.]+ ms", "", note) for note in recording.trace.notes if words in note]

    native, portable = with_each(fill)
    assert native == portable != []
