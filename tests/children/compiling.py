"""Compiling the programs in `programs/`, so that they use the device of the other tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pyopencl as cl

from tests.needs import require

PROGRAMS = Path(__file__).parent / "programs"


def loader():
    """pyopencl's, which also finds the drivers in its own folder."""
    paths = {row.split(maxsplit=5)[-1] for row in Path("/proc/self/maps").read_text().splitlines()}
    loaders = [Path(path) for path in paths if "/libOpenCL" in path]
    return max(loaders, key=lambda path: path.is_relative_to(Path(cl.__file__).resolve().parent))


def compile_program(source, output, *flags, compiler=None):
    compiler = compiler or ("g++" if source.suffix == ".cpp" else "gcc")
    require(shutil.which(compiler), compiler)
    search = f"-Wl,--disable-new-dtags,-rpath,{loader().parent}"  # for the loader's drivers too
    command = [compiler, source, "-o", output, f"-I{PROGRAMS}", *flags, loader(), search]
    done = subprocess.run(command, capture_output=True, text=True)
    require("CL/" not in done.stderr or not done.returncode, "the OpenCL headers for C and C++")
    assert not done.returncode, done.stderr
    return output


def run_on(device, *command):
    """Returns what it printed. The environment is read as it starts, so a recording reaches it."""
    choice = {"TEST_PLATFORM": device.platform.version, "TEST_DEVICE": device.name}
    done = subprocess.run(
        command, env=os.environ | choice, stdout=subprocess.PIPE, text=True, timeout=120, check=True
    )
    return done.stdout
