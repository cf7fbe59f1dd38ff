"""The ledger follows a child however it was started, and the child's faults are found."""

import os
import subprocess

import pytest

import offload_nb as onb
from tests.capture.support import record


@pytest.mark.parametrize(
    "start",
    [os.system, lambda command: subprocess.run(command.split(), timeout=100, check=True)],
    ids=["system", "timeout"],
)
def test_a_child_that_rebuilds_is_followed_and_told_in_c(start, program_path):
    with record() as block:
        start(f"{program_path} rebuild")
    compiling = block.trace.phases.loc["compile"]
    assert compiling.wall_ms == pytest.approx(compiling.busy_ms)
    (finding,) = block.trace.findings.query("rule == 'rebuilt-program'").itertuples()
    assert finding.file.endswith("scripted.c")
    assert "Call clBuildProgram once" in finding.message


def test_a_child_that_builds_once_in_each_run_is_not_accused(program_path):
    trace = onb.measure(lambda: os.system(f"{program_path} launch finish"), repeat=2, warmup=0)
    assert trace.phases["count"]["compile"] > 0
    assert "rebuilt-program" not in list(trace.findings["rule"])


@pytest.mark.slow
def test_a_child_that_waits_after_each_launch_is_told_in_c(run):
    with record() as block:
        run("lockstep=20000")
    (finding,) = block.trace.findings.query("rule == 'wait-in-loop'").itertuples()
    assert finding.file.endswith("scripted.c")
    assert "move clFinish or clWaitForEvents" in finding.message
