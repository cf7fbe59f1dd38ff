"""A C program that a recording starts."""

import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

import offload_nb as onb
from offload_nb.views.text.calls import calls_report
from tests.capture.support import launches, noted, record, run_python, work, zeros
from tests.shells import python


def uploads(trace):
    return [size for phase, size in work(trace) if phase == "upload"]


def test_its_calls_commands_and_process_are_in_the_trace(run, program_path, tmp_path):
    with record() as block:
        done = run("upload=4096 launch=3 download")
    block.trace.save(tmp_path / "saved.offload")
    for trace in (block.trace, onb.load(tmp_path / "saved.offload")):
        assert (done.returncode, done.stdout) == (0, "3\n")
        assert work(trace) == [("upload", 4096), ("download", 4096)]
        assert launches(trace).name.tolist() == ["add_one"] * 3
        assert launches(trace).start_ns.notna().all()
        assert set(trace.calls.process) == {1}
        assert trace.calls.query("phase == 'init'").name.iloc[0] == "clGetPlatformIDs"
        own, child = trace.processes.itertuples()
        assert own.pid == os.getpid()
        assert (child.command, child.exit_status) == (
            f"{program_path} upload=4096 launch=3 download",
            0,
        )
        assert child.start_ns <= trace.calls.start_ns.min()
        assert trace.calls.end_ns.max() <= child.end_ns
        assert trace.meta["devices"][0]["platform"]
        assert not noted(trace, "In program")


def test_its_rows_join_those_of_this_process(run, context, recorder):
    with record() as block:
        run("await=8")
        zeros(context, 4)
        run("await=12")
    sized = block.trace.calls.query("phase == 'upload'")
    assert list(zip(sized.process, sized.bytes, strict=True)) == [(1, 8), (0, 16), (2, 12)]
    assert sized.thread.nunique() == 3


def test_a_grandchild_and_what_it_turns_into_are_one_process(program_path):
    with record() as block:
        subprocess.run(f"{program_path} await=8 exec await=12 exit=3; true", shell=True, check=True)
    assert uploads(block.trace) == [8, 12]
    assert block.trace.processes.exit_status.tolist()[1:] == [3]


@pytest.mark.slow
def test_the_same_kernel_of_two_children_is_one_row(run):
    with record() as block:
        run("launch=2 finish")
        run("launch=3 finish")
    assert block.trace.kernels["count"].to_dict() == {"add_one": 5}
    assert block.trace.launches["count"].tolist() == [5]


def test_its_calls_are_listed_under_its_name(run):
    with record() as block:
        run("await=8")
    assert f"8 bytes, program {block.trace.processes.pid[1]}" in calls_report(block.trace._analysis)


def test_run_says_nothing_of_its_own_wait():
    report = python("-m", "offload_nb", "run", "sleep", "0.1").stderr
    assert "No OpenCL calls" in report
    assert "blocked" not in report


def test_children_can_be_left_out(run):
    before = dict(os.environ)
    with record(children=False) as block:
        assert os.environ == before
        run("await=8")
    assert not len(block.trace.calls)


def test_sync_finishes_each_of_its_commands(run):
    with record(sync=True) as block:
        run("many=3 _exit=0")
    assert block.trace.commands.status.tolist() == ["complete"] * 3
    assert (block.trace.calls.name == "clFinish").sum() == 3


def test_max_calls_bounds_its_journal(start, journals):
    with record(max_calls=100) as block:
        start("many=20000 finish pause")
        (journal,) = journals()
        assert journal.stat().st_size < 500_000
    assert len(block.trace.calls) == 101
    assert noted(block.trace, "after 100 calls (max_calls)")


def test_a_long_journal_is_whole(run):
    with record() as block:
        run("many=5000 finish _exit=0")
    assert uploads(block.trace) == [4] * 5000
    assert block.trace.commands.start_ns.notna().all()


def test_journals_are_private_and_are_removed(start, journals, tmp_path):
    with record():
        start("await=8 pause")
        (journal,) = journals()
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (journal.parent, journal)]
    assert modes == [0o700, 0o600]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("layers", [None, "", "the user's"])
def test_the_environment_is_put_back(monkeypatch, layers):
    monkeypatch.delenv("OPENCL_LAYERS", raising=False)
    if layers is not None:
        monkeypatch.setenv("OPENCL_LAYERS", layers)
    before, waitpid = dict(os.environ), os.waitpid
    with onb.record(), onb.record():
        assert os.environ["OPENCL_LAYERS"].count("_layer") == 1
    assert (dict(os.environ), os.waitpid) == (before, waitpid)


@pytest.mark.parametrize("how", ["given", "script", "os.environ"])
def test_a_child_whose_icd_file_is_named_gets_no_extra_driver(monkeypatch, how):
    """ocl-icd 2.3.5 would find no platform."""
    monkeypatch.delenv("OCL_ICD_VENDORS", raising=False)
    monkeypatch.setenv("OCL_ICD_FILENAMES", "theirs")
    with onb.record():
        if how == "os.environ":
            monkeypatch.setenv("OCL_ICD_VENDORS", "/a.icd")
        given = os.environ | {"OCL_ICD_VENDORS": "/a.icd"} if how == "given" else None
        script = "OCL_ICD_VENDORS=/a.icd " * (how == "script") + "printenv OCL_ICD_FILENAMES"
        assert subprocess.check_output(script, shell=True, env=given) == b"theirs\n"


def test_the_program_may_close_our_descriptors():
    code = """
import os, tempfile, offload_nb as onb
with onb.record(): pass
os.closerange(3, 100)
files = [tempfile.TemporaryFile() for _ in range(9)]
with onb.record(): pass
assert not any(os.fstat(file.fileno()).st_size for file in files)
"""
    run_python("-c", code)


def test_it_may_do_so_during_a_recording():
    code = """
import os, subprocess, time, offload_nb as onb
with onb.record():
    child = subprocess.Popen(["sleep", "100"])
    time.sleep(0.1)
    os.closerange(3, 100)
    files = [os.open(os.__file__, os.O_RDONLY) for _ in range(20)]
    child.kill(), child.wait()
assert not any(os.lseek(file, 0, os.SEEK_CUR) for file in files)
"""
    run_python("-c", code)


def test_many_children_leave_the_program_its_descriptors():
    code = """
import resource, subprocess, time, offload_nb as onb
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
with onb.record():
    children = [subprocess.Popen(["cat"], stdin=subprocess.PIPE) for _ in range(50)]
    time.sleep(0.3)
    files = [open("/dev/null") for _ in range(50)]
    for child in children:
        child.communicate()
"""
    run_python("-c", code)


def test_a_debugger_does_not_step_into_the_start_of_a_program():
    entered, tracer = [], sys.gettrace()
    with onb.record():
        sys.settrace(lambda frame, *_: entered.append(frame.f_code.co_filename))
        os.system("true")
        sys.settrace(tracer)
    assert not [file for file in entered if "children" in file]


def test_one_that_outlives_the_recording_stops_and_joins_the_next(start, journals, tmp_path):
    with record() as first:
        child = start("await=8 pause await=12 pause await=16 pause await=20")
    maps, give_up_at = Path(f"/proc/{child.pid}/maps"), time.monotonic() + 30
    while str(tmp_path) in maps.read_text():
        assert time.monotonic() < give_up_at
        time.sleep(0.01)
    child.go_on()
    assert not list(tmp_path.iterdir())
    with record() as second:
        child.go_on()
    with record() as third:
        child.go_on()
        child.wait()
    assert [uploads(block.trace) for block in (first, second, third)] == [[8], [16], [20]]
    assert third.trace.commands.start_ns.notna().all()
    assert first.trace.processes.end_ns.isna()[1]
    assert third.trace.processes.start_ns.isna()[1]
    assert third.trace.processes.exit_status[1] == 0


def test_nested_recordings_each_get_their_part(start):
    with record() as outer:
        child = start("await=8 pause await=12 pause await=16 pause")
        with record() as inner:
            child.go_on()
        child.go_on()
    assert (uploads(outer.trace), uploads(inner.trace)) == ([8, 12, 16], [12])


@pytest.mark.slow
def test_it_says_that_work_groups_cannot_be_traced(run):
    with record(workgroups=True) as block:
        run("launch finish")
    assert noted(block.trace, "cannot be traced in a child process")
