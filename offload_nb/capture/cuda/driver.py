"""Questions to NVIDIA's driver. None adds work to a stream.

Only `initialize` and `start` start CUDA, and they are for a child process of ours.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from pathlib import Path

from offload_nb.errors import OffloadError
from offload_nb.model import Device

NAME = "libcuda.so.1"
NOT_READY = 600

_DEVICE_FILES = ("/dev/nvidiactl", "/dev/dxg")  # the second is WSL's
_MULTIPROCESSOR_COUNT = 16
_INTEGRATED = 18
_L2_CACHE_SIZE = 38
_LEGACY_STREAM = c_void_p(1)
_RELAXED_CAPTURE = 2

_library: CDLL | None = None


def loaded() -> CDLL | None:
    """The driver, if something in this process has loaded it."""
    global _library
    if _library is None and sys.platform == "linux":
        with suppress(OSError):
            _library = CDLL(NAME, os.RTLD_NOLOAD)
    return _library


def load() -> CDLL | None:
    global _library
    if _library is None and sys.platform == "linux":
        with suppress(OSError):
            _library = CDLL(NAME)
    return _library


@cache  # looking for a library that is not there searches the disk
def is_installed() -> bool:
    return any(Path(name).exists() for name in _DEVICE_FILES) or loaded() is not None


def _integer(function: str, *arguments: object) -> int | None:
    """What a function stores through its first argument, unless it fails."""
    value, library = c_int(), loaded()
    failed = library is None or getattr(library, function)(byref(value), *arguments)
    return None if failed else value.value


def version() -> int:
    """The newest CUDA that the driver runs: 13000 is 13.0."""
    return _integer("cuDriverGetVersion") or 0


def device_count() -> int:
    """Zero until the program has started CUDA."""
    return _integer("cuDeviceGetCount") or 0


def devices_in_use() -> list[int]:
    """Those with an active primary context. NVIDIA's OpenCL makes none."""
    library, flags, active = loaded(), c_int(), c_int()
    return [
        device
        for device in range(device_count())
        if library
        and not library.cuDevicePrimaryCtxGetState(device, byref(flags), byref(active))
        and active.value
    ]


def describe(device: int) -> Device:
    name, library = ctypes.create_string_buffer(256), loaded()
    if library:
        library.cuDeviceGetName(name, len(name), device)
    integrated = _integer("cuDeviceGetAttribute", _INTEGRATED, device)
    return Device(
        name=name.value.decode(errors="replace") or f"CUDA device {device}",
        kind="gpu",
        platform="CUDA",
        driver=f"CUDA {version() // 1000}.{version() % 1000 // 10}",
        compute_units=_integer("cuDeviceGetAttribute", _MULTIPROCESSOR_COUNT, device),
        discrete=None if integrated is None else not integrated,
        runtime="cuda",
    )


def memory_bytes(device: int) -> int | None:
    memory, library = c_size_t(), loaded()
    if library:
        library.cuDeviceTotalMem_v2(byref(memory), device)
    return memory.value or None


def cache_bytes(device: int) -> int | None:
    return _integer("cuDeviceGetAttribute", _L2_CACHE_SIZE, device)


def initialize() -> range:
    """The devices; none if the driver is absent or fails."""
    library = load()
    return range(device_count() if library and not library.cuInit(0) else 0)


def start(device: int, ptx: bytes) -> c_void_p:
    """Make the device's context current, and load a module into it."""
    context, module = c_void_p(), c_void_p()
    call("cuDevicePrimaryCtxRetain", byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", byref(module), ptx)
    return module


def call(function: str, *arguments: object) -> None:
    """Raises `OffloadError` if it fails."""
    library, name = loaded(), c_char_p()
    assert library is not None
    if error := getattr(library, function)(*arguments):
        library.cuGetErrorName(error, byref(name))
        raise OffloadError(f"{function} failed with {(name.value or b'').decode() or error}.")


def default_streams_busy() -> dict[int, bool]:
    """By device: whether the legacy stream, or a blocking one, has work. Unknown in a capture."""
    busy = {}
    for device, library in _each_context():
        capturing = c_int()
        if not (library.cuStreamIsCapturing(_LEGACY_STREAM, byref(capturing)) or capturing.value):
            busy[device] = library.cuStreamQuery(_LEGACY_STREAM) == NOT_READY
    return busy


def synchronize() -> None:
    """Wait for every device in use. This would invalidate a capture that is under way."""
    for _, library in _each_context():
        library.cuCtxSynchronize()


def _each_context() -> Iterator[tuple[int, CDLL]]:
    library, context = loaded(), c_void_p()
    for device in devices_in_use():
        if library and not library.cuDevicePrimaryCtxRetain(byref(context), device):
            try:
                with _current(library, context):
                    yield device, library
            finally:
                library.cuDevicePrimaryCtxRelease_v2(device)


@contextmanager
def _current(library: CDLL, context: c_void_p) -> Iterator[None]:
    """In the relaxed mode, this thread's calls leave other threads' captures alone."""
    mode = c_int(_RELAXED_CAPTURE)
    pushed = not library.cuCtxPushCurrent_v2(context)
    library.cuThreadExchangeStreamCaptureMode(byref(mode))
    try:
        yield
    finally:
        library.cuThreadExchangeStreamCaptureMode(byref(mode))
        if pushed:
            library.cuCtxPopCurrent_v2(byref(c_void_p()))
