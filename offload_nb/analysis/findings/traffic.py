"""The uploads and downloads of a recording, as the rules about transfers see them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from offload_nb.analysis.arrays import is_any, sum_by
from offload_nb.analysis.findings.rows import call_devices
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Phase, Table
from offload_nb.model.columns import Column, column, grouped, look_up

SMALL_BYTES = 64 << 10

# A host that read a download would be away for longer than this: the time to pass through the
# data at the speed of memory, plus what a library's Python needs to reach the next call.
HOST_BYTES_PER_NS = 40
PYTHON_NS = 200_000


@dataclass(frozen=True, eq=False)
class Traffic(Table):
    """Transfers between host and device, in the order of their calls."""

    call: Column = column(np.int64)
    command: Column = column(np.int64)  # its last; missing for an allocation that also uploads
    phase: Column = column(np.int8)
    site: Column = column(np.int32)
    device: Column = column(np.int64)
    buffer: Column = column(np.int64)
    bytes: Column = column(np.int64)
    address: Column = column(np.int64)
    fingerprint: Column = column(np.int64)
    ns: Column = column(np.int64)  # the longer of its call's own time and its time on the device

    @property
    def commands(self) -> Column:
        return self.command.compress(self.command != MISSING)

    def by_site(self, mask: Column) -> list[Traffic]:
        """The transfers under the mask, for each line and direction."""
        chosen = self.take(mask)
        keys = chosen.site.astype(np.int64) * len(Phase) + chosen.phase
        return [chosen.take(rows) for _, rows in grouped(keys)]


def traffic(run: RunAnalysis) -> Traffic:
    recording, calls = run.recording, run.recording.calls
    moves = is_any(calls.phase, Phase.UPLOAD, Phase.DOWNLOAD)
    if not moves.any():
        return Traffic()
    # A call that also makes other work cannot be dropped or sped up as a transfer can.
    made_by = recording.commands.call
    mixed = made_by[look_up(calls.phase, made_by) != recording.commands.phase]
    moves[mixed[mixed != MISSING]] = False
    device_ns = sum_by(made_by + 1, run.device_ns.clip(0), len(calls) + 1)[1:]
    rows = np.flatnonzero(moves & (calls.error == 0) & (calls.bytes > 0))
    commands = run.ledger.graph.of_call[rows]
    buffers = look_up(recording.commands.buffer, commands)
    return Traffic(
        call=rows,
        command=commands,
        phase=calls.phase[rows],
        site=calls.site[rows],
        device=call_devices(recording, rows),
        buffer=np.where(commands == MISSING, calls.subject[rows], buffers),
        bytes=calls.bytes[rows],
        address=calls.host_address[rows],
        fingerprint=calls.fingerprint[rows],
        ns=np.maximum(run.call_ns[rows], device_ns[rows]),
    )


def had_no_time_for(sizes: Column, away_ns: Column) -> Column:
    """Whether a host that was away from the runtime for so long cannot have read so many bytes."""
    too_brief: Column = away_ns < PYTHON_NS + sizes / HOST_BYTES_PER_NS
    return too_brief
