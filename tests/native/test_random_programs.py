"""Seeded programs give the same results whether or not recordings come and go around them."""

import random
from contextlib import ExitStack

import numpy as np
import pyopencl as cl
import pytest

import offload_nb as onb
from tests.capture.support import OUT_OF_ORDER, assert_sound, launches, read
from tests.native.support import COMPLETE

PROFILING = cl.command_queue_properties.PROFILING_ENABLE
LENGTH, STEPS = 256, 150
SOURCE = """
kernel void stir(global uint *to, global const uint *from, uint rounds) {
    uint x = to[get_global_id(0)] * 31 + from[get_global_id(0)];
    for (uint i = 0; i < rounds; i++) x = (x ^ (x >> 7)) * 1664525u + 1013904223u;
    to[get_global_id(0)] = x;
}
"""


@pytest.fixture(scope="module")
def stir(context):
    return cl.Kernel(cl.Program(context, SOURCE).build(), "stir")


class Program:
    """Each step depends on the one before: by its queue's order if it can, or else by an event."""

    def __init__(self, context, stir, seed):
        self.context, self.stir, self.random = context, stir, random.Random(seed)
        self.queues = [self.new_queue() for _ in range(3)]
        self.buffers = [self.new_buffer() for _ in range(3)]
        self.queue, self.last = self.queues[0], None
        self.outputs, self.kept, self.launches = [], [], 0

    def new_queue(self):
        properties = self.random.choice([0, 0, 0, PROFILING, OUT_OF_ORDER])
        return cl.CommandQueue(self.context, properties=properties)

    def new_data(self):
        return np.frombuffer(self.random.randbytes(4 * LENGTH), np.uint32)

    def new_buffer(self):
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=self.new_data())

    def step(self):
        wait_for = []
        if self.last and self.random.random() < 0.2:
            self.queue.flush()
            self.queue, wait_for = self.random.choice(self.queues), [self.last]
        elif self.last and self.queue.properties & OUT_OF_ORDER:
            self.kept.append(cl.enqueue_barrier(self.queue))
        actions = [self.launch] * 4 + [self.copy, self.fill, self.upload, self.download]
        actions += [self.map, self.launch_held, self.replace, self.wait, self.fail]
        a, b = self.random.sample(self.buffers, 2)
        self.last = self.random.choice(actions)(a, b, wait_for)

    def launch(self, a, b, wait_for):
        self.launches += 1
        rounds = np.uint32(self.random.choice([0, 1, 500]))
        return self.stir(self.queue, (LENGTH,), (16,), a, b, rounds, wait_for=wait_for)

    def copy(self, a, b, wait_for):
        return cl.enqueue_copy(self.queue, a, b, byte_count=LENGTH, wait_for=wait_for)

    def fill(self, a, _, wait_for):
        value = np.uint32(self.random.getrandbits(32))
        return cl.enqueue_fill_buffer(self.queue, a, value, 0, 64, wait_for=wait_for)

    def transfer(self, to, source, wait_for):
        blocking = self.random.random() < 0.3
        event = cl.enqueue_copy(self.queue, to, source, is_blocking=blocking, wait_for=wait_for)
        self.kept.append(event)
        return event

    def upload(self, a, _, wait_for):
        return self.transfer(a, self.new_data()[:32], wait_for)

    def download(self, a, _, wait_for):
        self.outputs.append(np.zeros(LENGTH, np.uint32))
        return self.transfer(self.outputs[-1], a, wait_for)

    def map(self, a, _, wait_for):
        flags = cl.map_flags.READ | cl.map_flags.WRITE
        host, _ = cl.enqueue_map_buffer(
            self.queue, a, flags, 0, LENGTH, np.uint32, wait_for=wait_for
        )
        host ^= 0x55
        return host.base.release(self.queue)

    def launch_held(self, a, b, wait_for):
        user_event = cl.UserEvent(self.context)
        event = self.launch(a, b, [*wait_for, user_event])
        user_event.set_status(COMPLETE)
        return event

    def replace(self, a, b, wait_for):
        event = self.launch(b, a, wait_for)
        self.buffers[self.buffers.index(a)] = self.new_buffer()
        self.queues[self.random.randrange(3)] = self.new_queue()
        return event

    def wait(self, _, __, wait_for):
        marker = cl.enqueue_marker(self.queue, wait_for=wait_for)
        self.random.choice([marker.wait, self.queue.finish, self.kept.clear])()
        return marker

    def fail(self, a, b, wait_for):
        with pytest.raises(cl.Error):
            cl.enqueue_copy(self.queue, a, b, byte_count=1 << 20)
        return self.copy(a, b, wait_for)

    def results(self):
        self.queue.finish()
        return [*self.outputs, *(read(self.queue, buffer) for buffer in self.buffers)]


def run_recorded(program, seed):
    """Returns each whole recording, with the number of launches that it should have."""
    chance, running, finished = random.Random(~seed), [], []

    def stop(position):
        recorder, launched = running.pop(position)
        # An interrupt skips the final wait, and so leaves work in flight behind the fences.
        error = KeyboardInterrupt() if chance.random() < 0.5 else None
        recorder.__exit__(error and KeyboardInterrupt, error, None)
        finished.append((recorder, program.launches - launched))

    with ExitStack() as cleanup:
        cleanup.callback(lambda: [stop(-1) for _ in running[:]])
        for _ in range(STEPS):
            roll = chance.random()
            if roll < 0.06 and len(running) < 3:
                options = chance.choice([{}, {}, {}, {"sync": True}, {"max_calls": 12}])
                running.append((onb.record(**options).__enter__(), program.launches))
            elif roll > 0.92 and running:
                stop(chance.randrange(len(running)))
            program.step()
    return finished


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 40))]
)
def test_recording_changes_no_result(context, stir, seed):
    bare, recorded = Program(context, stir, seed), Program(context, stir, seed)
    for _ in range(STEPS):
        bare.step()
    expected = bare.results()
    recordings = run_recorded(recorded, seed)
    for theirs, ours in zip(expected, recorded.results(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert recordings
    for recorder, launched in recordings:
        trace = recorder.trace
        assert_sound(trace)
        is_cut = any("max_calls" in note for note in trace.notes)
        assert len(launches(trace)) == launched or is_cut
        assert not [note for note in trace.notes if "timestamps" in note or "clock" in note]
