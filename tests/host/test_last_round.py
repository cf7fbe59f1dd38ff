"""Which threads are taken to have ended, of those that the last round of samples saw."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from offload_nb.capture.host.stretches import STRETCH, Sampled, State, assemble
from offload_nb.capture.recorder import Threads, Timebase
from tests.build import MS

NAMES = {1: "own", 2: "joined", 3: "daemon"}


@pytest.mark.parametrize("order", list(itertools.permutations(NAMES)))
def test_it_does_not_depend_on_the_order_of_reading(order):
    rows = np.zeros(3, STRETCH)
    rows["tid"] = rows["ident"] = order
    rows["end"] = rows["last"] = 99 * MS + np.arange(3) * 1000
    rows["state"], rows["count"], rows["awaiting"] = State.BLOCKED, 99, -1
    timebase = Timebase(0, 100 * MS, 100 * MS, Threads())
    joined, daemon = (timebase.threads.row(tid, NAMES[tid]) for tid in (2, 3))
    threads = SimpleNamespace(name=NAMES.get, later={1, 3})
    samples = assemble(Sampled(rows, lambda _: None, MS), timebase, 1, threads).samples
    end = dict(zip(samples.thread.tolist(), samples.end.tolist(), strict=True))
    assert end[joined] < end[0] <= end[daemon]
