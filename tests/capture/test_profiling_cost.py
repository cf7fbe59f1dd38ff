"""The driver's cost of profiling: measured in a child, cached, and added to the calls."""

from dataclasses import replace

import pytest

from offload_nb import files
from offload_nb.capture import ceilings, trials
from offload_nb.capture.opencl import devices, profiling_cost
from offload_nb.model import Flag, Run
from offload_nb.running.device_figures import with_device_figures
from tests.build import GPU, US, Builder

FIGURES = [
    {"call_ns": 16_000, "ns": [1000, 6000, 8000, 9000], "steady": True},
    {"call_ns": 20_000, "ns": [0, 7000, 0, 7500], "steady": True},
]


@pytest.fixture(autouse=True)
def automatic(monkeypatch, tmp_path):
    monkeypatch.delenv(ceilings.VARIABLE)
    monkeypatch.setattr(profiling_cost, "_known", {})
    monkeypatch.setattr(files, "cache_folder", lambda: tmp_path)


@pytest.fixture
def child(monkeypatch):
    """Stands in for the process that measures."""

    def run(*_, **__):
        run.calls += 1
        return run.trial

    run.calls, run.trial = 0, trials.Trial([FIGURES], "", None)
    monkeypatch.setattr(trials, "run", run)
    return run


def launches(count, device=GPU):
    b = Builder(device)
    queue = b.queue()
    for at in range(0, count * 20 * US, 20 * US):
        b.launch(queue, (at, at + 16 * US), (at + 17 * US, at + 18 * US), flags=Flag.SHADOWED)
    return Run(b.recording(wall=count * 20 * US))


def overheads(*runs, **options):
    return [
        set(run.recording.calls.overhead.tolist()) for run in with_device_figures(runs, **options)
    ]


def test_a_call_is_charged_for_what_we_changed_and_by_its_own_length(child):
    b = Builder()
    queue, both = b.queue(), Flag.SHADOWED | Flag.OUR_EVENT
    for nth, flags in enumerate((0, Flag.SHADOWED, Flag.OUR_EVENT, both)):
        b.launch(queue, (nth * 16 * US, (nth + 1) * 16 * US), (90 * US, 91 * US), flags=flags)
    b.launch(queue, (100 * US, 108 * US), (110 * US, 111 * US), flags=both, overhead=5)
    b.launch(queue, (120 * US, 136 * US), None, flags=both)
    b.upload(queue, (200 * US, 900 * US), (210 * US, 890 * US), blocking=True, flags=Flag.SHADOWED)
    b.launch(queue, (900 * US, 916 * US), (910 * US, 950 * US), flags=Flag.SHADOWED)
    b.download(queue, (916 * US, 960 * US), (951 * US, 952 * US), blocking=True, flags=both)
    recording = profiling_cost.added_to(b.recording(), 0, profiling_cost.of(GPU))
    assert recording.calls.overhead.tolist() == [1000, 6000, 8000, 9000, 4805, 0, 8750, 6000, 0]


def test_it_is_measured_once_and_only_where_it_matters(child):
    assert overheads(launches(5), launches(200, replace(GPU, kind="cpu"))) == [{0}, {0}]
    assert child.calls == 0
    assert overheads(launches(5), launches(200)) == [{6000}, {6000}]
    profiling_cost._known.clear()  # as in a later process
    assert overheads(launches(200)) == [{6000}]
    assert child.calls == 1


def test_a_busy_machines_figures_and_damaged_ones_are_measured_again(child, tmp_path):
    child.trial = trials.Trial([[FIGURES[0], {**FIGURES[1], "steady": False}]], "", None)
    assert overheads(launches(200)) == [{6000}]
    assert not list(tmp_path.iterdir())
    for damage in ("{", "[1, 2]", '[{"call_ns": 5, "ns": [9]}, {"call_ns": 5, "ns": [9]}]'):
        files.remember("profiling", profiling_cost._facts(GPU), damage)
        profiling_cost._known.clear()
        assert profiling_cost.cached(GPU) is None


@pytest.mark.parametrize(("measure", "why"), [(True, "was killed"), (False, "may be in use")])
def test_a_note_says_that_it_is_unknown(child, measure, why):
    child.trial = trials.Trial([], "", "was killed by signal 11")
    (run,) = with_device_figures([launches(200)], measure=measure)
    (note,) = run.recording.notes
    assert why in note
    assert "still inflates" in note
    assert not run.recording.calls.overhead.any()


def test_a_real_driver_is_measured(device):
    for call_ns, added in profiling_cost.of(devices.describe(device)):
        assert call_ns > 100
        assert len(added) == 4
