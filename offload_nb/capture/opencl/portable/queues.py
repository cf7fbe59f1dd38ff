"""Queues, and how the commands of those made without profiling get their timestamps.

Such a command is relayed: it runs on a shadow queue, after a marker in the user's queue and
before another. We fence each command, where the native recorder fences a whole recording,
because work that we cannot see (a C library's, or a destructor's) goes to the user's queue.
That way the user's queue alone decides the order, at all times. An out-of-order queue is left
untimed: drivers let a marker wait for more than its list, which would serialise or hang it.
"""

import time
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.portable import raw
from offload_nb.capture.opencl.portable.journal import Command, DeviceInfo, QueueInfo
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.capture.recorder import now
from offload_nb.model import Role, State

_PROFILING = cl.command_queue_properties.PROFILING_ENABLE
_OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
_MARKER_NS = 200_000  # a GPU ends a marker in an idle queue well within this
_SETTLE_NS = 5_000_000  # and a CPU device within this, even on a busy machine
_KEPT_AS = "_offload_nb_shadow"

_REFUSED = (
    "A queue was made without profiling, and the driver refused to time it, so the device time "
    "of its commands is missing."
)
_RELAYED = (
    "A queue was made without profiling, so the portable recorder fenced each of its commands to "
    "time it, which adds latency; its maps and unmaps have no device time. To avoid both, create "
    "the queue with PROFILING_ENABLE."
)
_UNORDERED = (
    "The portable recorder cannot time an out-of-order queue that was made without profiling, so "
    "the device time of its commands is missing. Create it with PROFILING_ENABLE."
)


@dataclass(eq=False)
class ShadowQueue:
    """Has profiling, and stands in for `original`. It lives as long as the user's queue object."""

    original: Any
    queue: Any


_shadows: WeakValueDictionary[int, ShadowQueue] = WeakValueDictionary()  # by both queues' addresses


def describe_device(device: Any) -> DeviceInfo:
    return DeviceInfo(device.int_ptr, devices.describe(device))


class TrackedQueue:
    """One of the user's queues, while any recording is open."""

    def __init__(self, queue: Any) -> None:
        # The user's object refuses to work once its `with` block has ended.
        self.queue = cl.CommandQueue.from_int_ptr(queue.int_ptr)
        self.device = self.queue.device
        properties = self.queue.properties
        self.info = QueueInfo(describe_device(self.device), not properties & _OUT_OF_ORDER)
        self.profiles = bool(properties & _PROFILING)
        self.has_markers = self.device.platform._get_cl_version() >= (1, 2)
        self.shadow: ShadowQueue | None = None
        self.needs_shadow = self.has_markers and self.info.in_order and not self.profiles
        self._holding_all: tuple[Command, ...] = ()
        self._holding_next: tuple[Command, ...] = ()

    @property
    def caveat(self) -> str:
        """What the user should know, if this queue was made without profiling."""
        if self.shadow:
            return _RELAYED
        return _REFUSED if self.info.in_order else _UNORDERED

    def make_shadow(self, owner: Any) -> None:
        """Leaves `shadow` None if the driver refuses to profile."""
        shadow = _shadows.get(self.queue.int_ptr)
        self.needs_shadow = False
        if shadow is None:
            context, properties = self.queue.context, self.queue.properties | _PROFILING
            try:
                timed = raw.create_queue(context, self.device, properties)
            except cl.Error:
                return
            shadow = ShadowQueue(self.queue, timed)
            _hide_shadow_queues()
            _shadows[timed.int_ptr] = _shadows[self.queue.int_ptr] = shadow
        setattr(owner, _KEPT_AS, shadow)
        self.shadow = shadow

    def fence_in(self, after: tuple[Command, ...] = ()) -> Any:
        """An event for when the queue would let its next command start, which awaits `after`."""
        event = raw.marker(self.queue, None)
        raw.flush(self.queue)
        # PoCL crashes if a user event fails a command just as its fence ends, so let that end.
        if any(other.role == Role.USER_EVENT for other in after):
            give_up = now() + _SETTLE_NS
            status = cl.event_info.COMMAND_EXECUTION_STATUS
            while raw.event_info(event, status) > 0 and now() < give_up:
                time.sleep(1e-5)
        return event

    def fence_out(self, event: Any) -> Any:
        """Give a relayed command its place in the user's queue. `event` is None if it was lost."""
        assert self.shadow
        event = event or raw.marker(self.shadow.queue, None)
        raw.flush(self.shadow.queue)
        return raw.marker(self.queue, [event])

    def was_idle(self, marker: Any) -> bool:
        """Whether a marker that was just flushed has nothing ahead of it."""
        # PoCL submits a command once it may start, though a busy machine can then delay it.
        status = cl.command_execution_status
        is_pocl = self.info.device.description.platform == devices.POCL
        free = status.SUBMITTED if is_pocl else status.COMPLETE
        give_up = now() + _MARKER_NS
        while raw.event_info(marker, cl.event_info.COMMAND_EXECUTION_STATUS) > free:
            if is_pocl or now() > give_up:
                return False
        return True

    def hold(self, command: Command) -> None:
        """Work out which user events and earlier work a new command depends on."""
        if not (self._holding_all or command.after or command.held_by):
            return
        after_all = command.role != Role.WORK and not command.after
        holders = [*(self._holding_all if after_all else self._holding_next)]
        for other in command.after:
            holders += other.held_by
        command.held_by = _unfinished(*holders, *command.held_by)
        self._holding_all = _unfinished(*self._holding_all, *command.held_by)
        if self.info.in_order or command.role in (Role.BARRIER, Role.EARLIER):
            self._holding_next = _unfinished(*self._holding_next, *command.held_by)


def _unfinished(*commands: Command) -> tuple[Command, ...]:
    return tuple(dict.fromkeys(c for c in commands if c.state == State.UNFINISHED))


def _event_info(event: Any, name: int) -> Any:
    value = raw.event_info(event, name)
    if name == cl.event_info.COMMAND_QUEUE and value is not None:
        shadow = _shadows.get(value.int_ptr)
        if shadow:
            return cl.CommandQueue.from_int_ptr(shadow.original.int_ptr)
    return value


def _hide_shadow_queues() -> None:
    """Events outlive a recording, so this stays: work sent to a shadow queue would be unordered."""
    cl.Event.get_info = _event_info
    cl.Event.command_queue = property(lambda event: _event_info(event, cl.event_info.COMMAND_QUEUE))
