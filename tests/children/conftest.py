import subprocess

import pytest

from tests.children.compiling import PROGRAMS, compile_program


@pytest.fixture(scope="session")
def program_path(tmp_path_factory, device):
    """It takes the first device of the first platform."""
    output = tmp_path_factory.mktemp("children") / "program"
    return compile_program(PROGRAMS / "scripted.c", output, "-g")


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
