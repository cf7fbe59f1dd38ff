"""Where did the time go? A profiler for OpenCL offloading, in the notebook."""

from offload_nb.errors import OffloadError

__all__ = ["OffloadError"]
