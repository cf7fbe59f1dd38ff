"""Running a series at each point of a grid."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from offload_nb.analysis.comparing.metrics import Metric
from offload_nb.analysis.formatting import numbered
from offload_nb.errors import OptionError
from offload_nb.model import ComparisonData, Variant
from offload_nb.running.failures import Failure
from offload_nb.running.series import Outcome, Params, Plan, Turn, Turns
from offload_nb.views.notebook.progress import Progress

MAX_POINTS = 100_000


@dataclass
class _Point:
    values: Params
    written: Params  # as they are shown and saved
    outcome: Outcome = field(default_factory=Outcome)
    failure: Failure | None = None

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.written.items())

    def variant(self, plan: Plan) -> Variant:
        data, failure = self.outcome.data(replace(plan, label=self.label)), self.failure
        if failure is None and not self.outcome.has_measured_run:
            failure = Failure(KeyboardInterrupt.__name__)
        return Variant(self.label, data, self.written, **(failure.fields if failure else {}))


def sweep_turns(
    plan: Plan,
    axes: Mapping[str, Any],
    metric: str,
    *,
    interleave: bool = False,
    variables: Mapping[str, Any] | None = None,
) -> Turns[tuple[ComparisonData, Outcome]]:
    """Only an interrupt or an exit ends it early. `variables` may name values that print alike."""
    if (work := Metric.parse(metric).work) and getattr(plan, work) is None:
        raise OptionError(
            f"The metric {metric} needs the work that a run does. State it with {work}=, "
            f"or --{work} on the magic."
        )
    points = _points(axes, variables or {})
    if interleave:
        turns = ((row, warmup) for warmup in plan.rounds for row in range(len(points)))
    else:
        turns = ((row, warmup) for row in range(len(points)) for warmup in plan.rounds)
    last, reached, row = Outcome(), 0, 0
    with Progress(len(points) * len(plan.rounds)) as progress:
        try:
            for done, (row, warmup) in enumerate(turns):
                if points[row].failure is None:
                    last.value = None  # it would hold device memory during another point's run
                    last, reached = points[row].outcome, max(reached, row + 1)
                    progress.advance_to(done, points[row].label)
                    yield from _turn(plan, points[row], warmup)
        except BaseException as error:
            last.error = error
    notes: tuple[str, ...] = ()
    if last.error is not None:
        for point in points[:reached]:
            if point.failure is None and len(point.outcome.runs) < len(plan.rounds):
                point.outcome.error = last.error
            if point.outcome is last and not last.has_measured_run:
                point.failure = Failure.of(last.error)
        notes = (f"Interrupted at point {row + 1} of {len(points)}.",)
    variants = tuple(point.variant(plan) for point in points[: max(reached, 1)])
    return ComparisonData(variants, metric, plan.label, notes), last


def _turn(plan: Plan, point: _Point, warmup: bool) -> Turns[None]:
    try:
        yield Turn(plan, point.values, warmup, point.outcome)
    except Exception as error:
        point.failure = Failure.of(error)  # the error itself would keep device memory alive


def _points(axes: Mapping[str, Any], variables: Mapping[str, Any]) -> list[_Point]:
    values = _values(axes)
    written = itertools.product(*(_written(axis, variables) for axis in values))
    return [
        _Point(dict(zip(axes, point, strict=True)), dict(zip(axes, texts, strict=True)))
        for point, texts in zip(itertools.product(*values), written, strict=True)
    ]


def _values(axes: Mapping[str, Any]) -> list[list[Any]]:
    if not isinstance(axes, Mapping) or not axes:
        raise OptionError('A sweep needs values for at least one name, like {"n": [1, 2]}.')
    values = []
    for name, axis in axes.items():
        if isinstance(axis, str | bytes) or not isinstance(axis, Iterable):
            raise OptionError(f"The values of {name} must be a list, like [{axis!r}].")
        values.append(list(itertools.islice(axis, MAX_POINTS + 1)))
        if not values[-1]:
            raise OptionError(f"There are no values for {name}. Give at least one.")
    if math.prod(map(len, values)) > MAX_POINTS:
        raise OptionError(f"This sweep has over {MAX_POINTS:,} points. Give fewer values.")
    return values


def _written(values: list[Any], variables: Mapping[str, Any]) -> list[Any]:
    """The values as `_plain` gives them. Those that print alike go by variable or by number."""
    plain = [_plain(value) for value in values]
    objects = Counter(map(repr, dict(zip(map(id, values), plain, strict=True)).values()))
    public = [name for name in variables if not name.startswith("_")]
    names = {id(variables[name]): name for name in reversed(public)}
    alike = [
        row
        for row, value in enumerate(values)
        if objects[repr(plain[row])] > 1 and not _is_literal(value)
    ]
    numbers = numbered([str(plain[row]) for row in alike])
    for row, text in zip(alike, numbers, strict=True):
        plain[row] = names.get(id(values[row]), text)
    return plain


def _is_literal(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_literal, value))
    return value is None or isinstance(value, bool | int | float | str | np.generic)


def _plain(value: Any) -> Any:
    """A parameter as something that can be saved, and that holds on to no device memory."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, tuple | list):
        return tuple(_plain(item) for item in value)
    for attribute in ("function_name", "__name__", "name"):  # a kernel; a function; a dtype
        if isinstance(name := getattr(value, attribute, None), str):
            return name
    if isinstance(shape := getattr(value, "shape", None), tuple):
        return f"array{shape}"
    return str(value)[:60]
