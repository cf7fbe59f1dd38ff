import io
import json
import zipfile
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
from tests.shells import python
from tests.synthetic import trace

VERSION_1 = Path(__file__).parent / "data" / "version-1"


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


def saved_bytes():
    file = io.BytesIO()
    storage.write(trace(3)._data, file)
    return file.getvalue()


def rewritten(tmp_path, change):
    path = tmp_path / "changed.offload"
    with zipfile.ZipFile(io.BytesIO(saved_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        manifest = json.loads(old.read("manifest.json"))
        change(manifest, manifest["data"]["runs"][0]["recording"])
        for name in old.namelist():
            new.writestr(name, json.dumps(manifest) if name == "manifest.json" else old.read(name))
    return path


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
    assert saved.phases.wall_ms.sum() == pytest.approx(saved.wall_ms)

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


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda manifest, _: manifest.update(version=2), "Upgrade"),
        (lambda _, recording: recording.update(novelty=1), "novelty.*Upgrade"),
        (lambda manifest, _: manifest.update(format="other"), "not a saved trace"),
        (lambda manifest, _: manifest["data"].update(runs=[]), "damaged"),
        (lambda _, recording: recording.update(wall_ns="long"), "damaged"),
        (lambda _, recording: recording.update(names=[]), "damaged"),
        (lambda _, recording: recording.update(devices=[]), "damaged"),
        (lambda _, recording: recording.update(calls="tables/gone"), "damaged"),
    ],
)
def test_newer_or_inconsistent_file_is_refused(tmp_path, change, said):
    with pytest.raises(onb.OffloadError, match=said):
        onb.load(rewritten(tmp_path, change))


def test_field_that_an_older_file_lacks_takes_its_default(tmp_path):
    assert onb.load(rewritten(tmp_path, lambda _, recording: recording.pop("notes"))).wall_ms == 4


def test_missing_file_and_log_are_told_apart(tmp_path):
    with pytest.raises(onb.OffloadError, match="No such file"):
        onb.load(tmp_path / "log")
    (tmp_path / "log").write_text("text")
    with pytest.raises(onb.OffloadError, match="read_log"):
        onb.load(tmp_path / "log")


WHOLE = saved_bytes()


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
