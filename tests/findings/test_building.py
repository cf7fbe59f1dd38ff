from dataclasses import replace

import pytest

from offload_nb import Trace
from offload_nb.analysis import findings
from offload_nb.model import Device, Op, Phase, Run, TraceData
from tests.build import US, analysis_of
from tests.findings.script import Script


def test_rebuilding_costs_every_build_but_the_first():
    s = Script()
    for _ in range(3):
        s.b.build(s.span(1000), line=2)
        s.launch(100)
        s.finish()
    assert s.savings("rebuilt-program") == [(2, 2000)]


def test_a_rebuild_behind_a_running_kernel_saves_nothing():
    s = Script()
    s.b.build(s.span(1000))
    s.launch(5000)
    s.b.build(s.span(1000))
    s.finish()
    assert s.savings("rebuilt-program") == []


def test_other_options_failed_builds_and_link_steps_are_no_rebuilds():
    s = Script()
    for tile in (8, 16, 32):
        s.b.build(s.span(1000), options=f"-DTILE={tile}")
    s.b.build(s.span(1000), error=-11)
    for step in ("clCompileProgram", "clLinkProgram"):
        s.b.call(step, Op.BUILD, Phase.COMPILE, s.span(1000), subject=s.b.program())
    assert s.savings("rebuilt-program") == []


def test_each_device_may_have_its_own_build():
    s = Script()
    s.b.devices.append(Device("second"))
    s.b.kernels.append(replace(s.b.kernels[s.b.kernel()], device=1))
    s.b.build(s.span(1000))
    s.b.build(s.span(1000))
    assert s.savings("rebuilt-program") == []
    s.b.build(s.span(700), line=5)
    assert s.savings("rebuilt-program") == [(5, 700)]


def recreating(python_us, rebuild=False):
    s = Script()
    for _ in range(5):
        if rebuild:
            s.b.build(s.span(100))
        s.b.create_kernel(s.span(2), line=3)
        s.host(python_us)
        s.launch(1, line=3)
    s.finish()
    return s


def test_a_recreated_kernel_counts_the_python_after_the_call():
    assert recreating(240).savings("recreated-kernel") == [(3, 4 * 242)]


def test_the_users_own_work_is_not_counted_as_kernel_creation():
    assert recreating(5000).savings("recreated-kernel") == [(3, 4 * 202)]


def test_the_kernels_of_a_rebuilt_program_are_not_blamed():
    assert recreating(240, rebuild=True).savings("recreated-kernel") == []


def test_kernel_objects_made_up_front_are_fine():
    s = Script()
    for _ in range(8):
        s.b.create_kernel(s.span(2))
        s.host(240)
    s.launch(1)
    s.finish()
    assert s.savings("recreated-kernel") == []


def stalled(us, device=None):
    s = Script(device) if device else Script()
    for latency in (us, 0, 0):
        s.launch(1000, latency=latency, line=4)
        s.finish()
    return s


def test_a_first_launch_loses_what_later_ones_do_not():
    assert stalled(8000).savings("first-launch") == [(4, 8000)]


def test_only_the_first_run_has_a_first_launch():
    run = Run(stalled(8000).analysis().recording)
    trace = Trace(TraceData((run, run)))
    first, second = trace.run(0), trace.run(1)
    assert ("first-launch" in set(first.findings.rule), "Warm-up" in first.verdict) == (True, True)
    assert ("first-launch" in set(second.findings.rule), "Warm-up" in second.verdict) == (
        False,
        False,
    )


@pytest.mark.parametrize(("us", "expected"), [(8000, []), (90_000, [(4, 90_000)])])
def test_waiting_for_a_core_is_not_compilation(us, expected):
    assert stalled(us, Device("CPU", kind="cpu")).savings("first-launch") == expected


def building(*sources, context=False, stack=()):
    s = Script()
    for source in sources:
        if context:
            s.b.init(s.span(300), line=1)
        s.b.build(s.span(1000), source, line=2, stack=s.b.stack(*stack))
    s.launch(100)
    s.finish()
    return s


def rebuilds(*scripts):
    trace = analysis_of(*(s.analysis().recording for s in scripts))
    return [f for f in trace.findings if f.rule == "rebuilt-program"]


def test_a_build_that_every_run_makes_is_a_rebuild():
    (finding,) = rebuilds(building("a"), building("a"), building("a"))
    assert finding.ns == 1000 * US
    assert finding.fix.endswith("before the code that is timed.")
    assert rebuilds(building("a")) == rebuilds(building("a"), building("b")) == []


def test_a_new_context_each_time_must_be_kept_too():
    (finding,) = building("a", "a", "a", context=True).found("rebuilt-program")
    assert finding.ns == 2 * 1300 * US
    assert "the context and its queue once" in finding.fix


def test_a_librarys_user_is_to_keep_its_object():
    (finding,) = building("a", "a", stack=(2, "FFT.compile")).found("rebuilt-program")
    assert "inside library's FFT.compile" in finding.evidence
    assert "plan" in finding.fix
    assert "cl.Program" not in finding.fix


def test_the_cause_of_slow_launches_comes_before_the_advice_to_fuse_them():
    s = Script()
    for _ in range(50):
        s.b.create_kernel(s.span(2), line=3)
        s.host(15)
        s.launch(1, line=3)
    s.finish()
    cause, symptom = findings.detect(s.analysis())
    assert (cause.rule, symptom.rule) == ("recreated-kernel", "tiny-kernels")
    assert cause.ns < symptom.ns
