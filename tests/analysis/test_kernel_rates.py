"""Is the kernel good? Rates, the roofline and their verdict, on hand-made recordings."""

from dataclasses import replace

import pytest

from offload_nb.analysis.ceilings import devices_needing
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import MISSING, Ceilings, Device, Flag, Run, TraceData
from offload_nb.views import text
from tests.findings.script import Script

MB = 10**6
LIMITS = Ceilings(0, 10_000, 1000, 1000, 8, 10, 50, 40, 3, 50 * MB)


def run_of(*launches, host_us=0, limits=LIMITS, **work):
    """A launch is its µs, its footprint in MB or None, and perhaps its kernel's name."""
    s = Script()
    for us, mb, *name in launches:
        row = s.launch(us, call=0, name=name[0] if name else "k")
        s.b.commands[row]["footprint"] = MISSING if mb is None else mb * MB
    s.finish()
    s.host(host_us)
    return Run(s.b.recording(wall=s.now, ceilings=(limits,) if limits else ()), **work)


def trace_of(*launches, **more):
    return TraceAnalysis(TraceData((run_of(*launches, **more),)))


def rates(*launches, **more):
    row = trace_of(*launches, **more).table("kernels").iloc[0]
    return row[["footprint_bytes", "gb_per_s", "share_of_ceiling"]].dropna().tolist()


def added(*launches, **more):
    return trace_of(*launches, **more).verdict.partition("%. ")[2]


def test_a_rate_is_all_the_bytes_over_all_the_time():
    assert rates((1000, 900), (3000, 1100)) == [1000 * MB, 500, 0.5]
    assert rates((1000, 1050)) == [1050 * MB, 1050, 1]


def test_what_cannot_be_trusted_is_missing():
    assert rates((1000, 900), (1000, None)) == []
    assert rates((1000, 1200), (9000, 1200)) == []  # faster than memory: it touched a part
    assert rates((100, 90)) == [90 * MB, 900]  # a cache may serve it
    assert rates((1000, 900), limits=None) == [900 * MB, 900]


@pytest.mark.parametrize(
    ("launches", "more", "words"),
    [
        ([(1000, 850)], {}, "If kernel k uses all of its buffers, it is already at about 85% of"),
        ([(1000, 120)], {}, "kernel k moves about 120 GB/s, or 12% of this device's bandwidth."),
        (
            [(1000, 900, "a"), (1000, 800, "b"), (500, None, "c")],
            {},
            "(80% of kernel time) use all of their buffers, they are already at about 85%",
        ),
        ([(1000, 400)], {"bytes": 800 * MB}, "work is already at 80% of this device's bandwidth"),
        ([(1000, 400)], {"flops": 9e9}, "already at 90% of this device's single-precision"),
        ([(1000, 850)], {"flops": 1e6}, "it is already at about 85% of this device's bandwidth"),
        ([(1000, None)], {"flops": 9e8}, "9% of this device's single-precision arithmetic (90% of"),
        ([(1000, None)], {"flops": 3e9, "bytes": 2e8}, "work reaches 30% of this device's single"),
        ([(1000, None)], {"bytes": 3e9}, "300% of this device's bandwidth: it is overstated"),
    ],
)
def test_the_verdict_says_how_good_the_kernel_is(launches, more, words):
    assert words in added(*launches, **more)


@pytest.mark.parametrize(
    ("launches", "more"),
    [
        ([(1000, 850)], {"host_us": 9000}),
        ([(1000, 850)], {"limits": None}),
        ([(100, 85)], {}),
        ([(1000, 850, "a"), (3000, None, "b")], {}),
        ([(1000, 10)], {"bytes": 850 * MB}),  # many passes over what fits in the cache
        ([(1000, 10)], {"bytes": 850 * MB, "flops": 100 * MB}),
    ],
)
def test_and_otherwise_adds_nothing(launches, more):
    assert added(*launches, **more) == ""


def test_only_what_uses_ceilings_needs_them():
    assert devices_needing(run_of((10, 30))) == []
    assert devices_needing(run_of((10, 40))) == devices_needing(run_of((10, 1), flops=1)) == [0]
    for s, flags, needing in (
        (Script(), 0, [0]),
        (Script(), Flag.PINNED, []),
        (Script(Device("CPU", discrete=False)), 0, []),
    ):
        s.upload(1000, bytes=80 * MB, flags=flags)
        assert devices_needing(Run(s.b.recording())) == needing


@pytest.mark.parametrize(
    ("way", "us", "saved_us"),
    [("upload", 10_000, 8400), ("download", 5000, 3000), ("upload", 3200, None)],
)
def test_a_slow_transfer_is_set_against_pinned_memory(way, us, saved_us):
    s = Script()
    getattr(s, way)(us, bytes=80 * MB)
    trace = TraceAnalysis(TraceData((Run(s.b.recording(ceilings=(LIMITS,))),)))
    savings = [found.ns / 1000 for found in trace.findings if found.rule == "slow-transfer"]
    assert savings == ([pytest.approx(saved_us)] if saved_us else [])


def tuned(*builds):
    s = Script()
    for i, (source, options) in enumerate(builds):
        s.b.build(s.span(1), source, options, line=7)
        plain = s.b.kernels[s.b.kernel("other")]
        s.b.kernels.append(replace(plain, name="k", program=s.b.program(source, options)))
        s.launch(100 - i, kernel=len(s.b.kernels) - 1, size=(64, 8), local=(16, 4))
    s.finish()
    return TraceAnalysis(TraceData((Run(s.b.recording()),)))


def test_the_report_tells_namesakes_apart():
    trace = tuned(
        ("a", "-I /lib -D TILE=2"), ("a", "-I /lib -D TILE=4"), ("b", "-I /lib"), ("c", "-I /lib")
    )
    row = trace.table("kernels").loc["k#2", ["runtime", "device", "options", "file", "line"]]
    assert row.tolist() == ["opencl", 0, "-I /lib -D TILE=4", "In[1]", 7]
    ends = [
        line.partition("16×4  ")[2] for line in text.report(trace).splitlines() if "16×4" in line
    ]
    assert ends == ["-D TILE=2", "-D TILE=4", "source", "source"]


def test_the_quickest_of_many_builds_is_not_cut_off():
    lines = text.report(tuned(*(("a", f"-DN={n}") for n in range(20)))).splitlines()
    assert next(line for line in lines if "64×8" in line).endswith("-DN=19")
