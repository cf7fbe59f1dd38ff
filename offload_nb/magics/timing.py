"""What `%%offload_time` and `%%offload_log` do."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from offload_nb import files, readers
from offload_nb.analysis.comparing.metrics import Metric
from offload_nb.errors import OptionError
from offload_nb.magics import awaiting, planning, recent
from offload_nb.magics.cell import Cell, locate
from offload_nb.magics.flags import LOG, TIME, parse
from offload_nb.magics.parallel import time_on_engines
from offload_nb.results.comparison import Comparison
from offload_nb.results.result import Result
from offload_nb.results.trace import Trace
from offload_nb.running.ranks import Output
from offload_nb.running.series import Outcome, Turns, series_turns
from offload_nb.running.sweeping import sweep_turns


def time_code(
    shell: InteractiveShell,
    line: str,
    body: str | None,
    local_ns: dict[str, Any] | None,
    *,
    awaited: bool,
) -> Turns[Outcome]:
    """Time and show the code. The magic then raises the outcome's error, or returns its value."""
    flags, statement = parse(TIME, line)
    _check_usage(flags, statement, body)
    source = locate(shell, line, statement if body is None else body, is_cell=body is not None)
    names = shell.user_ns if local_ns is None else local_ns
    cell = Cell(shell, source, names)
    if cell.awaits and (flags.px or flags.view):
        raise OptionError(
            "Top-level `await` cannot run on engines. Time it without --px or --view."
        )
    run = _runner(shell, cell, awaited=awaited)
    output = None if flags.save is None else Output(Path(flags.save).expanduser())
    result: Result | None
    if flags.px or flags.view:
        result, outcome = time_on_engines(shell, flags, source, cell)
    else:
        result, outcome = yield from _time_here(shell, flags, run, names)
    if result is not None:
        _deliver(shell, flags, result, is_cell_value=source.ends_cell)
        if output is not None:
            output.write(result.save)
    value = result if flags.output else outcome.value
    return replace(outcome, value=None if cell.silenced else value)


def read_pasted_log(shell: InteractiveShell, line: str, text: str) -> Trace | None:
    flags, rest = parse(LOG, line)
    if rest:
        raise OptionError(
            "Paste the report below the %%offload_log line. For a file, use offload_nb.read_log."
        )
    # The empty first line stands for the magic's, so that line numbers are the editor's.
    data = readers.read_text(f"\n{text}", readers.PASTED)
    trace = Trace(replace(data, label=flags.label))
    _deliver(shell, flags, trace, is_cell_value=True)
    if flags.save is not None:
        trace.save(flags.save)
    return trace if flags.output else None


def _check_usage(flags: argparse.Namespace, statement: str, body: str | None) -> None:
    if body is not None and statement:
        raise OptionError(
            f"{statement!r} is not a flag. Put code below the %%offload_time line, "
            "and quote a value that has spaces."
        )
    if not (statement or body or "").strip():
        raise OptionError("There is nothing to time. Put code below %%offload_time.")
    if flags.metric is not None:
        Metric.parse(flags.metric)
        if not flags.sweep:
            raise OptionError("--metric ranks the points of a sweep. Add --sweep NAME=EXPR.")
    if flags.interleave and not flags.sweep:
        raise OptionError("--interleave takes a sweep's points in turn. Add --sweep NAME=EXPR.")
    if flags.sweep and (flags.px or flags.view):
        raise OptionError("--sweep cannot run on engines. Time each value in a cell of its own.")
    if flags.save is not None:
        files.check_writable(flags.save)


def _runner(shell: InteractiveShell, cell: Cell, *, awaited: bool) -> Callable[[], Any]:
    if awaited:
        return cell.run_async
    if not cell.awaits:
        return cell.run
    run_to_end = awaiting.runner(shell)
    return lambda: run_to_end(cell.run_async())


def _time_here(
    shell: InteractiveShell,
    flags: argparse.Namespace,
    run: Callable[[], Any],
    names: dict[str, Any],
) -> Turns[tuple[Result | None, Outcome]]:
    plan = planning.make_plan(shell, flags, run, names)
    if flags.sweep:
        axes = planning.sweep_axes(shell, flags, names)
        with planning.restoring(names, axes):
            swept, outcome = yield from sweep_turns(
                plan, axes, flags.metric or "wall", interleave=flags.interleave, variables=names
            )
        return Comparison(swept), outcome
    outcome = yield from series_turns(plan)
    data = outcome.data(plan)
    return None if data is None else Trace(data), outcome


def _deliver(
    shell: InteractiveShell, flags: argparse.Namespace, result: Result, *, is_cell_value: bool
) -> None:
    """Hand over the result in the ways that cannot fail. Saving comes after them."""
    recent.remember(result)
    if flags.variable is not None:
        shell.user_ns[flags.variable] = result
        vars(result)["_variable"] = flags.variable
    if not flags.quiet:
        result.show()
    if flags.output and is_cell_value:
        _keep_from_display(shell, result)


def _keep_from_display(shell: InteractiveShell, result: Result) -> None:
    """IPython displays a cell's value; this one is shown already, or is meant not to be."""

    def release() -> None:
        Result._handled = None
        shell.events.unregister("post_execute", release)

    if shell.displayhook.exec_result is not None:
        Result._handled = result
        shell.events.register("post_execute", release)
