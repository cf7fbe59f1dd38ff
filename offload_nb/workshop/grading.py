"""Calling a learner's function, and judging what it returns."""

import dis
import textwrap
import traceback
from collections.abc import Iterable, Iterator, ValuesView
from types import FunctionType
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

from offload_nb.errors import OffloadError, describe_error
from offload_nb.model.columns import Column

_DEVICE_MEMORY = (cl.array.Array, cl.MemoryObjectHolder)

# The first text that an error's description holds chooses its hint.
_ERROR_HINTS = {
    "NameError": "Check the spelling, and run the cell that defines that name.",
    "INVALID_WORK_GROUP_SIZE": "The number of work-items must be a multiple of the group's size.",
    "differing dimensions": "A launch's two sizes are tuples of one length, like (512,), (64,).",
    "when processing arg": "A kernel takes a device array's .data, and numbers like np.int32(3).",
    "_new_with_changes": "cl.array.empty_like takes a device array, like x_dev, and no NumPy one.",
    "INVALID_CONTEXT": "A kernel or an array belongs to an older queue. Run all the cells again.",
}


class NotYetError(OffloadError):
    """Something is left to do. A notebook shows the lines of advice, and no traceback."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(lines))

    def _render_traceback_(self) -> list[str]:
        # JupyterLab breaks long lines inside words. A remedy's commands must stay whole, though.
        return [
            textwrap.fill(line, 88, break_long_words=False, break_on_hyphens=False)
            if line.startswith(("Not yet:", "Hint:"))
            else line
            for line in str(self).splitlines()
        ]


def not_yet(problem: str, hint: str) -> NotYetError:
    return NotYetError(f"Not yet: {problem}", f"Hint: {hint}")


def require(condition: object, problem: str, hint: str) -> None:
    if not condition:
        raise not_yet(problem, hint)


def call(function: Any, arguments: dict[str, Any], *, in_place: bool = False) -> object:
    """Call it by position, on copies of the arguments, which it must leave as they were."""
    require(
        callable(function),
        f"this check needs a function, and was given {type(function).__name__}.",
        "Pass the function's name, without calling it.",
    )
    given = {
        name: value.copy() if isinstance(value, np.ndarray | list) else value
        for name, value in arguments.items()
    }
    try:
        result = function(*given.values())
        if isinstance(result, Iterator | ValuesView):  # a generator does its work as it is read
            result = list(result)
    except (Exception, SystemExit) as error:
        raise _explain(error, function, arguments) from error
    for name, value in given.items():
        require(
            in_place or value is arguments[name] or np.array_equal(value, arguments[name]),
            f"the function changed its argument {name}, which the caller still needs.",
            f"Leave {name} as it is, and put the result in an array of its own.",
        )
    return result


def _explain(error: BaseException, function: Any, arguments: dict[str, Any]) -> NotYetError:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    if not frames:
        return not_yet(
            f"the function cannot be called: {error}.",
            f"The check passes {', '.join(arguments)}, in that order.",
        )
    own = [frame for frame in frames if frame.filename == frames[0].filename][-1]
    said = " ".join(describe_error(error).split())
    place = f"in {own.name}, line {own.lineno}" + (f" (`{own.line}`)" if own.line else "")
    shown = ", ".join(f"{name} = {_describe(value)}" for name, value in arguments.items())
    again = f"For the whole traceback, call it in a new cell. The check passed {shown}."
    hint = next((f"{hint} " for text, hint in _ERROR_HINTS.items() if text in said), "")
    return not_yet(f"{place}, your code raised {said}", hint + again)


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"a {value.dtype} array of shape {value.shape}"
    return repr(value)


def ignored_argument(function: object, passed: int) -> str | None:
    """The name of one that the function never reads, among the first so many."""
    if not isinstance(function, FunctionType):
        return None
    code = function.__code__
    read = set(code.co_cellvars)
    for step in dis.get_instructions(code):
        if "LOAD_FAST" in step.opname:  # since Python 3.13, one step may name two variables
            read.update(step.argval if isinstance(step.argval, tuple) else [step.argval])
    names = code.co_varnames[: min(passed, code.co_argcount)]
    return next((name for name in names if name not in read), None)


def as_array(result: object, shape: tuple[int, ...]) -> Column:
    """Numbers on the host, in any container that NumPy reads."""
    require(result is not None, "the function returns nothing.", "End it with a return statement.")
    parts = result if isinstance(result, list | tuple) else [result]
    require(
        not any(isinstance(part, _DEVICE_MEMORY) for part in parts),
        "the result is still on the device.",
        "What you return must be NumPy's: a device array's .get() makes such a copy.",
    )
    wanted = f"Return the result alone: numbers, in the shape {shape}."
    try:
        array = np.asarray(result)
    except (TypeError, ValueError):
        raise not_yet("the parts of the result differ in shape.", wanted) from None
    require(
        array.dtype.kind in "iuf",
        f"the result, of type {type(result).__name__}, is not an array of numbers.",
        "Call it, with parentheses: .get()." if callable(result) else wanted,
    )
    if array.size == np.prod(shape):
        wanted = "No value is missing: only the shape is left to put right."
    elif array.size < np.prod(shape):
        wanted = "Some values are missing. Does the function get through all of its input?"
    problem = f"the result has shape {array.shape}, and should have {shape}."
    require(array.shape == shape, problem, wanted)
    return array


def matches(actual: Column, expected: Column) -> Column:
    """Which values are right. NaN never is."""
    if expected.dtype.kind == "f":
        return np.asarray(np.abs(actual - expected) <= 1e-5 + 1e-4 * np.abs(expected))
    return np.asarray(actual == expected)


def position(actual: Column, candidates: Iterable[Column]) -> int | None:
    """Which of these the result is, if any."""
    return next((i for i, each in enumerate(candidates) if matches(actual, each).all()), None)
