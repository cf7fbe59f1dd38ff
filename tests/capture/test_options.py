"""The options that say what to record."""

import pyopencl as cl
import pytest

import offload_nb as onb
from offload_nb.capture import Options


@pytest.mark.parametrize("runtimes", ["OpenCL", ["cuda", "opencl"], iter(["opencl"]), None])
def test_runtimes_is_a_name_or_several(runtimes):
    assert Options(runtimes=runtimes).records("opencl")


@pytest.mark.parametrize(
    "options", [{"runtimes": "hip"}, {"runtimes": 1}, {"sample": "no"}, {"children": None}]
)
def test_a_bad_option_is_refused(options):
    with pytest.raises(onb.OffloadError, match=r"Choose from opencl, cuda|True or False"):
        onb.record(**options)


def test_a_runtime_that_is_left_out_is_said_to_be_unseen(context):
    with onb.record(runtimes=[]) as recorder:
        cl.Buffer(context, cl.mem_flags.READ_WRITE, 64)
    assert len(recorder.trace.calls) == 0
    assert "OpenCL" in recorder._run.recording.unseen
