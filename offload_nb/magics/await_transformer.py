"""Making a cell await `%offload_time`, where the timed code has a top-level `await`.

A magic is a plain call, and a kernel's event loop is already running, so the magic cannot run it.
"""

import ast
import asyncio
from collections.abc import Iterator

from IPython.core.interactiveshell import InteractiveShell

from offload_nb.errors import OptionError
from offload_nb.magics import flags

AWAITED = "(awaited) "
"""Begins the line of a magic whose caller awaits what it returns."""


class AwaitTransformer:
    """One of `shell.input_transformers_post`."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell

    def install(self) -> None:
        """In place of the one from before `%reload_ext`."""
        transformers = self._shell.input_transformers_post
        transformers[:] = [*(t for t in transformers if not isinstance(t, AwaitTransformer)), self]

    def __call__(self, lines: list[str]) -> list[str]:
        python = "".join(lines)
        if "'offload_time'" not in python or not (uses_asyncio(self._shell) and loop_runs()):
            return lines
        try:
            calls = [call for call in _magic_calls(ast.parse(python)) if self._awaits(call)]
        except (SyntaxError, ValueError, OptionError):  # IPython, or the magic, will say so
            return lines
        rows = python.encode().splitlines(keepends=True)  # the tree counts bytes
        for call in calls:  # IPython writes each on one line, which has no other
            row, start, line = rows[call.lineno - 1], call.col_offset, call.args[1].col_offset + 1
            parts = row[:start], b"await ", row[start:line], AWAITED.encode(), row[line:]
            rows[call.lineno - 1] = b"".join(parts)
        return [row.decode() for row in rows]

    def _awaits(self, call: ast.Call) -> bool:
        _, line, *body = map(ast.literal_eval, call.args)
        code = body[0] if body else flags.parse(flags.TIME, line)[1]
        if line.startswith(AWAITED) or ("await" not in code and "async" not in code):
            return False
        return self._shell.should_run_async(code, transformed_cell=self._shell.transform_cell(code))


def _magic_calls(node: ast.AST) -> Iterator[ast.Call]:
    """Those that stand where `await` may."""
    match node:
        case ast.FunctionDef() | ast.ClassDef() | ast.Lambda():
            pass
        case ast.Call(
            func=ast.Attribute(attr="run_cell_magic" | "run_line_magic"),
            args=[ast.Constant("offload_time"), ast.Constant(str()), *_],
        ) if node.lineno == node.end_lineno:
            yield node
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _magic_calls(child)


def uses_asyncio(shell: InteractiveShell) -> bool:
    return shell.loop_runner is shell.loop_runner_map["asyncio"][0]


def loop_runs() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False
