"""Each way in which timestamps can be wrong, through a real loader and both recorders."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import offload_nb as onb
from tests.capture.support import assert_sound, durations_ns, launches, noted, run_python

HERE = Path(__file__).parent
KERNEL_NS, TRANSFER_NS = 5_000_000, 100_000  # as in fake_driver.c
FAULTS = (
    "none",
    "zero",
    "end before start",
    "submit after start",
    "refused",
    "ticks",
    "drift",
    "stale markers",
)


@pytest.fixture(scope="module")
def vendors(tmp_path_factory):
    """A folder of ICD files: this machine's, and the fake driver's."""
    folder = tmp_path_factory.mktemp("vendors")
    library = folder / "libfake.so"
    flags = ["-shared", "-fPIC", "-Wall", "-Werror"]
    subprocess.run(["gcc", *flags, HERE / "fake_driver.c", "-o", library], check=True)
    (folder / "fake.icd").write_text(f"{library}\n")
    usual = (
        os.environ.get("OCL_ICD_VENDORS"),
        "/etc/OpenCL/vendors",
        f"{sys.prefix}/etc/OpenCL/vendors",
    )
    for place in filter(None, usual):
        for icd in Path(place).glob("*.icd"):
            shutil.copy(icd, folder)
    return folder


@pytest.fixture(scope="module", params=["native", "portable"])
def trace_with(request, vendors, tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    run_python(
        HERE / "on_fake_driver.py",
        folder,
        *FAULTS,
        OCL_ICD_VENDORS=str(vendors),
        OFFLOAD_NB_RECORDER=request.param,
        PYOPENCL_NO_CACHE="1",
    )

    def load(fault):
        trace = onb.load(folder / f"{fault}.offload")
        assert_sound(trace)
        return trace

    return load


def test_stamps_beyond_a_floats_precision_keep_every_nanosecond(trace_with):
    trace = trace_with("none")
    assert durations_ns(trace.commands) == [TRANSFER_NS, *[KERNEL_NS, TRANSFER_NS] * 4]
    assert not noted(trace, "timestamps")


@pytest.mark.parametrize(
    ("fault", "words"), [("zero", "zero timestamps"), ("end before start", "end before they start")]
)
def test_impossible_stamps_are_missing(trace_with, fault, words):
    trace = trace_with(fault)
    assert launches(trace).start_ns.isna().tolist() == [True] * 4
    assert trace.kernels.total_ms.isna().all()
    assert trace.transfers.device_ms.tolist() == [TRANSFER_NS / 1e6] * 5
    assert noted(trace, words)


def test_submit_after_start_is_repaired(trace_with):
    trace = trace_with("submit after start")
    kernels = launches(trace)
    assert durations_ns(kernels) == [KERNEL_NS] * 4
    assert (kernels.submit_ns == kernels.start_ns).all()
    assert noted(trace, "moved back")


def test_a_refused_profiling_flag_leaves_the_host_side(trace_with):
    trace = trace_with("refused")
    assert trace.commands.start_ns.isna().tolist() == [True] * 9
    assert trace.kernels.total_ms.isna().all()
    assert noted(trace, "profiling")


def test_ticks_become_nanoseconds(trace_with):
    trace = trace_with("ticks")
    assert durations_ns(launches(trace)) == pytest.approx([KERNEL_NS] * 4, abs=50)
    assert noted(trace, "ticks")


def test_a_drifting_clock_is_followed_and_durations_are_kept(trace_with):
    trace = trace_with("drift")
    assert durations_ns(launches(trace)) == pytest.approx([KERNEL_NS * 0.9995] * 60, abs=1)
    transfers = trace.commands[trace.commands.phase == "download"]
    assert (transfers.end_ns.to_numpy() <= trace.calls.end_ns[transfers.call].to_numpy()).all()


def test_stale_stamps_of_markers_with_wait_lists_do_not_hide_earlier_work(trace_with):
    wall_ms = trace_with("stale markers").phases.wall_ms
    assert wall_ms["other"] > wall_ms["upload"]


def test_each_platform_has_its_own_clock(trace_with):
    trace = trace_with("two platforms")
    assert trace.commands.device.nunique() == len(trace.meta["clocks"]) == 2
    assert durations_ns(trace.commands)[::2] == [TRANSFER_NS] * 2
    assert trace.commands.start_ns.is_monotonic_increasing
