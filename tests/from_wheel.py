"""A wheel does the whole job for a user who has no compiler.

The extensions are optional, so a wheel that lacks one still builds. cibuildwheel and `.ci/packages`
run this file on each wheel, installed, from a folder that does not hold the source.
"""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import offload_nb as onb
from tests.children.compiling import PROGRAMS, compile_program

LINUX = sys.platform == "linux"

SETUP = """\
import numpy as np, pyopencl as cl, pyopencl.array as cla, subprocess, time
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
source = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"
twice = cl.Program(queue.context, source).build().twice
"""
OFFLOAD = """\
x = cla.to_device(queue, np.ones(256, "int32"))
twice(queue, (256,), (64,), x.data)
assert x.get().sum() == 512
"""


@pytest.fixture
def timed(tmp_path):
    """Runs a cell under the magic, in an IPython whose PATH has only the linker that PoCL needs."""
    (tmp_path / "ld").symlink_to(shutil.which("ld", path=os.defpath))

    def run(cell, flags="", setup="import time", **variables):
        cells = ["%load_ext offload_nb", setup, f"%%offload_time -v trace {flags}\n{cell}"]
        cells += ["trace.save('saved.offload'); trace.to_html('view.html')"]
        script = f"for cell in {cells!r}: get_ipython().run_cell(cell, True).raise_error()"
        environment = dict(HOME=tmp_path, PATH=tmp_path, **variables)
        done = subprocess.run(
            [sys.executable, "-m", "IPython", "--colors=nocolor", "-c", script],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return onb.load(tmp_path / "saved.offload")

    return run


def test_with_no_device_host_code_is_sampled(timed):
    assert Path(onb.__file__).is_relative_to(sys.prefix)
    trace = timed("x = 1\ntime.sleep(0.3)")
    assert trace.meta["sampler"] == ("native" if LINUX else "portable")
    assert trace.lines.sort_values("wall_ms").line.iloc[-1] == 3


def test_pyopencl_is_recorded_with_its_work_groups(timed):
    trace = timed(OFFLOAD, "--workgroups", SETUP)
    assert trace.meta["recorder"] == "native"
    assert trace.commands.phase.tolist() == ["upload", "kernel", "download"]
    assert trace.commands.line.tolist() == [2, 3, 4]
    assert trace.commands.start_ns.notna().all()
    assert len(trace.workgroups) == 4


def test_a_c_program_is_recorded(timed, device, tmp_path):
    program = compile_program(PROGRAMS / "increment.c", tmp_path / "increment")
    trace = timed(
        f"subprocess.run({str(program)!r}, check=True)",
        setup="import pyopencl, subprocess",  # it sets PYOPENCL_HOME, which its older loaders need
        TEST_PLATFORM=device.platform.version,
        TEST_DEVICE=device.name,
    )
    assert trace.transfers["bytes"].tolist() == [40, 400, 4000, 4000]
    assert trace.processes.exit_status.tolist()[1:] == [0]


def test_the_cuda_recorder_loads():
    import_module("offload_nb.capture.cuda._journal")
