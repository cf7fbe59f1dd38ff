"""From a snapshot of the CUDA journal to a `Recording`."""

from offload_nb.capture.cuda.assembling.assembly import assemble
from offload_nb.capture.cuda.assembling.circumstances import Circumstances

__all__ = ["Circumstances", "assemble"]
