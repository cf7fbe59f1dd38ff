"""The native recorder: a C extension that swaps entries of the drivers' dispatch tables.

src/          the extension, `_hooks`; start with hooks.h and journal.h
layer/        the library by which a starting ICD loader tells us of its drivers
child/        what makes src/ a library for child processes with no Python; see `capture.children`
availability  tells whether this recorder can be used
loaders       names the layer in the environment while a recording runs
platforms     what the extension found, and where it may be blind
recorder      starts and stops a recording, which is a part of the one journal
final_wait    waits for the work in flight, but never for what is stuck
journal       the extension's tables, as NumPy sees them
assemble      turns a snapshot of them into a `Recording`, with the help of the other modules
"""

from typing import TYPE_CHECKING

from offload_nb.capture.opencl.native.availability import unavailable
from offload_nb.capture.options import Options
from offload_nb.errors import OffloadError

if TYPE_CHECKING:
    from offload_nb.capture.opencl.native.recorder import NativeRecorder

__all__ = ["make_recorder", "unavailable"]


def make_recorder(options: Options) -> "NativeRecorder":
    if reason := unavailable():
        raise OffloadError(f"The native recorder cannot be used: {reason}.")
    from offload_nb.capture.opencl.native.recorder import NativeRecorder

    return NativeRecorder(options)
