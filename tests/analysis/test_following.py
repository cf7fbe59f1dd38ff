"""Rule 5 on hand-built traces: whom the ledger follows, and what a replay makes of that."""

import pytest

from offload_nb.model import Process
from tests.analysis.shorthand import ms, rows
from tests.build import MS, analysis_of

JOIN, GET, EVENT = "Thread.join", "Queue.get", "Event.wait"


def ledger(trace):
    wall_ms = trace.table("phases")["wall_ms"]
    return wall_ms[wall_ms > 0].to_dict()


def predicted(trace, **factors):
    return trace.what_if(factors).wall_ms


def task(b, queue, start, end, thread=1, **call):
    """A millisecond's launch, and a finish that returns as the kernel ends."""
    b.launch(queue, ms(start, start + 1), ms(start + 1, end), thread=thread, line=20, **call)
    b.finish(queue, ms(start + 1, end), thread=thread, line=21, **call)


def test_a_join_is_charged_to_the_workers_host_code_and_kernel(b):
    b.sample(ms(0, 10), 1)
    b.waiting(ms(10, 101), 2, JOIN)
    b.sample(ms(101, 110), 3)
    b.sample(ms(5, 40), ("work", 19), thread=1)
    task(b, b.queue(), 40, 100)
    trace = analysis_of(b.recording(wall=110 * MS))
    assert ledger(trace) == {"launch": 1, "kernel": 59, "host": 50}
    columns = "name", "line", "kind", "thread", "wait_ms", "kernel_ms", "host_ms"
    assert rows(trace.table("waits"), *columns) == [
        [JOIN, 2, "inferred", 0, 91, 59, 31],
        ["clFinish", 21, "wait", 1, 59, 59, 0],
    ]
    lines = trace.table("lines").set_index("line")
    assert lines["wall_ms"][[19, 20, 2]].tolist() == [30, 60, 1]
    assert lines["inclusive_ms"][2] == 91
    assert (predicted(trace, kernel=0), predicted(trace, host=0)) == (51, 60)
    assert trace.verdict.startswith("The kernel is decisive (54%)")


@pytest.fixture
def two_workers(b):
    """One runs a kernel until 100, and the other computes until 70."""
    b.waiting(ms(0, 100), 2, JOIN)
    b.sample(ms(100, 110), 3)
    b.sample(ms(0, 70), ("compute", 30), thread=2)
    task(b, b.queue(), 0, 100)
    return analysis_of(b.recording(wall=110 * MS))


def test_of_several_workers_the_last_to_end_is_followed(two_workers):
    assert ledger(two_workers) == {"launch": 1, "kernel": 99, "host": 10}


def test_another_worker_becomes_the_critical_one(two_workers):
    assert predicted(two_workers, kernel=0) == 80
    assert predicted(two_workers, kernel=0, host=0.5) == 40


def test_one_wait_spans_a_chain_of_workers(b):
    q = b.queue()
    b.waiting(ms(0, 150), 2, JOIN)
    for thread in (1, 2, 3):
        task(b, q, 50 * thread - 50, 50 * thread, thread)
    trace = analysis_of(b.recording(wall=151 * MS))
    assert ledger(trace) == {"launch": 3, "kernel": 147, "host": 1}
    assert predicted(trace, kernel=0) == 4


def test_a_worker_that_waits_for_another_is_followed_in_turn(b):
    b.waiting(ms(0, 120), 2, JOIN)
    b.sample(ms(0, 10), ("outer", 10), thread=1)
    b.waiting(ms(10, 100), ("outer", 11), JOIN, thread=1)
    b.sample(ms(100, 120), ("outer", 12), thread=1)
    b.sample(ms(120, 125), 3)
    task(b, b.queue(), 10, 100, thread=2)
    trace = analysis_of(b.recording(wall=125 * MS))
    assert ledger(trace) == {"launch": 1, "kernel": 89, "host": 35}
    assert rows(trace.table("waits"), "line", "thread") == [[2, 0], [11, 1], [21, 2]]
    assert predicted(trace, kernel=0) == 36


def test_an_idle_worker_starts_when_it_is_given_its_task(b):
    q = b.queue()
    task(b, q, 0, 50, thread=0)
    b.waiting(ms(0, 60), thread=1)
    b.sample(ms(50, 60), 1)
    b.waiting(ms(60, 100), 2, "Future.result")
    b.sample(ms(100, 105), 3)
    task(b, q, 60, 100)
    b.waiting(ms(100, 105), thread=1)
    assert predicted(analysis_of(b.recording(wall=105 * MS)), kernel=0) == 17


def producer(b, function):
    """A kernel of 9 ms for each item, and 4 ms to consume it."""
    q = b.queue()
    b.waiting(ms(0, 10), 2, function)
    b.sample(ms(0, 50), thread=1)
    for at in range(0, 50, 10):
        task(b, q, at, at + 10)
        b.sample(ms(at + 10, at + 14), 3)
        if at:
            b.waiting(ms(at + 4, at + 10), 2, function)
    return analysis_of(b.recording(wall=54 * MS))


def test_the_consumer_becomes_critical_behind_a_producer(b):
    trace = producer(b, GET)
    assert ledger(trace) == {"launch": 1, "kernel": 33, "host": 20}
    assert predicted(trace, kernel=0) == 21
    assert predicted(trace, kernel=2) == 99


def test_workers_that_took_turns_on_the_device_do_so_again(b):
    b.waiting(ms(0, 81), 2, JOIN)
    first, second = b.queue(), b.queue()
    b.launch(first, ms(0, 1), ms(1, 41), thread=1)
    b.launch(second, ms(0, 1), ms(41, 81), thread=2)
    b.finish(first, ms(1, 41), thread=1)
    b.finish(second, ms(1, 81), thread=2)
    trace = analysis_of(b.recording(wall=82 * MS))
    assert ledger(trace) == {"launch": 1, "kernel": 80, "host": 1}
    assert predicted(trace, kernel=0.5) == 42


def test_a_worker_that_was_done_before_its_join_still_bounds_the_end(b):
    b.sample(ms(0, 100), 1)
    b.sample(ms(0, 40), thread=1)
    task(b, b.queue(), 0, 40)
    trace = analysis_of(b.recording(wall=100 * MS))
    assert ledger(trace) == {"host": 100}
    assert (predicted(trace, kernel=0), predicted(trace, host=0)) == (100, 40)


def test_a_loop_of_timeouts_is_one_wait(b):
    for at in range(0, 100, 20):
        b.sample(ms(at, at + 1), 2, JOIN)
        b.waiting(ms(at + 1, at + 20), 2, JOIN)
    task(b, b.queue(), 0, 100)
    trace = analysis_of(b.recording(wall=101 * MS))
    assert rows(trace.table("waits"), "kind", "wait_ms") == [["inferred", 99], ["wait", 99]]


def test_a_frameworks_own_wait_goes_straight_to_its_command(b):
    b.launch(b.queue(), ms(0, 1), ms(2, 90), line=1)
    b.waiting(ms(1, 91), 2, "block_until_ready")
    trace = analysis_of(b.recording(wall=100 * MS))
    assert ledger(trace) == {"launch": 1, "latency": 1, "sync": 1, "kernel": 88, "host": 9}
    assert predicted(trace, kernel=0.5) == 56


def test_a_thread_without_samples_is_idle_between_the_passes_that_it_is_given(b):
    q = b.queue()
    for at in (0, 100):
        task(b, q, at, at + 60, thread=0)
        b.waiting(ms(at + 60, at + 100), 2, "backward")
        task(b, q, at + 60, at + 99)
    trace = analysis_of(b.recording(wall=201 * MS))
    assert ledger(trace) == {"launch": 4, "kernel": 194, "host": 3}
    assert predicted(trace, kernel=0) == 7


@pytest.mark.parametrize(("exits", "wall"), [(300, 416), (303, 301)], ids=["early", "late"])
def test_a_child_is_followed_though_its_end_is_learnt_at_another_time(b, exits, wall):
    b.waiting(ms(0, wall - 1), 2, "system")
    task(b, b.queue(), 50, 250, process=1)
    child = Process(start_ns=10 * MS, end_ns=exits * MS)
    trace = analysis_of(b.recording(wall=wall * MS, processes=(Process(), child)))
    assert ledger(trace) == {"launch": 1, "kernel": 199, "host": wall - 200}
    assert predicted(trace, kernel=0) == wall - 199


class TestStaysHost:
    @pytest.mark.parametrize("doing", ["sample", "sleeping", "waiting"])
    def test_beside_a_busy_device(self, b, doing):
        b.launch(b.queue(), ms(0, 0), ms(0, 70))
        getattr(b, doing)(ms(0, 100), 2, EVENT)
        trace = analysis_of(b.recording(wall=100 * MS))
        assert (ledger(trace), predicted(trace, kernel=0)) == ({"host": 100}, 100)
        assert trace.verdict == (
            "Host code is decisive (100%), and the costliest host line is In[1]:2 (about 100 ms). "
            "The device's work is hidden behind it for 70.0 ms: an infinitely fast kernel would "
            "save under 1%."
        )

    def test_a_timeout_in_the_middle_of_a_stream(self, b):
        q = b.queue()
        for at in range(0, 120, 2):
            b.launch(q, ms(0, 0), ms(at, at + 2))
        b.waiting(ms(0, 100), 2, EVENT)
        b.finish(q, ms(100, 120))
        assert ledger(analysis_of(b.recording())) == {"kernel": 20, "host": 100}

    def test_a_timeout_beside_a_thread_that_keeps_launching(self, b):
        q = b.queue()
        b.waiting(ms(0, 100), 2, EVENT)
        b.sample(ms(100, 120), 3)
        b.sample(ms(0, 120), thread=1)
        for at in range(0, 120, 4):
            task(b, q, at, at + 4)
        trace = analysis_of(b.recording())
        assert (ledger(trace), predicted(trace, kernel=0)) == ({"host": 120}, None)
        assert "nothing shows what ended it" in trace.verdict


def test_a_worker_is_not_woken_by_its_own_end(b):
    """Its samples show it waiting for a little longer than its call did."""
    task(b, b.queue(), 0, 90)
    b.waiting(ms(0, 92), 5, thread=1, count=46)
    b.waiting(ms(0, 92), 2, count=46)
    b.sample(ms(92, 93), 6, thread=1, count=1)
    b.sample(ms(92, 100), 3, count=4)
    assert ledger(analysis_of(b.recording(wall=100 * MS)))["kernel"] > 80


class TestPolling:
    def trace(self, b, doing, **poll):
        kernel = b.launch(b.queue(), ms(0, 1), ms(1, 96))
        b.poll(kernel, ms(1, 97), 2, **poll)
        if doing:
            getattr(b, doing)(ms(0, 100), 2)
        return analysis_of(b.recording(wall=100 * MS))

    @pytest.mark.parametrize(
        ("doing", "count"), [("sample", 9000), (None, 9000), ("sleeping", 4), ("waiting", 4)]
    )
    def test_a_loop_that_spins_or_rests_is_a_wait(self, b, doing, count):
        trace = self.trace(b, doing, count=count)
        assert ledger(trace) == {"launch": 1, "sync": 1, "kernel": 95, "host": 3}
        assert rows(trace.table("waits"), "name", "kind", "line") == [
            ["polling loop", "inferred", 2]
        ]
        assert predicted(trace, kernel=0) == 5

    @pytest.mark.parametrize("poll", [{"count": 5}, {"count": 9000, "complete": 0}])
    def test_looks_between_computations_and_a_loop_that_gives_up_are_not(self, b, poll):
        trace = self.trace(b, "sample", **poll)
        assert (ledger(trace), predicted(trace, kernel=0)) == ({"launch": 1, "host": 99}, 100)

    def test_slow_looks_without_samples_may_be_either(self, b):
        trace = self.trace(b, None, count=5)
        assert predicted(trace, kernel=0) is None
        assert "kept asking whether a command had ended" in trace.verdict

    @pytest.mark.parametrize("thread", [0, 1])
    def test_flushes_in_the_loop_are_part_of_the_wait(self, b, thread):
        queue = b.queue()
        b.launch(queue, ms(0, 1), ms(2, 50), thread=thread)
        kernel = b.launch(queue, ms(1, 2), ms(50, 96), thread=thread)
        for at in range(3, 96, 10):
            b.flush(queue, ms(at, at + 1), thread=thread)
        b.poll(kernel, ms(2, 97), 2, count=11, thread=thread)
        b.sleeping(ms(0, 97), 2, thread=thread)
        if thread:
            b.waiting(ms(0, 100))
        trace = analysis_of(b.recording(wall=100 * MS))
        assert ledger(trace) == {"launch": 2, "kernel": 94, "sync": 1, "host": 3}
        assert predicted(trace, kernel=0) == 6.1  # with the usual latency
        assert not any("Other threads" in note for note in trace.notes)

    def test_a_loop_that_enqueues_in_each_turn_may_be_either(self, b):
        kernel, queue = b.launch(b.queue(), ms(0, 1), ms(1, 96)), b.queue()
        for at in range(3, 96, 10):
            b.launch(queue, ms(at, at + 1), ms(at + 1, at + 2))
        b.poll(kernel, ms(1, 97), 2, count=11)
        b.sleeping(ms(0, 100), 2)
        assert predicted(analysis_of(b.recording(wall=100 * MS)), kernel=0) is None

    def test_events_that_are_polled_in_turn_are_one_wait(self, b):
        """Every other kernel has ended by the first look at it, and so has no run."""
        queues = [b.queue(), b.queue()]
        for at in range(0, 100, 10):
            kernel = b.launch(queues[at >= 60], ms(0, 0), ms(at, at + 10))
            if at % 20 == 10:
                b.poll(kernel, ms(at - 5 if at > 10 else 0, at + 15), 2, count=2)
        b.sleeping(ms(0, 105), 2)
        trace = analysis_of(b.recording(wall=105 * MS))
        assert (ledger(trace), len(trace.table("waits"))) == ({"kernel": 100, "sync": 5}, 1)
        assert predicted(trace, kernel=0) == 5

    def test_two_coroutines_share_the_thread(self, b):
        first = b.launch(b.queue(), ms(0, 0), ms(0, 40))
        second = b.launch(b.queue(), ms(0, 0), ms(0, 90))
        b.poll(first, ms(0, 40), 2, count=40)
        b.poll(second, ms(0, 90), 2, count=70)
        b.waiting(ms(0, 40))
        b.sample(ms(40, 60), 3)
        b.waiting(ms(60, 90))
        trace = analysis_of(b.recording(wall=90 * MS))
        assert (ledger(trace), predicted(trace, kernel=0)) == ({"kernel": 70, "host": 20}, 20)


class TestDoubt:
    def test_a_sleep_that_the_samples_end_just_before_a_workers_last_call(self, b):
        task(b, b.queue(), 0, 90)
        b.waiting(ms(0, 91), thread=1)
        b.sleeping(ms(0, 89), 2)
        assert predicted(analysis_of(b.recording(wall=91 * MS)), kernel=0) is None

    def test_without_samples_nothing_is_decisive_beside_a_worker(self, b):
        task(b, b.queue(), 0, 90)
        trace = analysis_of(b.recording(wall=100 * MS))
        assert tuple(trace.what_if({"kernel": 0})) == (None, None, None)
        assert trace.what_if({}).wall_ms == 100
        assert trace.verdict == (
            "The trace cannot tell where the time went: 90.0 ms of host time may have been a wait, "
            "since other threads or processes worked meanwhile, and that code was not sampled. Of "
            "what was seen, host code is largest (100%)."
        )

    @pytest.mark.parametrize(("until", "gain"), [(82, "would save about 79%"), (95, "is unknown")])
    def test_a_doubt_that_cannot_overturn_the_verdict_leaves_it(self, b, until, gain):
        task(b, b.queue(), 0, 80, thread=0)
        b.build(ms(80, until), thread=1)
        verdict = analysis_of(b.recording(wall=100 * MS)).verdict
        assert verdict.startswith("The kernel is decisive (79%)")
        assert verdict.endswith(f"{gain}.")

    def test_a_thread_that_wakes_by_the_clock_holds_nothing_up(self, b):
        b.waiting(ms(0, 100), 2, JOIN)
        task(b, b.queue(), 0, 100)
        for at in (0, 40):
            b.waiting(ms(at, at + 39), ("monitor", 30), EVENT, thread=2)
            b.sample(ms(at + 39, at + 40), ("monitor", 31), thread=2)
        b.waiting(ms(80, 101), ("monitor", 30), EVENT, thread=2)
        assert predicted(analysis_of(b.recording(wall=101 * MS)), kernel=0) == 2

    def test_a_sleep_that_ends_with_a_worker_may_have_been_asking_after_it(self, b):
        b.sleeping(ms(0, 100), 2)
        task(b, b.queue(), 0, 98)
        trace = analysis_of(b.recording(wall=100 * MS))
        assert (ledger(trace), predicted(trace, kernel=0)) == ({"host": 100}, None)

    @pytest.mark.parametrize("launches", [True, False])
    def test_what_went_unseen_is_named(self, b, launches):
        if launches:
            task(b, b.queue(), 0, 60, thread=0)
        trace = analysis_of(b.recording(wall=100 * MS, unseen=("CUDA",)))
        assert "CUDA may have worked unrecorded" in trace.verdict
        assert "decisive" not in trace.verdict
        assert predicted(trace, host=0) is None


@pytest.mark.parametrize(("length", "named"), [(100, True), (5, False)])
def test_a_cell_with_no_device_work_has_its_line_named_if_the_samples_suffice(b, length, named):
    b.sample(ms(0, length), 7)
    assert ("In[1]:7" in analysis_of(b.recording(wall=length * MS)).verdict) == named


def test_a_thread_that_only_launches_for_thread_0_has_no_regions_of_its_own(b):
    q = b.queue()
    for at in (0, 50):
        b.upload(q, ms(at, at + 1), ms(at, at + 1))
        b.launch(q, ms(at + 1, at + 2), ms(at + 2, at + 5), name="forward")
        b.waiting(ms(at + 2, at + 40), 2)
        for begin in (at + 5, at + 39):
            b.launch(q, ms(begin, begin + 1), ms(begin + 1, begin + 5), name="backward", thread=1)
        b.download(q, ms(at + 41, at + 50), ms(at + 44, at + 49), blocking=True)
    regions = analysis_of(b.recording()).table("regions")
    assert rows(regions, "name", "total_ms", "device_ms") == [["forward", 50, 17]] * 2


def test_a_frameworks_thread_spends_its_host_time_on_the_line_that_waits(b):
    q, stack = b.queue(), b.stack(2, "backward")
    b.sample(ms(0, 10), 1)
    b.waiting(ms(10, 50), 2, "backward")
    b.sample(ms(50, 60), 3)
    for at in (10, 30, 49):
        b.launch(q, ms(at, at + 1), ms(at + 1, at + 2), thread=1, line=2, stack=stack)
    trace = analysis_of(b.recording(wall=60 * MS))
    line = trace.table("lines").set_index("line").loc[2]
    assert line[["launch_ms", "host_ms", "inclusive_ms"]].tolist() == [3, 37, 40]
    assert line.isna()["host_blocked_ms"]


def test_a_frameworks_thread_that_downloads_a_result_waited_for_its_kernel(b):
    compute, transfers = b.queue(), b.queue()
    for at in (0, 50):
        b.sample(ms(at, at + 4), 1)
        kernel = b.launch(compute, ms(at + 1, at + 2), ms(at + 2, at + 48))
        b.waiting(ms(at + 4, at + 50), 2, "__float__")
        call = ms(at + 49, at + 50)
        b.download(transfers, call, call, thread=1, line=None, after=[kernel])
    b.sample(ms(100, 110), 3)
    trace = analysis_of(b.recording(wall=110 * MS))
    assert ledger(trace)["kernel"] == 88
    assert predicted(trace, kernel=0) == 18
    assert trace.table("regions")["name"].tolist() == ["k", "k"]


def test_regions_and_timers_cover_every_worker(b):
    b.region("all", ms(0, 101))
    b.waiting(ms(0, 100), 2, JOIN)
    for thread, start, end in ((1, 0, 60), (2, 2, 100)):
        b.region("task", ms(start, end), thread=thread)
        task(b, b.queue(), start, end, thread)
    trace = analysis_of(b.recording(wall=101 * MS))
    assert rows(trace.table("regions"), "name", "device_ms", "kernel_ms") == [
        ["all", 156, 97],
        ["task", 59, 59],
        ["task", 97, 97],
    ]


def test_a_needless_wait_is_found_on_a_worker_with_its_saving(b):
    q = b.queue()
    b.waiting(ms(0, 120), 2, JOIN)
    for at in range(0, 120, 4):
        b.launch(q, ms(at, at + 2), ms(at + 2, at + 4), thread=1)
        b.finish(q, ms(at + 2, at + 4), thread=1, line=21)
    findings = analysis_of(b.recording(wall=121 * MS)).table("findings")
    assert ["wait-in-loop", 21, 58] in rows(findings, "rule", "line", "saving_ms")


def test_a_thread_that_starts_after_a_join_starts_sooner_with_it(b):
    q = b.queue()
    for thread, at in ((1, 0), (2, 60)):
        b.sample(ms(at, at + 10), 1)
        b.waiting(ms(at + 10, at + 60), 2, JOIN)
        task(b, q, at + 5, at + 60, thread)
    assert predicted(analysis_of(b.recording(wall=121 * MS)), kernel=0) == 21


def test_a_wait_for_a_result_that_seems_to_end_early_is_one_with_the_next(b):
    b.waiting(ms(0, 98), 2, "Future.result")
    b.waiting(ms(98, 101), 3, "Executor.shutdown")
    b.build(ms(0, 100), thread=1)
    trace = analysis_of(b.recording(wall=102 * MS))
    assert rows(trace.table("waits"), "line", "compile_ms") == [[2, 100]]


def test_a_timeout_long_after_the_worker_ended_is_plainly_host(b):
    b.waiting(ms(0, 500), 2, EVENT)
    b.sample(ms(0, 70), thread=1)
    task(b, b.queue(), 0, 70)
    trace = analysis_of(b.recording(wall=500 * MS))
    assert (ledger(trace), predicted(trace, kernel=0)) == ({"host": 500}, 500)


def test_a_lock_is_handed_over_by_the_call_that_ends_as_the_wait_does(b):
    """Thread 3 begins to wait for the lock just before, which releases nobody."""
    q = b.queue()
    b.waiting(ms(0, 30), 2, JOIN)
    b.sample(ms(30, 31), 3)
    for thread, start in ((1, 0), (2, 10), (3, 20)):
        b.sample(ms(start, start + 10), ("job", 21), thread=thread)
        task(b, q, start, start + 10, thread)
        if thread == 2:
            b.flush(q, ms(13, 14), thread=1)
    b.sleeping(ms(10, 14), ("job", 22), thread=1)
    b.waiting(ms(0, 10), ("job", 19), thread=2)
    b.sleeping(ms(0, 7), ("job", 18), thread=3)
    b.waiting(ms(7, 20), ("job", 19), thread=3)
    trace = analysis_of(b.recording(wall=31 * MS))
    assert predicted(trace, kernel=0.5) == 3 * (1 + 4.5) + 1


def test_a_prefetcher_that_was_never_waited_for_bounds_the_gain(b):
    q = b.queue()
    for start in range(0, 60, 20):
        b.sample(ms(start, start + 2), 2)
        b.waiting(ms(start, start + 1), thread=1)
        b.sample(ms(start + 1, start + 13), ("load", 30), thread=1)
        b.waiting(ms(start + 13, start + 20), thread=1)
        b.sample(ms(start + 2, start + 20), 21)
        task(b, q, start + 2, start + 20, thread=0)
    trace = analysis_of(b.recording(wall=60 * MS))
    assert ledger(trace) == {"launch": 3, "kernel": 51, "host": 6}
    assert predicted(trace, kernel=0) == 1 + 3 * 12


@pytest.mark.parametrize("has_callback", [True, False])
def test_a_late_callback_ends_a_wait_for_its_command(b, has_callback):
    kernel = b.launch(b.queue(), ms(0, 1), ms(1, 30))
    if has_callback:
        b.callback(kernel, ms(1, 2))
    b.waiting(ms(2, 48), 2, EVENT)
    b.sample(ms(48, 50), 3)
    trace = analysis_of(b.recording(wall=50 * MS))
    followed = {"launch": 2, "kernel": 28, "sync": 18, "host": 2}
    assert ledger(trace) == (followed if has_callback else {"launch": 1, "host": 49})
