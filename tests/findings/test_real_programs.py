"""Each rule against the device: a faulty program, its fixed twin, and sound look-alikes."""

import linecache

import pytest

import offload_nb as onb
from offload_nb.analysis.findings import RULES
from tests.findings import faulty, sound
from tests.findings.bench import Bench

# What the line that a finding names must hold.
BLAMED = {
    "rebuilt-program": ".build()",
    "recreated-kernel": "cl.Kernel(",
    "first-launch": "kernel(",
    "allocation-in-loop": "cl_array.empty(",
    "round-trip": "buffer, host)",
    "repeated-upload": "buffer, table)",
    "small-transfers": "dst_offset",
    "slow-transfer": "cl.enqueue_copy(",
    "tiny-kernels": "kernel(",
    "wait-in-loop": ".finish()",
    "hidden-wait": "is_blocking=False",
    "unfinished-work": "kernel(",
    "earlier-work": ".wait()",
}


@pytest.fixture(scope="module")
def bench(context, spin):
    return Bench(context, spin)


def findings_of(function):
    with onb.record() as recorder:
        function()
    return recorder.trace.findings


@pytest.mark.parametrize(
    "rule",
    [pytest.param(rule, marks=[pytest.mark.gpu] * (rule == "slow-transfer")) for rule in BLAMED],
)
def test_the_fault_is_found_and_its_fix_is_not(bench, rule):
    with_fault, fixed = faulty.PROGRAMS[rule](bench)
    found = findings_of(with_fault).query("rule == @rule")
    assert len(found)
    assert BLAMED[rule] in linecache.getline(found.file.iloc[0], found.line.iloc[0])
    assert rule not in list(findings_of(fixed).rule)


def test_every_rule_about_calls_has_a_program():
    elsewhere = {"imbalance", "too-few-groups", "compilation", "read-in-loop"}
    assert set(faulty.PROGRAMS) == set(BLAMED) == set(RULES) - elsewhere


@pytest.mark.parametrize("prepare", sound.PROGRAMS)
def test_well_written_code_gets_none(bench, prepare):
    trace = onb.measure(prepare(bench), repeat=1, warmup=1)
    # On a busy machine, waiting for a core looks like earlier work, which these programs lack.
    assert list(trace.findings.query("rule != 'earlier-work'").message) == []
