"""Children that cannot be recorded are named, and only if they may have worked."""

import os
import pty
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from offload_nb.capture.children import descendants, programs
from offload_nb.capture.children.descendants import Descendant, Trait
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Threads, Timebase
from tests.capture.support import noted, record, run_python


def unseen(block):
    return block._run.recording.unseen


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    path = tmp_path_factory.mktemp("static") / "lone"
    command = ["gcc", "-static", "-xc", "-o", path, "-"]
    source = "#include <unistd.h>\nint main(int n, char **w) { return n > 1 && usleep(500000); }"
    subprocess.run(command, input=source, text=True, check=True)
    return path


def in_a_terminal(path):
    """As ipykernel's `!` does."""
    pid, terminal = pty.fork()
    if not pid:
        os.execv("/bin/sh", ["sh", "-c", str(path)])
    os.waitpid(pid, 0)
    os.close(terminal)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "run_it",
    [
        lambda path: subprocess.run(["./lone"], cwd=path.parent),
        lambda path: os.system(f"true && A=1 {path}"),
        in_a_terminal,
    ],
)
def test_a_static_program_is_named(static, run_it):
    with record() as block:
        run_it(static)
    assert unseen(block) == ("a static program",)
    assert noted(block.trace, "lone could not be recorded")


def test_a_long_script_is_searched_in_one_pass(static):
    """Going back over the blank lines would take hours."""
    command = programs.Command("/", "sh", f"true\n\n({static})" + "\n" * 500_000)
    assert [each.program for each in programs.unreachable([command])] == ["lone"]


def test_a_program_that_runs_as_another_user_is_named(tmp_path, monkeypatch):
    path = shutil.copy(shutil.which("true"), tmp_path / "privileged")
    path.chmod(0o4755)
    monkeypatch.setattr(os, "getuid", lambda: path.stat().st_uid + 1)
    with record() as block:
        subprocess.run([path])
    assert unseen(block) == ("a setuid program",)


def test_ordinary_programs_leave_no_trace(static):
    with record() as block:
        subprocess.run(
            f"ls {static}; sleep 0.05; /sbin/ldconfig -p", shell=True, capture_output=True
        )
    assert (len(block.trace.processes), unseen(block)) == (1, ())
    assert not noted(block.trace, "child")


def test_an_earlier_child_is_named_only_if_it_runs(start):
    child = start("await=8 pause many=2000 finish pause")
    threads = list(Path(f"/proc/{child.pid}/task").glob("*/status"))
    while any("(running)" in thread.read_text() for thread in threads):
        time.sleep(0.01)
    with record() as idle:
        pass
    with record() as busy:
        child.go_on()
    assert (unseen(idle), unseen(busy)) == ((), ("a worker",))
    assert noted(busy.trace, "program started before the recording")


def test_a_child_with_an_earlier_environment_is_named(program_path):
    environment = dict(os.environ)
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    block = record()
    recording = block.__enter__()
    with subprocess.Popen([program_path, "pause"], env=environment, **pipes) as child:
        child.stdout.readline()
        block.__exit__(None, None, None)
    assert unseen(recording) == ("a child process",)


def test_a_child_with_a_gpu_context_and_no_journal_is_named():
    child = Descendant(pid=7, command="./saxpy 10", traits=Trait.HAS_DEVICE | Trait.IS_REACHED)
    found = descendants.unseen([], [child], set(), Timebase(0, 1, 1, Threads()), Options())
    assert found.unseen == ("CUDA in a child process",)
    assert "saxpy" in found.notes[0]


def test_a_child_that_has_yet_to_exec_is_not_taken_to_use_our_gpu(tmp_path):
    """`os.system` and `subprocess` start it in our own memory, where it shows our mappings."""
    library, device = tmp_path / "linger.so", tmp_path / "dev" / "nvidia-uvm"
    source = """
#include <sys/wait.h>
#include <unistd.h>
void linger(void) { if (!vfork()) usleep(300000), _exit(0); wait(0); }"""
    command = ["gcc", "-shared", "-fPIC", "-xc", "-o", library, "-"]
    subprocess.run(command, input=source, text=True, check=True)
    device.parent.mkdir()
    device.write_bytes(b"0")
    code = """
import ctypes, mmap, os, sys, offload_nb as onb
context = mmap.mmap(os.open(sys.argv[2], os.O_RDWR), 0)
with onb.record() as block:
    os.system("true")
    ctypes.CDLL(sys.argv[1]).linger()
print(block._run.recording.unseen)
"""
    assert run_python("-c", code, library, device) == "()\n"


def test_a_static_program_that_no_command_names_is_seen_running(static):
    """In a process of its own: beside a browser's many processes, the watcher looks less often."""
    code = """
import subprocess, sys, offload_nb as onb
with onb.record() as block:
    subprocess.run("sh", input=f"{sys.argv[1]} slowly; true", text=True)
print(block._run.recording.unseen)
"""
    assert run_python("-c", code, static) == "('a static program',)\n"
