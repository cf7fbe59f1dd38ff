"""Predictions, on hand-built recordings with exact answers."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offload_nb.analysis.replay.longest_path import Graph, longest_path
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.errors import OptionError
from offload_nb.model import Device, Flag, Op, Phase
from tests.analysis.shorthand import ms, stream
from tests.build import MS, Builder


def predicted_ms(builder, wall=None, **factors):
    return RunAnalysis(builder.recording(wall and wall * MS)).what_if(factors).wall_ms


@pytest.fixture
def serial(b):
    q = b.queue()
    b.upload(q, ms(0, 20), ms(5, 10), blocking=True)
    b.launch(q, ms(20, 21), ms(21, 81))
    b.download(q, ms(21, 100), ms(90, 95), blocking=True)
    return RunAnalysis(b.recording())


def test_serial_phases_scale_one_by_one(serial):
    assert serial.what_if({}) == (100, 0, 1)
    assert serial.what_if({"kernel": 0.5}) == (70, 30, 100 / 70)
    assert serial.what_if({"kernel": 2}).wall_ms == 160
    assert serial.what_if({"kernel": 0.5, "transfer": 0}).wall_ms == 31


def test_a_phase_overrides_its_family_in_either_order(serial):
    assert serial.what_if({"upload": 1, "transfer": 0}).wall_ms == 81
    assert serial.what_if({"transfer": 0, "upload": 1}).wall_ms == 81


@pytest.mark.parametrize(
    ("factors", "wall_ms"),
    [({"kernel": 0}, 50), ({"kernel": 2}, 60), ({"host": 0.8}, 40), ({"host": 0}, 30)],
)
def test_overlapped_work_gains_only_until_the_other_side_shows(b, factors, wall_ms):
    q = b.queue()
    b.launch(q, ms(0, 0), ms(0, 30))
    b.finish(q, ms(50, 50))
    assert predicted_ms(b, **factors) == wall_ms


@pytest.mark.parametrize(
    ("factors", "wall_ms"), [({"upload": 0.5}, 65), ({"kernel": 0.1}, 32), ({"kernel": 0.5}, 40)]
)
def test_a_pipeline_is_as_slow_as_its_slower_stage(b, factors, wall_ms):
    copies, kernels = b.queue(), b.queue()
    for i in range(3):
        upload = b.upload(copies, ms(0, 0), ms(10 * i, 10 * i + 10))
        b.launch(kernels, ms(0, 0), ms(10 + 20 * i, 30 + 20 * i), after=[upload])
    b.finish(kernels, ms(0, 70))
    assert predicted_ms(b, **factors) == wall_ms


def test_a_launch_bound_stream_gains_only_on_its_last_kernel(b):
    q = b.queue()
    for i in range(10):
        b.launch(q, ms(10 * i, 10 * i + 5), ms(10 * i + 5, 10 * i + 7))
    b.finish(q, ms(95, 97))
    assert predicted_ms(b, kernel=0) == 95
    assert predicted_ms(b, kernel=10) == 205


def test_a_full_queue_becomes_launch_bound(b):
    stream(b, launches=1000, launch_us=10, kernel_us=100, room=50)
    assert predicted_ms(b, kernel=0.5) == pytest.approx(50, rel=0.01)
    assert predicted_ms(b, kernel=0) == pytest.approx(10, rel=0.01)


def test_queues_that_took_turns_on_the_device_do_so_again(b):
    work = [b.launch(b.queue(), ms(0, 0), run) for run in (ms(0, 10), ms(10, 16))]
    b.wait(work, ms(0, 16))
    assert predicted_ms(b, kernel=0.5) == 8


def test_a_kernel_that_took_the_hosts_core_gives_it_back():
    b = Builder(Device("device", "cpu"))
    b.wait([b.launch(b.queue(), ms(0, 4), ms(1, 9))], ms(4, 9))
    assert predicted_ms(b, kernel=0.25) == 3


def test_a_late_compilation_is_still_paid_when_the_work_before_it_is_free(b):
    q = b.queue()
    b.upload(q, ms(0, 0), ms(0, 10))
    b.launch(q, ms(0, 0), ms(210, 220))
    b.finish(q, ms(0, 220))
    assert predicted_ms(b, upload=0) == pytest.approx(210, abs=0.1)
    assert predicted_ms(b, latency=0) == 20


def test_work_left_in_flight_counts_once_it_is_slower(b):
    b.launch(b.queue(), ms(0, 0), ms(0, 10))
    assert predicted_ms(b, wall=20, kernel=3) == 30


def test_the_final_wait_shrinks_with_the_kernel(b):
    q = b.queue()
    b.launch(q, ms(0, 1), ms(1, 41))
    b.finish(q, ms(2, 41), flags=Flag.FINAL)
    assert predicted_ms(b, kernel=0.5) == 21


def test_a_gated_kernel_follows_the_host_that_opens_the_gate(b):
    q = b.queue()
    gate = b.user_event(ms(0, 0))
    b.launch(q, ms(0, 0), ms(40, 50), after=[gate])
    b.signal(gate, ms(40, 40))
    b.finish(q, ms(40, 50))
    assert predicted_ms(b, host=0.5) == 30


def test_the_profilers_time_is_never_scaled_and_is_no_part_of_the_speedup(b):
    b.call("fence", Op.OTHER, Phase.PROFILER, ms(0, 50))
    b.wait([b.launch(b.queue(), ms(50, 50), ms(50, 70))], ms(50, 70))
    assert RunAnalysis(b.recording()).what_if({"kernel": 0.5, "other": 0}) == (60, 10, 2)


def test_there_is_no_prediction_for_kernels_that_were_not_timed(b):
    b.wait([b.launch(b.queue(), ms(10, 10))], ms(10, 70))
    assert predicted_ms(b, kernel=0.5) is None
    assert predicted_ms(b, host=0.5) == 65


def test_calls_commands_and_waits_can_be_changed_one_by_one(b):
    q = b.queue()
    for at in (0, 20):
        b.wait([b.launch(q, ms(at + 8, at + 10), ms(at + 11, at + 20))], ms(at + 10, at + 20))
    run = RunAnalysis(b.recording())
    assert run.replay(call_factor=np.array([0, 1, 1, 1])) == 38 * MS
    assert run.replay(command_factor=np.array([1, 0])) == 31 * MS
    assert run.replay(host_cut=np.array([0, 0, 99, 0]) * MS) == 32 * MS
    assert run.replay(skip_delay=np.array([True, True])) == 38 * MS
    assert run.replay(skip_wait=np.array([False, True, False, False])) == pytest.approx(
        30 * MS, rel=0.01
    )


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ({"kernal": 1}, "no phase or family 'kernal': choose from setup"),
        ({"kernel": -1}, "from 0 up"),
        ({"kernel": math.nan}, "from 0 up"),
        ({"kernel": math.inf}, "from 0 up"),
        ({"kernel": "half"}, "from 0 up"),
        (0.5, "takes a dict"),
    ],
)
def test_bad_factors_are_refused(serial, factors, message):
    with pytest.raises(OptionError, match=message):
        serial.what_if(factors)


@given(
    st.lists(
        st.lists(st.tuples(st.integers(1, 4), st.integers(0, 9)), min_size=1, max_size=3),
        min_size=1,
    ),
    st.data(),
)
def test_contracting_chains_keeps_the_longest_path(edges_into, data):
    edges, lengths = [], [0]
    for node, steps in enumerate(edges_into, 1):
        edges += [(max(node - back, 0), node, weight) for back, weight in steps]
        lengths.append(max(lengths[max(node - back, 0)] + weight for back, weight in steps))
    source, target, weight = np.array(edges).T.copy()
    goal = data.draw(st.integers(1, len(edges_into)))
    assert longest_path(Graph(source, target, weight.astype(float), goal)) == lengths[goal]
