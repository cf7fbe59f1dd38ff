"""`%%offload_time --px` and `--view NAME`."""

import argparse
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell

from offload_nb.cluster import engine
from offload_nb.cluster.client import HOW_TO_START, run_on_engines
from offload_nb.errors import OptionError
from offload_nb.magics.cell import Cell, Source
from offload_nb.magics.planning import make_plan
from offload_nb.results.merged import MergedTrace
from offload_nb.running.failures import Failure
from offload_nb.running.series import Outcome


def time_on_engines(
    shell: InteractiveShell, flags: argparse.Namespace, source: Source, cell: Cell
) -> tuple[MergedTrace, Outcome]:
    plan = make_plan(shell, flags, cell.run, {})  # a mistake shows here, once, not on every engine
    done = run_on_engines(_view(shell, flags.view), plan, run_on_engine, source=source, flags=flags)
    return MergedTrace(done.merged), Outcome(error=done.interrupt)


def run_on_engine(source: Source, flags: argparse.Namespace) -> bytes | Failure:
    shell = get_ipython()
    assert shell is not None
    return engine.run_plan(make_plan(shell, flags, Cell(shell, source).run, shell.user_ns))


def _view(shell: InteractiveShell, name: str | None) -> Any:
    if name is not None:
        if name not in shell.user_ns:
            raise OptionError(f"--view {name}: there is no such variable. {HOW_TO_START}")
        return shell.user_ns[name]
    magic = shell.find_line_magic("px")
    view = getattr(getattr(magic, "__self__", None), "view", None)
    if view is None:
        raise OptionError(f"--px needs an ipyparallel cluster, and none is active. {HOW_TO_START}")
    return view
