"""OpenCL in, a recording out. Only this package, the demo and the workshop import pyopencl.

Importing it loads neither pyopencl nor a driver: that waits for the first recording.
"""

from offload_nb.capture.options import Options
from offload_nb.capture.session import Capture, start

__all__ = ["Capture", "Options", "start"]
