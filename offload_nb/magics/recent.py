"""The magics' recent traces."""

from collections import deque

from offload_nb.results.group import Group
from offload_nb.results.result import Result
from offload_nb.results.trace import Trace

MAX_TRACES = 20
MAX_EVENTS = 5_000_000  # over all of them, though the newest is always kept

_traces: deque[Trace] = deque(maxlen=MAX_TRACES)


def history() -> list[Trace]:
    """The traces that the magics made most recently, oldest first: up to 20, fewer if huge."""
    return list(_traces)


def remember(result: Result) -> None:
    traces = result.traces if isinstance(result, Group) else [result]
    _traces.extend(trace for trace in traces if isinstance(trace, Trace))
    while len(_traces) > 1 and sum(map(_events, _traces)) > MAX_EVENTS:
        _traces.popleft()


def _events(trace: Trace) -> int:
    recordings = (run.recording for run in trace._data.runs)
    return sum(len(r.calls) + len(r.commands) + len(r.workgroups) for r in recordings)
