import csv
import io
import json
import os
import signal
from pathlib import Path

import pytest

import offload_nb as onb
from offload_nb.cli import main
from tests.shells import python
from tests.synthetic import trace

PROGRAM = """\
import sys, threading
import numpy as np, pyopencl as cl, pyopencl.array as cla
context = cl.create_some_context(interactive=False); queue = cl.CommandQueue(context)
print(__name__, sys.argv[1:])
cla.to_device(queue, np.ones(256, np.float32)).get()
"""
LOG = b"""GFX performance timers with non-zero value (milllsecond,activation counter):
Kernel Execution on Device = 2.5, 4
"""
NO_DEVICE = "import pyopencl as cl; cl.get_platforms = list; from offload_nb.cli import main;"


def command(*arguments, **options):
    return python("-m", "offload_nb", *arguments, **options)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code = main(arguments)
        return code, *capsys.readouterr()

    return call


def test_run_keeps_arguments_output_and_exit_code(tmp_path):
    late = "threading.Timer(0.2, cla.to_device, (queue, np.ones(3))).start()\nsys.exit(7)"
    (tmp_path / "main.py").write_text(PROGRAM + late)
    flags = ["--calls", "--save", "t-{rank}.offload", "--html", "t.html"]
    done = command("run", *flags, "main.py", "--save", "-m", "x", cwd=tmp_path, PMI_RANK="3")
    assert (done.returncode, done.stdout) == (7, "__main__ ['--save', '-m', 'x']\n")
    saved = onb.load(tmp_path / "t-3.offload")
    assert list(saved.transfers.bytes) == [1024, 1024, 24]
    assert saved.label == "rank 3"
    assert saved.verdict in done.stderr
    assert "main.py:5" in done.stderr
    assert (tmp_path / "t.html").stat().st_size > 0


def test_run_module_reports_after_an_exception(tmp_path):
    (tmp_path / "job.py").write_text(f"{PROGRAM}1 / 0")
    done = command("run", "-m", "job", "-v", "--", "b", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "__main__ ['-v', '--', 'b']\n")
    traceback, _, report = done.stderr.partition("ZeroDivisionError")
    assert traceback.count("File ") == 1
    assert "Wall " in report


@pytest.mark.parametrize("program", [["main.py"], ["-m", "main"], ["."]])
def test_run_is_like_python_to_the_very_end(tmp_path, program):
    source = """\
import atexit, os, pickle, sys
class State: pass
atexit.register(lambda: print(len(pickle.dumps(State())) > 0, file=sys.stderr))
os.chdir("/")
open(__file__).close()
sys.stdout.close()
"""
    (tmp_path / ("__main__.py" if program == ["."] else "main.py")).write_text(source)
    done = command("run", *program, cwd=tmp_path)
    assert (done.returncode, done.stderr.splitlines()[0]) == (0, "True")


def test_run_leaves_an_executable_its_streams_and_status(tmp_path):
    script = 'cat; echo "$0 $1"; echo complaint >&2; exit 7'
    done = command(
        "run", "--save", "t", "sh", "-c", script, "a b", "-m", stdin=b"in ", cwd=tmp_path
    )
    assert (done.returncode, done.stdout) == (7, "in a b -m\n")
    assert done.stderr.startswith("complaint\n")
    assert onb.load(tmp_path / "t").label == "sh"


@pytest.mark.parametrize(
    "send",
    ["os.kill(os.getpid(), SIGTERM)", "signal.pthread_kill(threading.get_ident(), SIGTERM)"],
    ids=["to the process", "taken by another thread"],
)
def test_run_passes_a_signal_on_and_reports_before_it_dies_of_it(tmp_path, send):
    os.mkfifo(tmp_path / "started")
    source = f"""\
import os, signal, threading, time
from signal import SIGTERM
from offload_nb.cli import main
def terminate():
    open("started").read()
    time.sleep(0.2)  # for the main thread to begin its wait
    {send}
threading.Thread(target=terminate).start()
raise SystemExit(main(["run", "sh", "-c", ": > started; exec sleep 30"]))
"""
    done = python("-c", source, cwd=tmp_path)
    assert done.returncode == -signal.SIGTERM
    assert "Wall" in done.stderr


@pytest.mark.parametrize(
    ("setting", "field"),
    [("pthread_sigmask(SIG_BLOCK, [SIGCHLD])", "SigBlk"), ("signal(SIGCHLD, SIG_IGN)", "SigIgn")],
    ids=["blocked", "ignored"],
)
def test_run_ends_and_the_program_inherits_sigchld_as_it_was(setting, field):
    program = ["grep", field, "/proc/self/status"]
    source = f"""\
from signal import *
{setting}
from offload_nb.cli import main
raise SystemExit(main(["run", *{program}]))
"""
    done = python("-c", source)
    assert done.returncode == 0
    assert int(done.stdout.split()[1], 16) >> (signal.SIGCHLD - 1) & 1


def test_run_interrupted_exits_as_a_shell_expects(tmp_path):
    (tmp_path / "main.py").write_text("raise KeyboardInterrupt")
    assert command("run", tmp_path / "main.py").returncode == 128 + signal.SIGINT


@pytest.mark.parametrize(("value", "shown"), [("1", True), ("0", False), ("", False)])
def test_show_time(value, shown):
    done = python("-c", f"import offload_nb\n{PROGRAM}", OFFLOAD_NB_SHOW_TIME=value)
    assert done.returncode == 0
    assert ("Buffer Writing" in done.stderr) == shown


def test_report_reads_a_log_or_a_trace_from_stdin(tmp_path):
    trace(2.5).save(tmp_path / "t")
    for content in (LOG, (tmp_path / "t").read_bytes()):
        summary = json.loads(command("report", "-", "--json", stdin=content).stdout)
        assert {row["phase"]: row["busy_ms"] for row in summary["phases"]}["kernel"] == 2.5


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "\t=a", " =a"])
def test_csv_cells_are_never_formulas(cli, name):
    trace(2, name=name).save("t")
    for table, column in (("kernels", "kernel"), ("commands", "name")):
        (row,) = csv.DictReader(io.StringIO(cli("report", "t", "--csv", table)[1]))
        assert row[column] == f"'{name}"


def test_report_exports_and_merges(cli):
    trace(2).save("a")
    trace(9).save("b")
    assert cli("report", "a", "--perfetto", "a.json") == (0, f"{trace(2)}\n", "")
    assert onb.read_log("a.json").phases.busy_ms["kernel"] == 2
    assert "b is the straggler" in cli("report", "a", "b")[1]
    assert len(cli("report", "a", "b", "--csv", "table")[1].splitlines()) == 3


@pytest.mark.parametrize(("limit", "code"), [("19", 1), ("21%", 0)])
def test_compare_fails_over_the_limit(cli, limit, code):
    trace(9).save("a")
    trace(11).save("b")
    assert cli("compare", "a", "b", "--fail-over", limit)[0] == code
    assert cli("compare", "b", "a", "--fail-over", limit)[0] == 0


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("report gone", "No such file"),
        ("report .", "directory"),
        ("report t --csv nope", "phases"),
        ("report t t --perfetto p", "one trace"),
        ("report t --html no/page", "no folder"),
        ("compare t t --fail-over nan", "percentage"),
        ("compare t t --metric speed", "kernel:NAME"),
        ("run", "SCRIPT"),
        ("run gone.py", "gone.py"),
        ("run t.c", "Compile it"),
        ("run t", "chmod"),
        ("run ./broken", "#! line"),
        ("run --no-children true", "child process"),
        ("run --save no/t true", "no folder"),
        ("report t --html t", "would be lost"),
        ("lab t", "another folder"),
    ],
)
def test_user_errors_are_one_line_and_exit_2(cli, line, said):
    trace(1).save("t")
    Path("t.c").touch()
    Path("broken").touch(0o755)
    Path("broken").write_text("#!/no/such/shell\n")
    code, _, error = cli(*line.split())
    assert (code, len(error.splitlines())) == (2, 1)
    assert said in error


def test_demo(cli):
    code, report, _ = cli("demo")
    assert code == 0
    assert all(phase in report for phase in ("upload", "kernel", "download"))


def test_doctor(cli):
    code, said, _ = cli("doctor")
    assert code == 0
    assert "ok   recorder" in said
    assert "FAIL" not in said


@pytest.mark.parametrize("name", ["demo", "doctor"])
def test_without_a_device_it_says_how_to_get_one(name):
    done = python("-c", f"{NO_DEVICE} raise SystemExit(main(['{name}']))", CUDA_VISIBLE_DEVICES="")
    assert done.returncode != 0
    assert "cpu" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_lab_never_overwrites_a_learners_work(cli, tmp_path):
    assert cli("lab", "class", "--no-open")[0] == 0
    tour = tmp_path / "class" / "tour.ipynb"
    assert "%%offload_time" in tour.read_text()
    tour.write_text("my work")
    assert "Copied 0 files" in cli("lab", "class", "--no-open")[1]
    assert tour.read_text() == "my work"


def test_a_report_prints_in_an_ascii_locale():
    log = Path(__file__).with_name("readers") / "logs" / "h_time.txt"
    done = python("-m", "offload_nb", "report", log, PYTHONIOENCODING="ascii")
    assert (done.returncode, done.stderr) == (0, "")
    assert "\\" in done.stdout
