"""The files of a Python child's functions, where the child's own names do not tell."""

import gc
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType, FunctionType

from offload_nb.capture import sites
from offload_nb.capture.ownership import is_user_file

Function = tuple[str, str, int]
"""Its file, qualified name and first line."""

_PICKLED = "<dynamic-code>"  # cloudpickle's file for a function that it sends by value
_STARTS_WORKER = re.compile(r"from \S*(multiprocessing|loky)\.\S+ import (spawn_)?main")


class CodeFiles:
    """Use it when the recording stops, while the functions that were sent still exist here."""

    def __init__(self) -> None:
        self._own: dict[tuple[str, int], str] | None = None

    def resolve(self, functions: Iterable[Function], arguments: list[str]) -> Iterator[Function]:
        for file, name, line in functions:
            if file == "<string>":
                yield _file_of_code_given(arguments), name, line
            elif file == _PICKLED:
                if self._own is None:
                    self._own = _own_functions()
                yield self._own.get((name, line), file), name, line
            else:
                yield file, name, line


def _file_of_code_given(arguments: list[str]) -> str:
    """`python -c` compiles its code as <string>, whichever process it is."""
    if arguments == sys.orig_argv:  # a fork
        return "<string>"
    code = arguments[arguments.index("-c") + 1] if "-c" in arguments[:-1] else ""
    if not code or _STARTS_WORKER.search(code):
        return "<generated>"
    name = f"<string#{zlib.crc32(code.encode()) % 2**16:04x}>"
    sites.name_cell(name, name, code)
    return name


def _own_functions() -> dict[tuple[str, int], str]:
    """A cell that was run again leaves namesakes, and of those `__main__` holds the current one."""
    main = list(vars(sys.modules["__main__"]).values())
    members = [item for owner in main if type(owner) is type for item in vars(owner).values()]
    everything = _files_of([*_codes(gc.get_objects()), *_running(sys._getframe())])
    return everything | _files_of(_codes([*main, *members]))


def _codes(objects: Iterable[object]) -> Iterator[CodeType]:
    for each in objects:
        if type(each) is FunctionType and each.__module__ == "__main__":
            yield each.__code__


def _running(frame: FrameType | None) -> Iterator[CodeType]:
    while frame:
        yield frame.f_code
        frame = frame.f_back


def _files_of(codes: Iterable[CodeType]) -> dict[tuple[str, int], str]:
    """By name and first line, for these and the functions inside them, where only one fits."""
    files = defaultdict(set)
    left = [code for code in codes if is_user_file(code.co_filename)]
    while left:
        code = left.pop()
        files[code.co_qualname, code.co_firstlineno].add(code.co_filename)
        left += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return {key: found.pop() for key, found in files.items() if len(found) == 1}
