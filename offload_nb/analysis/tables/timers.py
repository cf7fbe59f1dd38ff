"""The `timers` table: what a classic offload runtime would have printed."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import Coverage, is_any
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.tables.columns import frame, integers, millis, texts
from offload_nb.analysis.tables.events import find_transfers
from offload_nb.model import MISSING, Op, Phase, Role, Timer
from offload_nb.model.columns import Column, look_up, stated

_TOTAL = "Offload Total"
_EXECUTION = "Kernel Execution"
_ON_DEVICE = "Kernel Execution on Device"
_OUTSIDE_TOTAL = (_TOTAL, "Device Creation", "Program Loading")

_Reading = tuple[str, int | None, int]  # name, ns and count


def timers_table(run: RunLedger) -> pd.DataFrame:
    readings = [reading for reading in _readings(run) if reading[2]]
    row = {name: i for i, (name, _, _) in enumerate(readings)}

    def timer(name: str, ns: int | None, count: int) -> Timer:
        if name == _ON_DEVICE:
            return Timer(name, "device", ns, count, row.get(_EXECUTION))
        return Timer(name, "host", ns, count, None if name in _OUTSIDE_TOTAL else row.get(_TOTAL))

    return timers_frame([timer(*reading) for reading in readings])


def timers_frame(timers: Sequence[Timer]) -> pd.DataFrame:
    columns = {
        "name": texts(timer.name for timer in timers),
        "side": texts(timer.side for timer in timers),
        "parent": integers(stated(timer.parent for timer in timers)),
        "region": integers(stated(timer.region for timer in timers)),
        "ms": millis(stated(timer.ns for timer in timers)),
        "count": integers(stated(timer.count for timer in timers)),
    }
    return frame(columns)


def outline(timers: pd.DataFrame) -> tuple[list[int], list[int]]:
    """The positions of the rows with each under its parent, and their depths."""
    lineage: dict[object, tuple[int, ...]] = {}
    for position, (row, parent) in enumerate(timers["parent"].items()):
        lineage[row] = (*lineage.get(parent, ()), position)
    paths = sorted(lineage.values())
    return [path[-1] for path in paths], [len(path) - 1 for path in paths]


def _readings(run: RunLedger) -> Iterator[_Reading]:
    calls = run.recording.calls
    done = (calls.error == 0) & ~is_any(calls.phase, Phase.PROFILER)

    def of_calls(name: str, *ops: Op) -> _Reading:
        rows = np.flatnonzero(is_any(calls.op, *ops) & done)
        return name, int(run.call_ns[rows].sum()), int(calls.count[rows].sum())

    yield _offload_total(run)
    yield of_calls("Device Creation", Op.INIT)
    name, ns, _ = of_calls("Program Loading", Op.CREATE_PROGRAM, Op.BUILD)
    yield name, ns, of_calls(name, Op.BUILD)[2] or of_calls(name, Op.CREATE_PROGRAM)[2]
    yield of_calls("Kernel Creation", Op.CREATE_KERNEL)
    yield of_calls("Argument Setup", Op.SET_ARGUMENTS)
    yield _EXECUTION, _execution_ns(run), len(run.launched)
    yield _ON_DEVICE, _known_sum(run.device_ns[run.launched]), len(run.launched)
    # An allocation that uploads has its time under Buffer Writing.
    plain = is_any(calls.phase, Phase.ALLOCATE) & done
    yield "Buffer Creation", int(run.call_ns[plain].sum()), of_calls("", Op.ALLOCATE)[2]
    yield of_calls("Buffer Destruction", Op.FREE)
    transfers = find_transfers(run)
    for name, phase in (("Buffer Writing", Phase.UPLOAD), ("Buffer Reading", Phase.DOWNLOAD)):
        times = transfers.ns[is_any(transfers.phase, phase)]
        yield name, _known_sum(times), len(times)


def _offload_total(run: RunLedger) -> _Reading:
    regions = run.activations.regions
    depended_on = run.ledger.threads.inference.until != MISSING
    outer = regions.take((regions.parent == MISSING) & depended_on[regions.thread])
    calls = run.recording.calls
    loading = is_any(calls.op, Op.INIT, Op.CREATE_PROGRAM, Op.BUILD) & run.ledger.followed
    loading &= ~is_any(calls.phase, Phase.PROFILER)
    ours = [
        part.take(np.flatnonzero(is_any(part.phase, Phase.PROFILER)))
        for part in (run.ledger.plain_calls, run.wait_pieces)
    ]
    left_out = Coverage(
        np.concatenate([calls.start[loading], *(part.start for part in ours)]),
        np.concatenate([calls.end[loading], *(part.end for part in ours)]),
    )
    start, end = Coverage(outer.start, outer.end).intervals  # those of several threads overlap
    ns = end - start - left_out.within(start, end)
    return _TOTAL, int(ns.sum()), len(outer)


def _execution_ns(run: RunLedger) -> int | None:
    """From each enqueue until the host learnt that the kernel had ended, overlaps counted once."""
    calls, commands, rows = run.recording.calls, run.recording.commands, run.launched
    enqueued, ended = look_up(calls.start, commands.call[rows]), commands.end[rows]
    enqueued = np.where(enqueued == MISSING, commands.start[rows], enqueued)
    # A wait tells the host when it returns, but a transfer goes on to work of its own.
    wait = run.held_up[rows]
    learnt = np.where(
        wait == MISSING, ended, look_up(calls.end - run.ledger.recorded_call_ns, wait)
    )
    learnt = np.maximum(learnt, ended)
    known = (learnt != MISSING) & (enqueued != MISSING)
    if not known.any():
        return None
    ours = np.flatnonzero(is_any(commands.role, Role.PROFILER) & (commands.end != MISSING))
    start, end = commands.start[ours], commands.end[ours]
    both = Coverage(np.append(enqueued[known], start), np.append(learnt[known], end))
    return both.total - Coverage(start, end).total


def _known_sum(ns: Column) -> int | None:
    known = ns[ns != MISSING]
    return int(known.sum()) if len(known) else None
