"""The note on a missing C extension names its true cause."""

import sys

import pytest

from offload_nb.capture.opencl import unbuilt


@pytest.fixture(autouse=True)
def _clone(tmp_path, monkeypatch):
    (tmp_path / "setup.py").touch()
    monkeypatch.setattr(unbuilt, "_HOME", tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), str(tmp_path / "site")])


def test_a_clone_that_hides_the_installed_package(tmp_path):
    extension = tmp_path / "site/offload_nb/capture/opencl/native/_hooks.abi3.so"
    extension.parent.mkdir(parents=True)
    extension.touch()
    assert f"source in {tmp_path} instead of the installed" in unbuilt.why_unbuilt()
    assert "a C compiler" not in unbuilt.why_unbuilt()


@pytest.mark.parametrize(("compiler", "advised"), [("gcc", False), ("no-such-compiler", True)])
def test_a_compiler_is_advised_only_where_there_is_none(monkeypatch, compiler, advised):
    monkeypatch.setenv("CC", compiler)
    assert ("a C compiler" in unbuilt.why_unbuilt()) == advised
