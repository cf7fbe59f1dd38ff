"""The same tables from a log's totals, in which what is not stated stays missing."""

from offload_nb.model import KernelTotal, Phase, PhaseTotal, Recording, RegionTotal, Timer, Totals
from offload_nb.views import text
from tests.analysis.shorthand import rows
from tests.build import MS, analysis_of


def busy(**phase_ms):
    return tuple(PhaseTotal(Phase[name.upper()], ms * MS) for name, ms in phase_ms.items())


def partition(**phase_ms):
    return tuple(PhaseTotal(t.phase, t.busy_ns, t.busy_ns) for t in busy(**phase_ms))


def log(wall_ms=None, **totals):
    return analysis_of(Recording(wall_ns=wall_ms and wall_ms * MS, totals=Totals(**totals)))


def test_without_a_partition_wall_time_shares_and_predictions_are_missing():
    trace = log(phases=(*busy(kernel=3), PhaseTotal(Phase.UPLOAD, bytes=64, count=2)))
    phases = trace.table("phases").loc[["upload", "download", "kernel"]]
    assert rows(phases, "wall_ms", "share", "busy_ms", "count", "bytes") == [
        [None, None, None, 2, 64],
        [None, None, None, None, None],
        [None, None, 3, None, None],
    ]
    assert trace.what_if({"kernel": 0}) == (None, None, None)
    assert (trace.wall_ms, trace.cpu_ms, trace.peak_bytes) == (None, None, None)


def test_the_verdict_uses_busy_time_and_says_so():
    assert log(phases=busy(init=80, latency=15, kernel=5)).verdict == (
        "Overhead is decisive, and set-up is its largest part (80% of busy time): "
        "an infinitely fast kernel would save at most 5% of it."
    )


def test_the_hosts_waits_are_not_counted_beside_the_work_they_span():
    verdict = log(phases=busy(sync=101, kernel=90, upload=10)).verdict
    assert verdict.startswith("The kernel is decisive (90% of busy time)")


def test_one_phase_alone_decides_nothing():
    assert "cannot show what is decisive" in log(phases=busy(kernel=90)).verdict


def test_a_partition_gives_shares_and_predictions():
    trace = log(100, phases=partition(upload=25, kernel=75))
    assert trace.table("phases")["share"]["kernel"] == 0.75
    assert trace.what_if({"kernel": 0}) == (25, 75, 4)


def test_a_slow_first_region_is_warm_up():
    def region(**phase_ms):
        return RegionTotal("f", "m.c", 16, sum(phase_ms.values()) * MS, None, partition(**phase_ms))

    regions = region(init=900, kernel=40, upload=10), region(kernel=40, upload=10)
    trace = log(1000, phases=partition(init=900, kernel=80, upload=20), regions=regions)
    assert rows(trace.table("regions"), "activation", "warmup", "decisive", "init_ms") == [
        [1, True, "setup", 900],
        [2, False, "kernel", None],
    ]
    assert "warm-up" in trace.verdict
    assert "the kernel is decisive (80%)" in trace.verdict


def test_a_logs_own_rows_are_its_timers_and_kernels():
    timers = (
        Timer("all", "host", 3 * MS, 1),
        Timer("end", "host", 0),
        Timer("part", "device", None, parent=0),
    )
    trace = log(timers=timers, kernels=(KernelTotal("k", 2 * MS, 4),))
    assert rows(trace.table("kernels"), "count", "total_ms", "median_ms") == [[4, 2, None]]
    assert text.timers_report(trace).splitlines() == [
        "timer   side       ms  count",
        "all     host    3.000      1",
        "  part  device      –      –",
        "end     host    0.000      –",
    ]
    assert text.timers_report(trace) in text.report(trace)
