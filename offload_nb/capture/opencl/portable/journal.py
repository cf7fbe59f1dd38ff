"""What the hooks write down. Recordings that overlap share these entries."""

import threading
from dataclasses import dataclass, field
from typing import Any

from offload_nb.capture.options import Options
from offload_nb.capture.stacks import Frame
from offload_nb.model import MISSING, Device, Op, Phase, Program, Role, State

NO_STAMPS = (MISSING,) * 4


@dataclass(slots=True, eq=False)
class Thread:
    ident: int
    name: str
    cost_ns: int = 0  # spent in the hooks, outside the user's calls


_local = threading.local()


def this_thread() -> Thread:
    """Its own object for each thread: the system gives a dead thread's ident to the next one."""
    try:
        thread: Thread = _local.thread
    except AttributeError:
        thread = _local.thread = Thread(threading.get_ident(), threading.current_thread().name)
    return thread


@dataclass(frozen=True)
class DeviceInfo:
    address: int  # tells two cards of one model apart
    description: Device


@dataclass(frozen=True, eq=False)
class QueueInfo:
    device: DeviceInfo
    in_order: bool


@dataclass(frozen=True)
class KernelInfo:
    name: str
    program: Program
    device: DeviceInfo
    resources: dict[str, int] = field(default_factory=dict, compare=False)


@dataclass(slots=True, eq=False)
class Command:
    name: str
    role: Role
    phase: Phase
    queue: QueueInfo | None = None
    after: tuple["Command", ...] = ()  # its wait list
    held_by: tuple["Command", ...] = ()  # what it depends on that may never end
    bytes: int = MISSING
    buffer: int = MISSING
    kernel: KernelInfo | None = None
    shape: tuple[int, ...] | None = None
    footprint: int = MISSING
    stamps: tuple[int, ...] = NO_STAMPS
    state: State = State.UNFINISHED
    error: int = 0
    event: Any = None  # our own reference, until the command has ended
    fences: tuple[Any, ...] = ()
    timed: bool = False
    awaited_since: int | None = None


@dataclass(slots=True, eq=False)
class Call:
    name: str
    op: Op
    phase: Phase
    thread: Thread
    stack: Frame | None
    start: int = 0
    end: int = 0
    flags: int = 0
    queue: QueueInfo | None = None
    subject: int | Program | KernelInfo | Command = MISSING
    bytes: int = MISSING
    count: int = 1
    error: int = 0
    host_address: int = MISSING
    fingerprint: int = MISSING
    offset: int = MISSING
    command: Command | None = None
    awaits: tuple[Command, ...] = ()


@dataclass(slots=True, eq=False)
class Poll:
    """A run of questions whether a command has ended."""

    first: Call  # its `end` and `count` are the run's
    command: Command
    complete: bool = False


@dataclass(eq=False)
class Journal:
    """One recording's entries. Threads only append to it, so it needs no lock."""

    options: Options
    thread: Thread
    start: int = 0
    end: int = 0
    calls: list[Call] = field(default_factory=list)
    polls: dict[object, Poll] = field(default_factory=dict)  # by thread, line and command
    counted: int = 0  # the user's calls
    cut: Call | None = None  # the first call past `max_calls`
    unsynced: int = 0  # commands that `sync` could not finish
    final_wait: Call | None = None
    earlier: dict[QueueInfo, Command | None] = field(default_factory=dict)  # of each queue in use
    unfinished: set[Command] = field(default_factory=set)  # when this recording ended
    unmeasured: list[Phase] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def commands(self) -> list[Command]:
        made = [call.command for call in tuple(self.calls) if call.queue]
        return [command for command in (*self.earlier.values(), *made) if command]
