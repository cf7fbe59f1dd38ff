"""When and where each work-group ran, with no change to the kernel's source.

The native recorder lets the C tracer here put a traced kernel in the place of the user's: see
`tracer_api.h`. That is edited PTX on NVIDIA (`ptx.h`), and the very same code, timed from outside,
on PoCL (`pocl.h`).
"""

from offload_nb.capture.opencl.notes import WORKGROUPS_NEED_NATIVE as NEEDS_NATIVE
from offload_nb.capture.opencl.workgroups.support import self_test
from offload_nb.capture.opencl.workgroups.tracing import Tracing, start

__all__ = ["NEEDS_NATIVE", "Tracing", "self_test", "start"]
