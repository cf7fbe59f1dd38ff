"""pyopencl as it is without our hooks, for the recorder's own calls.

This module is imported before any hook is in place.
"""

from typing import Any

import pyopencl._cl
from pyopencl import _monkeypatch

cl: Any = pyopencl._cl  # much of what we use is private, and has no type information

marker = cl._enqueue_marker_with_wait_list
barrier = cl._enqueue_barrier_with_wait_list
flush = cl.CommandQueue.flush
finish = cl.CommandQueue.finish
wait = cl.Event.wait
event_info = cl.Event.get_info
# The public method remembers its answers, and ours would then be what the user gets.
work_group_info: Any = _monkeypatch.kernel_old_get_work_group_info
_set_status = cl.UserEvent.set_status
_constructors = {cls: cls.__init__ for cls in (cl.CommandQueue, cl.UserEvent)}


def create(cls: Any, *args: object) -> Any:
    instance = cls.__new__(cls)
    _constructors[cls](instance, *args)
    return instance


def completed_event(context: Any) -> Any:
    event = create(cl.UserEvent, context)
    _set_status(event, cl.command_execution_status.COMPLETE)
    return event
