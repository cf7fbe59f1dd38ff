"""libcupti, loaded at run time: switching it on and off.

Three things are never done. `cuptiFinalize` crashes a process in which another thread launches.
Graph-trace records crash the replay of a graph that was traced by kernel. And synchronization
records slow every later call, so they are only asked for where torch.profiler has done so before.
"""

import ctypes
import sys
from ctypes import CDLL, byref, c_char_p, c_uint32, c_void_p
from functools import cache
from pathlib import Path

from offload_nb.capture.cuda import _journal, driver, functions, journal, library
from offload_nb.capture.cuda.functions import Function
from offload_nb.capture.cuda.library import Unavailable
from offload_nb.capture.cuda.records import ActivityKind

DRIVER_DOMAIN, RUNTIME_DOMAIN = 1, 2
MULTIPLE_SUBSCRIBERS = 39
FLUSH_FORCED = 1

_IMPORTS = (
    "cuptiActivityGetNextRecord",
    "cuptiGetStreamIdEx",
    "cuStreamIsCapturing",
    "cuStreamQuery",
    "cuStreamSynchronize",
    "cuThreadExchangeStreamCaptureMode",
)
# The first two came with CUDA 12.4.
_OPTIONAL_IMPORTS = ("cuFuncGetParamInfo", "cuKernelGetParamInfo", "cuPointerGetAttributes")
_LISTED = (ActivityKind.CONTEXT, ActivityKind.STREAM)
_ALWAYS = (
    ActivityKind.CONCURRENT_KERNEL,
    ActivityKind.MEMCPY,
    ActivityKind.MEMCPY2,
    ActivityKind.MEMSET,
    ActivityKind.MARKER,
)
_WITHOUT_CALLBACKS = (
    ActivityKind.DRIVER,
    ActivityKind.RUNTIME,
    ActivityKind.CUDA_EVENT,
    ActivityKind.SYNCHRONIZATION,
)


class Cupti:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._library = CDLL(str(path))
            self.version = self._version()
            owners = [self._library if "cupti" in name else driver.load() for name in _IMPORTS]
            imports = [_address(getattr(o, name)) for o, name in zip(owners, _IMPORTS, strict=True)]
        except (OSError, AttributeError) as error:
            remedy = library.how_to_install(library.wanted_major())
            raise Unavailable(f"{path} could not be used ({error}). {remedy}") from None
        imports += [_address(getattr(driver.load(), name, None)) for name in _OPTIONAL_IMPORTS]
        self.functions = self._functions()
        journal.describe(imports, self.functions)
        self._subscriber = c_void_p()
        self._enabled: list[ActivityKind] = []

    @property
    def has_callbacks(self) -> bool:
        return bool(self._subscriber)

    def _version(self) -> int:
        version = c_uint32()
        self._check("cuptiGetVersion", byref(version))
        return version.value

    @property
    def major(self) -> int:
        """That of its CUDA. Before CUDA 13, CUPTI's versions were a count of their own."""
        return self.version // 10_000 or (12 if self.version >= 18 else 11)

    def _functions(self) -> dict[int, Function]:
        found, name = {}, c_char_p()
        for domain, first in ((DRIVER_DOMAIN, 0), (RUNTIME_DOMAIN, journal.RUNTIME_FUNCTIONS)):
            for cbid in range(1, journal.RUNTIME_FUNCTIONS - len(journal.OWN_FUNCTIONS)):
                failed = self._library.cuptiGetCallbackName(domain, cbid, byref(name))
                if not failed and (function := functions.look_up((name.value or b"").decode())):
                    found[first + cbid] = function
        return found

    def subscribe(self) -> None:
        """torch.profiler never gives its subscription up. We then do without callbacks."""
        on_call = c_void_p(_journal.callbacks()[0])
        subscriber = c_void_p()
        result = self._library.cuptiSubscribe(byref(subscriber), on_call, None)
        if result == MULTIPLE_SUBSCRIBERS:
            if "torch" not in sys.modules:
                raise Unavailable("Another profiler is using CUPTI. Stop it, and run this again.")
            return
        self._raise_for("cuptiSubscribe", result)
        self._subscriber = subscriber
        for cbid in self.functions:
            if cbid < journal.RUNTIME_FUNCTIONS:
                self._library.cuptiEnableCallback(1, subscriber, DRIVER_DOMAIN, cbid)

    def enable(self) -> None:
        """Another profiler may have put in its own clock and buffers since the last time."""
        _, on_requested, on_completed, on_timestamp = map(c_void_p, _journal.callbacks())
        self._check("cuptiActivityRegisterTimestampCallback", on_timestamp)
        self._check("cuptiActivityRegisterCallbacks", on_requested, on_completed)
        for kind in (*_LISTED, *_ALWAYS, *(() if self.has_callbacks else _WITHOUT_CALLBACKS)):
            self._check(
                "cuptiActivityEnableAndDump" if kind in _LISTED else "cuptiActivityEnable", kind
            )
            self._enabled.append(kind)

    def flush(self) -> None:
        """Take the buffers whose commands have all ended. It does not wait for the others."""
        self._library.cuptiActivityFlushAll(0)

    def release(self) -> None:
        """Undo as much of `subscribe` and `enable` as was done, and take every buffer."""
        if self._subscriber:
            self._library.cuptiUnsubscribe(self._subscriber)
            self._subscriber = c_void_p()
        if self._enabled:
            while self._enabled:
                self._library.cuptiActivityDisable(self._enabled.pop())
            self._library.cuptiActivityFlushAll(FLUSH_FORCED)

    def _check(self, function: str, *arguments: object) -> None:
        self._raise_for(function, getattr(self._library, function)(*arguments))

    def _raise_for(self, function: str, result: int) -> None:
        if result:
            text = c_char_p()
            self._library.cuptiGetResultString(result, byref(text))
            raise Unavailable(
                f"{function} of {self.path} failed with {(text.value or b'').decode() or result}. "
                "Check that this CUPTI is no newer than the driver, and supports the device."
            )


def _address(function: "ctypes._NamedFuncPointer | None") -> int:
    return ctypes.cast(function or 0, c_void_p).value or 0


@cache
def _load() -> Cupti:
    return Cupti(library.find())


def load() -> Cupti:
    """The process's one CUPTI. An older one than the program's CUDA would miss some waits."""
    cupti, wanted = _load(), library.wanted_major()
    if cupti.major < max(wanted, library.OLDEST_MAJOR):
        raise Unavailable(
            f"{cupti.path} is for CUDA {cupti.major}, and the program uses CUDA {wanted}. "
            f"{library.how_to_install(wanted)}"
        )
    return cupti
