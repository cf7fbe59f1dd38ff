"""The `offload-nb` command: it parses here, and each subcommand is the `main` of its own module."""

import argparse
import contextlib
import importlib
import io
import os
import sys
from collections.abc import Sequence
from importlib import metadata

from offload_nb.errors import OffloadError

_EXIT_CODES = (
    "Exit codes: 0 success; 1 a regression (compare) or a failed check (doctor); "
    "2 bad arguments or input. `run` exits as the program did."
)
_FILE = "a saved trace or another runtime's log; - reads standard input"


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if options.command != "run" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # reports are not all ASCII
    try:
        module = importlib.import_module(f"{__name__}.{options.command.replace('-', '_')}")
        code: int = module.main(options)
        if not sys.stdout.closed:  # a program under `run` may close it
            sys.stdout.flush()
    except OffloadError as error:
        complain(error)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `offload-nb report ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return code


def complain(problem: object) -> None:
    print(f"offload-nb: {problem}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "offload-nb", description="Find out where offloaded work's time went.", epilog=_EXIT_CODES
    )
    with contextlib.suppress(metadata.PackageNotFoundError):  # run from a bare source tree
        parser.add_argument("--version", action="version", version=metadata.version("offload-nb"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        return commands.add_parser(
            name, help=summary, description=description, epilog=_EXIT_CODES, allow_abbrev=False
        )

    _declare_run(
        command("run", "run a Python script or any executable unmodified, and report on stderr")
    )
    _declare_report(command("report", "report on a saved trace or a log; merge several"))
    _declare_compare(command("compare", "set two traces or logs side by side"))
    command("doctor", "check the driver, compiler, a launch, timestamps and the recorder")
    command("install-cpu", "give this environment a CPU device: conda-forge's PoCL").add_argument(
        "--if-needed", action="store_true", help="only if no device can run a kernel"
    )
    command("demo", "profile a small built-in program")
    _declare_lab(command("lab", "copy the notebooks to a folder, and open them in JupyterLab"))
    return parser


def _declare_run(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] (PROGRAM | SCRIPT | -m MODULE) [ARGS...]"
    add = parser.add_argument
    add("--save", metavar="FILE", help="save the trace; {rank}, {host} and {pid} are filled in")
    add("--html", metavar="FILE", help="write the view as one offline page; the same fields apply")
    add("--calls", action="store_true", help="also list every call, and where regions start")
    add("--sync", action="store_true", help="finish after every command")
    add("--workgroups", action="store_true", help="also record work-groups")
    add("--no-sample", dest="sample", action="store_false", help="do not sample host time")
    add(
        "--no-children", dest="children", action="store_false", help="do not record child processes"
    )
    add("--runtime", dest="runtimes", action="append", metavar="NAME", help="only opencl, or cuda")
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run MODULE, as python -m does")
    add("script", nargs=argparse.REMAINDER, metavar="PROGRAM", help="it, and its arguments")


def _declare_report(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help=_FILE)
    add("--html", metavar="FILE", help="write the view as one offline page")
    add("--perfetto", metavar="FILE", help="write Chrome trace JSON, for Perfetto")
    output = parser.add_mutually_exclusive_group().add_argument
    output("--csv", metavar="TABLE", help="print one table, such as phases or kernels, as CSV")
    output("--json", action="store_true", help="print the summary and its tables as JSON")


def _declare_compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("baseline", metavar="A", help=f"the baseline: {_FILE}")
    add("candidate", metavar="B", help="what to set against it")
    add("--fail-over", metavar="PERCENT", help="exit with 1 if B is slower by more than this")
    add(
        "--metric",
        default="wall",
        help="wall, kernel, kernel:NAME, region:NAME or a rate",
    )


def _declare_lab(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        default="offload-workshop",
        metavar="DIR",
        help="where the notebooks go (%(default)s); files already there are left alone",
    )
    add("--no-open", action="store_true", help="do not start JupyterLab")
