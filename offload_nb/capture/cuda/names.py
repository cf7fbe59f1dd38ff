"""Kernel names that can be read: demangled, and then short."""

import ctypes
import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache

LONGEST = 60

_IDENTIFIER = re.compile(r"(?:[A-Za-z_]\w*::)*([A-Za-z_]\w*)\b(?!::)")
_NOISE = re.compile(
    r"\(anonymous namespace\)::|\[abi:\w+\]|\{lambda\([^{}]*\)#\d+\}"
    r"|(?<=\dx\d\d)_(stage\d|warpgroupsize)\w+"  # what follows the tile size in cuBLAS and cuDNN
)
# What a template argument may be called without saying what the kernel does.
_PLUMBING = re.compile(
    r"(unsigned|signed|int|long|short|char|bool|float\d?|double|void|const|true|false|operator"
    r"|Half|BFloat16|__half|__nv_bfloat16|complex|array|tuple|\w{1,2}|gpu_\w*kernel\w*"
    r"|\w*(Iterator|Metadata|Calculator|Unary|Wrapper|wrapper|Cast|[Pp]olicy)\w*"
    r"|Binary(Op)?(List|Scalar|ScalarList|ListAlpha)?Functor|ReduceOp|TensorInfo"
    r"|OpaqueType|integral_constant|cublasGemv\w+|\w+_t|\w*[Pp]arams)"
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
    head, _, arguments = _without_result(_NOISE.sub("", _scoped(full))).partition("<")
    parts = head.partition("(")[0].rpartition(" ")[2].split("::")
    name = "::".join(parts[-2:] if parts[-1].lower() == "kernel" else parts[-1:]) or full
    if "(" not in head:
        words = _IDENTIFIER.findall(_until_closed(arguments))
        telling = next((word for word in words if not _PLUMBING.fullmatch(word)), None)
        if telling:
            name = f"{name}<{telling}>"
    # Generated names differ at both ends.
    return name if len(name) <= LONGEST else f"{name[: LONGEST - 28]}...{name[-25:]}"


def _scoped(name: str) -> str:
    """The scopes and function of a symbol that is too long for the demangler, as CUTLASS's are."""
    parts, rest = [], name.removeprefix("_ZN")
    while rest != name and (length := re.match(r"\d+", rest)):
        end = length.end() + int(length[0])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(parts) or name


def _without_result(name: str) -> str:
    """A function template's name begins with its return type, which may be a template too."""
    head, _, rest = name.partition("<")
    result = re.match(r">(::\w+)* (?=\w)", rest := rest.removeprefix(_until_closed(rest)))
    return rest[result.end() :] if result and "(" not in head else name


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
