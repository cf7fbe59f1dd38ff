"""The four rules of the ledger, on hand-built recordings with exact answers."""

import pytest

from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import Device, Flag, Op, Phase, State
from tests.analysis.shorthand import stream, us
from tests.build import US, Builder


def ledger(builder, wall=None, unit=1):
    phase_ns = RunAnalysis(builder.recording(wall)).phase_ns
    return {phase.label: phase_ns[phase] / unit for phase in Phase if phase_ns[phase]}


def test_time_outside_calls_is_the_hosts_whatever_the_device_does(b):
    b.launch(b.queue(), (5, 10), (12, 90))
    assert ledger(b, wall=100) == {"launch": 5, "host": 95}


def test_a_wait_is_latency_then_the_work_then_sync(b):
    q = b.queue()
    b.launch(q, (0, 10), (14, 46))
    b.finish(q, (10, 51))
    assert ledger(b) == {"launch": 10, "latency": 4, "kernel": 32, "sync": 5}


def test_a_wait_for_finished_work_is_all_sync(b):
    kernel = b.launch(b.queue(), (0, 1), (2, 5))
    b.wait([kernel], (10, 13))
    assert ledger(b) == {"launch": 1, "host": 9, "sync": 3}


def test_a_blocking_read_keeps_only_the_time_after_the_kernel_before_it(b):
    q = b.queue()
    b.launch(q, (0, 10), (12, 100))
    b.download(q, (10, 130), (110, 115), blocking=True)
    assert ledger(b) == {"launch": 10, "latency": 2, "kernel": 88, "download": 30}


def test_of_two_running_commands_the_one_that_ends_last_is_charged(b):
    kernel = b.launch(b.queue(), (0, 0), (0, 50))
    upload = b.upload(b.queue(), (0, 0), (20, 70))
    b.wait([kernel, upload], (0, 70))
    assert ledger(b) == {"kernel": 20, "upload": 50}


def test_work_that_a_wait_does_not_depend_on_is_not_charged(b):
    b.launch(b.queue(), (0, 0), (0, 50))
    q = b.queue()
    b.upload(q, (0, 0), (30, 40))
    b.finish(q, (0, 50))
    assert ledger(b) == {"latency": 30, "upload": 10, "sync": 10}


def test_a_long_chain_of_wait_lists_is_followed_to_its_start(b):
    q = b.queue(in_order=False)
    last = b.upload(q, (0, 0), (0, 10))
    for i in range(1, 20):
        last = b.launch(q, (0, 0), (10 * i, 10 * i + 10), after=[last])
    b.wait([last], (0, 200))
    assert ledger(b) == {"upload": 10, "kernel": 190}


@pytest.mark.parametrize(("fence", "phase"), [("barrier", "upload"), ("marker", "latency")])
def test_in_an_out_of_order_queue_only_a_barrier_holds_back_what_follows(b, fence, phase):
    q = b.queue(in_order=False)
    b.upload(q, (0, 0), (0, 10))
    getattr(b, fence)(q, (0, 0), (10, 10))
    b.wait([b.launch(q, (0, 0), (10, 30))], (0, 30))
    assert ledger(b) == {phase: 10, "kernel": 20}


def test_a_marker_that_starts_early_does_not_mask_the_kernel(b):
    q = b.queue()
    b.launch(q, (0, 0), (0, 30))
    b.wait([b.marker(q, (0, 0), (0, 32))], (0, 33))
    assert ledger(b) == {"kernel": 30, "latency": 2, "sync": 1}


def test_earlier_work_is_other(b):
    q = b.queue()
    b.earlier(q, end=40)
    b.launch(q, (0, 5), (41, 50))
    b.finish(q, (5, 50))
    assert ledger(b) == {"launch": 5, "other": 35, "latency": 1, "kernel": 9}


def test_waiting_for_a_user_event_is_other(b):
    event = b.user_event((0, 0))
    b.wait([b.launch(b.queue(), (0, 0), (52, 60), after=[event])], (0, 60))
    b.signal(event, (50, 51), thread=1)
    assert ledger(b) == {"other": 50, "latency": 2, "kernel": 8}


@pytest.mark.parametrize(
    ("state", "phase"),
    [(State.COMPLETE, "other"), (State.UNFINISHED, "other"), (State.FAILED, "sync")],
)
def test_untimed_work_is_other_unless_it_failed(b, state, phase):
    q = b.queue()
    b.launch(q, (0, 5), state=state)
    b.finish(q, (5, 50))
    assert ledger(b) == {"launch": 5, phase: 45}


def test_an_untimed_blocking_read_is_charged_only_when_nothing_else_was_pending(b):
    q = b.queue()
    b.launch(q, (0, 5))
    b.download(q, (5, 50), blocking=True)
    b.download(q, (50, 60), blocking=True)
    assert ledger(b) == {"launch": 5, "other": 45, "download": 10}


def test_another_threads_calls_are_not_in_the_ledger_but_its_work_can_be_waited_for(b):
    q = b.queue()
    b.build((0, 20), thread=1)
    b.launch(q, (20, 25), (30, 60), thread=1)
    b.finish(q, (40, 60))
    assert ledger(b) == {"host": 40, "kernel": 20}


def test_the_profilers_own_wait_leaves_the_users_kernel_its_time(b):
    q = b.queue()
    b.launch(q, (0, 0), (5, 25))
    b.call("clFinish", Op.FINISH, Phase.PROFILER, (0, 30), queue=q)
    assert ledger(b) == {"kernel": 20, "profiler": 10}


@pytest.mark.parametrize(("run", "in_flight_ns"), [((2, 90), 80), ((2, 9), 0)])
def test_the_final_wait_is_reported_only_if_work_was_in_flight(b, run, in_flight_ns):
    q = b.queue()
    b.launch(q, (0, 1), run)
    b.finish(q, (10, 90), flags=Flag.FINAL)
    assert RunAnalysis(b.recording()).final_wait_ns == in_flight_ns


class TestHeldCalls:
    def test_a_release_that_returns_when_the_kernel_ends_waited_for_it(self, b):
        b.launch(b.queue(), us(0, 5), us(5, 1000))
        b.free(0, us(10, 1050))
        assert ledger(b, unit=US) == {"launch": 5, "host": 5, "kernel": 990, "release": 50}

    def test_a_slow_release_beside_a_kernel_that_goes_on_did_not(self, b):
        b.launch(b.queue(), us(0, 5), us(5, 1000))
        b.free(0, us(5, 505))
        assert ledger(b, wall=1000 * US, unit=US) == {"launch": 5, "release": 500, "host": 495}

    def test_a_launch_into_a_full_queue_waited_for_room(self, b):
        q = b.queue()
        b.launch(q, us(0, 5), us(5, 500))
        b.launch(q, us(5, 10), us(502, 1000))
        b.launch(q, us(10, 505), us(1002, 1500))
        b.finish(q, us(505, 1500))
        assert ledger(b, unit=US) == {"launch": 15, "kernel": 1483, "latency": 2}

    @pytest.mark.parametrize(("room", "held"), [(50, 300), (300, 0)])
    def test_behind_short_kernels_only_the_depth_shows_a_full_queue(self, b, room, held):
        stream(b, launches=400, launch_us=5, kernel_us=10, room=room)
        kinds = RunAnalysis(b.recording()).table("waits")["kind"]
        assert (kinds == "held").sum() == pytest.approx(held, abs=4)

    @pytest.mark.parametrize(("kind", "launch_us"), [("cpu", 20), ("gpu", 3000)])
    def test_a_kernel_takes_the_launching_threads_core_only_on_a_cpu(self, kind, launch_us):
        b = Builder(Device("device", kind))
        q = b.queue()
        b.launch(q, us(0, 3000), us(20, 8000))
        b.finish(q, us(3000, 8000))
        assert ledger(b, unit=US) == {"launch": launch_us, "kernel": 8000 - launch_us}
        assert RunAnalysis(b.recording()).replay() == 8000 * US

    @pytest.mark.parametrize(
        ("kind", "expected"), [("cpu", {"launch": 3700, "kernel": 2000}), ("gpu", {"launch": 5700})]
    )
    def test_on_a_cpu_a_kernel_inside_its_own_call_is_kernel_time(self, kind, expected):
        b = Builder(Device("device", kind))
        b.launch(b.queue(), us(0, 5700), us(20, 2020))
        assert ledger(b, unit=US) == expected
        assert RunAnalysis(b.recording()).replay() == 5700 * US

    def test_so_is_one_that_starts_late_in_its_call_and_ends_just_after(self):
        b = Builder(Device("device", "cpu"))
        q = b.queue()
        b.launch(q, us(0, 5500), us(3900, 5510))
        b.finish(q, us(5500, 5510))
        assert ledger(b, unit=US) == {"launch": 3900, "kernel": 1610}
        assert RunAnalysis(b.recording()).replay() == 5510 * US

    def test_a_slow_launch_on_a_mostly_idle_device_did_not(self, b):
        q = b.queue()
        b.launch(q, us(0, 5), us(5, 50))
        b.launch(q, us(5, 1000), us(1000, 1010))
        assert ledger(b, wall=1010 * US, unit=US) == {"launch": 1000, "host": 10}

    def test_a_launch_is_not_held_by_another_queue(self, b):
        b.launch(b.queue(), us(0, 5), us(5, 990))
        b.launch(b.queue(), us(5, 1000), us(1000, 1010))
        assert ledger(b, wall=1010 * US, unit=US) == {"launch": 1000, "host": 10}

    def test_a_driver_that_runs_the_kernel_inside_the_launch_waited_for_it(self, b):
        b.launch(b.queue(), us(0, 1000), us(10, 995))
        assert ledger(b, unit=US) == {"kernel": 985, "launch": 15}

    def test_a_non_blocking_write_that_blocks_is_split_like_a_blocking_one(self, b):
        kernel = b.launch(b.queue(), us(0, 5), us(5, 100))
        b.upload(b.queue(), us(5, 1000), us(110, 990), after=[kernel])
        assert ledger(b, unit=US) == {"launch": 5, "kernel": 95, "upload": 900}
