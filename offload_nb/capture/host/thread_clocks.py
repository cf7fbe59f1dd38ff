"""For how long a thread has run, and has waited for a core."""

import os
import sys
import time

from offload_nb.model import MISSING


def running_ns(native_id: int) -> int:
    """Missing for a thread that has ended, and on other systems than Linux."""
    try:  # `time.pthread_getcpuclockid` can crash on a thread that has ended
        return time.clock_gettime_ns(~native_id << 3 | 6) if sys.platform == "linux" else MISSING
    except OSError:
        return MISSING


def ready_ns(native_id: int) -> int:
    """Missing also where the kernel keeps no account."""
    try:
        file = os.open(f"/proc/self/task/{native_id}/schedstat", os.O_RDONLY)
        try:
            _, ready, turns = map(int, os.read(file, 128).split())
        finally:
            os.close(file)
    except (OSError, ValueError):
        return MISSING
    return ready if turns else MISSING


def gained(before: int, after: int) -> int:
    return MISSING if MISSING in (before, after) else max(after - before, 0)
