"""A device is traced only after a trial in a child process has shown that it can be."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

import offload_nb as onb
from offload_nb.capture.opencl.workgroups import support
from offload_nb.capture.opencl.workgroups.support import self_test
from tests.workgroups.test_results import traced


@pytest.fixture
def untried(monkeypatch, tmp_path):
    monkeypatch.setattr(support, "KNOWN", {})
    monkeypatch.setattr(support, "LISTED", [])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def replace_child(monkeypatch, code):
    run = subprocess.run
    monkeypatch.setattr(
        subprocess, "run", lambda _, **how: run([sys.executable, "-c", code], **how)
    )


def test_devices_tells_beforehand(device):
    table = onb.devices().query("runtime == 'opencl'")
    assert table.workgroups[table.name == device.name.strip()].all()


@pytest.mark.usefixtures("untried")
def test_a_pass_is_remembered_by_later_processes(device, monkeypatch):
    assert self_test(device) is None
    support.KNOWN.clear()
    replace_child(monkeypatch, "raise SystemExit(1)")
    assert self_test(device) is None


@pytest.mark.usefixtures("untried")
@pytest.mark.parametrize("step", ["listing", "trial"])
def test_after_a_crash_the_original_runs_with_a_note(work, device, monkeypatch, tmp_path, step):
    if step == "trial":
        support.LISTED.append(support.facts_of(device))
    replace_child(monkeypatch, "import os; os.kill(os.getpid(), 9)")
    trace, _ = traced(lambda: work.uneven(4, 1))
    assert trace.kernels["count"].tolist() == [1]
    assert trace.workgroups.empty
    assert any("uneven" in note and "self-test crashed" in note for note in trace.notes)
    assert not list(tmp_path.glob("offload_nb/*"))


@pytest.mark.usefixtures("untried")
def test_a_device_that_was_not_listed_is_looked_for_again(work):
    support.LISTED.append(support.Facts("removed", "1", "OpenCL 3.0", support.Method.NONE))
    trace, _ = traced(lambda: work.uneven(4, 1))
    assert any("did not find their device" in note for note in trace.notes)
    assert not support.LISTED


@pytest.mark.usefixtures("untried")
def test_other_drivers_are_left_alone():
    platform = SimpleNamespace(name="Other", version="OpenCL 3.0")
    device = SimpleNamespace(platform=platform, name="Other GPU", driver_version="1", type=4)
    assert "NVIDIA GPU, or PoCL" in self_test(device)
