"""`offload-nb run`."""

import argparse
import builtins
import importlib.util
import os
import re
import runpy
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from offload_nb.cli import complain, executable
from offload_nb.errors import OffloadError, OptionError
from offload_nb.files import check_distinct, check_writable
from offload_nb.model import Samples, TraceData
from offload_nb.running import ranks
from offload_nb.running.record import RecordedBlock, record
from offload_nb.running.until_exit import UntilExit
from offload_nb.tracebacks import users_frames

if TYPE_CHECKING:
    from offload_nb.results.trace import Trace

# What `python -m` calls. runpy's public functions take `__main__` away when the program's body
# ends, though its threads and exit handlers may still need it, as to pickle a checkpoint.
_run_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


def main(options: argparse.Namespace) -> int:
    command = options.script[1:] if options.script[:1] == ["--"] else options.script
    if options.module:
        return _run_here(_module(options.module + options.script), options)
    if not command:
        raise OptionError("Name the program to run: offload-nb run PROGRAM, SCRIPT or -m MODULE.")
    if path := executable.find(command[0]):
        return _run_as_child(path, command, options)
    return _run_here(_script(command), options)


def _prepare(
    program: str, options: argparse.Namespace
) -> tuple[RecordedBlock, Callable[["Trace"], None]]:
    save, html = _output_path(options.save), _output_path(options.html)
    check_distinct([save, html], inputs=[program])
    report = partial(
        _report,
        calls=options.calls,
        save=None if save is None else ranks.Output(save, _label_of_trace),
        html=None if html is None else ranks.Output(html, _label_of_page),
    )
    recorder = record(
        label=Path(program).name if ranks.rank() is None else f"rank {ranks.rank()}",
        sync=options.sync,
        workgroups=options.workgroups,
        sample=options.sample,
        children=options.children,
        runtimes=options.runtimes,
    )
    return recorder, report


def _run_as_child(path: str, command: list[str], options: argparse.Namespace) -> int:
    if not options.children:
        raise OptionError(f"{command[0]!r} runs as a child process, so leave out --no-children.")
    options.sample = True  # only we are sampled, which is how the ledger learns of our wait
    recorder, report = _prepare(path, options)
    with recorder:
        status = executable.run(path, command)
    report(recorder.trace if len(recorder._run.recording.calls) else _without_samples(recorder))
    return executable.exit_as(status)


def _without_samples(recorder: RecordedBlock) -> "Trace":
    """With no call to follow, they would only describe our own wait."""
    from offload_nb.results.trace import Trace

    run = replace(recorder._run, recording=replace(recorder._run.recording, samples=Samples()))
    return Trace(TraceData((run,), recorder._label))


def _run_here(start: Callable[[], None], options: argparse.Namespace) -> int:
    recorder, report = _prepare(sys.argv[0], options)
    recording = UntilExit(recorder, report)
    try:
        start()
    except (Exception, KeyboardInterrupt) as error:
        recording.error = error.with_traceback(users_frames(error.__traceback__))
        sys.excepthook(type(error), error, error.__traceback__)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _script(command: list[str]) -> Callable[[], None]:
    path = Path(command[0]).absolute()
    if not os.access(path / "__main__.py" if path.is_dir() else path, os.R_OK):
        raise OptionError(f"Cannot read {command[0]!r}, here or on PATH. Check its name.")
    if path.is_dir():
        _pose_as(command, path)
        return partial(_run_as_main, "__main__", alter_argv=False)
    names = vars(_pose_as(command, path.resolve().parent))
    names.update(__file__=str(path), __cached__=None)
    return lambda: exec(compile(path.read_bytes(), path, "exec"), names)


def _module(command: list[str]) -> Callable[[], None]:
    _pose_as(command, Path.cwd())
    # Only the top package: looking further would run its code before the recording starts.
    top = command[0].partition(".")[0]
    if not top or importlib.util.find_spec(top) is None:
        raise OptionError(f"There is no module {command[0]!r}. Check its name, or install it.")
    return partial(_run_as_main, command[0])


def _pose_as(command: list[str], folder: Path) -> ModuleType:
    """Set up the interpreter as Python would for this program, and return its `__main__`."""
    sys.argv = command
    if not sys.flags.safe_path:
        sys.path[0] = str(folder)
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = builtins
    return module


def _output_path(pattern: str | None) -> Path | None:
    return None if pattern is None else check_writable(ranks.fill_in(pattern))


def _label_of_trace(path: Path) -> str | None:
    from offload_nb import storage

    return storage.load(path).label


def _label_of_page(path: Path) -> str | None:
    with path.open(errors="replace") as page:
        title = re.search(r"<title>(.*?)</title>", page.read(4096))
    return title[1] if title else None


def _report(
    trace: "Trace", *, calls: bool, save: ranks.Output | None, html: ranks.Output | None
) -> None:
    from offload_nb.views.text.calls import calls_report

    if calls:
        print(calls_report(trace._analysis), file=sys.stderr)
    print(trace, file=sys.stderr)
    for writer, output in ((trace.save, save), (trace.to_html, html)):
        try:
            if output is not None:
                output.write(writer)
        except OffloadError as error:
            complain(error)
