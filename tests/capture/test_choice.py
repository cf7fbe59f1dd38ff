"""Which recorder runs, and what happens when there is none to run."""

import pyopencl as cl
import pytest

import offload_nb as onb
from offload_nb.capture.opencl import native
from offload_nb.capture.opencl.doctor.best_device import default_device
from tests.capture.support import noted, record


@pytest.fixture(autouse=True)
def _no_preference(monkeypatch):
    monkeypatch.delenv("OFFLOAD_NB_RECORDER", raising=False)


@pytest.fixture
def unbuilt(monkeypatch):
    monkeypatch.setattr(native, "unavailable", lambda: "it was not built")


@pytest.fixture
def no_driver(monkeypatch):
    def get_platforms():
        raise cl.LogicError("clGetPlatformIDs failed: PLATFORM_NOT_FOUND_KHR")

    monkeypatch.setattr(cl, "get_platforms", get_platforms)


def empty_trace(**options):
    with record(**options) as recording:
        pass
    return recording.trace


def test_the_native_recorder_is_the_default():
    assert empty_trace().meta["recorder"] == "native"


@pytest.mark.usefixtures("unbuilt")
def test_the_portable_recorder_stands_in_and_says_why():
    trace = empty_trace(workgroups=True)
    assert trace.meta["recorder"] == "portable"
    assert noted(trace, "it was not built")
    assert noted(trace, "only what goes through pyopencl")
    assert noted(trace, "ork-group")


@pytest.mark.usefixtures("unbuilt")
def test_a_forced_recorder_never_falls_back(monkeypatch):
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", "native")
    with pytest.raises(onb.OffloadError, match=r"it was not built\. Unset OFFLOAD_NB_RECORDER"):
        empty_trace()


def test_an_unknown_recorder_is_refused(monkeypatch):
    monkeypatch.setenv("OFFLOAD_NB_RECORDER", "fast")
    with pytest.raises(onb.OffloadError, match=r"'fast'\. Set it to native or portable"):
        empty_trace()


@pytest.mark.usefixtures("no_driver")
def test_without_a_device_what_needs_one_says_how_to_get_one(monkeypatch):
    monkeypatch.setattr("offload_nb.capture.cuda.survey.rows", list)
    remedy = r"pip install 'offload-nb\[cpu\]'"
    assert empty_trace().calls.empty
    with pytest.raises(onb.OffloadError, match=remedy):
        default_device()
    with pytest.warns(UserWarning, match=remedy):
        table = onb.devices()
    assert table.empty
    assert "workgroups" in table
