"""Facts about the memory that a call touches."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from offload_nb.capture.opencl.portable.journal import Call
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.capture.opencl.summaries import fingerprint
from offload_nb.model import Flag

PINNED_MARK = "_offload_nb_pinned"


def as_bytes(host: Any) -> Any:
    """A flat view of the contiguous memory that pyopencl accepted."""
    if isinstance(host, np.ndarray | np.generic):
        return np.asarray(host).ravel(order="K").view(np.uint8)
    if not memoryview(host).c_contiguous:
        return as_bytes(np.asarray(memoryview(host)))
    return np.frombuffer(host, np.uint8)


def describe_host(call: Call, host: Any, *, settled: bool) -> None:
    """Note which host memory a transfer uses and, unless it is being written, what it holds."""
    data = as_bytes(host)
    call.host_address = data.__array_interface__["data"][0]
    if any(getattr(owner, PINNED_MARK, False) for owner in _owners(host)):
        call.flags |= Flag.PINNED
    if settled:
        call.fingerprint = fingerprint(data[: call.bytes])


def is_shared(pointer: Any) -> bool:
    """Whether an SVM argument is the device's memory: `SVM` also wraps plain host arrays."""
    if not isinstance(pointer, cl.SVM):
        return True
    return any(isinstance(owner, cl.SVMPointer) for owner in _owners(pointer.mem))


def _owners(host: Any) -> Iterator[Any]:
    while host is not None:
        yield host
        host = host.base if isinstance(host, np.ndarray) else None
