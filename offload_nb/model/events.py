"""The tables of a recording that grow with the length of the run.

Instants are nanoseconds from the start of the recording, on the host's clock. A column that
names another table (`call`, `site`, `queue`...) holds a position in it.
"""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

import numpy as np

from offload_nb.model.columns import Column, Table, column
from offload_nb.model.phases import Phase


class Op(IntEnum):
    """What a host call does, whichever runtime it belongs to."""

    OTHER = 0
    INIT = 1  # creates a context or a queue
    CREATE_PROGRAM = 2
    BUILD = 3  # builds, compiles or links; `subject` is a program
    CREATE_KERNEL = 4  # `subject` is a kernel
    SET_ARGUMENTS = 5
    ALLOCATE = 6  # `subject` is a buffer id, never reused within a recording
    FREE = 7  # drops a buffer; `subject` is its id if this was the last reference
    RELEASE = 8  # drops anything that is not memory
    ENQUEUE = 9  # makes one command, unless it failed
    FLUSH = 10
    FINISH = 11  # waits for all that `queue` holds
    WAIT = 12  # waits for the commands that `Awaits` lists
    SIGNAL = 13  # sets a user event; `subject` is its command


class Flag(IntFlag):
    """Facts about a call."""

    BLOCKING = 1  # an enqueue that waits for its own command
    HIDDEN = 2  # a wait that is not in the source: a dropped event's destructor
    FINAL = 4  # our wait for the work still in flight when the code ended
    FORCED = 8  # our wait after a command, under `sync`
    HOST_DATA = 16  # an allocation that also uploads (COPY_HOST_PTR); its phase is upload
    PINNED = 32  # the host memory of this transfer is known to be page-locked
    ALIAS = 64  # an allocation that takes no memory of its own: a sub-buffer or a view


class Role(IntEnum):
    """What a command is. Users see the first three in `commands`."""

    WORK = 0  # a kernel or a transfer
    MARKER = 1  # ends after its wait list or, with none, after all before it in its queue
    BARRIER = 2  # a marker that also holds back all after it in its queue
    EARLIER = 3  # stands for work from before the recording; first in its queue, with no call
    USER_EVENT = 4  # ends when the host sets it; has no queue
    PROFILER = 5  # ours


class State(IntEnum):
    COMPLETE = 0
    FAILED = 1
    UNFINISHED = 2


@dataclass(frozen=True, eq=False)
class Calls(Table):
    """Host calls, by `start`. The calls of one thread never overlap."""

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    name: Column = column(np.int32)  # in `Recording.names`
    op: Column = column(np.int8, Op.OTHER)
    phase: Column = column(np.int8, Phase.OTHER)  # of the time not spent waiting; sync for waits
    flags: Column = column(np.int16, 0)
    thread: Column = column(np.int32, 0)
    site: Column = column(np.int32)
    queue: Column = column(np.int32)
    subject: Column = column(np.int64)  # see `Op`
    bytes: Column = column(np.int64)
    count: Column = column(np.int32, 1)  # a run of argument calls is one row
    error: Column = column(np.int32, 0)  # the runtime's own code; 0 is success
    host_address: Column = column(np.int64)  # of the host memory that a transfer reads or writes
    fingerprint: Column = column(np.int64)  # a non-negative hash of samples of that memory


@dataclass(frozen=True, eq=False)
class Commands(Table):
    """Device commands, in the order they were enqueued: each depends only on earlier rows."""

    call: Column = column(np.int32)
    name: Column = column(np.int32)  # in `Recording.names`; a kernel's is its function's name
    role: Column = column(np.int8, Role.WORK)
    phase: Column = column(np.int8, Phase.OTHER)  # launch for markers and barriers
    queue: Column = column(np.int32)
    queued: Column = column(np.int64)
    submit: Column = column(np.int64)
    start: Column = column(np.int64)  # `start` and `end` are both there or both missing
    end: Column = column(np.int64)
    bytes: Column = column(np.int64)
    buffer: Column = column(np.int64)  # id of the device memory that a transfer touches
    kernel: Column = column(np.int32)
    shape: Column = column(np.int32)
    groups: Column = column(np.int64)  # of a traced launch; the cap may have left some unrecorded
    state: Column = column(np.int8, State.COMPLETE)
    error: Column = column(np.int32, 0)


@dataclass(frozen=True, eq=False)
class Depends(Table):
    """Wait lists: `command` cannot start before `on` ends. Queue order is not repeated here."""

    command: Column = column(np.int32)
    on: Column = column(np.int32)


@dataclass(frozen=True, eq=False)
class Awaits(Table):
    """The commands that a call of `Op.WAIT` waited for."""

    call: Column = column(np.int32)
    command: Column = column(np.int32)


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

    start: Column = column(np.int64)
    end: Column = column(np.int64)
    name: Column = column(np.int32)  # in `Recording.names`
    site: Column = column(np.int32)
    thread: Column = column(np.int32, 0)
    parent: Column = column(np.int32)


@dataclass(frozen=True, eq=False)
class Workgroups(Table):
    """Work-groups, by `command` and then `group`."""

    command: Column = column(np.int32)
    group: Column = column(np.int64)  # linear id, x fastest
    x: Column = column(np.int32)
    y: Column = column(np.int32)
    z: Column = column(np.int32)
    unit: Column = column(np.int32)
    start: Column = column(np.int64)
    end: Column = column(np.int64)
