"""A real IPython shell with the extension loaded, and the command line in a real process."""

import os
import subprocess
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.terminal.interactiveshell import TerminalInteractiveShell
from traitlets.config import Config


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    config = Config({"HistoryManager": {"hist_file": ":memory:"}})
    shell = TerminalInteractiveShell.instance(config=config, simple_prompt=True, colors="nocolor")
    shell.run_line_magic("load_ext", "offload_nb")
    yield shell
    shell.run_line_magic("unload_ext", "offload_nb")
    shell.cleanup()
    TerminalInteractiveShell.clear_instance()
    InteractiveShell.clear_instance()


def python(*arguments, stdin=None, cwd=None, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        cwd=cwd,
        env=os.environ | environment,
        timeout=120,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done
