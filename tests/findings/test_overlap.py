import pytest

from offload_nb.analysis.findings import detect
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import Ceilings, Device
from tests.build import GPU, US
from tests.findings.script import Script

MB = 1_000_000
RULE = "could-overlap"


def chunks(
    steps=10, *, kernel_us=1000, download_us=1000, host_us=0, source=None, stride=MB, device=GPU
):
    s = Script(device)
    for step in range(steps):
        address = source or MB + step * stride
        s.upload(2000, bytes=MB, host_address=address, fingerprint=step, line=2)
        s.launch(kernel_us, line=3)
        s.download(download_us, bytes=MB, host_address=99 * MB, line=4)
        s.host(host_us)
    return s


def test_a_pipeline_takes_its_slowest_stage_for_each_step_and_the_others_once():
    serial, pipeline = 10 * 4010, 10 + 10 * 2020 + 2 * 1020
    assert chunks().savings(RULE) == [(2, serial - pipeline)]
    assert "(20.0 ms), kernels (10.0 ms) and downloads" in chunks().found(RULE)[0].evidence


def test_the_host_is_a_stage_too():
    ((_, us),) = chunks(host_us=3000).savings(RULE)
    assert us == pytest.approx(9 * 4000, rel=0.01)


@pytest.mark.parametrize(
    "fine",
    [
        {"steps": 3},
        {"kernel_us": 30_000},
        {"kernel_us": 1, "download_us": 1, "host_us": 2000},
        {"source": 99 * MB},
        {"host_us": 1000, "stride": 0},
        {"device": Device("CPU", discrete=False)},
    ],
    ids=[
        "few steps",
        "little to hide",
        "one engine",
        "fed back",
        "made from the result",
        "no copy engine",
    ],
)
def test_what_could_not_overlap(fine):
    assert chunks(**fine).savings(RULE) == []


def test_copies_that_overlap_already_are_left_alone():
    s = Script()
    up, down = s.b.queue(), s.b.queue()
    for step in range(10):
        s.upload(2000, bytes=MB, host_address=MB * step, queue=up)
        s.launch(1000)
        s.download(1000, bytes=MB, host_address=99 * MB, queue=down, blocking=False)
        s.finish()
    assert s.savings(RULE) == []


@pytest.mark.parametrize(("kernel_us", "savings"), [(1000, [40_100 - 10_490]), (30_000, [])])
def test_the_estimate_includes_pinning_but_overlap_must_pay_by_itself(kernel_us, savings):
    s = chunks(kernel_us=kernel_us)
    ceilings = Ceilings(0, pinned_upload_gb_per_s=10, pinned_download_gb_per_s=10)
    run = RunAnalysis(s.b.recording(wall=s.now, ceilings=(ceilings,)))
    assert [f.ns / US for f in detect(run) if f.rule == RULE] == savings
