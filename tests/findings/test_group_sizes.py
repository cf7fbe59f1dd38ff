import pytest

from offload_nb.analysis.findings import detect
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import Device
from tests.build import GPU, US, Builder
from tests.findings.script import Script

RULE = "poor-group-size"
CPU = Device("CPU", kind="cpu", compute_units=4)
CUDA = Device("GPU", kind="gpu", compute_units=4, runtime="cuda")


def launches(*locals_, size=4096, us=8000, device=GPU, multiple=32, **limits):
    s = Script(device)
    kernel = s.b.kernel(preferred_multiple=multiple, **limits)
    for local in locals_:
        s.launch(us, kernel=kernel, size=(size,), local=local, line=2)
    s.finish()
    return s


def test_idle_lanes_are_the_saving():
    assert launches((4,)).savings(RULE) == [(2, 7000)]
    assert launches((4,), device=CUDA, multiple=None).savings(RULE) == [(2, 7000)]


def test_groups_that_are_over_at_once_gain_more_and_do_so_on_a_cpu_too():
    for device in (GPU, CPU):
        assert launches((4,), size=1 << 20, device=device).savings(RULE) == [(2, 7750)]


def test_a_prime_global_size_leaves_the_driver_no_choice():
    (finding,) = launches((), size=4099).found(RULE)
    assert "none above 1 divides its global size of 4,099" in finding.evidence
    assert finding.fix.startswith("Round the global size up")


@pytest.mark.parametrize(
    "script",
    [
        launches((24,)),
        launches(()),
        launches((1,), size=64),
        launches((1,), device=CPU),
        launches((4,), max_group_size=4),
        launches((4,), (256,)),
    ],
    ids=["near", "unstated", "few items", "long groups on a CPU", "its limit", "tuning"],
)
def test_what_is_no_poor_group_size(script):
    assert script.savings(RULE) == []


def test_a_launch_that_lost_its_core_to_its_kernel_gets_shorter_with_it():
    b = Builder(CPU)
    kernel, queue = b.kernel(preferred_multiple=32), b.queue()
    b.launch(
        queue, (0, 8000 * US), (20 * US, 8020 * US), kernel=kernel, size=(1 << 20,), local=(4,)
    )
    b.finish(queue, (8010 * US, 8030 * US))
    (finding,) = detect(RunAnalysis(b.recording()))
    assert finding.ns == pytest.approx(7750 * US, rel=0.01)
