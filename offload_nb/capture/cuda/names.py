"""Kernel names that can be read: demangled, and then short."""

import ctypes
import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache

LONGEST = 60

_IDENTIFIER = re.compile(r"(?:[A-Za-z_]\w*::)*([A-Za-z_]\w*)\b(?!::)")
_NOISE = re.compile(r"\(anonymous namespace\)::|\[abi:\w+\]|\{lambda\([^{}]*\)#\d+\}")
# What a template argument may be called without saying what the kernel does.
_PLUMBING = re.compile(
    r"(unsigned|signed|int|long|short|char|bool|float\d?|double|void|const|true|false|operator"
    r"|Half|BFloat16|__half|__nv_bfloat16|complex|array|tuple|\w{1,2}|gpu_\w*kernel\w*"
    r"|\w*(Iterator|Metadata|Calculator|Unary|Wrapper|wrapper|Cast|[Pp]olicy)\w*"
    r"|Binary(Op)?(List|Scalar|ScalarList|ListAlpha)?Functor|ReduceOp|TensorInfo|\w+_t|\w*[Pp]arams)"
)


@lru_cache(maxsize=4096)
def demangled(symbol: str) -> str:
    """The C++ name. Any other name is its own, as is every name where there is no libstdc++."""
    demangle = _demangler() if symbol.startswith("_Z") else None
    address = demangle(symbol.encode(), None, None, None) if demangle else None
    if not address:
        return symbol
    text = ctypes.string_at(address).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return text


@cache
def _demangler() -> "ctypes._NamedFuncPointer | None":
    try:
        function = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    except OSError:
        return None
    function.restype = ctypes.c_void_p
    return function


@lru_cache(maxsize=4096)
def shortened(full: str) -> str:
    """The function without its scope and parameters, and the first telling template argument."""
    head, _, arguments = _NOISE.sub("", full).partition("<")
    name = head.partition("(")[0].rpartition("::")[2].rpartition(" ")[2] or full
    if "(" not in head:
        words = _IDENTIFIER.findall(_until_closed(arguments))
        telling = next((word for word in words if not _PLUMBING.fullmatch(word)), None)
        if telling:
            name = f"{name}<{telling}>"
    # Generated names differ at both ends.
    return name if len(name) <= LONGEST else f"{name[: LONGEST - 28]}...{name[-25:]}"


def _until_closed(text: str) -> str:
    depth = 1
    for bracket in re.finditer("[<>]", text):
        depth += 1 if bracket[0] == "<" else -1
        if not depth:
            return text[: bracket.start()]
    return text


def distinct_short_names(full_names: Iterable[str]) -> dict[str, str]:
    """Those that would be the same get a hash of the full name, which is the same in every run."""
    short = {full: shortened(full) for full in full_names}
    uses = Counter(short.values())
    return {
        full: name if uses[name] == 1 else f"{name}~{zlib.crc32(full.encode()) & 0xFFFFFF:06x}"
        for full, name in short.items()
    }
