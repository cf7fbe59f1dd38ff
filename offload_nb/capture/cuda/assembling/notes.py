"""What a recording of CUDA could not measure, and why."""

from collections.abc import Iterator

import numpy as np

from offload_nb.capture.cuda.assembling.circumstances import Circumstances
from offload_nb.capture.cuda.functions import Kind
from offload_nb.model import MISSING, Calls, Commands, State
from offload_nb.model.columns import Column

NO_CALLBACKS = (
    "torch.profiler has run in this process and still holds CUPTI's callbacks, so recording costs "
    "more, and misses the sizes of allocations, polling and what copies carried. A restart ends "
    "that."
)
NO_SYNC = "Without those callbacks, sync does not apply to CUDA."
NO_WORKGROUPS = "Work-groups are traced for OpenCL only, and not for CUDA's kernels."

_FAULTS = range(700, 720)  # the errors after which a context is lost


def remarks(known: Circumstances, calls: Calls, commands: Commands) -> Iterator[str]:
    if not known.has_callbacks:
        yield NO_CALLBACKS
        if known.options.sync:
            yield NO_SYNC
    if known.options.workgroups:
        yield NO_WORKGROUPS
    if untimed := np.count_nonzero(commands.state == State.UNFINISHED):
        faults = calls.error[np.isin(calls.error, _FAULTS)]
        why = (
            f"the device faulted (CUDA error {faults[0]})"
            if len(faults)
            else "they had not ended when the recording did, or the device faulted"
        )
        yield f"There is no device time for {untimed:,} of CUDA's commands, because {why}."


def lost_launches(calls: Calls, kinds: Column, commands: Commands) -> str | None:
    """Outside a capture, every launch that succeeds makes a kernel."""
    change = ((kinds == Kind.BEGIN_CAPTURE) & (calls.error == 0)).astype(int)
    change -= kinds == Kind.END_CAPTURE
    depth = np.cumsum(change)
    bare = (kinds == Kind.LAUNCH) & (calls.error == 0) & (depth == depth.min(initial=0))
    bare[commands.call[commands.call != MISSING]] = False
    if not bare.any():
        return None
    return (
        f"CUPTI gave no record of {np.count_nonzero(bare):,} launches. Another profiler took its "
        "buffers, memory ran out, or the launches were captured into a graph."
    )
