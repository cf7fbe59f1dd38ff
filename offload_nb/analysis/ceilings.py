"""Which devices' ceilings the analysis of a run would use."""

import numpy as np

from offload_nb.analysis.arrays import has_flag, is_any
from offload_nb.analysis.findings.transfer_rates import LARGE_BYTES, MIN_SLOW_BYTES
from offload_nb.analysis.ledger.kernel_rates import LEAST_UNCACHED_BYTES
from offload_nb.model import MISSING, Flag, Phase, Run


def devices_needing(run: Run) -> list[int]:
    """Those with large kernels, with kernels whose work is stated, or with large transfers."""
    recording = run.recording
    calls, commands = recording.calls, recording.commands
    is_stated = run.flops is not None or run.bytes is not None
    rows = commands.kernel != MISSING if is_stated else commands.footprint >= LEAST_UNCACHED_BYTES
    kernels = np.unique(commands.kernel[rows & (commands.end != MISSING)])
    needing = {recording.kernels[kernel].device for kernel in kernels.tolist()}
    large = calls.take(calls.bytes >= LARGE_BYTES)
    moves = is_any(large.phase, Phase.UPLOAD, Phase.DOWNLOAD) & ~has_flag(large.flags, Flag.PINNED)
    if large.bytes[moves].sum() >= MIN_SLOW_BYTES:
        used = {queue.device for queue in recording.queues}
        needing |= {i for i, device in enumerate(recording.devices) if device.discrete} & used
    return sorted(device for device in needing if device is not None)
