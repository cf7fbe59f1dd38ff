"""Where in the progress of the recording's thread each node of a replay is set going."""

import numpy as np

from offload_nb.analysis.arrays import is_any, look_up, running_total
from offload_nb.analysis.ledger.command_graph import NOBODY
from offload_nb.analysis.ledger.ledger import Ledger
from offload_nb.model import MISSING, Role
from offload_nb.model.columns import Column


class HostOrder:
    """Step `n` is the start of thread 0's `n`th call, counting from 1; the last is the end.

    Attributes, with a value for each node:
        step: The step at which it is issued.
        anchor: The node of the last wait before that, or the origin.
        issued: When, in the recording, the host had done its part.
    """

    def __init__(self, ledger: Ledger, start: Column) -> None:
        """`start` is when each command started."""
        calls, commands, waits = ledger.recording.calls, ledger.recording.commands, ledger.waits
        self._ledger = ledger
        call = commands.call.copy()
        events = is_any(commands.role, Role.USER_EVENT)
        called = np.where(events, start, np.minimum(look_up(calls.start, call, 0), start))
        unseen = ledger.graph.unseen
        if len(unseen):
            called[unseen] = _latest_issue(ledger, start)[unseen]
        step_of_call = np.cumsum(calls.thread == 0, dtype=np.int32)
        step = look_up(step_of_call, call, 0)
        # The part of its call that a command has to wait out. A blocking transfer is its call.
        lead = np.minimum(look_up(ledger.call_ns, call, 0), start - called)
        lead[look_up(ledger.blocks, call, False)] = 0
        issued = called + lead

        # What other threads or unseen calls issue keeps its place beside thread 0: so long before
        # a call of its starts, or so long after.
        aside = np.flatnonzero(events | (look_up(calls.thread, call, 0) != 0))
        aside = np.append(aside, unseen)
        gap_start, gap_end = ledger.gap_bounds
        gap = np.searchsorted(gap_start, called[aside], side="right") - 1
        step[aside], call[aside], issued[aside] = gap + 1, MISSING, called[aside]
        lead[aside] = called[aside] - gap_end[gap]

        wait_step = step_of_call[waits.call]
        self.step = np.concatenate([[0], wait_step, [len(gap_start)], step], dtype=np.int32)
        self.anchor = np.searchsorted(wait_step, self.step).astype(np.int32)
        self.issued = np.concatenate([[0], waits.start, [ledger.wall_ns], issued])
        self._lead, self._lead_call = lead, call

    def since(
        self, anchor: Column, host_factor: float, call_factor: Column, cut: Column | None
    ) -> Column:
        """For each node, the host's own time from the given wait until it is issued."""
        ledger, rows = self._ledger, self._ledger.own_calls
        gap_start, gap_end = ledger.gap_bounds
        gap_ns = gap_end - gap_start
        if cut is not None:
            gap_ns[:-1] = np.maximum(gap_ns[:-1] - cut[rows], 0)
        plain_ns = ledger.call_ns * call_factor
        plain_ns[ledger.waits.call] = 0
        steps = gap_ns * host_factor
        steps[1:] += plain_ns[rows]
        progress = running_total(steps)[self.step]
        since: Column = progress - progress[anchor]
        lead_factor = np.append(call_factor, host_factor)[self._lead_call]
        since[len(since) - len(self._lead) :] += self._lead * lead_factor
        return np.maximum(since, 0)


def _latest_issue(ledger: Ledger, start: Column) -> Column:
    """When each command had been enqueued for certain: before it ran, or anything needed it."""
    calls, commands, claims = ledger.recording.calls, ledger.recording.commands, ledger.claims
    needed_by = np.where(commands.call == MISSING, NOBODY, commands.call).astype(np.int32)
    np.minimum.at(needed_by, claims.command, ledger.waits.call[claims.wait])
    needed_by = np.minimum(ledger.graph.spread(needed_by), len(calls))
    known = np.minimum(start, np.where(commands.queued == MISSING, start, commands.queued))
    return np.minimum(known, look_up(calls.start, needed_by, ledger.wall_ns))
