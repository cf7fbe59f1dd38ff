"""`measure` and `sweep`: time a function many times."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict, Unpack

from offload_nb.capture.options import Options
from offload_nb.errors import OptionError
from offload_nb.results.comparison import Comparison
from offload_nb.results.trace import Trace
from offload_nb.running.series import Params, Plan, series_turns, take
from offload_nb.running.sweeping import sweep_turns


class MeasureOptions(TypedDict, total=False):
    setup: Callable[..., Any] | None
    check: Callable[..., Any] | None
    flops: float | Callable[..., float] | None
    bytes: float | Callable[..., float] | None
    label: str | None
    sync: bool
    workgroups: bool | str
    sample: bool
    children: bool
    runtimes: Iterable[str] | None
    max_calls: int
    max_workgroups: int


def measure(
    fn: Callable[[], Any], *, repeat: int = 5, warmup: int = 1, **options: Unpack[MeasureOptions]
) -> Trace:
    """Record `fn()` several times, and keep every run.

    An interrupt returns the runs that had finished. Any other error is raised, with the runs up
    to there as its `trace` attribute.

    Args:
        repeat: How many runs to measure.
        warmup: How many runs to make before those. They are kept, but not counted.
        setup: Called before each run, untimed.
        check: Called after each run, untimed, with what `fn` returned if it takes an argument.
            A false answer fails the run.
        flops, bytes: The work that one run does, or a function that gives it.
        label, sync, workgroups, sample, children, runtimes, max_calls, max_workgroups: As for
            `record`.
    """
    plan = plan_for(fn, repeat, warmup, options)
    outcome = take(series_turns(plan))
    data = outcome.data(plan)
    if isinstance(outcome.error, KeyboardInterrupt) and outcome.has_measured_run:
        print("Interrupted: keeping the runs that had finished.", file=sys.stderr)
    elif outcome.error is not None:
        if data is not None:
            vars(outcome.error).setdefault("trace", Trace(data))
        raise outcome.error
    assert data is not None
    return Trace(data)


def sweep(
    fn: Callable[..., Any],
    params: Mapping[str, Iterable[Any]],
    *,
    metric: str = "wall",
    interleave: bool = False,
    repeat: int = 5,
    warmup: int = 1,
    **options: Unpack[MeasureOptions],
) -> Comparison:
    """Measure `fn(**point)` at every combination of `params`, and rank the points.

    It takes the options of `measure`; `setup`, `check`, `flops` and `bytes` are passed the
    parameters that they name. A point that raises or fails its check is a row with its error, and
    an interrupt returns the points reached.

    Args:
        metric: What to rank by: "wall", "kernel", "kernel:NAME", "region:NAME", or a rate
            such as "kernel_gb_per_s".
        interleave: Take the points' runs in turn, so that drift in the machine hits all alike.
    """
    if interleave not in (True, False):
        raise OptionError(f"interleave must be True or False, not {interleave!r}.")
    plan = plan_for(fn, repeat, warmup, options)
    data, outcome = take(sweep_turns(plan, params, metric, interleave=interleave))
    if isinstance(outcome.error, KeyboardInterrupt):
        print("Interrupted: keeping the points that had finished.", file=sys.stderr)
    elif outcome.error is not None:
        raise outcome.error
    return Comparison(data)


def plan_for(fn: Callable[..., Any], repeat: int, warmup: int, options: MeasureOptions) -> Plan:
    """Check the arguments of `measure`, and give them the form that a series takes."""
    rest: dict[str, Any] = dict(options)
    for name in rest.keys() - MeasureOptions.__annotations__:
        known = ", ".join(["repeat", "warmup", *MeasureOptions.__annotations__])
        raise OptionError(f"There is no option {name!r}. The options are {known}.")
    setup, check, label = (rest.pop(name, None) for name in ("setup", "check", "label"))
    for name, function in {"fn": fn, "setup": setup, "check": check}.items():
        if not callable(function) and (function is not None or name == "fn"):
            raise OptionError(
                f"{name} must be a function, not {type(function).__name__}. "
                "Pass it without calling it, or wrap the call in `lambda:`."
            )
    if inspect.iscoroutinefunction(fn) or inspect.isgeneratorfunction(fn):
        raise OptionError(
            "Calling a generator or `async` function does not run it. Pass a function that does, "
            "like `lambda: list(fn())` or `lambda: asyncio.run(fn())`."
        )
    return Plan(
        body=lambda params: fn(**params),
        repeat=repeat,
        warmup=warmup,
        setup=_hook(setup),
        check=_hook(check),
        flops=_hook(rest.pop("flops", None)),
        bytes=_hook(rest.pop("bytes", None)),
        label=None if label is None else str(label),
        options=Options(**rest),
    )


def _hook(given: Any) -> Callable[..., Any] | None:
    """Wrap a user's function so that it gets only what it asks for."""
    if given is None:
        return None
    if not callable(given):
        return lambda params: given
    try:
        wanted = inspect.signature(given).parameters
    except ValueError:  # some built-in functions have no signature
        return lambda params, *result: given()
    takes_all = any(p.kind is p.VAR_KEYWORD for p in wanted.values())
    required = [
        p
        for p in wanted.values()
        if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]

    def call(params: Params, *result: Any) -> Any:
        named = {name: value for name, value in params.items() if takes_all or name in wanted}
        spare = next((p for p in required if p.name not in named), None)
        if spare is None or not result:
            return given(**named)
        if spare.kind is spare.POSITIONAL_ONLY:
            return given(*result, **named)
        return given(**named, **{spare.name: result[0]})

    return call
