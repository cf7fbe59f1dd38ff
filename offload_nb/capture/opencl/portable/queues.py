"""Queues, and how the commands of those made without profiling get their timestamps.

Such a command is relayed: it runs on a shadow queue, after a barrier in the user's queue and
before another. We fence each command, where the native recorder fences a whole recording,
because work that we cannot see (a C library's, or a destructor's) goes to the user's queue.
That way the user's queue alone decides the order, at all times. An out-of-order queue is left
untimed: drivers let a marker wait for more than its list, which would serialise or hang it.

Fences are barriers, because NVIDIA's markers also wait for the context's other queues.
"""

import gc
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from offload_nb.capture.opencl import devices, notes
from offload_nb.capture.opencl.portable import progress, raw
from offload_nb.capture.opencl.portable.journal import Command, DeviceInfo, QueueInfo
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.capture.recorder import now
from offload_nb.model import Phase, Role, State

_PROFILING = cl.command_queue_properties.PROFILING_ENABLE
_OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
_MARKER_NS = 200_000  # a GPU ends a marker in an idle queue well within this
_SETTLE_NS = 5_000_000  # and a CPU device within this, even on a busy machine
_KEPT_AS = "_offload_nb_shadow"

_REFUSED = (
    "A queue was made without profiling, and the driver refused to time it, so the device time "
    "of its commands is missing."
)
_NO_CONTEXT = (
    "A queue was made without profiling, and the driver refused to time it because the program has "
    "dropped its Context. To get device times, keep the Context in a variable."
)
_RELAYED = (
    "A queue was made without profiling, so the portable recorder fenced each of its commands to "
    f"time it, which adds latency; its maps and unmaps have no device time. {notes.USE_PROFILING}"
)
_UNORDERED = (
    "The portable recorder cannot time an out-of-order queue that was made without profiling, so "
    f"the device time of its commands is missing. {notes.USE_PROFILING}"
)


@dataclass(eq=False)
class ShadowQueue:
    """Has profiling, and stands in for `original`. It lives as long as the user's queue object."""

    original: Any
    queue: Any


_has_made_one = False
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
        # Oclgrind runs commands inside clFlush, with all that they need from other queues.
        self._runs_in_flush = self.info.device.description.platform == "Oclgrind"
        self.caveat = _REFUSED if self.info.in_order else _UNORDERED  # if it has no profiling

    def make_shadow(self, owner: Any) -> None:
        """Leaves `shadow` None if the driver refuses to profile."""
        shadow = _shadows.get(self.queue.int_ptr)
        self.needs_shadow = False
        if shadow is None:
            properties = self.queue.properties | _PROFILING
            try:
                timed = raw.create_queue(self.queue.context, self.device, properties)
            except cl.Error as error:
                if error.code == cl.status_code.INVALID_CONTEXT:  # as on Intel's CPU runtime
                    self.caveat = _NO_CONTEXT
                return
            shadow = ShadowQueue(self.queue, timed)
            _hide_shadow_queues()
            _shadows[timed.int_ptr] = _shadows[self.queue.int_ptr] = shadow
        setattr(owner, _KEPT_AS, shadow)
        self.shadow, self.caveat = shadow, _RELAYED

    def _submit(self, queue: Any) -> None:
        if not self._runs_in_flush:
            raw.flush(queue)

    def flush_ahead(self) -> None:
        """Call it before a command that a user event holds: rusticl holds its whole batch."""
        with suppress(cl.Error):  # the user's own call will report a broken queue
            self._submit(self.queue)

    def flush_for_wait(self) -> bool:
        """False if it was left undone, because it might never return."""
        if self._runs_in_flush and _any_user_event_is_unset():
            return False
        raw.flush(self.queue)
        if self.shadow:
            raw.flush(self.shadow.queue)
        return True

    def mark_earlier_work(self) -> Command | None:
        """A command that ends when all that the queue now holds has ended."""
        if not self.has_markers:
            return None
        command = Command("earlier work", Role.EARLIER, Phase.OTHER, self.info)
        command.timed = self.profiles or self.shadow is not None
        queue = self.shadow.queue if self.shadow else self.queue
        if self.info.in_order:
            fence = self.fence_in()
            if self.was_idle(fence):
                return None
            command.fences = (fence, raw.barrier(queue, [fence])) if self.shadow else (fence,)
        event = raw.marker(queue, None)  # NVIDIA's driver times no other kind of fence
        progress.follow(command, event)
        self._submit(queue)
        if not command.fences and self.was_idle(event):
            return None
        command.held_by = (command,)
        self.hold(command)
        return command

    def fence_in(self, after: tuple[Command, ...] = ()) -> Any:
        """An event for when the queue would let its next command start, which awaits `after`."""
        event = raw.barrier(self.queue, None)
        self._submit(self.queue)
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
        event = event or raw.barrier(self.shadow.queue, None)
        self._submit(self.shadow.queue)
        return raw.barrier(self.queue, [event])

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


def _any_user_event_is_unset() -> bool:
    """OpenCL cannot list them, and one may be from before the recording."""
    status = cl.event_info.COMMAND_EXECUTION_STATUS
    events = (found for found in gc.get_objects() if issubclass(type(found), cl.UserEvent))
    return any(raw.event_info(event, status) > 0 for event in events)


def _unfinished(*commands: Command) -> tuple[Command, ...]:
    return tuple(dict.fromkeys(c for c in commands if c.state == State.UNFINISHED))


def event_info(event: Any, param: int) -> Any:
    value = raw.event_info(event, param)
    if param == cl.event_info.COMMAND_QUEUE and value is not None:
        shadow = _shadows.get(value.int_ptr)
        if shadow:
            return cl.CommandQueue.from_int_ptr(shadow.original.int_ptr)
    return value


def _hide_shadow_queues() -> None:
    """Events outlive a recording, so this stays: work sent to a shadow queue would be unordered."""
    global _has_made_one
    _has_made_one = True
    cl.Event.command_queue = property(lambda event: event_info(event, cl.event_info.COMMAND_QUEUE))


def keep_shadow_queues_hidden() -> None:
    """Call it once the hooks are out, since one of them stood in the same place."""
    if _has_made_one:
        cl.Event.get_info = event_info
