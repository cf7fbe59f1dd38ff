"""Running code many times: warm-ups and repeats, for the functions and the magics alike."""

import math
import numbers
from collections.abc import Awaitable, Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar, cast

from offload_nb.capture.options import Options
from offload_nb.errors import CheckError, OptionError, describe_error, require_count
from offload_nb.model import Run, TraceData
from offload_nb.running.device_figures import with_device_figures
from offload_nb.running.record import RecordedBlock
from offload_nb.views.notebook.progress import Progress

Params = Mapping[str, Any]
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to run the code. Each callable gets the parameters of the current point of a sweep."""

    body: Callable[[Params], Any]
    options: Options = field(default_factory=Options)
    repeat: int = 1
    warmup: int = 0
    setup: Callable[[Params], Any] | None = None
    check: Callable[[Params, Any], Any] | None = None  # also gets what the body returned
    flops: Callable[[Params], Any] | None = None
    bytes: Callable[[Params], Any] | None = None
    label: str | None = None
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_count("repeat", self.repeat, least=1)
        require_count("warmup", self.warmup, least=0)

    @property
    def rounds(self) -> list[bool]:
        """For each run, whether it is a warm-up."""
        return [True] * self.warmup + [False] * self.repeat


@dataclass
class Outcome:
    """What came of running: kept apart from the error, so that an error loses nothing."""

    runs: list[Run] = field(default_factory=list)
    value: Any = None
    error: BaseException | None = None

    @property
    def has_measured_run(self) -> bool:
        return any(not run.warmup and run.error is None for run in self.runs)

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value

    def data(self, plan: Plan) -> TraceData | None:
        if not self.runs:
            return None
        runs, notes = self.runs, []
        if isinstance(self.error, KeyboardInterrupt) and self.has_measured_run:
            runs = [run for run in runs if run.error is None]
            notes.append(f"Interrupted after {len(runs)} of {len(plan.rounds)} runs.")
        return TraceData(with_device_figures(runs), plan.label, plan.ignore, tuple(notes))


class Turn(NamedTuple):
    """One run to make."""

    plan: Plan
    params: Params
    warmup: bool
    outcome: Outcome


Turns = Generator[Turn, None, T]
"""Says which runs to make, and is thrown their errors, so that it serves async code too."""


def take(turns: Turns[T]) -> T:
    errors: list[BaseException] = []  # a variable would keep a failed run's device memory alive
    while True:
        try:
            turn = turns.throw(errors.pop()) if errors else next(turns)
        except StopIteration as done:
            return cast(T, done.value)
        try:
            run_once(*turn)
        except BaseException as error:
            errors.append(error)


async def take_awaiting(turns: Turns[T], wait_for: Callable[[Any], Awaitable[Any]]) -> T:
    """As `take`, for a body that returns a coroutine."""
    errors: list[BaseException] = []
    while True:
        try:
            plan, params, warmup, outcome = turns.throw(errors.pop()) if errors else next(turns)
        except StopIteration as done:
            return cast(T, done.value)
        try:
            recorder = _set_up(plan, params, outcome)
            try:
                with recorder:
                    outcome.value = await wait_for(plan.body(params))
            finally:
                _keep(recorder, warmup, outcome)
            _check(plan, params, outcome)
        except BaseException as error:
            errors.append(error)


def series_turns(plan: Plan) -> Turns[Outcome]:
    """The warm-ups and the repeats, up to the first that fails."""
    outcome = Outcome()
    with Progress(len(plan.rounds)) as progress:
        try:
            for warmup in plan.rounds:
                yield Turn(plan, {}, warmup, outcome)
                progress.update()
        except BaseException as error:
            outcome.error = error
    return outcome


def run_once(plan: Plan, params: Params, warmup: bool, outcome: Outcome) -> None:
    """Add one run to `outcome`, even if it raises."""
    recorder = _set_up(plan, params, outcome)
    try:
        with recorder:
            outcome.value = plan.body(params)
    finally:
        _keep(recorder, warmup, outcome)
    _check(plan, params, outcome)


def _set_up(plan: Plan, params: Params, outcome: Outcome) -> RecordedBlock:
    outcome.value = None  # freed here, or its release would be timed as part of this run
    if plan.setup is not None:
        _untimed(plan, plan.setup, params)
    return RecordedBlock(plan.options)


def _keep(recorder: RecordedBlock, warmup: bool, outcome: Outcome) -> None:
    if recorder._has_ended:
        outcome.runs.append(replace(recorder._run, warmup=warmup))


def _check(plan: Plan, params: Params, outcome: Outcome) -> None:
    try:
        if plan.check is not None:
            _require_true(_untimed(plan, plan.check, params, outcome.value))
        flops, moved = _amount("flops", plan.flops, params), _amount("bytes", plan.bytes, params)
    except BaseException as error:
        outcome.runs[-1] = replace(outcome.runs[-1], error=describe_error(error))
        raise
    outcome.runs[-1] = replace(outcome.runs[-1], flops=flops, bytes=moved)


def _untimed(plan: Plan, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it and drain the queues that it used, so that the next run does not wait for them."""
    with RecordedBlock(Options(sample=False, children=False, runtimes=plan.options.runtimes)):
        return function(*arguments)


def _require_true(answer: Any) -> None:
    if answer is None:
        raise CheckError("The check gave None. Make it give True for a right result.")
    if not _all_true(answer):
        raise CheckError("The check is false: this run's result is wrong.")


def _all_true(answer: Any) -> bool:
    if hasattr(answer, "base_data"):  # pyopencl's array
        answer = answer.get()
    if getattr(answer, "ndim", 0):  # NumPy's or pandas'
        return _all_true(answer.all())
    if isinstance(answer, list | tuple | Iterator):
        return all(map(_all_true, answer))
    return bool(answer)


def _amount(name: str, source: Callable[[Params], Any] | None, params: Params) -> float | None:
    if source is None:
        return None
    value = source(params)
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise OptionError(f"{name} must come to a number of 0 or more, not {value!r}.")
    return float(value)
