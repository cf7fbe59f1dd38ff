"""What the hooks share while any recording is open.

Nothing here takes a lock: a hook can run in any thread, and, through a destructor, inside another.
"""

import itertools
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

from offload_nb.capture.opencl.portable import progress
from offload_nb.capture.opencl.portable.journal import Call, Command, Journal, Poll, this_thread
from offload_nb.capture.opencl.portable.queues import TrackedQueue
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.capture.recorder import now
from offload_nb.capture.stacks import FrameReader
from offload_nb.model import Flag, Op, Phase, Role

Arguments = dict[str, Any]
Hook = Callable[["HookState", Callable[..., Any], tuple[Any, ...], Arguments], Any]
"""Makes a call to pyopencl for the user: `hook(state, function, args, kwargs)`."""


class HookState:
    current: ClassVar["HookState | None"] = None

    def __init__(self) -> None:
        self.journals: tuple[Journal, ...] = ()  # open, and not yet at their limit
        self.digests: dict[int, str] = {}  # of programs whose source the driver cannot give
        self.svm_maps: dict[int, int] = {}  # the bytes mapped at each address
        self._queues: dict[int, TrackedQueue] = {}
        self._commands: dict[int, Command] = {}  # by the address of their event
        self._buffers: dict[int, int] = {}
        self._buffer_ids = itertools.count()
        self.frames = FrameReader()

    def call(self, name: str, op: Op, phase: Phase) -> Call:
        """A call from the user's current line, not yet made."""
        return Call(name, op, phase, this_thread(), self.frames.read(sys._getframe(1)))

    def make(self, call: Call, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Make a call, and write it down even if it fails or is interrupted."""
        call.start = now()
        try:
            return function(*args, **kwargs)
        except cl.Error as error:
            call.error = _code(error)
            raise
        except Exception:  # pyopencl refused the arguments, and the driver saw nothing
            call.start = 0
            raise
        finally:
            call.end = now()
            if call.start:
                self.write(call)

    def fence(self, beside: Call, function: Callable[..., Any], *args: Any) -> Any:
        """Make a call of our own."""
        call = Call("fence", Op.OTHER, Phase.PROFILER, beside.thread, beside.stack)
        return self.make(call, function, *args)

    def write(self, call: Call) -> None:
        users = call.phase != Phase.PROFILER
        if users:
            call.thread.cost_ns -= call.end - call.start  # the hook as a whole is charged later
        for journal in self.journals:
            if users and call.flags != Flag.FORCED:
                if journal.counted >= journal.options.max_calls:
                    journal.cut = call
                    self.forget(journal)
                    continue
                journal.counted += 1
            journal.calls.append(call)

    def poll(self, event: Any, *, complete: bool) -> None:
        """Write down the answer to a question whether this event's command has ended."""
        command = self._commands.get(event.int_ptr)
        if command is None:
            return
        call = self.call("clGetEventInfo", Op.OTHER, Phase.SYNC)
        key, call.start = (call.thread, call.stack, command), now()
        for journal in self.journals:
            if key not in journal.polls and not complete:
                journal.polls[key] = Poll(replace(call, count=0), command)
            if (poll := journal.polls.get(key)) and not poll.complete:
                poll.first.end, poll.complete = call.start, complete
                poll.first.count += 1

    def forget(self, journal: Journal) -> None:
        self.journals = tuple(other for other in self.journals if other is not journal)

    def describe(self, call: Call, describe: Callable[..., None], *args: Any) -> None:
        """Fill in a call's details. It has succeeded, so our failure must not reach the user."""
        try:
            describe(*args)
        except Exception as error:
            self.note(f"Some details of {call.name}, such as its bytes, are missing: {error}")

    def close(self) -> None:
        """Let go of the queues. Objects made while recording can keep this state alive."""
        self._queues.clear()
        self._commands.clear()
        self._buffers.clear()
        self.frames = FrameReader()

    def note(self, text: str) -> None:
        for journal in self.journals:
            journal.note(text)

    def track_new(self, queue: Any) -> TrackedQueue:
        tracked = self._queues[queue.int_ptr] = TrackedQueue(queue)
        for journal in self.journals:
            journal.earlier[tracked.info] = None
        return tracked

    def track(self, queue: Any, call: Call) -> TrackedQueue:
        """Our record of the queue that a call is about to use."""
        address = queue.int_ptr
        tracked = self._queues.get(address) or self._queues.setdefault(address, TrackedQueue(queue))
        call.queue = tracked.info
        if tracked.needs_shadow:
            self.fence(call, tracked.make_shadow, queue)
        for journal in self.journals:
            if tracked.info not in journal.earlier:
                journal.earlier[tracked.info] = None
                with suppress(cl.Error):  # the user's own call will report a broken queue
                    journal.earlier[tracked.info] = self.fence(call, tracked.mark_earlier_work)
        return tracked

    def register(self, command: Command, event: Any) -> None:
        self._commands[event.int_ptr] = command
        progress.follow(command, event)

    def command_of(self, event: Any) -> Command:
        """The command behind an event, or a stand-in if it was made where we could not see."""
        command = self._commands.get(event.int_ptr)
        if command is None:
            is_users = event.command_type == cl.command_type.USER
            role = Role.USER_EVENT if is_users else Role.EARLIER
            command = Command("user event" if is_users else "earlier work", role, Phase.OTHER)
            command.held_by = (command,)
            self.register(command, event)
        return command

    def commands_of(self, events: Iterable[Any]) -> tuple[Command, ...]:
        return tuple(self.command_of(event) for event in events if isinstance(event, cl.Event))

    def forget_event(self, event: Any) -> None:
        """This event is new, whatever had its address before."""
        self._commands.pop(event.int_ptr, None)

    def buffer_id(self, memory: Any, *, new: bool = False) -> int:
        address = memory.svm_ptr if isinstance(memory, cl.SVMPointer) else memory.int_ptr
        if new or address not in self._buffers:
            self._buffers[address] = next(self._buffer_ids)
        return self._buffers[address]

    def queues_in(self, journal: Journal) -> list[TrackedQueue]:
        return [queue for queue in tuple(self._queues.values()) if queue.info in journal.earlier]


def _code(error: Any) -> int:
    try:
        return int(error.code)
    except AttributeError:  # raised by pyopencl's Python, with only a message
        return int(cl.status_code.INVALID_VALUE)


def named(names: tuple[str, ...], args: tuple[Any, ...], kwargs: Arguments) -> Arguments:
    """A call's arguments by name, however they were passed."""
    return dict(zip(names, args, strict=False), **kwargs)
