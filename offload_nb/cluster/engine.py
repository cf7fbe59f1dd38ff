"""What runs on an engine. Each call makes one run, and returns it in the saved-file format."""

import argparse
import io
from collections.abc import Callable
from typing import Any, Unpack

from IPython.core.getipython import get_ipython

from offload_nb import storage
from offload_nb.magics.cell import Cell, Source
from offload_nb.magics.planning import make_plan
from offload_nb.model import TraceData
from offload_nb.running.measuring import MeasureOptions, plan_for
from offload_nb.running.record import record
from offload_nb.running.series import Outcome, Plan, run_once


def prepare() -> None:
    """Load the driver and the recorder, so that the engines can then start together."""
    with record():
        pass


def run_function(fn: Callable[[], Any], **options: Unpack[MeasureOptions]) -> bytes:
    return _run(plan_for(fn, 1, 0, options))


def run_cell(source: Source, flags: argparse.Namespace) -> bytes:
    shell = get_ipython()
    assert shell is not None
    return _run(make_plan(shell, flags, Cell(shell, source), shell.user_ns))


def _run(plan: Plan) -> bytes:
    outcome = Outcome()
    run_once(plan, {}, False, outcome)
    file = io.BytesIO()
    storage.write(TraceData(tuple(outcome.runs)), file)
    return file.getvalue()
