"""The columns of `Calls` and `Commands` that say what each row is."""

import numpy as np

from offload_nb.capture.cuda import journal
from offload_nb.capture.cuda.assembling.work import EARLIER
from offload_nb.capture.cuda.functions import MEANINGS, Kind
from offload_nb.capture.cuda.records import ActivityKind, MemoryKind
from offload_nb.model import MISSING, Flag, Phase, Role, State
from offload_nb.model.columns import Column
from offload_nb.model.numbering import Numbering

_OPS, _PHASES = np.array([MEANINGS[kind] for kind in Kind], np.int8).T
_COPY_NAMES = {
    Phase.UPLOAD: "memcpy HtoD",
    Phase.DOWNLOAD: "memcpy DtoH",
    Phase.COPY: "memcpy DtoD",
}


def call_columns(calls: Column, kinds: Column, work: Column) -> dict[str, Column]:
    phase, size = _PHASES[kinds], calls["bytes"].copy()
    flags = np.zeros(len(calls), np.int16)
    flags[calls["function"] == journal.FORCED_WAIT] = Flag.FORCED
    flags[calls["function"] == journal.FINAL_WAIT] = Flag.FINAL

    moves = work[(work["bytes"] != MISSING) & (work["call"] != MISSING)]
    moves = moves[kinds[moves["call"]] != Kind.GRAPH_LAUNCH]
    call = moves["call"]
    phase[call], size[call] = moves["phase"], 0
    np.add.at(size, call, moves["bytes"])
    flags[call[moves["memory"] == MemoryKind.PINNED]] |= Flag.PINNED
    # A download into pageable memory blocks, whatever its name. A copy on the device never does.
    up, down = moves["phase"] == Phase.UPLOAD, moves["phase"] == Phase.DOWNLOAD
    blocks = (kinds[call] == Kind.COPY) & (down | (up & (moves["end"] <= calls["end"][call])))
    blocks |= down & (moves["memory"] == MemoryKind.PAGEABLE)
    flags[call[blocks]] |= Flag.BLOCKING

    # What a download that is still running will bring was not there to be sampled.
    sampled = (phase == Phase.UPLOAD) | (flags & Flag.BLOCKING != 0)
    return {
        "op": _OPS[kinds],
        "phase": phase,
        "flags": flags,
        "bytes": size,
        "subject": _allocations(calls, kinds),
        "host_address": _by_direction(phase, calls["source"], calls["handle"]),
        "fingerprint": np.where(sampled, calls["fingerprint"], MISSING),
        "count": calls["count"],
        "error": calls["error"],
    }


def _by_direction(phase: Column, upload: Column, download: Column) -> Column:
    return np.select([phase == Phase.UPLOAD, phase == Phase.DOWNLOAD], [upload, download], MISSING)


def _allocations(calls: Column, kinds: Column) -> Column:
    """An allocation's id is its call's row. A free has that of the last one at its address."""
    subject = np.full(len(calls), MISSING)
    rows = np.flatnonzero(np.isin(kinds, (Kind.ALLOCATE, Kind.FREE, Kind.FREE_ASYNC)))
    rows = rows[calls["handle"][rows] > 0]
    rows = rows[np.argsort(calls["handle"][rows], kind="stable")]
    makes = kinds[rows] == Kind.ALLOCATE
    subject[rows[makes]] = rows[makes]
    frees = makes[:-1] & ~makes[1:] & (np.diff(calls["handle"][rows]) == 0)
    subject[rows[1:][frees]] = rows[:-1][frees]
    return subject


def command_columns(calls: Column, work: Column, names: Numbering[str]) -> dict[str, Column]:
    """All but what kernels have of their own."""
    name = np.full(len(work), MISSING)
    for phase, text in _COPY_NAMES.items():
        if (rows := (work["phase"] == phase) & (work["kind"] != ActivityKind.MEMSET)).any():
            name[rows] = names[text]
    for kind, text in ((ActivityKind.MEMSET, "memset"), (EARLIER, "earlier work")):
        if (rows := work["kind"] == kind).any():
            name[rows] = names[text]
    # Frameworks cut their arrays out of a pool, so a transfer's buffer is known by its address.
    target, source = (np.append(calls[end], MISSING)[work["call"]] for end in ("handle", "source"))
    address = _by_direction(work["phase"], target, source)
    known = np.flatnonzero(address != MISSING)
    buffer = np.full(len(work), MISSING)
    buffer[known] = len(calls) + np.unique(address[known], return_inverse=True)[1]
    return {
        "call": work["call"],
        "name": name,
        "role": np.where(work["kind"] == EARLIER, Role.EARLIER, Role.WORK),
        "phase": work["phase"],
        "bytes": work["bytes"],
        "buffer": buffer,
        "state": np.where(work["end"] == MISSING, State.UNFINISHED, State.COMPLETE),
    }
