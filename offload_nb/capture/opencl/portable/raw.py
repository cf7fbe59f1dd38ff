"""pyopencl as it is without our hooks, for the recorder's own calls.

This module is imported before any hook is in place.
"""

from typing import Any

import pyopencl._cl

cl: Any = pyopencl._cl  # much of what we use is private, and has no type information

marker = cl._enqueue_marker_with_wait_list
barrier = cl._enqueue_barrier_with_wait_list
flush = cl.CommandQueue.flush
finish = cl.CommandQueue.finish
wait = cl.Event.wait
event_info = cl.Event.get_info
_init_queue = cl.CommandQueue.__init__


def event_status(event: Any) -> int:
    return int(event_info(event, cl.event_info.COMMAND_EXECUTION_STATUS))


def create_queue(context: Any, device: Any, properties: int) -> Any:
    queue = cl.CommandQueue.__new__(cl.CommandQueue)
    _init_queue(queue, context, device, properties)
    return queue
