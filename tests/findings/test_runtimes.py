"""Findings in recordings of other runtimes, and of several."""

import pytest

from offload_nb.analysis.findings import RULES, detect
from offload_nb.analysis.findings.fixes import FIXES
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Op, Phase, Process
from tests.build import US
from tests.findings.script import Script


def waiting_loop(s, *queues):
    for _ in range(10):
        for queue in queues:
            s.launch(100, queue=queue)
        s.host(s.idle_at[queues[-1]] // US - s.now // US - 50)
        s.b.synchronize(s.span(70), line=2)


def test_every_rule_has_a_fix_that_names_no_runtime():
    assert {key.split()[0] for key in FIXES} == set(RULES)
    for wordings in FIXES.values():
        assert not any(word in wordings[None] for word in ("cl.", "opencl", "()"))


@pytest.mark.parametrize(("runtime", "words"), [("opencl", "queue.finish()"), ("toy", "the wait")])
def test_the_fix_is_in_the_terms_of_the_runtime_at_fault(runtime, words):
    s = Script()
    s.b.device("cuda")
    waiting_loop(s, s.b.queue(device=s.b.device(runtime)))
    (finding,) = s.found("wait-in-loop")
    assert (len(finding.calls), finding.ns) == (9, 9 * 30 * US)
    assert f"move {words}" in finding.fix


def test_the_fix_for_a_compiled_program_names_the_c_api():
    s = Script()
    waiting_loop(s, s.queue)
    recording = s.b.recording(processes=(Process(compiled=True),))
    (finding,) = (f for f in detect(RunAnalysis(recording)) if f.rule == "wait-in-loop")
    assert "move clFinish" in finding.fix


def test_a_wait_for_the_device_that_joins_two_queues_is_left_alone():
    s = Script()
    waiting_loop(s, s.queue, s.b.queue(), s.queue)
    assert s.found("wait-in-loop") == []


@pytest.mark.parametrize("seen", [True, False])
def test_tiny_kernels_need_a_call_each(seen):
    s = Script()
    graph = s.b.call("launchGraph", Op.ENQUEUE, Phase.LAUNCH, s.span(100), queue=s.queue)
    for _ in range(100):
        s.host(5)
        s.b.command(s.queue, Phase.KERNEL, s.span(1), call=graph if seen else MISSING)
    assert s.found("tiny-kernels") == []
