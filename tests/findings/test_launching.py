from dataclasses import replace

import pytest

from offload_nb.analysis.verdict import judge
from offload_nb.model import Flag
from tests.build import GPU
from tests.findings.script import Script


def stream(count, kernel_us, between=None, device=GPU, **launch):
    s = Script(device)
    for step in range(count):
        s.launch(kernel_us, line=2, **launch)
        if between:
            between(s, step)
    s.finish(line=9)
    return s


@pytest.mark.parametrize(
    ("runtime", "kind", "empty_us"),
    [("opencl", "gpu", 5), ("cuda", "gpu", 1), ("opencl", "cpu", 0)],
)
def test_tiny_kernels_save_their_launches_and_what_an_empty_kernel_takes(runtime, kind, empty_us):
    # 100 launches of 10 µs, and the last kernel; then one launch, and the work of 100 kernels.
    s = stream(100, 7, device=replace(GPU, runtime=runtime, kind=kind))
    assert s.savings("tiny-kernels") == [(2, 1007 - (10 + 7 + 99 * (7 - empty_us)))]


def test_the_gaps_between_queued_kernels_are_launch_costs():
    # Without the 99 gaps, one launch, its gap and the kernels are left.
    s = stream(100, 4, device=replace(GPU, kind="cpu"), call=1, latency=6)
    assert s.savings("tiny-kernels") == [(2, 99 * 6)]


def test_what_are_no_tiny_kernels():
    assert stream(100, 11).savings("tiny-kernels") == []
    assert stream(31, 2).savings("tiny-kernels") == []
    assert stream(100, 2, lambda s, _: s.download(5)).savings("tiny-kernels") == []


def test_waiting_after_each_launch_costs_its_latency_and_wake_up():
    s = stream(10, 100, lambda s, _: s.finish(sync=15, line=3))
    assert s.savings("wait-in-loop") == [(3, 9 * (15 + 10))]


def test_waiting_after_each_launch_costs_the_overlap_with_the_host():
    def wait_then_work(s, step):
        s.wait(step, line=3)
        s.host(60)

    assert stream(10, 100, wait_then_work).savings("wait-in-loop") == [(3, 9 * (60 + 10))]


def test_a_wait_takes_the_sampled_time_of_its_library_with_it():
    def synchronize(s, _):
        s.b.sample(s.span(300), 3, "synchronize")
        s.finish(sync=15, line=3, stack=s.b.stack(3, "synchronize"))

    ((_, saved),) = stream(20, 100, synchronize).savings("wait-in-loop")
    assert saved == pytest.approx(19 * (300 + 15 + 10 - 100), rel=0.1)


def test_waits_behind_long_kernels_cost_too_little_to_show():
    assert stream(10, 10_000, lambda s, _: s.finish(sync=15)).savings("wait-in-loop") == []


def read_after(s, _):
    s.finish(sync=15)
    s.download(5)


def read_before(s, _):
    s.download(5, blocking=False)
    s.launch(5)
    s.finish(sync=15)


def guard_an_upload(s, _):
    s.upload(5, blocking=False)
    s.launch(5)
    s.finish(sync=15)


def bound_the_queue(s, step):
    s.wait(max(step - 1, 0), sync=150)


def sync_flag(s, _):
    s.finish(sync=15, flags=Flag.FORCED)


@pytest.mark.parametrize(
    "between", [read_after, read_before, guard_an_upload, bound_the_queue, sync_flag]
)
def test_waits_that_have_a_reason(between):
    assert stream(12, 100, between).savings("wait-in-loop") == []


def test_waits_keep_the_order_of_two_queues_or_of_an_unordered_one():
    s = Script()
    for queue in [s.queue, s.b.queue()] * 10 + [s.b.queue(in_order=False)] * 20:
        s.launch(100, queue=queue)
        s.finish(queue=queue, sync=15)
    assert s.savings("wait-in-loop") == []


@pytest.mark.parametrize("tuned", ["local size", "build"])
def test_a_tuning_loop_may_wait_for_each_tiny_launch(tuned):
    s = Script()
    for value in (16, 32, 64):
        kernel = s.b.kernel(source=f"-DTILE={value}" if tuned == "build" else "")
        for _ in range(20):
            s.launch(2, kernel=kernel, local=(value if tuned == "local size" else 16,))
            s.finish(sync=15)
    assert s.savings("wait-in-loop") == s.savings("tiny-kernels") == []


def reading(steps=20, kernel_us=5, **download):
    def read(s, _):
        s.finish(sync=4, line=3)
        s.download(30, line=4, **{"bytes": 4, **download})

    return stream(steps, kernel_us, read)


def test_a_readback_costs_itself_the_wait_before_it_and_the_kernels_overlap():
    assert reading().savings("readback-in-loop") == [(4, 19 * (30 + 4 + 5))]


def test_a_readback_also_costs_the_time_that_an_idle_device_takes_to_start():
    s = stream(20, 5, lambda s, _: s.download(30, bytes=4, line=4), latency=1000)
    assert s.savings("readback-in-loop") == [(4, 19 * (30 + 1000 + 10))]


def test_the_verdict_blames_the_round_trips_of_readbacks_and_not_the_bus():
    assert judge(reading().analysis()).startswith("Round trips to read a few bytes")
    assert judge(reading(bytes=1 << 20).analysis()).startswith("Transfers are")


@pytest.mark.parametrize(
    "fine", [{"steps": 7}, {"kernel_us": 1000}, {"bytes": 1 << 20}, {"blocking": False}]
)
def test_what_is_no_readback_in_a_loop(fine):
    assert reading(**fine).savings("readback-in-loop") == []


@pytest.mark.parametrize(("launcher", "count"), [("solve", 0), ("step", 1)])
def test_the_reads_of_a_librarys_own_loop_are_not_the_users_to_mend(launcher, count):
    s = Script()
    for _ in range(20):
        s.launch(5, stack=s.b.stack(1, launcher))
        s.download(30, bytes=4, stack=s.b.stack(1, "solve"))
    assert len(s.found("readback-in-loop")) == count


def setting(function, flags):
    s = Script()
    for _ in range(40):
        s.b.arguments(s.span(20), flags=flags, line=2, stack=s.b.stack(2, function))
        s.launch(1, line=2)
    s.finish()
    return s.savings("untyped-scalars")


def test_untyped_scalars_cost_nearly_all_the_time_of_setting_them():
    assert setting("enqueue_knl_k", Flag.UNTYPED) == [(2, 40 * 19)]
    assert setting("enqueue_knl_k", 0) == []
    assert setting("Plan.run", Flag.UNTYPED) == []  # the user has no kernel to declare them on


def test_a_launch_takes_the_sampled_time_of_its_library_with_it_but_not_the_users():
    s = Script()
    for _ in range(100):
        s.b.sample(s.span(300), 1)
        s.b.sample(s.span(100), 2, "add")
        s.launch(1, line=2, stack=s.b.stack(2, "add"))
    s.finish()
    assert s.savings("tiny-kernels") == [(2, pytest.approx(99 * 110, rel=0.02))]
