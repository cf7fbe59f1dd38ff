"""Where in the progress of its thread each node of a replay is set going."""

import numpy as np

from offload_nb.analysis.arrays import is_any, running_total, shifted
from offload_nb.analysis.ledger.command_graph import NOBODY
from offload_nb.analysis.ledger.ledger import Ledger
from offload_nb.analysis.ledger.waits import WaitKind
from offload_nb.model import MISSING, Op, Role
from offload_nb.model.columns import Column, look_up


class HostOrder:
    """The threads' steps are laid end to end, with one more for each thread at the very end.

    A point is the start of one of these, counting from 1.

    Attributes, with a value for each node:
        anchor: The node of its thread's last wait before it is issued, or the origin.
        issued: When, in the recording, the host had done its part.
        turn: Its place among the nodes that end at the same instant.
    """

    def __init__(self, ledger: Ledger, start: Column) -> None:
        """`start` is when each command started."""
        self._ledger, threads = ledger, ledger.threads
        calls, commands = ledger.recording.calls, ledger.recording.commands
        waits, joins = threads.waits, threads.inference.joins
        point_of_step = self._lay_out()
        call = commands.call.copy()
        events = is_any(commands.role, Role.USER_EVENT)
        called = np.where(events, start, np.minimum(look_up(calls.start, call, 0), start))
        unseen = ledger.graph.unseen
        if len(unseen):
            called[unseen] = _latest_issue(ledger, start)[unseen]
        point_of_call = np.zeros(len(calls) + 1, np.int32)
        point_of_call[threads.steps.call] = point_of_step
        point = look_up(point_of_call[:-1], call, 0)
        # The part of its call that a command has to wait out. A blocking transfer is its call.
        lead = np.minimum(look_up(ledger.recorded_call_ns, call, 0), start - called)
        blocks = np.zeros(len(calls) + 1, bool)
        blocks[waits.call[is_any(waits.kind, WaitKind.BLOCKING)]] = True
        lead[blocks[call]] = 0
        issued = called + lead

        # What is issued by unseen calls, or by threads that nothing waits for, keeps its place
        # beside thread 0. A user event is set by whichever thread did so.
        aside = np.append(np.flatnonzero(events | ((point == 0) & (call != MISSING))), unseen)
        call[aside], issued[aside] = MISSING, called[aside]
        point[aside], lead[aside] = self._beside(_setters(ledger)[aside], called[aside])
        join_point, join_lead = self._beside(joins.thread, joins.instant)

        wait_point = point_of_step[waits.step]
        last = np.searchsorted(self._thread, 0, "right")
        self._point = np.concatenate([[0], wait_point, [last], point, join_point], dtype=np.int32)
        self.anchor = np.searchsorted(wait_point, self._point).astype(np.int32)
        self._births = 1 + np.flatnonzero(waits.thread != shifted(waits.thread, 0))
        self.anchor[self._births] = 0
        self.issued = np.concatenate([[0], waits.start, [ledger.wall_ns], issued, joins.instant])
        self._lead = np.append(lead, join_lead)
        self._lead_call = np.append(call, np.full(len(joins), MISSING, np.int32))
        self._waiting = wait_point - 1
        self.turn = self._turns()

    def since(self, anchor: Column, host_factor: float, call_factor: Column, cut: Column) -> Column:
        """For each node, the host's own time from the given wait until it is issued."""
        gap_ns = self._gap_end - self._gap_start
        gap_ns -= np.minimum(look_up(cut, self._call, 0), gap_ns.clip(0))
        plain_ns = look_up(self._ledger.recorded_call_ns * call_factor, self._call, 0)
        plain_ns[self._waiting] = 0
        steps = gap_ns * host_factor
        steps[1:] += plain_ns[:-1]
        progress = running_total(steps)[self._point]
        since: Column = progress - progress[anchor]
        since[self._births] = 0
        lead_factor = np.append(call_factor, host_factor)[self._lead_call]
        since[len(since) - len(self._lead) :] += self._lead * lead_factor
        return np.maximum(since, 0)

    def _lay_out(self) -> Column:
        """Find the host time before each point, and return the point of each step."""
        steps = self._ledger.threads.steps
        threads = np.flatnonzero(self._ledger.threads.inference.until != MISSING)
        ends = np.searchsorted(steps.thread, threads.astype(np.int32), "right")
        self._thread = np.insert(steps.thread, ends, threads)
        self._call = np.insert(steps.call, ends, MISSING)
        self._gap_start = np.insert(steps.end, np.append(0, ends[:-1]), 0)
        self._gap_end = np.insert(steps.start, ends, self._ledger.wall_ns)
        earlier_threads = np.searchsorted(threads, steps.thread) if len(threads) > 1 else 0
        return np.arange(1, len(steps) + 1, dtype=np.int32) + earlier_threads

    def _beside(self, thread: Column, instant: Column) -> tuple[Column, Column]:
        """The point nearest to each instant of a thread, and how long after that it is."""
        if not len(thread):
            return thread, instant
        key = self._ledger.threads.time.key
        gap = np.searchsorted(key(self._thread, self._gap_start), key(thread, instant), "right") - 1
        return gap + 1, instant - self._gap_end[gap]

    def _turns(self) -> Column:
        """In the order of their points; a wait for a thread comes after what that thread did."""
        threads, first = self._ledger.threads, len(self._waiting) + 2
        in_time = np.arange(len(self._thread) + 2, dtype=np.int32)
        if self._thread[-1]:
            in_time[1:-1][np.argsort(self._gap_end, kind="stable")] = in_time[1:-1].copy()
        turn = 4 * in_time[self._point].astype(np.int64)
        turn[1:first] += 1
        turn[0] = -1
        inferred = 1 + np.flatnonzero(threads.waits.call == MISSING)
        turn[inferred] = 4 * in_time[self._point[inferred] + 1].astype(np.int64) - 1
        joins = slice(len(turn) - len(threads.inference.joins), None)
        anchor = self.anchor[joins]
        at_once = look_up(threads.waits.end, anchor - 1) == threads.inference.joins.instant
        turn[joins] = np.where(at_once, turn[anchor], -1)
        turn[first - 1] = 4 * len(in_time) if self._thread[-1] else turn[first - 1]
        return turn


def _setters(ledger: Ledger) -> Column:
    """For each command, the thread that set it if it is a user event, or else thread 0."""
    calls, threads = ledger.recording.calls, np.zeros(len(ledger.recording.commands) + 1, np.int32)
    if not ledger.is_whole:
        rows = np.flatnonzero(is_any(calls.op, Op.SIGNAL) & ledger.threads.depended_on)
        threads[calls.subject[rows]] = calls.thread[rows]
    return threads


def _latest_issue(ledger: Ledger, start: Column) -> Column:
    """When each command had been enqueued for certain: before it ran, or anything needed it."""
    calls, commands, claims = ledger.recording.calls, ledger.recording.commands, ledger.claims
    needed_by = np.where(commands.call == MISSING, NOBODY, commands.call).astype(np.int32)
    claims = claims.take(ledger.waits.call[claims.wait] != MISSING)
    np.minimum.at(needed_by, claims.command, ledger.waits.call[claims.wait])
    needed_by = np.minimum(ledger.graph.spread(needed_by), len(calls))
    known = np.minimum(start, np.where(commands.queued == MISSING, start, commands.queued))
    return np.minimum(known, look_up(calls.start, needed_by, ledger.wall_ns))
