"""What binutils can tell of addresses in an executable file: source lines and function names."""

import bisect
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from offload_nb.capture.children.symbols.line_tables import in_first_file

_PATIENCE_S = 60
_PLACE = re.compile(r"(.*):(\d+|\?)(?: \(discriminator \d+\))?")
_SYMBOL = re.compile(r"^([0-9a-f]+) ([0-9a-f]+) [tTwWi] ([^@\n]+)", re.MULTILINE)
_AFTER_PARAMETERS = re.compile(r"( const| volatile| &&?| \[clone [^\]]*\]|\.[\w.]+)+$")


class Place(NamedTuple):
    function: str | None
    file: str | None = None
    line: int | None = None


def source_places(path: str, addresses: Iterable[int]) -> dict[int, list[Place]]:
    """The places at each address that has debugging information, outermost first."""
    flags = ["--addresses", "--functions", "--inlines", "--demangle", f"--exe={path}"]
    # binutils' misses clang's inlined functions: https://github.com/scylladb/seastar/pull/2846
    llvm = shutil.which("llvm-addr2line")
    answers = _run(llvm or "addr2line", *flags, stdin="".join(f"{at:x}\n" for at in addresses))
    lines = iter(answers.split("\n"))
    found: dict[int, list[Place]] = {}
    places: list[Place] = []
    for line in lines:
        if line.startswith("0x"):
            places = found[int(line, 16)] = []
        elif place := _PLACE.fullmatch(next(lines, "")):
            function = None if line == "??" else short_name(line)
            file = os.path.normpath(place[1]) if place[1] not in ("", "??") else None
            places.insert(0, Place(function, file, int(place[2].replace("?", "0")) or None))
    # Without that information addr2line gives the nearest symbol, which may be another function's.
    found = {at: places for at, places in found.items() if any(each.line for each in places)}
    if found and not llvm:
        _correct_files(path, found)
    return found


def _correct_files(path: str, found: dict[int, list[Place]]) -> None:
    for start, end, file in in_first_file(_run("readelf", "--debug-dump=rawline", path)):
        for address, places in found.items():
            if start <= address < end:
                places[-1] = places[-1]._replace(file=file)


def function_names(path: str, addresses: Iterable[int]) -> dict[int, str]:
    """For each address that lies inside a symbol. A stripped file has only those it exports."""
    command = ("nm", "--defined-only", "--print-size", "--demangle")
    listing = _run(*command, path) or _run(*command, "--dynamic", path)
    symbols = sorted(
        (int(start, 16), int(size, 16), name) for start, size, name in _SYMBOL.findall(listing)
    )
    names = {}
    for address in addresses:
        if after := bisect.bisect_right(symbols, address, key=lambda symbol: symbol[0]):
            start, size, name = symbols[after - 1]
            if address < start + size:
                names[address] = short_name(name)
    return names


def short_name(signature: str) -> str:
    """A C++ function's name without its result, parameters and template arguments."""
    name, previous = _AFTER_PARAMETERS.sub("", signature), None
    name = name.replace("(anonymous namespace)::", "")
    name, operator, symbol = (*re.split(r"\b(operator)\b", name, maxsplit=1), "", "")[:3]
    while name != previous:
        name, previous = re.sub(r"<[^<>]*>|\([^()]*\)|\[abi:\w+\]", "", name), name
    symbol = re.sub(r"(?<=.)\(.*", "", symbol)
    return name.rpartition(" ")[2] + operator + symbol or signature


def _run(*command: str, stdin: str = "") -> str:
    done = subprocess.run(
        command,
        input=stdin.encode(),
        capture_output=True,
        timeout=_PATIENCE_S,
        env={**os.environ, "LC_ALL": "C", "DEBUGINFOD_URLS": ""},  # English, and no network
        check=False,
    )
    if done.returncode < 0:  # so its answers are not all there
        done.check_returncode()
    return done.stdout.decode(errors="replace")
