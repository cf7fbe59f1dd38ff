"""The wait for work still in flight when the code ends.

It polls, so that it can be interrupted, and leaves out whatever is stuck behind a user event.
"""

from collections import defaultdict

import numpy as np

from offload_nb.capture.opencl.native import _hooks, functions, journal
from offload_nb.capture.opencl.native.journal import PENDING, Mark, Origin
from offload_nb.capture.opencl.notes import HELD_BY_USER_EVENT, held_by_earlier_work
from offload_nb.model import Role
from offload_nb.model.columns import Column

PATIENCE_NS = _hooks.EARLIER_PATIENCE_NS
"""Work that we did not see enqueued may be a long kernel, or wait for a user event for ever."""

_SLICE_NS = 20_000_000  # Python handles signals between slices
_UNFLUSHED = (
    "Some commands were not waited for, because a user event had not been set when the code ended "
    "and this driver could have hung in flushing them."
)


def wait(start: Mark, began: int, notes: list[str]) -> None:
    """Wait for the commands since `start`, and add to `notes` why any were left."""
    if _hooks.plainly_ended() and journal.mark().cut_at < 0:
        return
    _hooks.flush()
    _Wait(start, notes).run(began)


class _Wait:
    def __init__(self, start: Mark, notes: list[str]) -> None:
        self._notes = notes
        recorded = journal.mark()
        if recorded.cut_at >= 0:
            _hooks.mark_queues()
        end = journal.mark()
        self._unrecorded = range(recorded.commands, end.commands)
        self._first = end.oldest
        self._commands = commands = journal.read("commands", self._first, end.commands)
        self._queues = queues = journal.read("queues")
        self._in_order = queues["in_order"]
        self._blocks_later = queues["in_order"] | queues["stalls"]
        self._pending = commands["status"] == PENDING
        self._wanted = self._pending & (commands["origin"] == Origin.CALL)
        self._wanted[: max(start.commands - self._first, 0)] = False

    def run(self, began: int) -> None:
        held = self._held_by(self._still_pending(Origin.USER))
        self._leave_out(held, HELD_BY_USER_EVENT)
        unflushed = np.isin(self._commands["queue"], np.flatnonzero(self._queues["unflushed"]))
        self._leave_out(unflushed, _UNFLUSHED)
        held |= unflushed
        awaited = self._last_wanted()
        try:
            give_up_at = began + PATIENCE_NS
            self._wait_for_earlier_work(give_up_at)
            for command in self._last_wanted():
                _wait_for(command)
            for marker in self._unrecorded:
                if not held[marker - self._first]:
                    _wait_for(marker, give_up_at)
        finally:
            if awaited:
                _hooks.record_final_wait(began, np.array(awaited, np.int32).tobytes())

    def _wait_for_earlier_work(self, give_up_at: int) -> None:
        for earlier in self._still_pending(Origin.FOREIGN, Origin.ENTRY):
            held = self._held_by([earlier])
            if (held & self._wanted).any() and not _wait_for(earlier, give_up_at):
                self._leave_out(held, held_by_earlier_work(PATIENCE_NS / 1e9))

    def _leave_out(self, held: Column, note: str) -> None:
        if (self._wanted & held).any() and note not in self._notes:
            self._notes.append(note)
        self._wanted &= ~held

    def _still_pending(self, *origins: Origin) -> list[int]:
        rows = np.flatnonzero(self._pending & np.isin(self._commands["origin"], origins))
        return _not_ended(rows + self._first)

    def _last_wanted(self) -> list[int]:
        """The fewest commands whose end proves that of all that we wait for."""
        rows = np.flatnonzero(self._wanted)[::-1]
        queues = self._commands["queue"][rows]
        needed = ~self._in_order[queues]
        needed[np.unique(queues, return_index=True)[1]] = True
        return _not_ended(rows[needed] + self._first)

    def _held_by(self, blockers: list[int]) -> Column:
        """Which commands cannot end before one of these does."""
        held = np.zeros(len(self._commands), bool)
        if not blockers:
            return held
        wait_lists = self._wait_lists()
        stuck, stuck_queues, shut_queues = set(blockers), set(), set()
        rows = np.flatnonzero(self._pending)
        commands = zip(
            (rows + self._first).tolist(),
            self._commands["queue"][rows].tolist(),
            self._roles(self._commands[rows]).tolist(),
            strict=True,
        )
        for command, queue, role in commands:
            wait_list = wait_lists.get(command)
            follows_queue = role != Role.WORK and not wait_list
            if (
                command in stuck
                or queue in shut_queues
                or (follows_queue and queue in stuck_queues)
                or (wait_list and not stuck.isdisjoint(wait_list))
            ):
                stuck.add(command)
                if queue >= 0:
                    stuck_queues.add(queue)
                    # An earlier barrier, which we cannot see, may shut even an out-of-order queue.
                    if self._blocks_later[queue] or role in (Role.BARRIER, Role.EARLIER):
                        shut_queues.add(queue)
        held[np.fromiter(stuck, int) - self._first] = True
        return held

    def _wait_lists(self) -> dict[int, list[int]]:
        wait_lists = defaultdict(list)
        depends = journal.read("depends")
        for waiter, command in depends[depends["waiter"] >= self._first].tolist():
            wait_lists[waiter].append(command)
        return wait_lists

    def _roles(self, commands: Column) -> Column:
        roles = np.full(len(commands), Role.EARLIER)
        enqueued = commands["origin"] == Origin.CALL
        if enqueued.any():
            calls = commands["call"][enqueued]
            first = int(calls.min())
            roles[enqueued] = functions.ROLES[
                journal.read("calls", first)["function"][calls - first]
            ]
        return roles


def _not_ended(commands: Column) -> list[int]:
    return [command for command in commands.tolist() if not _hooks.wait(command, 0)]


def _wait_for(command: int, give_up_at: int | None = None) -> bool:
    while not _hooks.wait(command, _SLICE_NS):
        if give_up_at is not None and _hooks.now() > give_up_at:
            return False
    return True
