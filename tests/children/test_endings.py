"""However a child ends, and whatever becomes of its journal, nothing is lost in silence."""

import random
import resource
import signal
import subprocess

import pytest

from offload_nb import load
from offload_nb.capture.children.assemble import assemble
from offload_nb.capture.children.code_files import CodeFiles
from offload_nb.capture.children.journal_file import HEADER, read_journal
from offload_nb.capture.recorder import Threads, Timebase, now
from tests.capture.support import noted, record, work


@pytest.mark.parametrize(
    ("wait", "ending", "status", "words"),
    [
        ("upload=8 finish", "exit=3", 3, "exited with status 3"),
        ("await=8", "_exit=4", 4, "exited with status 4"),
        ("poll=8", f"raise={signal.SIGSEGV}", -signal.SIGSEGV, "killed by SIGSEGV"),
        ("upload=8 download", f"raise={signal.SIGKILL}", -signal.SIGKILL, "killed by SIGKILL"),
    ],
)
def test_all_that_was_waited_for_is_kept(run, wait, ending, status, words, tmp_path):
    with record() as block:
        done = run(f"many=50 {wait} {ending}")
    block.trace.save(tmp_path / "saved.offload")
    trace = load(tmp_path / "saved.offload")
    assert done.returncode == trace.processes.exit_status[1] == status
    assert work(trace)[:51] == [("upload", 4)] * 50 + [("upload", 8)]
    assert trace.commands.start_ns.notna().all()
    assert noted(trace, words)


@pytest.mark.slow
def test_it_may_exit_with_a_kernel_in_flight(run):
    with record() as block:
        done = run("launch=20")
    assert block.trace.processes.exit_status[1] == done.returncode
    assert (block.trace.calls.name == "clEnqueueNDRangeKernel").sum() == 20


@pytest.mark.parametrize(("room", "words"), [(1000, "not be written"), (300_000, "could not grow")])
def test_a_journal_without_room_gives_a_note(program_path, room, words):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with record() as block:
        done = subprocess.run(
            [program_path, "many=5000", "download"], preexec_fn=limit, capture_output=True
        )
    assert (done.returncode, done.stdout) == (0, b"0\n")
    assert noted(block.trace, words)
    assert block._run.recording.unseen == ("a child process",)


def test_a_temporary_folder_that_is_missing_gives_a_note(run, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with record() as block:
        assert run("await=8").returncode == 0
    assert noted(block.trace, "Set TMPDIR")


@pytest.mark.parametrize(("length", "words"), [(100, "is damaged"), (None, "is missing")])
def test_a_journal_that_is_cut_or_gone_gives_a_note(run, journals, length, words):
    with record() as block:
        run("await=8")
        (journal,) = journals()
        journal.write_bytes(journal.read_bytes()[:length]) if length else journal.unlink()
    assert noted(block.trace, words)


def test_no_damage_crashes_the_reader(run, journals, tmp_path):
    origin = now()
    with record():
        run("await=8 poll=8 upload=8 download")
        whole = journals()[0].read_bytes()
    end, path, chance = now(), tmp_path / "damaged", random.Random(0)
    used = [at for at, byte in enumerate(whole) if byte]
    assert used[-1] > HEADER.itemsize
    refused = 0
    for _ in range(150):
        data = bytearray(whole)
        for at in chance.sample(used, 3):
            data[at + chance.randrange(4)] = chance.randrange(256)
        path.write_bytes(data)
        try:
            journal = read_journal(path, CodeFiles())
        except ValueError:
            refused += 1
            continue
        assert assemble([journal], [], Timebase(origin, end, end, Threads()), 1000)
    assert 0 < refused < 150
