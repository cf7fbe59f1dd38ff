"""The waits that we add: at the end of a recording, and after each command with `sync`."""

from dataclasses import replace

from offload_nb.capture.opencl import notes
from offload_nb.capture.opencl.portable import progress
from offload_nb.capture.opencl.portable.hook_state import HookState
from offload_nb.capture.opencl.portable.journal import Call, Command, Journal, this_thread
from offload_nb.capture.opencl.portable.queues import TrackedQueue
from offload_nb.capture.recorder import now
from offload_nb.model import Flag, Op, Phase, Role


def sync(state: HookState, command: Command, tracked: TrackedQueue) -> None:
    call = state.call("clWaitForEvents", Op.WAIT, Phase.SYNC)
    call.flags = Flag.FORCED

    def finish() -> None:
        _await(call, [command], [tracked])
        if not call.awaits:
            _disown(call)
            for journal in state.journals:
                journal.unsynced += 1

    state.make(call, finish)


def final_wait(journal: Journal) -> None:
    """To a recording around this one, it is a wait that we forced."""
    state = HookState.current
    assert state
    call = Call("clWaitForEvents", Op.WAIT, Phase.SYNC, this_thread(), None, start=now())
    call.flags = Flag.FORCED
    queues = state.queues_in(journal)
    waiting = [command for command in journal.commands() if command.event is not None]
    if journal.cut:
        waiting += filter(None, (tracked.mark_earlier_work() for tracked in queues))
    if all(map(progress.has_ended, reversed(waiting))):
        return
    try:
        _await(call, waiting, queues)
        if any(c.role == Role.WORK for c in progress.unfinished(waiting)):
            earlier = notes.held_by_earlier_work(progress.PATIENCE_S)
            journal.note(earlier if _outwaited(waiting) else notes.HELD_BY_USER_EVENT)
    finally:
        call.end = now()
        state.forget(journal)
        # Earlier work that we gave up on took this time. Other recordings may see it end
        # later, so to them the wait must not claim to have outlasted it.
        stuck = _outwaited(waiting)
        journal.final_wait = replace(call, awaits=call.awaits + stuck)
        if stuck:
            _disown(call)
        for other in state.journals:
            other.calls.append(call)


def _await(call: Call, commands: list[Command], queues: list[TrackedQueue]) -> None:
    ended = []
    try:
        unflushed = [tracked.info for tracked in queues if not tracked.flush_for_wait()]
        for command in commands:
            if command.queue not in unflushed and progress.wait_for(command, call.start):
                ended.append(command)
    finally:
        call.awaits = tuple(ended)


def _outwaited(commands: list[Command]) -> tuple[Command, ...]:
    """The earlier work that still holds any of these, though we waited for it."""
    holders = dict.fromkeys(holder for command in commands for holder in command.held_by)
    return tuple(
        holder
        for holder in holders
        if holder.role == Role.EARLIER and holder.awaited_since and holder.event is not None
    )


def _disown(call: Call) -> None:
    """A wait that we forced and then gave up is our own cost, and none of the program's."""
    call.op, call.phase, call.flags, call.awaits = Op.OTHER, Phase.PROFILER, 0, ()
