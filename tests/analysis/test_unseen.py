"""Nothing is claimed of what was cut off, or of what has no timestamps."""

import pyopencl as cl
import pytest

import offload_nb as onb
from offload_nb.analysis import explain
from offload_nb.analysis.comparing.metrics import Metric
from offload_nb.model import Flag
from tests.analysis.shorthand import ms, rows
from tests.build import analysis_of

UNKNOWN = "not all recorded, so the gain from a faster kernel is unknown"


def test_a_real_recording_cut_before_its_launch_does_not_deny_it(context, queue, add_one):
    with onb.record(max_calls=5) as recorder:
        buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, 4) for _ in range(10)]
        add_one(queue, (1,), None, buffers[0])
    assert UNKNOWN in recorder.trace.verdict


def test_a_short_cut_can_hide_a_long_kernel(b):
    q = b.queue()
    b.launch(q, ms(0, 1), ms(1, 2))
    b.cut(ms(2, 3))
    b.finish(q, ms(3, 100), flags=Flag.FINAL)
    b.region("before", ms(0, 2))
    b.region("after", ms(2, 3))
    trace = analysis_of(b.recording())
    assert trace.table("phases")["wall_ms"]["other"] == 98
    assert UNKNOWN in trace.verdict
    assert trace.what_if({"transfer": 0}) == (None, None, None)
    assert trace.what_if({}).wall_ms == 100
    assert rows(trace.table("regions"), "device_ms") == [[1], [None]]
    assert Metric("kernel").of(trace.run) is None


def test_the_host_may_have_waited_after_the_cut(b):
    b.launch(b.queue(), ms(0, 1), ms(1, 100))
    b.cut(ms(1, 100))
    assert explain.remarks(analysis_of(b.recording())) == []


@pytest.mark.parametrize(("run", "rules"), [(ms(50, 51), ["first-launch"]), (None, [])])
def test_a_slow_first_launch_needs_timestamps(b, run, rules):
    q = b.queue()
    b.launch(q, ms(0, 50), run)
    b.finish(q, ms(50, 51))
    trace = analysis_of(b.recording())
    assert [finding.rule for finding in trace.findings] == rules
    assert ("would save" in trace.verdict) == ("warm-up" in trace.verdict.lower()) == bool(run)


def test_waiting_for_untimed_kernels_is_not_a_saving(b):
    q = b.queue()
    for at in range(0, 200, 10):
        b.launch(q, ms(at, at))
        b.finish(q, ms(at, at + 10), line=2)
    assert analysis_of(b.recording()).findings == []


@pytest.mark.parametrize(("blocking", "saving_ms"), [(True, 1), (False, None)])
def test_an_untimed_transfer_is_predicted_only_if_its_call_timed_it(b, blocking, saving_ms):
    q = b.queue()
    b.upload(q, ms(0, 1), blocking=blocking)
    b.finish(q, ms(1, 10))
    assert analysis_of(b.recording()).what_if({"upload": 0}).saving_ms == saving_ms
