"""The recorded traces, the preflight and the compiler."""

import re
import subprocess
import zipfile

import pytest

import offload_nb as onb
from offload_nb import workshop
from offload_nb.capture.opencl.doctor import checks as doctor
from offload_nb.workshop.resources import DATA


def test_unknown_names_list_the_known():
    with pytest.raises(onb.OffloadError, match="choose from honest-timer"):
        workshop.check("lesson 1", None)
    with pytest.raises(onb.OffloadError, match=r"choose from .*pinning"):
        workshop.recorded("pinned")


@pytest.mark.parametrize("path", sorted(DATA.glob("*.offload")), ids=lambda path: path.stem)
def test_a_recording_is_small_labelled_and_free_of_paths(path):
    result = workshop.recorded(path.stem)
    device = getattr(result, "traces", [result])[-1].meta["devices"][0]
    assert device["kind"] == "gpu"
    assert result.label.endswith(f"recorded on {device['name']}")
    assert path.stat().st_size < 200_000
    with zipfile.ZipFile(path) as archive:
        manifest = next(name for name in archive.namelist() if name.endswith(".json"))
        assert not re.search(rb"/\w+/\w+", archive.read(manifest))


def test_the_recordings_show_what_the_lessons_say_of_them():
    recorded = workshop.recorded
    for name in ("overlapping", "overlapped"):
        work = recorded(name).phases.loc[["upload", "kernel", "download"]]
        assert work.busy_ms.sum() > recorded(name).wall_ms
    assert recorded("light").verdict.startswith("Transfers are decisive")
    assert recorded("thrice").regions.total_ms.idxmax() == 0
    pageable, pinned = recorded("pinning").table.wall_ms
    assert pageable > 2 * pinned > 2 * recorded("overlapped").wall_ms
    sizes = recorded("sizes").table.pivot(index="param_n", columns="param_way", values="metric_ms")
    assert list((sizes["device"] < sizes["numpy"]).iloc[[0, -1]]) == [False, True]
    assert "imbalance" in list(recorded("uneven").findings.rule)
    assert {"imbalance", "too-few-groups"} & set(recorded("even").findings.rule) == {
        "too-few-groups"
    }
    assert "round-trip" in list(recorded("program").findings.rule)
    item = recorded("training").waits.query("line == 13").sum(numeric_only=True)
    assert item.kernel_ms > 10 * item.download_ms
    assert 13 not in list(recorded("training").lines.line.head(4))
    assert recorded("training").wall_ms > 2 * recorded("ahead").wall_ms


def test_the_preflight_names_the_fix_for_a_failure(monkeypatch):
    broken = doctor.Check("launch", False, "it crashed", "Install gcc.")
    monkeypatch.setattr(doctor, "checks", lambda: [broken])
    with pytest.raises(onb.OffloadError, match="launch: Install gcc"):
        workshop.preflight()


def test_compiling_c_gives_a_program_an_error_or_a_remedy(device, tmp_path, monkeypatch, capsys):
    source = tmp_path / "a b;c.c"
    source.write_text("int main(void) { return 7 + 0 * (PLATFORM + DEVICE); }")
    assert workshop.compile_c(source, device)
    assert subprocess.call([source.with_suffix("")]) == 7

    source.write_text("int main(void) { return misspelt; }")
    with pytest.raises(onb.OffloadError, match="misspelt"):
        workshop.compile_c(source, device)

    source.write_text("#include <absent/CL/cl.h>")
    assert not workshop.compile_c(source, device)
    assert "install opencl-c-headers" in capsys.readouterr().out

    monkeypatch.setenv("PATH", str(tmp_path))
    assert not workshop.compile_c(source, device)
    assert "install gcc" in capsys.readouterr().out
