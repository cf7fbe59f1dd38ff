"""The magics, in a real terminal shell. tests/browser covers the notebook."""

import pytest
from IPython.core.error import UsageError

import offload_nb as onb
from offload_nb.capture import Session
from offload_nb.magics import flags, recent
from tests.shells import python

UPLOAD_AND_BACK = "a = cla.to_device(queue, x)\ny = (a * a).get()"


@pytest.fixture
def run(shell, queue):
    """Run a cell as the user does, with a queue that was made earlier without profiling."""
    shell.user_ns["queue"] = queue
    shell.run_cell("import numpy as np, pyopencl as cl, pyopencl.array as cla")
    shell.run_cell("x = np.arange(1024, dtype=np.float32)")
    return lambda cell: shell.run_cell(cell, store_history=True)


@pytest.fixture
def ns(shell):
    return shell.user_ns


def test_cell_is_recorded_and_keeps_its_assignments(run, ns, capsys):
    done = run(f"%%offload_time -v trace --label 'my cell'\n{UPLOAD_AND_BACK}\ny[3]")
    trace = ns["trace"]
    assert done.result == 9
    assert trace.label == "my cell"
    assert list(trace.commands.phase) == ["upload", "kernel", "download"]
    assert list(trace.commands.line) == [2, 3, 3]
    assert set(trace.commands.file) == {f"In[{done.execution_count}]"}
    assert str(trace) in capsys.readouterr().out
    assert onb.history()[-1] is trace


def test_lines_count_as_the_editor_shows_them(run, ns):
    run(f"\n%%offload_time -qv trace\n\n\n{UPLOAD_AND_BACK}")
    lines = ns["trace"].lines.dropna(subset="line").set_index("line").source
    assert lines.to_dict() == dict(zip([5, 6], UPLOAD_AND_BACK.split("\n"), strict=True))


def test_continued_shell_command_does_not_move_later_lines(run, ns):
    run(f"%%offload_time -qv trace\nsaid = !echo a \\\n  b\n{UPLOAD_AND_BACK}")
    assert (ns["said"], list(ns["trace"].commands.line)) == (["a b"], [4, 5, 5])


def test_line_magic_runs_the_statement_as_typed(run, ns):
    run("z = 1\n%offload_time -q -v trace s = '{z}  $z' ; a = cla.to_device(queue, x)")
    assert ns["s"] == "{z}  $z"
    assert list(ns["trace"].commands.line) == [2]


def test_same_statement_twice_gets_each_its_line(run, ns):
    line = "t = %offload_time -oq cla.to_device(queue, x)"
    run(f"{line}\nfirst = t\n{line}")
    assert [list(ns[name].commands.line) for name in ("first", "t")] == [[1], [3]]


def test_line_magic_sees_a_functions_locals(run):
    assert run("def f(n):\n    v = %offload_time -q n + 1\n    return v\nf(4)").result == 5


@pytest.mark.parametrize("cell", ["%%offload_time -q\n5;", "%%offload_time -qo\n5; # hush"])
def test_semicolon_silences_the_value(run, cell):
    done = run(cell)
    assert (done.success, done.result) == (True, None)


@pytest.mark.parametrize(("flag", "reports"), [("-o", 1), ("-o -q", 0)])
def test_returned_trace_is_not_reported_twice(run, shell, capsys, flag, reports):
    shell.display_formatter.ipython_display_formatter.enabled = True  # off in IPython 7's terminal
    trace = run(f"%%offload_time {flag}\n{UPLOAD_AND_BACK}").result
    assert capsys.readouterr().out.count(trace.verdict) == reports
    run("_")
    assert trace.verdict in capsys.readouterr().out


def test_nested_magics_work(run, ns):
    run("%load_ext pyopencl.ipython_ext\nctx = queue.context")
    kernel = "// it's C\nkernel void one(global int *a) { a[0] = 1; }"
    assert run(f"%%offload_time -qv trace\n%%cl_kernel\n{kernel}").success
    assert ns["trace"].phases.wall_ms["compile"] > 0
    assert run("%%offload_time -q\nwhere = %pwd\nsaid = !echo hi").success
    assert ns["said"] == ["hi"]


def test_cell_without_opencl_says_so_in_one_line(run, ns, capsys):
    run("%%offload_time -v trace\nn = sum(range(1000))")
    (line,) = capsys.readouterr().out.splitlines()
    assert "OpenCL" in line
    assert ns["trace"].phases.wall_ms["host"] == ns["trace"].wall_ms


@pytest.mark.parametrize("error", ["ZeroDivisionError", "KeyboardInterrupt"])
def test_error_is_reraised_with_the_cells_lines_and_a_partial_trace(run, ns, capsys, error):
    done = run(f"%%offload_time -v trace\na = cla.to_device(queue, x)\nraise {error}('oh')")
    shown = capsys.readouterr().out
    assert type(done.error_in_exec).__name__ == error
    assert f"----> 3 raise {error}('oh')" in shown
    assert "offload_nb" not in shown[shown.index("Traceback") :]
    assert list(ns["trace"].commands.phase) == ["upload"]
    run("cla.to_device(queue, x)")
    assert len(ns["trace"].commands) == 1


def test_syntax_error_names_the_editors_line(run):
    error = run("%%offload_time\nx = 1\ny = (").error_in_exec
    assert isinstance(error, SyntaxError)
    assert error.lineno == 3


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("%%offload_time --px\nawait f()", "cannot run on engines"),
        ("%offload_time -q", "nothing to time"),
        ("%%offload_time x = 1\nran = 1", "not a flag"),
        ("%%offload_time --nope\nran = 1", "%%offload_time?"),
        ("%%offload_time -r 0\nran = 1", "1 or more"),
        ("%%offload_time -v 3d\nran = 1", "variable"),
        ("%%offload_time --ignore nope\nran = 1", "round-trip"),
        ("%%offload_time --check 'a b'\nran = 1", "must be Python"),
        ("%%offload_time --label 'open\nran = 1", "never closed"),
        ("%%offload_time --sweep n\nran = 1", "NAME=EXPR"),
        ("%%offload_time --sweep n=3\nran = 1", "must be a list"),
        ("%%offload_time --sweep n=nope\nran = 1", "NameError"),
        ("%%offload_time --sweep n=[1] --metric speed\nran = 1", "kernel:NAME"),
        ("%%offload_time --metric kernel\nran = 1", "--sweep"),
        ("%%offload_time --save no/such/folder/t\nran = 1", "no folder"),
        ("%%offload_time --px\nran = 1", "Cluster"),
        ("%%offload_log\nnot a report", "nvprof"),
        ("%offload_auto maybe", "on"),
    ],
)
def test_misuse_is_refused_before_anything_runs(run, ns, cell, said):
    error = run(cell).error_in_exec
    assert isinstance(error, UsageError)
    assert said in str(error)
    assert "ran" not in ns


@pytest.mark.parametrize(
    ("line", "expected", "statement"),
    [
        ("--sweep n=[1, 2] f(n)", {"sweep": [("n", "[1, 2]")]}, "f(n)"),
        ("--sweep \"s=['a b', 'c']\"", {"sweep": [("s", "['a b', 'c']")]}, ""),
        ("--check np.allclose(a, b)  # why", {"check": "np.allclose(a, b)"}, ""),
        ("--label=\"it's\" -r3 -qv t 'a  b'", {"label": "it's", "repeat": 3}, "'a  b'"),
        ("--label it's -q", {"label": "it's", "quiet": True}, ""),
        ("-q -- -x", {"quiet": True}, "-x"),
    ],
)
def test_flags_need_no_quotes_inside_brackets(line, expected, statement):
    parsed, rest = flags.parse(flags.TIME, line)
    assert {name: getattr(parsed, name) for name in expected} == expected
    assert rest == statement


def test_repeats_share_the_namespace_with_setup_and_check(run, ns):
    ns["log"] = []
    line = "-r 3 -w 1 -qv t --setup log.append('s') --check (log.append('c') or True) --flops 2e6"
    run(f"%%offload_time {line}\nlog.append('r')")
    assert "".join(ns["log"]) == "src" * 4
    assert list(ns["t"].runs.warmup) == [True, False, False, False]


def test_false_check_fails_the_run_and_keeps_the_trace(run, ns):
    done = run("%%offload_time -qv t -r 3 --check n==2\nn = 1")
    assert "check is false" in str(done.error_in_exec)
    assert "check is false" in ns["t"].runs.error[0]


def test_sweep_is_a_product_and_restores_its_names(run, ns):
    ns["n"] = "mine"
    run("%%offload_time -qv c --sweep n=[1, 0] --sweep k=range(2)\nk / n")
    table = ns["c"].table
    assert list(zip(table.param_n, table.param_k, strict=True)) == [(1, 0), (1, 1), (0, 0), (0, 1)]
    assert list(table.error.notna()) == [False, False, True, True]
    assert (ns["n"], "k" in ns) == ("mine", False)


def test_interrupted_sweep_keeps_finished_points(run, ns):
    done = run("%%offload_time -qv c --sweep n=range(5)\nif n == 2: raise KeyboardInterrupt")
    assert isinstance(done.error_in_exec, KeyboardInterrupt)
    assert [trace is None for trace in ns["c"].traces] == [False, False, True]


def test_save_and_ignore(run, ns, tmp_path):
    cell = "for _ in range(3): cl.Program(queue.context, 'kernel void f() {}').build()"
    run(f"%%offload_time -qv plain\n{cell}")
    run(f"%%offload_time -q --ignore rebuilt-program --save '{tmp_path}/a b.offload'\n{cell}")
    assert "rebuilt-program" in set(ns["plain"].findings.rule)
    assert "rebuilt-program" not in set(onb.load(tmp_path / "a b.offload").findings.rule)


def test_auto_reports_only_cells_that_used_opencl_and_each_once(run, capsys):
    run("%offload_auto on")
    counts = []
    cells = ["n = 1", UPLOAD_AND_BACK, f"%%offload_time\n{UPLOAD_AND_BACK}", "%offload_auto off"]
    for cell in [*cells, UPLOAD_AND_BACK]:
        assert run(cell).success
        counts.append(capsys.readouterr().out.count("Wall "))
    assert counts == [0, 1, 1, 0, 0]


def test_auto_keeps_the_trace_when_its_final_wait_is_interrupted(run, monkeypatch, capsys):
    stop = Session.stop

    def interrupted_stop(session, drain):
        stop(session, drain=False)
        raise KeyboardInterrupt

    run("%offload_auto on")
    monkeypatch.setattr(Session, "stop", interrupted_stop)
    done = run(UPLOAD_AND_BACK)
    shown = capsys.readouterr().out
    assert isinstance(done.error_in_exec, KeyboardInterrupt)
    assert onb.history()[-1].verdict in shown
    assert "offload_nb" not in shown


def test_pasted_log(run):
    log = (
        "GFX performance timers with non-zero value (milllsecond,activation counter):\n"
        "Kernel Execution on Device = 2.5, 4\n"
    )
    trace = run(f"%%offload_log -o --label pasted\n{log}").result
    assert (trace.label, trace.phases.busy_ms["kernel"]) == ("pasted", 2.5)


def test_history_is_bounded(run):
    for i in range(recent.MAX_TRACES + 3):
        run(f"%offload_time -q --label {i} pass")
    assert [int(trace.label) for trace in onb.history()] == list(range(3, recent.MAX_TRACES + 3))


def test_loading_is_silent_and_imports_nothing_heavy(tmp_path):
    code = (
        "import sys; get_ipython().run_line_magic('load_ext', 'offload_nb');"
        "print([m for m in ('pandas', 'bokeh', 'pyopencl') if m in sys.modules])"
    )
    done = python("-m", "IPython", "--no-term-title", "-c", code, IPYTHONDIR=str(tmp_path))
    assert (done.stdout.strip(), done.stderr) == ("[]", "")


def test_syntax_error_shows_no_frames(run, capsys):
    run("%%offload_time\ny = (")
    shown = capsys.readouterr().out
    assert "y = (" in shown
    assert "interactiveshell" not in shown
    assert "Traceback" not in shown
    run("compile('(', 'other.py', 'exec')")
    assert "Traceback" in capsys.readouterr().out


def test_comprehension_sees_a_functions_locals(run):
    line = "%offload_time -q --check all(n for _ in 'a') m = 1; sum(n * i + m for i in range(3))"
    assert run(f"def f(n):\n    v = {line}\n    return v\nf(4), 'm' in globals()").result == (
        15,
        False,
    )


def test_stop_iteration_from_the_cell_stays_one(run):
    assert type(run("%%offload_time -q\nnext(iter([]))").error_in_exec) is StopIteration
