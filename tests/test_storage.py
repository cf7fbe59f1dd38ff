import io
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pyopencl.array as cla
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offload_nb as onb
from offload_nb import storage
from offload_nb.analysis.trace import TABLES
from offload_nb.files import replacing
from offload_nb.model import Commands, Phase, Recording
from offload_nb.storage import versions
from tests.ledger import assert_ledger_is_whole
from tests.saved import Parts, bytes_of, opened
from tests.shells import python
from tests.synthetic import trace

VERSION_1 = Path(__file__).parent / "data" / "version-1"
WHOLE = bytes_of(trace(3))


def assert_same(first, second):
    assert type(first) is type(second)
    assert (str(first), first.label, first.notes) == (str(second), second.label, second.notes)
    if isinstance(first, onb.Trace):
        assert first.meta == second.meta
        for name in TABLES:
            pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name))
    else:
        pd.testing.assert_frame_equal(first.table, second.table)
        for pair in zip(first.traces, second.traces, strict=True):
            if pair != (None, None):
                assert_same(*pair)


def test_every_kind_of_result_is_equal_after_a_round_trip(queue, tmp_path):
    def work(n=64, shape=None):
        with onb.region("é <b>\n"):
            (cla.to_device(queue, np.ones(1024 // n, np.float32)) * 2).get()

    measured = onb.measure(work, repeat=2, flops=10, workgroups=True, label="é\n")
    swept = onb.sweep(work, {"n": [0, 8], "shape": [(2, 2), None]}, repeat=1, warmup=0)
    for result in (measured, swept, onb.merge([measured, trace(1)])):
        result.save(tmp_path / "result")
        assert_same(result, onb.load(tmp_path / "result"))


def test_version_1_files_open_whole():
    saved = onb.load(VERSION_1 / "trace.offload")
    assert list(saved.runs.warmup) == [True, False, False]
    assert list(saved.commands.phase) == ["upload", "kernel", "download"]
    assert list(saved.transfers.bytes) == [4096, 4096]
    assert list(saved.workgroups.group) == list(range(16))
    assert list(saved.regions.name) == ["step"]
    assert "y = a.get()" in set(saved.lines.source)
    assert_ledger_is_whole(saved)

    comparison = onb.load(VERSION_1 / "comparison.offload")
    assert list(comparison.table.param_n) == [0, 4]
    assert comparison.table.error[0].startswith("ZeroDivisionError")

    merged = onb.load(VERSION_1 / "merged.offload")
    assert list(merged.table.label) == ["recorded", "log"]
    assert merged.traces[1].phases.busy_ms["kernel"] == 2.5


def test_file_opens_without_pyopencl():
    code = (
        "import sys; sys.modules['pyopencl'] = None; import offload_nb as onb;"
        "print(onb.load(sys.argv[1]))"
    )
    done = python("-c", code, VERSION_1 / "trace.offload")
    assert done.stdout.strip() == str(onb.load(VERSION_1 / "trace.offload"))


def test_failed_save_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    path = tmp_path / "trace"
    trace(3).save(path)

    def fill_the_disk(data, file):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(storage, "write", fill_the_disk)
    with pytest.raises(onb.OffloadError, match="No space"):
        trace(5).save(path)
    assert onb.load(path).wall_ms == 4
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o400])
@pytest.mark.parametrize("writer", ["save", "to_html", "to_perfetto"])
def test_writing_over_a_file_keeps_its_permissions(tmp_path, writer, mode):
    path = tmp_path / "private"
    path.touch()
    path.chmod(mode)
    getattr(trace(3), writer)(path)
    assert path.stat().st_size
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_unfinished_file_is_no_more_open_than_the_one_it_replaces(tmp_path):
    (tmp_path / "private").touch(0o600)
    with replacing(tmp_path / "private"):
        assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o600] * 2


def test_new_file_has_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    trace(3).save(tmp_path / "new")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_what_has_its_default_is_left_out():
    parts = Parts(WHOLE)
    assert parts.recording["devices"] == [{"name": "Test device"}]
    assert not {"processes", "unmeasured", "regions"} & set(parts.recording)
    assert set(parts.table("calls")) == {"start", "end", "name", "op", "phase", "site", "queue"}


@pytest.mark.parametrize("recorder", ["native", "portable"])
def test_opencl_recording_adds_only_the_host_to_the_first_release(queue, monkeypatch, recorder):
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", recorder)
    with onb.record() as recording, onb.region("step"):
        (cla.to_device(queue, np.ones(8, np.float32)) * 2).get()
        queue.finish()
    new, old = Parts(bytes_of(recording.trace)), Parts((VERSION_1 / "trace.offload").read_bytes())
    host = {"stacks", "functions", "samples", "processes", "running_ns", "ready_ns"}
    assert set(new.recording) - host <= set(old.recording)
    for name in ("calls", "commands", "regions", "shapes"):
        added = {"stack", "footprint", "offset", "overhead", "overhead_before"}
        assert set(new.table(name)) - added <= set(old.table(name))
    for name in ("devices", "queues", "kernels", "programs", "sites"):
        assert {key for entry in new.recording[name] for key in entry} <= set(
            old.recording[name][0]
        )


def test_unmeasured_phases_stay_in_meta_on_disk():
    data = bytes_of(trace(3, unmeasured=(Phase.RELEASE, Phase.INIT)))
    assert Parts(data).recording["meta"] == {"unmeasured": ["release", "init"]}
    assert opened(data)._data.runs[0].recording.unmeasured == (Phase.RELEASE, Phase.INIT)
    assert pd.isna(opened(data).phases.busy_ms["release"])


def test_older_file_goes_through_each_migration_in_turn(monkeypatch):
    def rename(kind, fields):
        if kind is Recording:
            fields["wall_us"] = fields.pop("wall")
        return fields

    def rescale(kind, fields):
        if kind is Recording:
            fields["wall_ns"] = fields.pop("wall_us") * 1000
        if kind is Commands:
            fields["end"] = fields["start"] + fields.pop("duration")
        return fields

    parts = Parts(WHOLE)
    parts.recording["wall"] = parts.recording.pop("wall_ns") // 1000
    del parts.table("commands")["end"]
    parts.table("commands")["duration"] = [3_000_000]
    monkeypatch.setattr(versions, "VERSION", 3)
    monkeypatch.setattr(versions, "MIGRATIONS", {1: rename, 2: rescale})
    assert_same(opened(parts.packed()), trace(3))
    assert_same(opened(bytes_of(trace(3))), trace(3))


def test_every_earlier_version_has_a_migration():
    assert list(versions.MIGRATIONS) == list(range(1, versions.VERSION))


def test_missing_file_and_log_are_told_apart(tmp_path):
    with pytest.raises(onb.OffloadError, match="No such file"):
        onb.load(tmp_path / "log")
    (tmp_path / "log").write_text("text")
    with pytest.raises(onb.OffloadError, match="read_log"):
        onb.load(tmp_path / "log")


@given(st.integers(0, len(WHOLE) - 1))
def test_cut_file_is_refused(length):
    with pytest.raises(onb.OffloadError):
        storage.read(io.BytesIO(WHOLE[:length]), "cut")


@given(st.integers(0, len(WHOLE) - 1), st.integers(1, 255))
def test_flipped_bits_are_refused_or_harmless(position, bits):
    damaged = bytearray(WHOLE)
    damaged[position] ^= bits
    try:
        data = storage.read(io.BytesIO(damaged), "damaged")
    except onb.OffloadError:
        return
    assert onb.Trace(data).commands.equals(trace(3).commands)
