"""The sampler in C. Importing this fails where it was not built."""

import os
import sys

import numpy as np

from offload_nb.capture.host import _sampler, awaits
from offload_nb.capture.host.stretches import STRETCH, Sampled
from offload_nb.capture.stacks import RawStacks

if STRETCH.itemsize != _sampler.STRETCH_SIZE:
    raise ImportError("The sampler's extension was built from another version of its source.")
awaits.listeners.append(_sampler.awaiting)
if sys.version_info >= (3, 12):
    os.register_at_fork(before=_sampler.before_fork, after_in_parent=_sampler.after_fork)


class NativeSampler:
    name = "native"

    def __init__(self) -> None:
        self._since = _sampler.start()

    def stop(self) -> Sampled:
        rows, stacks, interval_ns, full = _sampler.stop(self._since)
        frames = RawStacks(*stacks)
        return Sampled(np.frombuffer(rows, STRETCH), frames.__getitem__, interval_ns, bool(full))
