"""What runs on an engine. Each call makes one run, and returns it saved, or its failure."""

import io
from collections.abc import Callable
from typing import Any, Unpack

from offload_nb import storage
from offload_nb.model import TraceData
from offload_nb.running.device_figures import with_device_figures
from offload_nb.running.failures import Failure
from offload_nb.running.measuring import MeasureOptions, plan_for
from offload_nb.running.record import record
from offload_nb.running.series import Outcome, Plan, run_once


def prepare() -> None:
    """Load the driver and the recorder, so that the engines can then start together."""
    with record(sample=False, children=False):
        pass


def run_function(fn: Callable[[], Any], **options: Unpack[MeasureOptions]) -> bytes | Failure:
    return run_plan(plan_for(fn, 1, 0, options))


def run_plan(plan: Plan) -> bytes | Failure:
    outcome = Outcome()
    try:
        run_once(plan, {}, False, outcome)
    except Exception as error:
        return Failure.of(error)
    file = io.BytesIO()
    storage.write(TraceData(with_device_figures(outcome.runs, measure=False)), file)
    return file.getvalue()
