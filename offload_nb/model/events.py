"""The tables of a recording that grow with the length of the run.

Instants are nanoseconds from the start of the recording, on the host's clock. A column that
`refers_to` a field of `Recording` holds positions in it.
"""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

import numpy as np

from offload_nb.model.columns import BUFFERS, Column, Table, column
from offload_nb.model.phases import Phase

NOT_RECORDED = "not recorded"
"""The name of the one call that covers the rest of the run, after a recorder's limit."""

MAX_OVERHEAD_NS = 10**9
"""The most that a recorder estimates for one piece of a call's overhead: two fit in 32 bits."""


class Op(IntEnum):
    """What a host call does, whichever runtime it belongs to."""

    OTHER = 0
    INIT = 1  # creates a context or a queue
    CREATE_PROGRAM = 2
    BUILD = 3  # builds, compiles or links; `subject` is a program
    CREATE_KERNEL = 4  # `subject` is a kernel
    SET_ARGUMENTS = 5
    ALLOCATE = 6  # `subject` is a buffer
    FREE = 7  # drops a buffer; `subject` is its id if this was the last reference
    RELEASE = 8  # drops anything that is not memory
    ENQUEUE = 9  # makes commands: usually one, a graph's many, or none if it failed
    FLUSH = 10
    FINISH = 11  # waits for all that `queue` holds or, with no queue, all on `device`
    WAIT = 12  # waits for the commands that `Awaits` lists
    SIGNAL = 13  # sets a user event; `subject` is its command
    CALLBACK = 14  # asks to be told when a command has ended; `subject` is that command


OPS_ON_COMMANDS = Op.SIGNAL, Op.CALLBACK
_SUBJECTS: dict[int, str] = {
    Op.BUILD: "programs",
    Op.CREATE_KERNEL: "kernels",
    Op.ALLOCATE: BUFFERS,
    Op.FREE: BUFFERS,
    **dict.fromkeys(OPS_ON_COMMANDS, "commands"),
}


class Flag(IntFlag):
    """Facts about a call."""

    BLOCKING = 1  # an enqueue that waits for its own command
    HIDDEN = 2  # a wait that is not in the source: a dropped event's destructor
    FINAL = 4  # our wait for the work still in flight when the code ended
    FORCED = 8  # our wait after a command, under `sync`
    HOST_DATA = 16  # an allocation that also uploads (COPY_HOST_PTR); its phase is upload
    PINNED = 32  # the host memory of this transfer is known to be page-locked
    ALIAS = 64  # an allocation that takes no memory of its own: a sub-buffer or a view
    UNTYPED = 128  # arguments with a scalar whose type the caller seems to have searched for
    SHADOWED = 256  # an enqueue that we sent to a queue with profiling, which the program's lacks
    OUR_EVENT = 512  # an enqueue for whose event we asked, and the program did not


class Role(IntEnum):
    """What a command is. Users see the first three in `commands`."""

    WORK = 0  # a kernel or a transfer
    MARKER = 1  # ends after its wait list or, with none, after all before it in its queue
    BARRIER = 2  # a marker that also holds back all after it in its queue
    EARLIER = 3  # stands for work from before the recording, or for what a log lacks
    USER_EVENT = 4  # ends when the host sets it; has no queue
    PROFILER = 5  # ours


class State(IntEnum):
    COMPLETE = 0
    FAILED = 1
    UNFINISHED = 2


@dataclass(frozen=True, eq=False)
class Calls(Table):
    """Host calls, by `start`. The calls of one thread never overlap."""

    start: Column = column(np.int64, required=True, rising=True)
    end: Column = column(np.int64, required=True, ends="start")
    name: Column = column(np.int32, refers_to="names", required=True)
    op: Column = column(np.int8, Op.OTHER)
    phase: Column = column(np.int8, Phase.OTHER)  # of the time not spent waiting; sync for waits
    flags: Column = column(np.int16, Flag(0))
    process: Column = column(np.int32, 0, refers_to="processes")
    thread: Column = column(np.int32, 0, refers_to="threads")
    site: Column = column(np.int32, refers_to="sites")  # the innermost of the user's lines
    stack: Column = column(np.int32, refers_to="stacks")
    queue: Column = column(np.int32, refers_to="queues")
    device: Column = column(np.int32, refers_to="devices")  # missing: every device of the process
    subject: Column = column(np.int64, refers_to=_SUBJECTS)
    bytes: Column = column(np.int64)
    count: Column = column(np.int32, 1)  # a run of argument calls is one row
    error: Column = column(np.int32, 0, signed=True)  # the runtime's own code; 0 is success
    host_address: Column = column(np.int64)  # of the host memory that a transfer reads or writes
    fingerprint: Column = column(np.int64)  # a non-negative hash of samples of that memory
    offset: Column = column(np.int64)  # where in its buffer a download begins
    # Estimates of the ns that recording added, the driver's profiling included.
    overhead: Column = column(np.int32, 0)  # to the time that the call did not spend waiting
    overhead_before: Column = column(np.int32, 0)  # to the host time just before it


@dataclass(frozen=True, eq=False)
class Commands(Table):
    """Device commands, in the order they were enqueued: each depends only on earlier rows.

    Several may share a call, and one whose call was not seen has none.
    """

    call: Column = column(np.int32, refers_to="calls")
    name: Column = column(np.int32, refers_to="names")  # a kernel's is its function's name
    role: Column = column(np.int8, Role.WORK)
    phase: Column = column(np.int8, Phase.OTHER)  # launch for markers and barriers
    queue: Column = column(np.int32, refers_to="queues")
    queued: Column = column(np.int64)
    submit: Column = column(np.int64)
    start: Column = column(np.int64)
    end: Column = column(np.int64, ends="start")
    bytes: Column = column(np.int64)
    buffer: Column = column(np.int64, refers_to=BUFFERS)  # the memory that a transfer touches
    kernel: Column = column(np.int32, refers_to="kernels")
    shape: Column = column(np.int32, refers_to="shapes")
    footprint: Column = column(np.int64)  # bytes of a launch's buffers, if it may touch them whole
    groups: Column = column(np.int64)  # of a traced launch; the cap may have left some unrecorded
    state: Column = column(np.int8, State.COMPLETE)
    error: Column = column(np.int32, 0, signed=True)


@dataclass(frozen=True, eq=False)
class Depends(Table):
    """Wait lists: `command` cannot start before `on` ends. Queue order is not repeated here."""

    command: Column = column(np.int32, refers_to="commands", required=True)
    on: Column = column(np.int32, refers_to="commands", required=True)


@dataclass(frozen=True, eq=False)
class Awaits(Table):
    """The commands that a wait was for, or that a recorder knows to have held another call."""

    call: Column = column(np.int32, refers_to="calls", required=True)
    command: Column = column(np.int32, refers_to="commands", required=True)


@dataclass(frozen=True, eq=False)
class Shapes(Table):
    """The distinct ranges of launches. Unused dimensions are missing, as is an unstated group."""

    global_x: Column = column(np.int64)
    global_y: Column = column(np.int64)
    global_z: Column = column(np.int64)
    local_x: Column = column(np.int64)
    local_y: Column = column(np.int64)
    local_z: Column = column(np.int64)


@dataclass(frozen=True, eq=False)
class Regions(Table):
    """Activations of the regions that the user named, by `start`."""

    start: Column = column(np.int64, required=True, rising=True)
    end: Column = column(np.int64, required=True, ends="start")
    name: Column = column(np.int32, refers_to="names", required=True)
    site: Column = column(np.int32, refers_to="sites")
    thread: Column = column(np.int32, 0, refers_to="threads")
    parent: Column = column(np.int32, refers_to="regions")


@dataclass(frozen=True, eq=False)
class Workgroups(Table):
    """Work-groups, by `command` and then `group`."""

    command: Column = column(np.int32, refers_to="commands", required=True, rising=True)
    group: Column = column(np.int64, required=True)  # linear id, x fastest
    x: Column = column(np.int32)
    y: Column = column(np.int32)
    z: Column = column(np.int32)
    unit: Column = column(np.int32, required=True)
    start: Column = column(np.int64, required=True)
    end: Column = column(np.int64, required=True, ends="start")
