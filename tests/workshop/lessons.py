"""Grading an answer among a lesson's own names. This needs no Jupyter, which GPU nodes may lack."""

import ast
import io
import json
import linecache
import textwrap
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import offload_nb as onb
from offload_nb import workshop

SOLUTIONS = Path(__file__).parents[2] / "notebooks" / "solutions"


@cache
def _lesson(exercise):
    """The code cells before its check, as (tags, source), and the name that the check is given."""
    for path in SOLUTIONS.glob("*.ipynb"):
        cells = []
        for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
            source = "".join(cell["source"])
            _, found, rest = source.partition(f'workshop.check("{exercise}", ')
            if found:
                return cells, rest.partition(")")[0]
            if cell["cell_type"] == "code":
                cells.append((cell["metadata"].get("tags", []), source))
    raise LookupError(exercise)


def cell(exercise, tag):
    return [source for tags, source in _lesson(exercise)[0] if tag in tags][-1]


@cache
def _names(exercise):
    """What the lesson has defined by then. Of what it only measures, nothing is run."""
    names = {}
    for tags, source in _lesson(exercise)[0]:
        code = "\n".join(line for line in source.splitlines() if not line.startswith("%"))
        if tags or (source.startswith("%%") and "cl.Program" not in source):
            continue
        for statement in ast.parse(code).body:
            if _is_set_up(statement):
                exec(ast.unparse(statement), names)
    return names


def _is_set_up(statement):
    if isinstance(statement, ast.Expr):
        return "set_scalar_arg_dtypes" in ast.unparse(statement)
    is_timing = any(word in ast.unparse(statement) for word in ("perf_counter", "advance_numpy"))
    return isinstance(statement, ast.FunctionDef) or not (
        is_timing or isinstance(statement, ast.For)
    )


def answer(exercise, code):
    """`code` is a whole cell, a function's indented body, or replacements in the solution."""
    solution = cell(exercise, "solution")
    if isinstance(code, dict):
        for old, new in code.items():
            assert old in solution
            solution = solution.replace(old, new)
        code = solution
    elif code.startswith("\n "):
        code = solution.splitlines()[0] + textwrap.indent(textwrap.dedent(code), "    ")
    linecache.cache["<answer>"] = (len(code), None, code.splitlines(keepends=True), "<answer>")
    names = dict(_names(exercise))
    exec(compile(code, "<answer>", "exec"), names)
    return names[_lesson(exercise)[1]]


def grade(exercise, value):
    """All that the learner is told."""
    with redirect_stdout(io.StringIO()) as printed:
        try:
            workshop.check(exercise, value)
        except onb.OffloadError as error:
            return str(error)
    return printed.getvalue()
