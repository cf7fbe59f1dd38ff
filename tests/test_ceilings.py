"""Measuring ceilings: when it happens, what is kept, and that it harms nothing."""

import json
from dataclasses import asdict, replace

import numpy as np
import pyopencl as cl
import pytest

import offload_nb as onb
from offload_nb import files
from offload_nb.capture import ceilings, trials
from offload_nb.capture.ceilings import bench
from offload_nb.capture.opencl import devices
from offload_nb.model import Ceilings

FIGURES = {"gflop_per_s": 1e5, "memory_gb_per_s": 1e5, "cache_bytes": 1 << 20}
LARGE = 32 << 20


@pytest.fixture
def automatic(monkeypatch, tmp_path):
    monkeypatch.delenv(ceilings.VARIABLE)
    monkeypatch.setattr(ceilings, "_known", {})
    monkeypatch.setattr(files, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


class Child:
    """Stands in for the process that measures, whose figures a busy machine would spoil."""

    def __init__(self):
        self.calls, self.steady, self.error = 0, True, None

    def __call__(self, *_, **__):
        self.calls += 1
        if self.error:
            raise self.error
        return trials.Trial([{"figures": FIGURES, "steady": self.steady}], "", None)


@pytest.fixture
def child(device, automatic, monkeypatch):
    monkeypatch.setattr(trials, "run", Child())
    monkeypatch.setattr(ceilings, "_devices", lambda: [devices.describe(device)])
    return trials.run


@pytest.fixture
def launch(queue, add_one):
    buffers = {n: cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, n) for n in (LARGE, 1024)}
    return lambda n=LARGE: add_one(queue, (n // 4,), None, buffers[n]).wait()


def recorded(code):
    with onb.record(sample=False, children=False) as block:
        code()
    return block.trace


def share(trace):
    return trace.kernels.share_of_ceiling.item()


def test_they_are_measured_at_first_need_and_once(child, launch):
    assert np.isnan(share(recorded(lambda: launch(1024))))
    assert child.calls == 0
    trace = recorded(launch)
    assert share(trace) == trace.kernels.gb_per_s.item() / 1e5
    ceilings._known.clear()  # as in a later process
    assert share(onb.measure(launch, repeat=2, warmup=0)) > 0
    assert onb.ceilings().memory_gb_per_s.tolist() == [1e5]
    assert child.calls == 1
    onb.ceilings(refresh=True)
    assert child.calls == 2


def test_stated_work_needs_them_too(child, launch):
    swept = onb.sweep(launch, {"n": [1024]}, repeat=1, warmup=0, flops=lambda n: n, bytes=2048)
    assert swept.traces[0]._analysis.point.intensity == pytest.approx(0.5)


def test_a_saved_trace_holds_its_own_and_never_measures(child, launch, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv(ceilings.VARIABLE, "0")
        recorded(launch).save(tmp_path / "without")
    assert child.calls == 0
    assert np.isnan(share(onb.load(tmp_path / "without")))
    trace = recorded(launch)
    trace.save(tmp_path / "with")
    ceilings._known.clear()
    assert share(onb.load(tmp_path / "with")) == share(trace)
    assert np.isnan(share(onb.load(tmp_path / "without")))
    assert child.calls == 1


def test_a_busy_device_gives_a_note_and_nothing_is_kept(child, launch, automatic):
    child.steady = False
    for trace in (recorded(launch), recorded(launch)):
        assert np.isnan(share(trace))
        assert any("busy while its ceilings were measured" in note for note in trace.notes)
    assert child.calls == 1
    assert not automatic.exists()
    child.steady = True
    assert onb.ceilings().note.isna().all()
    assert share(recorded(launch)) > 0


def test_an_interrupt_loses_only_the_ceilings(child, launch):
    child.error = KeyboardInterrupt
    assert len(onb.measure(launch, repeat=3, warmup=0).runs) == 3
    assert child.calls == 1


def test_nothing_is_measured_beside_a_recording_or_other_ranks(child, launch, monkeypatch):
    recorded(launch)
    assert child.calls == 1
    ceilings._known.clear()
    monkeypatch.setenv("PMI_RANK", "3")
    assert share(recorded(launch)) > 0  # from the cache
    monkeypatch.setattr(ceilings, "_METHOD", 0)
    ceilings._known.clear()
    assert np.isnan(share(recorded(launch)))
    monkeypatch.delenv("PMI_RANK")
    with onb.record(sample=False, children=False):
        assert np.isnan(share(recorded(launch)))
    assert child.calls == 1


@pytest.mark.parametrize(
    "text", ["", "[]", '{"new": 1}', json.dumps(FIGURES | {"memory_gb_per_s": "1"}), "{}"]
)
def test_a_damaged_cache_is_measured_again(child, automatic, text):
    onb.ceilings()
    next(automatic.iterdir()).write_text(text)
    ceilings._known.clear()
    assert onb.ceilings().memory_gb_per_s.tolist() == [1e5]
    assert child.calls == 2


def test_another_driver_has_other_ceilings(child, device):
    known = devices.describe(device)
    assert ceilings.of(known) == Ceilings(**FIGURES)
    assert ceilings.cached(replace(known, driver="newer")) is None


def test_a_child_that_hangs_gives_a_note(automatic, launch, monkeypatch):
    monkeypatch.setattr(ceilings, "TIMEOUT_S", 0.01)
    assert any("gave no answer in 0.01 s" in note for note in recorded(launch).notes)


class Clock:
    """A device whose steps take 1.25 ms, or 3 where `slow` says so."""

    buffer_bytes, cache_bytes, cores = 10**6, 1, 0

    def __init__(self, slow):
        self.now, self.steps, self.slow = 0, 0, slow

    def step(self):
        self.steps += 1
        self.now += 3e-3 if self.slow(self.steps) else 1.25e-3

    def arithmetic(self, bits):
        return (self.step, 5 * 10**6) if bits == 32 else None

    def kernel(self, name):
        return self.step

    def transfer(self, **_):
        return self.step

    def finish(self):
        pass


@pytest.mark.parametrize(
    ("slow", "steady"), [(lambda i: i % 4 == 0, True), (lambda i: i % 4, False)]
)
def test_the_best_batch_counts_and_most_must_be_near_it(monkeypatch, slow, steady):
    clock, answers = Clock(slow), []
    with monkeypatch.context() as patch:
        patch.setattr(bench.time, "perf_counter", lambda: clock.now)
        patch.setattr(trials, "answer", answers.append)
        bench.measure(clock)
    found = Ceilings(**answers[0]["figures"])
    assert answers[0]["steady"] == steady
    assert found.gflop64_per_s is None
    figures = found.gflop_per_s, found.memory_gb_per_s, found.launch_us
    assert figures == pytest.approx((4, 1.6, 1250))


@pytest.mark.slow
def test_on_the_real_devices(automatic, device, monkeypatch):
    monkeypatch.setattr(ceilings, "TIMEOUT_S", 120)
    table = onb.ceilings()
    assert table[["name", "runtime"]].equals(onb.devices()[["name", "runtime"]])
    row = table[table.name == device.name.strip()].iloc[0]
    assert (row[[*asdict(Ceilings())][1:]] > 0).all(), row.note
    assert row.gflop_per_s > row.memory_gb_per_s / 2
    with pytest.raises(onb.OffloadError, match="no such device"):
        ceilings.of(replace(devices.describe(device), name="absent"))
