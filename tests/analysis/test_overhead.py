"""The recorder's cost is kept out of the ledger: a recorded run tells what a bare one would."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.columns import PHASE_COLUMNS
from offload_nb.model import Phase
from tests.analysis.programs import recordings, with_random_samples
from tests.build import US, Builder, analysis_of

LAUNCHES = 200


def stream(kernel_us, *, recorded, wait_each=False, host_first_us=0, host_last_us=0):
    """A launch takes 2 µs of host code and 10 in its call. Recording adds 1 and 7."""
    b = Builder()
    queue, now, free = b.queue(), host_first_us * US, 0
    before, inside = (1 * US, 7 * US) if recorded else (0, 0)
    for nth in range(1, LAUNCHES + 1):
        start = now + 2 * US + before
        now = start + 10 * US + inside
        run = max(now, free), max(now, free) + kernel_us * US
        b.launch(queue, (start, now), run, overhead=inside, overhead_before=before)
        free = run[1]
        if wait_each or nth == LAUNCHES:
            now += host_last_us * US
            b.finish(queue, (now, max(now, free)))
            now = max(now, free)
    return analysis_of(b.recording(wall=now))


@pytest.mark.parametrize(
    "program",
    [
        {"kernel_us": 1},
        {"kernel_us": 15},  # the device would hold back the bare run, but not the recorded one
        {"kernel_us": 30},
        {"kernel_us": 30, "wait_each": True},
        {"kernel_us": 30, "host_first_us": 5000},
        {"kernel_us": 30, "host_last_us": 5000},
    ],
    ids=str,
)
def test_a_recorded_run_has_the_phases_and_savings_of_the_bare_one(program):
    bare, recorded = (stream(recorded=flag, **program) for flag in (False, True))
    close = {"abs": 0.03 * bare.wall_ms}
    assert recorded.wall_ms - recorded.meta["overhead_ms"] == pytest.approx(bare.wall_ms, **close)
    expected, found = (t.table("phases")["wall_ms"].drop("profiler") for t in (bare, recorded))
    assert found.to_dict() == pytest.approx(expected.to_dict(), **close)
    for factors in ({"kernel": 0}, {"launch": 0.5}, {"host": 0}, {"kernel": 2}):
        saving = bare.run.what_if(factors).saving_ms
        assert recorded.run.what_if(factors).saving_ms == pytest.approx(saving, abs=1e-6)


@pytest.mark.parametrize("beside", [False, True], ids=["alone", "beside other work"])
@pytest.mark.parametrize("cost", [0, 5, 8, 20])
def test_a_copy_that_ran_during_the_recorders_work_would_have_been_waited_for(b, cost, beside):
    """Bare, the call takes 10 ns, the copy 8, and the wait 3 more to return."""
    queue, woke = b.queue(), 10 + max(cost, 8) + 3
    if beside:
        b.launch(b.queue(), (0, 0), (0, woke))
    b.upload(queue, (0, 10), (10, 18))
    b.finish(queue, (10 + cost, woke), overhead_before=cost)
    run = RunAnalysis(b.recording(wall=woke))
    assert woke - run.profiler_ns == 21
    assert run.phase_ns[[Phase.UPLOAD, Phase.SYNC]].tolist() == [18, 3]


def test_the_cost_of_leaving_a_wait_is_hidden_by_the_commands_that_follow(b):
    queue = b.queue()
    first = b.launch(queue, (0, 10), (10, 50))
    b.launch(queue, (10, 20), (50, 100))
    b.wait([first], (20, 60), overhead=7)
    b.finish(queue, (60, 100))
    assert RunAnalysis(b.recording(wall=100)).profiler_ns == 0


def test_a_blocking_transfer_and_a_wait_lose_their_overhead(b):
    queue = b.queue()
    b.upload(queue, (10, 50), (30, 35), blocking=True, overhead=15, overhead_before=4)
    b.launch(queue, (50, 60), (60, 100))
    b.finish(queue, (60, 120), overhead=5)
    run = RunAnalysis(b.recording(wall=120, overhead_ns=2))
    phases = Phase.HOST, Phase.UPLOAD, Phase.KERNEL, Phase.SYNC, Phase.PROFILER
    assert run.phase_ns[list(phases)].tolist() == [6, 25, 40, 15, 24]
    assert run.overhead_ns == 26
    savings = [run.what_if({phase.label: 0}).saving_ms * 1e6 for phase in phases]
    assert savings == pytest.approx([6, 25, 40, 15, 0])


@settings(max_examples=60)
@given(recordings(), st.integers(0, 10**6), st.booleans())
def test_whatever_the_estimates_say_the_ledger_is_whole(recording, seed, sampled):
    recording = with_random_samples(recording, seed) if sampled else recording
    inside, before = np.random.default_rng(seed).integers(0, 8, (2, len(recording.calls)))
    calls = replace(recording.calls, overhead=inside, overhead_before=before)
    run = RunAnalysis(replace(recording, calls=calls))
    assert run.segments.start[1:].tolist() == run.segments.end[:-1].tolist()
    assert run.segments.ns.sum() == run.replay() == recording.wall_ns
    assert run.segments.by_phase().tolist() == run.phase_ns.tolist()
    assert run.replay(phase_factor=np.zeros(len(Phase))) >= run.profiler_ns
    lines, waits = (run.table(name)[list(PHASE_COLUMNS)] for name in ("lines", "waits"))
    assert lines.sum().to_numpy() == pytest.approx(run.phase_ns / 1e6)
    assert waits.sum(axis=1).to_numpy() == pytest.approx(run.table("waits")["wait_ms"].to_numpy())


def test_a_launch_that_only_the_recorder_made_slow_was_not_held():
    b = Builder()
    queue = b.queue()
    for at in range(0, 3000 * US, 300 * US):
        b.launch(queue, (at, at + 290 * US), (at + 290 * US, at + 500 * US), overhead=280 * US)
    assert analysis_of(b.recording()).table("waits").empty
