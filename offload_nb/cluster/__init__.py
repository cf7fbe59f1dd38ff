"""Recording on the engines of an ipyparallel view, which does all the transport."""

from collections.abc import Callable
from typing import Any, Unpack

from offload_nb.cluster import engine
from offload_nb.cluster.client import run_on_engines
from offload_nb.results.merged import MergedTrace
from offload_nb.running.measuring import MeasureOptions, plan_for


def measure_on(
    view: Any,
    fn: Callable[[], Any],
    *,
    repeat: int = 5,
    warmup: int = 1,
    **options: Unpack[MeasureOptions],
) -> MergedTrace:
    """Measure `fn()` on every engine of an ipyparallel view at once, and merge the traces.

    It takes the options of `measure`. An engine that fails becomes a row with its error, and an
    interrupt returns the runs that had finished.

    >>> measure_on(client[:], step)
    """
    plan = plan_for(fn, repeat, warmup, options)
    # ipyparallel can send a notebook's function only as an argument of its own, hence the `**`.
    return MergedTrace(run_on_engines(view, plan, engine.run_function, fn=fn, **options).merged)
