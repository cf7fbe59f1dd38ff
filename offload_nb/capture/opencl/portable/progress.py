"""Follow commands to their end, and let go of their events as soon as they get there."""

import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from offload_nb.capture.opencl.portable import raw
from offload_nb.capture.opencl.portable.journal import Command
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.capture.recorder import now
from offload_nb.model import Role, State

PATIENCE_S = 10
"""Work from before a recording may be a long kernel, or wait for a user event for ever."""

_STATUS = cl.event_info.COMMAND_EXECUTION_STATUS
_STAMPS = tuple(getattr(cl.profiling_info, name) for name in ("QUEUED", "SUBMIT", "START", "END"))

# This outlives recordings, because PoCL 3.0 aborts when a failure reaches a released event.
_in_flight: deque[Command] = deque()


def follow(command: Command, event: Any) -> None:
    # A reference of our own: keeping the user's object would remove the wait in its destructor.
    command.event = cl.Event.from_int_ptr(event.int_ptr)
    _in_flight.append(command)


def has_ended(command: Command) -> bool:
    """Ask the driver. The first time it says yes, read the timestamps."""
    event = command.event
    if event is None:
        return True
    status = raw.event_info(event, _STATUS)
    if status > 0:
        return False
    if status < 0:
        if any(raw.event_info(fence, _STATUS) > 0 for fence in command.fences):
            command.state, command.error = State.FAILED, status
            return False
    elif command.timed:
        with suppress(cl.Error):  # some drivers accept the profiling flag and then ignore it
            command.stamps = tuple(map(event.get_profiling_info, _STAMPS))
    command.state, command.error = State.FAILED if status else State.COMPLETE, status
    command.event, command.fences, command.held_by = None, (), ()
    return True


def harvest() -> None:
    """Collect ended commands up to one that has not, and start behind it next time."""
    while _collect_first():
        pass


def harvest_all() -> None:
    for _ in range(len(_in_flight)):
        _collect_first()


def _collect_first() -> bool:
    try:
        command = _in_flight.popleft()
    except IndexError:
        return False
    ended = has_ended(command)
    if not ended:
        _in_flight.append(command)
    return ended


def unfinished(commands: Iterable[Command]) -> list[Command]:
    return [c for c in commands if not has_ended(c) and c.state == State.UNFINISHED]


def awaits_user_event(command: Command) -> bool:
    return any(_is_unset(holder) for other in command.after for holder in other.held_by)


def wait_for(command: Command, began: int) -> bool:
    """Whether it ended. Polling keeps this interruptible, and lets it give up."""
    while not has_ended(command) and command.state == State.UNFINISHED:
        if any(map(_is_stuck, command.held_by)):
            return False
        # A driver may let a user event hold commands that do not depend on it.
        if now() - began > PATIENCE_S * 1e9 and any(map(_is_unset, tuple(_in_flight))):
            return False
        time.sleep(min((now() - began) / 100e9, 0.001))
    return True


def _is_unset(command: Command) -> bool:
    return command.role == Role.USER_EVENT and not has_ended(command)


def _is_stuck(holder: Command) -> bool:
    if has_ended(holder):
        return False
    holder.awaited_since = holder.awaited_since or now()
    return holder.role == Role.USER_EVENT or now() - holder.awaited_since > PATIENCE_S * 1e9
