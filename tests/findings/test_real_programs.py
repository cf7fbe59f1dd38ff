"""Each rule against the device: a faulty program, its fixed twin, and sound look-alikes."""

import linecache

import numpy as np
import pyopencl as cl
import pytest

import offload_nb as onb
from offload_nb import capture
from offload_nb.analysis.findings import RULES
from offload_nb.model import Flag, Op
from tests.findings import faulty, sound
from tests.findings.bench import SOURCE, Bench
from tests.ledger import waited_for_others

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
    "could-overlap": "cl.enqueue_copy(",
    "poor-group-size": "kernel(",
    "readback-in-loop": "residual",
    "untyped-scalars": "kernel(",
    "repeated-download": "copies[old]",
    "memory-growth": "cl.Buffer(",
    "unfinished-work": "kernel(",
    "earlier-work": ".wait()",
}
DISCRETE = ("slow-transfer", "could-overlap")


@pytest.fixture(scope="module")
def bench(context, spin):
    return Bench(context, spin)


def trace_of(function):
    with onb.record() as recorder:
        function()
    return recorder.trace


def findings_of(function):
    return trace_of(function).findings


@pytest.mark.parametrize(
    "rule",
    [pytest.param(rule, marks=[pytest.mark.gpu] * (rule in DISCRETE)) for rule in BLAMED],
)
def test_the_fault_is_found_and_its_fix_is_not(bench, rule):
    with_fault, fixed = faulty.PROGRAMS[rule](bench)
    before, after = trace_of(with_fault), trace_of(fixed)
    found, stays = before.findings.query("rule == @rule"), rule in list(after.findings.rule)
    is_gpu = bench.context.devices[0].type & cl.device_type.GPU
    if is_gpu and (
        (found.empty and waited_for_others(before)) or (stays and waited_for_others(after))
    ):
        pytest.skip("needs a GPU that no other process keeps busy")
    assert len(found)
    assert BLAMED[rule] in linecache.getline(found.file.iloc[0], found.line.iloc[0])
    assert not stays


def test_every_rule_about_calls_has_a_program():
    elsewhere = {"imbalance", "too-few-groups", "compilation"}
    assert set(faulty.PROGRAMS) == set(BLAMED) == set(RULES) - elsewhere


@pytest.mark.parametrize("prepare", sound.PROGRAMS)
def test_well_written_code_gets_none(bench, prepare):
    trace = onb.measure(prepare(bench), repeat=1, warmup=1)
    assert list(trace.findings.message) == []


def test_scalars_are_untyped_only_if_they_are(bench, recorder):
    source = """kernel void first(int n, global int *a) { a[0] = n; }
    kernel void shared(global int *a, local int *b, local int *c, int n) { a[0] = n; }"""
    program = cl.Program(bench.context, source).build()
    first, shared = cl.Kernel(program, "first"), cl.Kernel(program, "shared")
    shared.set_scalar_arg_dtypes([None, None, None, np.int32])
    local = cl.LocalMemory(64)

    def launches():
        for _ in range(40):
            first(bench.queue, (1,), (1,), np.int32(1), bench.scratch)
            shared(bench.queue, (1,), (1,), bench.scratch, local, local, 1)

    calls = recording_of(launches).calls
    untyped = calls.flags[calls.op == Op.SET_ARGUMENTS] & Flag.UNTYPED != 0
    sites = calls.site[calls.op == Op.SET_ARGUMENTS]
    assert untyped[sites == sites[0]].mean() > 0.9
    assert untyped[sites != sites[0]].mean() < 0.3


def test_like_rows_of_one_buffer_are_no_repeated_download(bench, recorder):
    buffer, row = bench.buffer(np.zeros(1 << 20, np.uint32)), np.empty(1 << 18, np.uint32)

    def read(*rows):
        for number in rows:
            cl.enqueue_copy(bench.queue, row, buffer, src_offset=number * row.nbytes)

    assert "repeated-download" not in list(findings_of(lambda: read(0, 1, 2, 3)).rule)
    assert "repeated-download" in list(findings_of(lambda: read(*[1] * 20)).rule)


def test_a_build_in_every_run_and_in_a_new_context_is_to_keep_both(bench):
    def build():
        cl.Program(cl.Context(bench.context.devices), SOURCE).build()

    (message,) = onb.measure(build, repeat=2).findings.query("rule == 'rebuilt-program'").message
    assert "every run builds anew" in message
    assert "the context and its queue once" in message


def recording_of(function):
    session = capture.start(capture.Options())
    function()
    session.stop()
    return session.recording()
