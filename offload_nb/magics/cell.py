"""Compiling the user's code so that it runs, and fails, as it would without the magic."""

import ast
import difflib
import inspect
import io
import itertools
import linecache
import tokenize
from dataclasses import dataclass
from types import CodeType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from offload_nb.capture.host.awaits import followed
from offload_nb.capture.sites import name_cell

Namespace = dict[str, Any]

_MAGIC_CALL = frozenset({"get_ipython", "run_line_magic"})  # what IPython turns a line magic into


@dataclass(frozen=True)
class Source:
    """The code to time, and where it stands in the editor."""

    code: str
    cell: str  # the whole text of the cell
    number: int  # the 7 of In[7]
    lines_before: int
    is_whole_cell: bool
    ends_cell: bool  # the magic's value is the cell's value


def locate(shell: InteractiveShell, line: str, code: str, *, is_cell: bool) -> Source:
    running = shell.displayhook.exec_result
    cell = (running.info.raw_cell if running else None) or ""
    number = (running.execution_count if running else None) or shell.execution_count
    before = _find_body(cell, code) if is_cell else _find_statement(cell, code)
    if before is None:  # called from a function or a script: there is only what we were given
        cell = f"%%offload_time {line}\n{code}" if is_cell else f"%offload_time {line}"
        return Source(code, cell, number, int(is_cell), is_whole_cell=False, ends_cell=False)
    last = cell.rstrip().split("\n")[before:]
    ends_cell = is_cell or (len(last) == 1 and last[0].lstrip().startswith("%"))
    return Source(code, cell, number, before, is_cell, ends_cell)


def _find_body(cell: str, body: str) -> int | None:
    lines, tail = cell.rstrip().split("\n"), body.rstrip().split("\n")
    before = len(lines) - len(tail)
    return before if before > 0 and "%%offload_time" in lines[before - 1] else None


def _find_statement(cell: str, statement: str) -> int | None:
    matches = [
        before
        for before, text in enumerate(cell.split("\n"))
        if "%offload_time" in text and text.rstrip().endswith(statement)
    ]
    if len(matches) > 1:  # the same statement twice: take the one that IPython is running
        frame = inspect.currentframe()
        while frame is not None and not _MAGIC_CALL.issubset(frame.f_code.co_names):
            frame = frame.f_back
        running = frame.f_lineno - 1 if frame is not None else 0
        return min(matches, key=lambda before: abs(before - running))
    return matches[0] if matches else None


class Cell:
    """Compiled code that keeps its assignments and returns its last expression."""

    def __init__(
        self, shell: InteractiveShell, source: Source, local_ns: dict[str, Any] | None = None
    ) -> None:
        self._globals = shell.user_global_ns
        self._locals = shell.user_ns if local_ns is None else local_ns
        python = shell.transform_cell(source.code)
        blank = source.code[: len(source.code) - len(source.code.lstrip())].count("\n")
        python = "\n" * (source.lines_before + blank) + python
        filename = _register(shell, source)

        tree = shell.compile.ast_parse(python, filename)
        _restore_lines(tree, python, "\n" * source.lines_before + source.code)
        tree = shell.transform_ast(tree)
        self._last: CodeType | None = None
        if tree.body and isinstance(last := tree.body[-1], ast.Expr):
            tree.body.pop()
            self._last = _compile(shell, ast.Expression(last.value), filename, "eval")
        self._body = _compile(shell, tree, filename, "exec")
        self.silenced = _ends_with_semicolon(python)
        self._codes = [self._body] if self._last is None else [self._body, self._last]
        self.awaits = any(code.co_flags & inspect.CO_COROUTINE for code in self._codes)

    def run(self) -> Any:
        with Scope(self._codes, self._globals, self._locals) as namespaces:
            exec(self._body, *namespaces)
            return None if self._last is None else eval(self._last, *namespaces)

    async def run_async(self) -> Any:
        with Scope(self._codes, self._globals, self._locals) as namespaces:
            for code in self._codes:
                value = eval(code, *namespaces)
                if code.co_flags & inspect.CO_COROUTINE:
                    value = await followed(value)
        return value


class Scope:
    """The globals and the locals to run code with, so that a comprehension sees the locals too."""

    def __init__(self, codes: list[CodeType], globals_: Namespace, locals_: Namespace) -> None:
        self._globals, self._locals = globals_, locals_
        self._before: Namespace | None = None
        constants = (constant for code in codes for constant in code.co_consts)
        if locals_ is not globals_ and any(isinstance(c, CodeType) for c in constants):
            self._before = {**globals_, **locals_}
            self._globals = dict(self._before)

    def __enter__(self) -> tuple[Namespace, Namespace]:
        return self._globals, self._locals if self._before is None else self._globals

    def __exit__(self, *exception: object) -> None:
        if (before := self._before) is not None:
            for name, value in self._globals.items():
                if name not in before or before[name] is not value:
                    self._locals[name] = value


def _ends_with_semicolon(python: str) -> bool:
    blank = {tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.ENDMARKER}
    tokens = tokenize.generate_tokens(io.StringIO(python).readline)
    return [token.string for token in tokens if token.type not in blank][-1:] == [";"]


def _restore_lines(tree: ast.AST, python: str, typed: str) -> None:
    """IPython joins the lines of a continued `!command` or magic, which moves all that follows."""
    if "\\\n" not in typed:
        return
    compiled_lines, typed_lines = python.split("\n"), typed.split("\n")
    moved_by = [0] * (len(compiled_lines) + 1)
    matcher = difflib.SequenceMatcher(None, compiled_lines, typed_lines, autojunk=False)
    for _, start, stop, typed_start, _ in matcher.get_opcodes():
        moved_by[start + 1 : stop + 1] = [typed_start - start] * (stop - start)
    moved_by = list(itertools.accumulate(moved_by, max))  # a statement never ends before it starts
    for node in ast.walk(tree):
        for attribute in ("lineno", "end_lineno"):
            if (line := getattr(node, attribute, None)) is not None:
                setattr(node, attribute, line + moved_by[min(line, len(compiled_lines))])


def _register(shell: InteractiveShell, source: Source) -> str:
    """A file name under which tracebacks and traces show the cell as the editor does."""
    # A kernel names a cell after its raw text. Sharing the name makes IPython's own frame show
    # the magic's line too, in place of a long call of run_cell_magic.
    identity = source.cell if source.is_whole_cell else f"{source.cell}\n{source.code}"
    filename: str = shell.compile.cache(source.cell, source.number, raw_code=identity)
    lines = [f"{text}\n" for text in source.cell.split("\n")]
    linecache.cache[filename] = (len(source.cell), None, lines, filename)
    name_cell(filename, f"In[{source.number}]", source.cell)
    return filename


def _compile(shell: InteractiveShell, tree: Any, filename: str, mode: str) -> CodeType:
    with shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
        code: CodeType = shell.compile(tree, filename, mode)
    return code
