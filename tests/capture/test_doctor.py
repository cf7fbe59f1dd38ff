"""`onb.devices()` and the doctor's checks."""

import pytest

import offload_nb as onb
from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.doctor import checks as doctor
from offload_nb.capture.opencl.doctor import probe

STEPS = ["driver", "compiler", "launch", "timestamps", "recorder"]


def test_devices_says_what_can_be_measured(device, recorder):
    table = onb.devices().query("runtime == 'opencl'")
    assert len(table) == len(devices.available())
    row = table.iloc[devices.available().index(device)]
    assert (row["name"], row.recorder, row.timestamps) == (device.name.strip(), recorder, True)
    assert row.workgroups == (recorder == "native"), row.note


def test_a_working_machine_passes_every_check():
    checks = list(doctor.checks())
    assert {check.name for check in checks if check.ok} == set(STEPS)
    assert [check for check in checks if check.fails] == []


def test_stamps_that_never_advance_are_placeholders(device, monkeypatch):
    monkeypatch.setattr(probe, "_time_upload", lambda queue: (2, 3))
    assert "placeholders" in probe.why_untimed(device)


def test_no_device_fails_the_first_check(monkeypatch):
    monkeypatch.setattr(devices, "available", list)
    (check,) = doctor.checks()
    assert (check.name, check.ok, check.fix) == ("driver", False, devices.HOW_TO_GET_ONE)


@pytest.mark.slow
def test_a_driver_that_aborts_without_a_linker_is_survived_and_explained(monkeypatch, tmp_path):
    (tmp_path / "ld").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "ld").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("COMPILER_PATH", str(tmp_path))
    failed = [check for check in doctor.checks() if not check.ok]
    assert failed[0].name == "launch"
    assert "Install gcc" in failed[0].fix


@pytest.mark.slow
def test_a_bad_choice_of_recorder_fails_the_last_check(monkeypatch):
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", "fast")
    check = list(doctor.checks())[4]
    assert (check.name, check.ok) == ("recorder", False)
    assert check.fix == "Unset OFFLOAD_NB_RECORDER."
