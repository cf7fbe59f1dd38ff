"""The sampler in Python, for where the one in C cannot run. It needs the GIL for each sample.

So it favours the lines that release the GIL, and charges a long operator, such as `x in a_list`, to
whatever runs next. It cannot tell ready from blocked or, outside Linux, either from running. It
knows only the standard library's waits, and Python 3.12 and later warn about a fork while it runs.
"""

import _thread
import sys
import threading
import time
from dataclasses import dataclass

import numpy as np

from offload_nb.capture.host import awaits
from offload_nb.capture.host.stretches import STRETCH, Sampled, State
from offload_nb.capture.host.thread_clocks import gained, running_ns
from offload_nb.capture.recorder import now
from offload_nb.capture.stacks import Frame, FrameReader
from offload_nb.model import MISSING
from offload_nb.model.numbering import Numbering

_INTERVAL_NS = 5_000_000  # Python's own, for handing the GIL over
_ROWS_PER_DOUBLING = 1 << 14
_MAX_DOUBLINGS = 10


@dataclass(slots=True)
class _Stretch:
    tid: int
    ident: int
    frame: Frame | None
    awaiting: int
    start: int
    first: int
    end: int
    ran_before: int  # the thread's CPU clock at the start
    ran: int
    count: int = 1


class PortableSampler:
    """A sample stands for all the time since the last: a call that kept the GIL has just ended.

    It reads no file, such as `schedstat`: that would cost it the GIL, and so its next samples.
    """

    name = "portable"

    def __init__(self) -> None:
        self._frames = FrameReader()
        self._stretches: list[_Stretch] = []
        self._latest: dict[int, _Stretch] = {}
        self._tid, self._cost_ns = threading.get_native_id(), 0
        self._interval_ns = _INTERVAL_NS
        self._sampled_at = now()
        self._before = {self._tid: running_ns(self._tid)}
        self._stopped = threading.Lock()
        self._stopped.acquire()
        _thread.start_new_thread(self._run, ())  # `threading.enumerate` does not list it

    def _run(self) -> None:
        while not self._stopped.acquire(timeout=self._interval_ns / 1e9):
            self._sample()
            self._cost_ns = time.thread_time_ns()
            doublings = (len(self._stretches) + len(self._frames)) // _ROWS_PER_DOUBLING
            self._interval_ns = _INTERVAL_NS << min(doublings, _MAX_DOUBLINGS)

    def _sample(self) -> None:
        at, live = now(), sys._current_frames()
        frames = {ident: self._frames.read(frame) for ident, frame in live.items()}
        del live
        seen = {}
        for thread in threading.enumerate():
            if thread.ident in frames and (tid := thread.native_id):
                seen[tid] = self._follow(tid, thread.ident, frames[thread.ident], at)
        self._latest, self._sampled_at = seen, at

    def _follow(self, tid: int, ident: int, frame: Frame | None, at: int) -> _Stretch:
        latest, running = self._latest.get(tid), running_ns(tid)
        awaiting = awaits.current[1] if awaits.current[0] == tid else MISSING
        if latest and latest.frame is frame and latest.awaiting == awaiting:
            latest.end, latest.ran, latest.count = at, running, latest.count + 1
            return latest
        if latest:
            start, ran = latest.end, latest.ran
        elif tid in self._before:
            start, ran = self._sampled_at, self._before.pop(tid)
        else:
            start, ran = max(self._sampled_at, at - self._interval_ns // 2), running
        stretch = _Stretch(tid, ident, frame, awaiting, start, at, at, ran, running)
        self._stretches.append(stretch)
        return stretch

    def stop(self) -> Sampled:
        self._stopped.release()
        stretches = self._stretches.copy()
        self._frames.find_owners()
        frames: Numbering[Frame | None] = Numbering()
        rows = np.zeros(len(stretches), STRETCH)
        for name in ("tid", "ident", "awaiting", "start", "first", "end", "count"):
            rows[name] = [getattr(stretch, name) for stretch in stretches]
        rows["running"] = [gained(stretch.ran_before, stretch.ran) for stretch in stretches]
        rows["stack"] = [frames[stretch.frame] for stretch in stretches]
        rows["last"], rows["state"], rows["ready"] = rows["end"], State.UNKNOWN, MISSING
        rows["cost"][np.flatnonzero(rows["tid"] == self._tid)[:1]] = self._cost_ns
        return Sampled(rows, frames.items().__getitem__, self._interval_ns)
