"""The check that a trace accounts for its time."""

import numpy as np
import pytest

from offload_nb.model import Phase


def assert_ledger_is_whole(trace):
    """The segments cover the wall time once, and add up to `phases`.

    The sum of `phases` alone proves nothing, since `host` is whatever the others leave.
    """
    segments = trace._analysis.run.segments
    assert [0, *segments.end.tolist()] == [*segments.start.tolist(), round(trace.wall_ms * 1e6)]
    by_phase = np.bincount(segments.phase, segments.ns, len(Phase)) / 1e6
    assert trace.phases.wall_ms.tolist() == pytest.approx(by_phase.tolist(), abs=1e-7)


def waited_for_others(trace):
    """Whether it mostly waited for its turn on the device, as on a GPU that tests share."""
    return trace.phases.wall_ms["latency"] > 0.5 * trace.wall_ms
