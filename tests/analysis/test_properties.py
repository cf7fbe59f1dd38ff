"""What must hold for any program, checked on generated ones."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from offload_nb.analysis.replay.what_if import phase_factors
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.columns import PHASE_COLUMNS
from offload_nb.analysis.trace import TABLES
from offload_nb.analysis.verdict import judge
from offload_nb.model import Phase
from offload_nb.views import perfetto, text
from offload_nb.views.text.calls import calls_report
from offload_nb.views.trace.page import TracePage
from tests.analysis.oracle import phase_of_each_ns
from tests.analysis.programs import recordings, with_random_samples
from tests.analysis.threaded_programs import ledger_of, recording_of, threaded_program
from tests.build import analysis_of

factors = st.lists(st.floats(0, 4), min_size=len(Phase), max_size=len(Phase)).map(np.array)


def totals(phases):
    return [phases.count(phase) for phase in Phase]


@settings(max_examples=400)
@given(recordings())
def test_every_nanosecond_is_in_the_phase_that_the_oracle_gives(recording):
    expected, run = phase_of_each_ns(recording), RunAnalysis(recording)
    segments = run.segments
    assert np.repeat(segments.phase, segments.ns).tolist() == expected
    assert run.phase_ns.tolist() == totals(expected)
    assert segments.start[1:].tolist() == segments.end[:-1].tolist()


@settings(max_examples=50)
@given(recordings(), st.lists(st.integers(-5, 400), min_size=2, max_size=2).map(sorted))
def test_a_window_holds_its_part_of_the_ledger(recording, window):
    start, end = window
    expected = totals(phase_of_each_ns(recording)[max(start, 0) : max(end, 0)])
    run = RunAnalysis(recording)
    assert run.breakdown(start, end).tolist() == expected
    assert run.breakdowns(np.full(9, start), np.full(9, end)).tolist() == [expected] * 9


@settings(max_examples=50)
@given(recordings())
def test_phases_lines_waits_and_regions_add_up(recording):
    run = RunAnalysis(recording)
    ledger = run.table("phases")["wall_ms"].to_numpy()
    assert ledger == pytest.approx(run.segments.by_phase() / 1e6)
    assert run.table("lines")[list(PHASE_COLUMNS)].sum().to_numpy() == pytest.approx(ledger)
    for name, total in (("lines", "wall_ms"), ("waits", "wait_ms"), ("regions", "total_ms")):
        table = run.table(name)
        parts = table[list(PHASE_COLUMNS)].to_numpy().sum(axis=1)
        assert parts == pytest.approx(table[total].to_numpy())


@settings(max_examples=300)
@given(recordings())
def test_a_replay_with_no_change_takes_the_wall_time(recording):
    assert RunAnalysis(recording).replay() == recording.wall_ns


@given(recordings(), factors, factors)
def test_longer_phases_never_shorten_the_replay(recording, factor, more):
    run = RunAnalysis(recording)
    assert run.replay(phase_factor=factor) <= run.replay(phase_factor=factor + more) + 1e-6


@given(recordings(), st.floats(0, 4))
def test_scaling_every_phase_scales_the_wall_time(recording, factor):
    predicted = RunAnalysis(recording).replay(phase_factor=np.full(len(Phase), factor))
    assert predicted == pytest.approx(factor * recording.wall_ns, abs=1e-6)


@given(recordings(untimed=False))
def test_a_free_kernel_saves_no_more_than_the_kernels_took(recording):
    run = RunAnalysis(recording)
    saving_ns = recording.wall_ns - run.replay(phase_factor=phase_factors({"kernel": 0}))
    assert 0 <= saving_ns <= run.device_ns[run.launched].sum()


@settings(max_examples=15)
@given(recordings())
def test_any_recording_has_every_table_and_report(recording):
    trace = analysis_of(recording)
    assert all(len(trace.table(name).columns) for name in TABLES)
    assert trace.verdict in text.report(trace)
    assert text.timers_report(trace)
    assert calls_report(trace)


@settings(max_examples=10)
@given(recordings())
def test_any_recording_has_a_page_and_a_perfetto_file(tmp_path_factory, recording):
    trace, path = analysis_of(recording), tmp_path_factory.mktemp("perfetto") / "trace.json"
    page = TracePage(trace)
    assert page.summary()["verdict"] == trace.verdict
    assert page.static_html()
    assert len(page.prepare(1)["commands"]) == len(recording.commands)
    whole = page.breakdown((0, recording.wall_ns), "busy")["busy"]
    assert whole == pytest.approx(page.summary()["breakdown"]["busy"], nan_ok=True)
    perfetto.write(trace, path)
    assert json.loads(path.read_text())["traceEvents"]


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_threads_that_fork_and_join_have_the_ledger_that_the_oracle_gives(seed):
    actions = threaded_program(seed, depth=3)
    run, expected = RunAnalysis(recording_of(actions)), ledger_of(actions)
    assert run.phase_ns.tolist() == [expected[phase] for phase in Phase]
    assert run.segments.by_phase().tolist() == run.phase_ns.tolist()
    assert run.segments.start[1:].tolist() == run.segments.end[:-1].tolist()
    assert run.table("lines")["wall_ms"].sum() == pytest.approx(run.wall_ns / 1e6)
    assert run.replay() == run.wall_ns


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.25, 3]))
def test_a_prediction_for_joined_workers_is_what_the_changed_program_takes(seed, factor):
    actions = threaded_program(seed, depth=1)
    predicted = RunAnalysis(recording_of(actions)).what_if({"kernel": factor})
    assert predicted.wall_ms == pytest.approx(ledger_of(actions, factor).total() / 1e6)


@settings(max_examples=100)
@given(recordings(), st.integers(0, 10**6))
def test_whatever_the_samples_say_the_ledger_and_the_replay_are_whole(recording, seed):
    run = RunAnalysis(with_random_samples(recording, seed))
    assert run.segments.start[1:].tolist() == run.segments.end[:-1].tolist()
    assert run.segments.ns.sum() == run.replay() == recording.wall_ns
    assert run.segments.by_phase().tolist() == run.phase_ns.tolist()
    assert run.replay(phase_factor=np.full(len(Phase), 2.0)) == 2 * recording.wall_ns
    assert judge(run)
