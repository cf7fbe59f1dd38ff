import re
import subprocess
from pathlib import Path

import pytest

from tests.needs import require


@pytest.fixture(scope="session")
def program_path(tmp_path_factory, device):
    """program.c, linked to the ICD loader that pyopencl uses."""
    require(Path("/usr/include/CL/cl.h").exists(), "OpenCL's headers")
    loader = Path(re.search(r"/\S*/libOpenCL\S*", Path("/proc/self/maps").read_text())[0])
    path = tmp_path_factory.mktemp("children") / "program"
    source = Path(__file__).with_name("program.c")
    link = [loader, f"-Wl,--disable-new-dtags,-rpath,{loader.parent}"]
    subprocess.run(["gcc", "-g", "-o", path, source, *link], check=True)
    return path


@pytest.fixture
def run(program_path):
    """`run("upload=8 finish")` runs it to its end."""

    def run(words, **options):
        command = [program_path, *words.split()]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=100, **options)

    return run


@pytest.fixture
def start(program_path):
    """Starts it, and returns at its first `pause`. `go_on` runs it to the next, or to its end."""
    started = []

    class Paused(subprocess.Popen):
        def go_on(self):
            print(file=self.stdin, flush=True)
            self.stdout.readline()

    def start(words):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        started.append(child := Paused([program_path, *words.split()], **pipes))
        assert child.stdout.readline() == "paused\n"
        return child

    yield start
    for child in started:
        with child:
            child.kill()


@pytest.fixture
def journals(tmp_path, monkeypatch):
    """Lists the journals that exist."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    return lambda: list(tmp_path.glob("offload_nb-*/*"))
