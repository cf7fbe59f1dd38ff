"""`install-cpu` and the fallback to it, where the PoCL wheel cannot compile for the CPU.

Each test has a copy of pyopencl to change, and a local channel with the PoCL that works here.
"""

import hashlib
import io
import json
import os
import shutil
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyopencl as cl
import pytest

import offload_nb
from offload_nb.cli import conda_pocl
from tests import unknown_cpu
from tests.needs import require
from tests.shells import python

PYOPENCL = Path(cl.__file__).parent
PLAIN_PROGRAM = """\
import pyopencl as cl, pyopencl.array as cla
context = cl.create_some_context(interactive=False)
print(len(cl.get_platforms()), cla.arange(cl.CommandQueue(context), 4, dtype="int32").get().sum())
"""


@pytest.fixture(scope="module")
def broken_pocl(tmp_path_factory):
    require(unknown_cpu.wheel_library(), "the PoCL wheel")
    folder = tmp_path_factory.mktemp("wheel")
    (folder / "pocl_binary_distribution").symlink_to(PYOPENCL.with_name("pocl_binary_distribution"))
    library = folder / "pyopencl/.libs/libpocl.so"
    library.parent.mkdir(parents=True)
    unknown_cpu.write_broken(library)
    yield library
    library.unlink()


@pytest.fixture(scope="module")
def working_pocl():
    return PYOPENCL / ".libs" / (PYOPENCL / ".libs/pocl.icd").read_text().strip()


@pytest.fixture(scope="module")
def channel(tmp_path_factory, working_pocl):
    folder = tmp_path_factory.mktemp("channel") / "noarch"
    folder.mkdir()
    index = dict(name="pocl-cpu", version="7.1", build="0", build_number=0, subdir="noarch")
    icd = "etc/OpenCL/vendors/pocl.icd"
    files = {"info/index.json": json.dumps(index), "info/files": icd, icd: str(working_pocl)}
    package = folder / "pocl-cpu-7.1-0.tar.bz2"
    with tarfile.open(package, "w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    index["sha256"] = hashlib.sha256(package.read_bytes()).hexdigest()
    (folder / "repodata.json").write_text(json.dumps({"packages": {package.name: index}}))
    return folder.parent.as_uri()


class Machine:
    def __init__(self, folder, channel):
        self.channel = channel
        self.icd = folder / "pyopencl/.libs/pocl.icd"
        self.prefix = folder / f"offload_nb/pocl-{os.uname().machine}"
        self.environment = dict(
            PYTHONPATH=os.pathsep.join([str(folder), str(Path(offload_nb.__file__).parents[1])]),
            XDG_CACHE_HOME=str(folder),
            OCL_ICD_VENDORS=str(folder),  # which hides the system's drivers
        )

    def python(self, code, **environment):
        return python("-c", code, **self.environment | environment)

    def command(self, *arguments, before="", **environment):
        code = f"""\
from offload_nb.cli import conda_pocl, main
conda_pocl.CHANNEL = {self.channel!r}
{before}
raise SystemExit(main({arguments!r}))"""
        return self.python(code, **environment)


@pytest.fixture
def machine(tmp_path, channel, broken_pocl):
    shutil.copytree(PYOPENCL, tmp_path / "pyopencl", ignore=shutil.ignore_patterns("libpocl*"))
    machine = Machine(tmp_path, channel)
    machine.icd.write_text(str(broken_pocl))
    return machine


@pytest.mark.slow
def test_the_demo_falls_back_and_then_plain_pyopencl_works(machine):
    done = machine.command("demo")
    assert done.returncode == 0, done.stderr
    assert "unknown target CPU" in done.stderr
    assert "Downloading" in done.stderr
    assert "Wall" in done.stdout
    assert machine.python(PLAIN_PROGRAM).stdout == "1 6\n"


def test_the_doctor_and_the_lessons_name_the_real_cause_and_download_nothing(machine):
    doctor = machine.command("doctor")
    lesson = machine.python("from offload_nb import workshop; workshop.open_queue()")
    assert doctor.returncode == 1
    for said in (doctor.stdout, lesson.stderr):
        assert "older than this CPU" in said
        assert "gcc" not in said
    assert not machine.prefix.exists()


@pytest.mark.slow
def test_a_broken_device_beside_a_working_one_is_a_warning(machine, broken_pocl, working_pocl):
    machine.icd.write_text(str(working_pocl))
    (machine.prefix.parents[1] / "listed-first.icd").write_text(str(broken_pocl))
    doctor = machine.command("doctor")
    assert doctor.returncode == 0
    assert "warn compiler" in doctor.stdout
    assert "PYOPENCL_CTX=1:0" in doctor.stdout
    demo = machine.command("demo")
    assert (demo.returncode, machine.prefix.exists()) == (0, False)


@pytest.mark.slow
def test_two_at_once_finish_what_an_interrupted_one_began(machine):
    (machine.prefix / "conda-meta").mkdir(parents=True)
    (machine.prefix / "conda-meta/pocl-cpu-7.1-0.json").write_text('{"na')
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(machine.command, ["install-cpu"] * 2))
    assert [done.returncode for done in runs] == [0, 0], [done.stderr for done in runs]
    assert machine.python(PLAIN_PROGRAM).stdout == "1 6\n"


@pytest.mark.slow
def test_after_the_wheel_is_reinstalled_the_cache_suffices(machine, broken_pocl, tmp_path):
    assert machine.command("install-cpu").returncode == 0
    shared = tmp_path / "in-the-installers-cache"
    shared.write_text(str(broken_pocl))
    machine.icd.unlink()
    machine.icd.symlink_to(shared)
    machine.channel = (tmp_path / "gone").as_uri()
    assert machine.command("install-cpu", "--if-needed").returncode == 0
    assert machine.python(PLAIN_PROGRAM).stdout == "1 6\n"
    assert shared.read_text() == str(broken_pocl)


def test_offline_it_names_the_remedy_and_changes_nothing(machine, broken_pocl):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        machine.channel = f"http://127.0.0.1:{refusing.getsockname()[1]}/channel"
        done = machine.command("install-cpu", NO_PROXY="127.0.0.1")
    assert done.returncode == 2
    assert "HTTPS_PROXY" in done.stderr
    assert "Traceback" not in done.stderr
    assert machine.icd.read_text() == str(broken_pocl)
    assert conda_pocl.library(machine.prefix) is None


@pytest.mark.slow
def test_where_it_cannot_register_the_demo_still_runs(machine, working_pocl):
    unwritable = "import pathlib, offload_nb.cli.install_cpu as i\n"
    unwritable += f"i.icd_file = lambda: pathlib.Path({str(machine.icd / 'pocl.icd')!r})"
    done = machine.command("install-cpu", before=unwritable)
    assert done.returncode == 2
    assert f"export OCL_ICD_VENDORS={working_pocl}" in done.stderr
    assert "Wall" in machine.command("demo", before=unwritable).stdout


@pytest.mark.slow
def test_a_missing_linker_is_no_reason_to_download(machine, working_pocl, tmp_path):
    machine.icd.write_text(str(working_pocl))
    (tmp_path / "ld").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "ld").chmod(0o755)
    done = machine.command("demo", PATH=str(tmp_path), COMPILER_PATH=str(tmp_path))
    assert (done.returncode, machine.prefix.exists()) == (2, False)
    assert "Install gcc" in done.stderr
