"""Top-level `await` in the magic: in a terminal shell, and in a real kernel, whose loop runs."""

import time

import pytest
from IPython.core.error import UsageError
from jupyter_client.manager import start_new_kernel

SLEEPS = "%%offload_time -qv trace\nawait asyncio.sleep(0.15)\nawait asyncio.sleep(0.3)\n'done'"
COSTLIEST = "[int(line) for line in trace.lines.line.dropna()[:2]]"


@pytest.fixture
def run(shell):
    shell.run_cell("import asyncio, os, signal")
    return lambda cell: shell.run_cell(cell, store_history=True)


def test_each_await_gets_the_time_for_which_it_was_suspended(run):
    assert run(SLEEPS).result == "done"
    assert run(COSTLIEST).result == [3, 2]


def test_repeats_and_sweeps_await(run):
    run("seen = []")
    run("%%offload_time -qv swept -r 2 --sweep n=[1,2]\nseen.append(await asyncio.sleep(0, n))")
    assert run("seen, len(swept.table)").result == ([1, 1, 2, 2], 2)


def test_a_coroutine_that_the_cell_only_makes_is_its_value(run):
    run("%%offload_time -q\nawait asyncio.sleep(0)\nmade = asyncio.sleep(0, 7)\nmade")
    assert run("await made").result == 7


def test_an_error_after_an_await_shows_only_the_cell(run, capsys):
    done = run("%%offload_time -q\nawait asyncio.sleep(0)\n1 / 0")
    shown = capsys.readouterr().out
    assert isinstance(done.error_in_exec, ZeroDivisionError)
    assert "----> 3 1 / 0" in shown
    assert "asyncio/" not in shown


def test_an_interrupted_cell_does_not_go_on_under_a_later_one(run):
    done = run(
        "%%offload_time -qv trace\nstate = 'began'\n"
        "asyncio.get_running_loop().call_soon(os.kill, os.getpid(), signal.SIGINT)\n"
        "await asyncio.sleep(0.02)\nstate = 'went on'"
    )
    assert isinstance(done.error_in_exec, KeyboardInterrupt)
    assert run("await asyncio.sleep(0.05)\nstate, len(trace.runs)").result == ("began", 1)


def test_await_is_refused_while_autoawait_is_off(run):
    run("%autoawait off")
    error = run("%offload_time await asyncio.sleep(0)").error_in_exec
    assert isinstance(error, UsageError)
    assert "%autoawait on" in str(error)


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    manager, client = start_new_kernel(startup_timeout=120)
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.slow
def test_in_a_kernel(kernel):
    manager, client = kernel

    def run(cell, on_output=lambda: None):
        seen = {}

        def note(message):
            seen[message["msg_type"]] = message["content"]
            if message["msg_type"] == "stream":
                on_output()

        reply = client.execute_interactive(cell, output_hook=note, timeout=100, stop_on_error=False)
        failure = reply["content"].get("ename"), reply["content"].get("evalue")
        return seen["execute_result"]["data"]["text/plain"] if "execute_result" in seen else failure

    def interrupt():
        time.sleep(0.1)
        manager.interrupt_kernel()

    run("%load_ext offload_nb\n%reload_ext offload_nb\nimport asyncio, time")
    assert (run(SLEEPS), run(COSTLIEST)) == ("'done'", "[3, 2]")
    assert run("trace._analysis.run.recording.threads") == "('MainThread',)"

    run("gate = asyncio.Event()\nasync def later():\n    await gate.wait()\n    return 'é'")
    run("task = asyncio.create_task(later())")
    assert run("%%offload_time -q -r 2 --sweep n=[1,2]\ngate.set()\nawait task") == "'é'"
    assert run("for é in [1]:\n    v = %offload_time -q await asyncio.sleep(0, é + 1)\nv") == "2"
    run("async def f(n):\n    v = %offload_time -q await asyncio.sleep(0, n)\n    return v")
    assert run("await f(5)") == "5"

    assert run("%%offload_time -q\nawait asyncio.sleep(0)\n1 / 0")[0] == "ZeroDivisionError"
    assert "plain function" in run("def g():\n    %offload_time await task\ng()")[1]

    waits = "%%offload_time -qv cut\nprint(flush=True)\nawait asyncio.sleep(600)"
    assert run(waits, interrupt)[0] == "KeyboardInterrupt"
    assert run("len(cut.runs)") == "1"
    checks = "%%offload_time -q --check (print(flush=True), time.sleep(600))\nawait task"
    assert run(checks, interrupt)[0] == "KeyboardInterrupt"
