"""The groups that a real device reports: all of them, in the right place, for the right time."""

import threading

import numpy as np
import pyopencl as cl
import pytest

import offload_nb as onb
from tests.capture.support import with_longer_kernels
from tests.ledger import assert_ledger_is_whole
from tests.workgroups.test_results import assert_all_traced, traced


def durations(trace):
    """A row for each launch and a column for each group."""
    groups = trace.workgroups.assign(ns=lambda g: (g.end_ns - g.start_ns).astype(int))
    return groups.pivot(index="command", columns="group", values="ns").to_numpy()


def test_exactly_every_eighth_group_is_slow(work):
    def check(ms):
        # Of unequal length, or a busy system's time slices end in the same group each time.
        lengths = range(30 * ms, 45 * ms, 3 * ms // 2)
        trace, _ = traced(lambda: [work.uneven(256, n, every=8, factor=20) for n in lengths])
        quickest = durations(trace).min(axis=0)  # a busy system can hold up any group once
        slow = np.flatnonzero(quickest > 5 * np.median(quickest))
        assert slow.tolist() == list(range(7, 256, 8))

    with_longer_kernels(check)


def test_groups_lie_inside_their_command_and_fill_it(work):
    def check(ms):
        trace, _ = traced(
            lambda: [work.uneven(64, ms * (30_000 if is_gpu(work) else 400)) for _ in "abc"]
        )
        spans = trace.workgroups.groupby("command").agg({"start_ns": "min", "end_ns": "max"})
        spans.index = spans.index.astype(int)
        commands = trace.commands.loc[spans.index]
        assert (spans.start_ns >= commands.start_ns).all()
        assert (spans.end_ns <= commands.end_ns).all()
        assert (
            (spans.end_ns - spans.start_ns) / (commands.end_ns - commands.start_ns)
        ).max() >= 0.9

    with_longer_kernels(check)


def is_gpu(work):
    return bool(work.queue.device.type & cl.device_type.GPU)


@pytest.mark.gpu
def test_every_multiprocessor_shows(work):
    trace, _ = traced(lambda: work.uneven(64 * work.units, 2000))
    assert sorted(set(trace.workgroups.unit)) == list(range(work.units))


def test_a_group_ends_with_its_last_work_item(work):
    trace, _ = traced(lambda: [work.straggler(1_000_000) for _ in range(3)])
    first, middle, last = durations(trace).min(axis=0)
    assert middle > 20 * max(first, last)


@pytest.mark.parametrize(
    ("size", "local", "offset"),
    [
        ((12,), (4,), (100,)),
        ((12, 10), (4, 2), None),
        ((12, 10, 8), (4, 2, 2), (1, 2, 3)),
        ((4, 2 * 70_000), (4, 2), None),  # more rows than one of NVIDIA's grids can have
    ],
)
def test_each_group_appears_once_in_its_place(work, size, local, offset):
    trace, _ = traced(lambda: work.mark(size, local, global_offset=offset))
    counts = [*np.floor_divide(size, local), 1, 1][:3]
    groups = trace.workgroups
    assert groups.group.tolist() == list(range(np.prod(counts)))
    z, y, x = np.unravel_index(groups.group.astype(int), counts[::-1])
    assert (groups[["x", "y", "z"]].to_numpy() == np.stack([x, y, z], axis=1)).all()
    assert set(groups.kernel) == {"mark"}
    assert groups.unit.between(0, work.units - 1).all()


def test_tracing_adds_nothing_to_the_users_commands_and_counts(work):
    def action():
        work.uneven(16, 100)
        work.mark((64,), None).wait()

    (plain, _), (trace, _) = traced(action, workgroups=False), traced(action)
    columns = ["name", "phase", "global_size", "local_size", "line"]
    assert trace.commands[columns].values.tolist() == plain.commands[columns].values.tolist()
    counts = [t.phases[["count", "bytes"]].drop("profiler") for t in (trace, plain)]
    assert counts[0].equals(counts[1])
    assert trace.kernels.max_group_size.sort_index().equals(
        plain.kernels.max_group_size.sort_index()
    )
    assert (trace.calls.phase == "profiler").sum() >= 2, "making each traced kernel is our time"
    assert_ledger_is_whole(trace)
    assert 0 < trace.meta["workgroups"]["resolution_ns"] <= 2000


def test_compiling_a_traced_kernel_is_the_profilers_time(queue, work):
    unseen = np.random.default_rng().integers(1 << 30)  # no cache can hold this program
    kernel = (
        cl.Program(queue.context, f"kernel void k(global int *a) {{ *a = {unseen}; }}").build().k
    )
    traced(lambda: kernel(queue, (4,), (2,), work.out).wait())
    trace, _ = traced(lambda: kernel(queue, (9,), (3,), work.out).wait())
    launch = trace.commands.iloc[0]
    if not is_gpu(work):  # PoCL compiles between submitting and starting
        wait = trace.calls[trace.calls.name == "clWaitForEvents"].iloc[0]
        compiling_ns = launch.start_ns - max(launch.submit_ns, wait.start_ns)
        assert trace.phases.wall_ms["profiler"] >= compiling_ns / 1e6 - 1e-6
    assert trace.phases.wall_ms["profiler"] > 0
    timers = trace.timers[trace.timers.region.isna()].set_index("name").ms
    assert timers["Kernel Execution"] <= trace.wall_ms - trace.phases.wall_ms["profiler"] + 1
    assert_all_traced(trace)


def test_a_glob_narrows_the_kernels(work):
    def action():
        work.uneven(4, 1)
        work.mark((4,), (2,))

    assert set(traced(action, workgroups="un*n")[0].workgroups.kernel) == {"uneven"}
    trace, _ = traced(action, workgroups="nothing*")
    assert trace.workgroups.empty
    assert any("'nothing*'" in note and "uneven" in note for note in trace.notes)


def test_groups_beyond_the_cap_run_and_are_counted(work):
    trace, _ = traced(lambda: [work.uneven(40, 1) for _ in range(4)], max_workgroups=100)
    assert len(trace.workgroups) == 100
    assert any(note.startswith("60 work-groups ran unrecorded") for note in trace.notes)
    assert trace.balance.recorded.tolist() == [40, 40, 20]
    assert trace.balance.span_ms.notna().tolist() == [True, True, False]


def test_launches_from_several_threads_and_queues_keep_their_own_groups(work):
    def launch(groups):
        queue = cl.CommandQueue(work.queue.context)
        kernel = cl.Kernel(work.program, "uneven")
        for _ in range(5):
            kernel(queue, (32 * groups,), (32,), outs[groups], *np.array([500, 1, 1], np.uint32))
        queue.finish()

    def action():
        threads = [threading.Thread(target=launch, args=(groups,)) for groups in outs]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    outs = {n: cl.Buffer(work.queue.context, cl.mem_flags.READ_WRITE, 4096) for n in (10, 20, 30)}
    trace, _ = traced(action)
    assert_all_traced(trace)
    sizes = trace.commands.global_size[trace.balance.command]
    assert [size[0] // 32 for size in sizes] == trace.balance.groups.tolist()


def test_an_out_of_order_queue(work):
    properties = cl.command_queue_properties
    both = properties.OUT_OF_ORDER_EXEC_MODE_ENABLE | properties.PROFILING_ENABLE
    queue = cl.CommandQueue(work.queue.context, properties=both)
    trace, _ = traced(lambda: [work.uneven(groups, 500, queue=queue) for groups in (7, 8, 9)])
    assert trace.balance.recorded.tolist() == [7, 8, 9]


def test_a_launch_that_outlives_the_recording_still_runs(work, queue):
    user_event = cl.UserEvent(queue.context)
    result = np.zeros(1, np.uint32)
    cl.enqueue_copy(queue, work.out, result)

    def action():
        work.kernels["mark"](queue, (4,), (2,), work.out).wait()
        cl.enqueue_copy(queue, work.out, result)
        work.kernels["mark"](queue, (4,), (2,), work.out, wait_for=[user_event])

    trace, _ = traced(action)
    user_event.set_status(cl.command_execution_status.COMPLETE)
    cl.enqueue_copy(queue, result, work.out)
    assert result[0] == 1
    assert len(trace.workgroups) == 2
    assert any("1 launch of mark" in note and "unfinished" in note for note in trace.notes)


def test_work_groups_survive_saving(work, tmp_path):
    trace, _ = traced(lambda: work.uneven(16, 100))
    trace.save(tmp_path / "groups.offload")
    loaded = onb.load(tmp_path / "groups.offload")
    assert len(loaded.workgroups) == 16
    assert loaded.workgroups.equals(trace.workgroups)
    assert loaded.balance.equals(trace.balance)


def test_the_portable_recorder_says_what_it_lacks(work, monkeypatch):
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", "portable")
    trace, _ = traced(lambda: work.uneven(4, 1))
    assert trace.workgroups.empty
    assert any("need the native recorder" in note for note in trace.notes)
