"""The life of one command: the call that enqueued it, its time on the device, and its wait."""

import numpy as np

from offload_nb.analysis.arrays import sum_by
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Role, State
from offload_nb.views.page import Answer
from offload_nb.views.trace.lanes import Lane
from offload_nb.views.trace.timeline import describe_shape


def describe(run: RunAnalysis, lanes: list[Lane], call: int, command: int) -> Answer:
    """A command with its call and wait, or a call that made none."""
    if command == MISSING:
        return {"call": _call(run, lanes, call), "command": None, "wait": None}
    call = int(run.recording.commands.call[command])
    wait, charged = _longest_wait(run, command)
    waiting = {"charged": charged, "elsewhere": run.command_ns[command] - charged}
    return {
        "call": _call(run, lanes, call),
        "command": _command(run, lanes, command) | waiting,
        "wait": _call(run, lanes, wait),
    }


def _longest_wait(run: RunAnalysis, command: int) -> tuple[int, int]:
    """The call that spent longest waiting for a command, and how long that was."""
    pieces = run.wait_pieces.take(np.flatnonzero(run.wait_pieces.command == command))
    if not len(pieces):
        return int(run.held_up[command]), 0
    calls, which = np.unique(pieces.call, return_inverse=True)
    ns = sum_by(which, pieces.ns, len(calls))
    return int(calls[ns.argmax()]), int(ns.max())


def _call(run: RunAnalysis, lanes: list[Lane], row: int) -> Answer | None:
    if row == MISSING:
        return None
    calls = run.recording.calls
    return {
        "row": row,
        "name": "" if calls.name[row] == MISSING else run.recording.names[calls.name[row]],
        "phase": calls.phase[row],
        "start": calls.start[row],
        "end": calls.end[row],
        "site": calls.site[row],
        "bytes": calls.bytes[row],
        "status": f"failed with error {calls.error[row]}" if calls.error[row] else None,
        **_place(lanes, "thread", "call", row, calls.start[row]),
    }


def _command(run: RunAnalysis, lanes: list[Lane], row: int) -> Answer:
    commands = run.recording.commands
    earlier, state = commands.role[row] == Role.EARLIER, State(commands.state[row])
    shape = int(commands.shape[row])
    return {
        "row": row,
        "name": "earlier work" if earlier else run.command_names(np.array([row]))[0],
        "phase": commands.phase[row],
        "queued": commands.queued[row],
        "submit": commands.submit[row],
        "start": commands.start[row],
        "end": commands.end[row],
        "site": run.command_site[row],
        "bytes": commands.bytes[row],
        "sizes": None if shape == MISSING else describe_shape(run, shape),
        "status": None if state == State.COMPLETE else state.name.lower(),
        "traced": _has_workgroups(run, row),
        **_place(lanes, "queue", "command", row, commands.start[row]),
    }


def _has_workgroups(run: RunAnalysis, row: int) -> bool:
    traced = run.recording.workgroups.command
    first = np.searchsorted(traced, np.int32(row))
    return bool(first < len(traced) and traced[first] == row)


def _place(lanes: list[Lane], kind: str, column: str, row: int, start: int) -> Answer:
    """The lane and level at which it is drawn, if it is."""
    for position, lane in enumerate(lanes):
        if lane.kind == kind:
            first, stop = np.searchsorted(lane.spans.start, [start, start + 1])
            found = np.flatnonzero(getattr(lane.spans, column)[first:stop] == row)
            if len(found):
                return {"lane": position, "level": lane.level[first + found[0]]}
    return {"lane": None, "level": None}
