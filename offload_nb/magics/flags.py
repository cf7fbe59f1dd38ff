"""The magics' flags, and the reading of a magic's line."""

import argparse
import keyword
import re
from typing import NoReturn

from offload_nb.errors import OptionError


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog, description=description, add_help=False, allow_abbrev=False)
        self.add_argument("-o", dest="output", action="store_true", help="return the result")
        self.add_argument(
            "-v", dest="variable", type=_name, metavar="NAME", help="store it in NAME"
        )
        self.add_argument("-q", dest="quiet", action="store_true", help="show nothing")
        self.add_argument("--label", metavar="TEXT", help="name it in the history and comparisons")
        self.add_argument("--save", metavar="PATH", help="save it to a file")

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}. Run %%{self.prog}? to list the flags.")


def _name(text: str) -> str:
    if not text.isidentifier() or keyword.iskeyword(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a name that a variable can have")
    return text


def _axis(text: str) -> tuple[str, str]:
    name, _, expression = text.partition("=")
    if not expression.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=EXPR, like n=[64,128]")
    return _name(name.strip()), expression


LOG = _Parser("offload_log", "Read another runtime's timer report, pasted in the cell.")

TIME = _Parser(
    "offload_time",
    "Run a cell (%%offload_time) or a statement (%offload_time STATEMENT), and show where its "
    "time went. Quote a value that has spaces outside brackets.",
)
_add = TIME.add_argument
_add("-r", dest="repeat", type=int, default=1, metavar="N", help="measure N runs (1)")
_add("-w", dest="warmup", type=int, default=0, metavar="N", help="make N warm-up runs first (0)")
_add("--setup", metavar="STMT", help="run before each run, untimed")
_add("--check", metavar="EXPR", help="evaluate after each run, untimed; false fails the run")
_add(
    "--sweep",
    type=_axis,
    action="append",
    default=[],
    metavar="NAME=EXPR",
    help="run for each value, bound to NAME; several form a product",
)
_add("--interleave", action="store_true", help="take the runs of a sweep's points in turn")
_add(
    "--metric",
    metavar="M",
    help="rank a sweep by wall, kernel, kernel:NAME, region:NAME, or a rate like kernel_gb_per_s",
)
_add("--flops", metavar="EXPR", help="the operations that a run does, for GFLOP/s")
_add("--bytes", metavar="EXPR", help="the bytes that a run moves, for GB/s")
_add("--sync", action="store_true", help="finish after every command")
_add("--workgroups", action="store_true", help="also record work-groups")
_add("--kernels", metavar="GLOB", help="record the work-groups of matching kernels only")
_add("--no-sample", dest="sample", action="store_false", help="do not sample host time")
_add("--no-children", dest="children", action="store_false", help="do not record child processes")
_add("--runtime", dest="runtimes", action="append", metavar="NAME", help="only opencl, or cuda")
_add("--ignore", action="append", default=[], metavar="RULE", help="leave out a finding")
_add("--px", action="store_true", help="run on the engines of the active ipyparallel view")
_add("--view", type=_name, metavar="NAME", help="run on the engines of this view")

_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_FLAG = re.compile(r"--?[A-Za-z]")


def parse(parser: argparse.ArgumentParser, line: str) -> tuple[argparse.Namespace, str]:
    """The flags at the start of a line, and the statement after them exactly as it was typed."""
    words: list[str] = []
    rest = line.strip()
    while _FLAG.match(rest):
        flag, rest = _next_word(rest)
        if flag.startswith("--") and "=" in flag:
            flag, _, value = flag.partition("=")
            words.append(f"{flag}={_unquote(value)}")
        elif _takes_value(parser, flag) and rest and not _FLAG.match(rest):
            value, rest = _next_word(rest)
            words += [flag, _unquote(value)]
        else:
            words.append(flag)
    if rest.startswith("-- "):
        rest = rest[3:].lstrip()
    return parser.parse_args(words), "" if rest.startswith("#") else rest


def _takes_value(parser: argparse.ArgumentParser, flag: str) -> bool:
    """Whether the next word belongs to this flag, which may be a bundle like -qv."""
    valued = {s for action in parser._actions if action.nargs != 0 for s in action.option_strings}
    if flag.startswith("--"):
        return flag in valued
    first = next((i for i, letter in enumerate(flag) if f"-{letter}" in valued), None)
    return first == len(flag) - 1


def _next_word(text: str) -> tuple[str, str]:
    """Split at the first space outside quotes and brackets, so that Python needs no quoting."""
    depth = position = 0
    while position < len(text) and (depth > 0 or not text[position].isspace()):
        quoted = _QUOTED.match(text, position)
        depth += (text[position] in "([{") - (text[position] in ")]}")
        position = quoted.end() if quoted else position + 1
    if depth > 0 or (text[0] in "'\"" and not _QUOTED.match(text)):
        raise OptionError(f"A bracket or quote is never closed in: {text}")
    return text[:position], text[position:].lstrip()


def _unquote(word: str) -> str:
    """Drop the quotes around a whole value. Those inside it belong to Python."""
    if _QUOTED.fullmatch(word):
        return word[1:-1].replace(f"\\{word[0]}", word[0])
    return word
