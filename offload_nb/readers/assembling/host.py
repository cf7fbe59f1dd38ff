"""What a timeline shows of the host besides its calls: regions, stacks, and threads that wait."""

import functools
import re
import sys
from dataclasses import replace

import numpy as np

from offload_nb.model import MISSING, Recording, Regions, Site
from offload_nb.model.columns import Column
from offload_nb.model.host import Activity, Function, Samples, Stacks
from offload_nb.model.numbering import Numbering
from offload_nb.readers.parsing.report import Span, SpanKind

_FRAME = re.compile(r"(.+)\(([0-9]{1,9})\): (.*)")
_BUILT_IN = re.compile(r"<built-in (?:method|function) (\w++)(?: of ([\w.]++))?")
_BACKWARD = re.compile(r"autograd::engine|\w+Backward[0-9]*$|torch::autograd::AccumulateGrad")
_LOCK = "<built-in method acquire of _thread.lock"
# PyTorch cuts the folders of `sys.path` from file names, so a library is known only by its name.
_LIBRARIES = sys.stdlib_module_names - {"profile", "test", "code", "trace"} | {
    *("torch", "torchvision", "triton", "numpy", "tqdm", "typing_extensions"),
    *("IPython", "ipykernel", "ipykernel_launcher", "tornado", "traitlets", "zmq"),
}
_PAUSE_NS = 100_000  # less between two operators is autograd's own work
_LINES_NOTE = (
    "PyTorch's stacks name the line on which a function begins, so each row of `lines` stands "
    "for a whole function."
)

Interval = tuple[int, int]


def is_backward(span: Span) -> bool:
    return span.kind is SpanKind.OPERATOR and _BACKWARD.match(span.name) is not None


def add_host(recording: Recording, spans: list[Span], origin: int) -> Recording:
    """Of the threads that make no call, only the regions are kept."""
    wall = recording.wall_ns or 0
    spans = [
        Span(max(start - origin, 0), min(end - origin, wall), thread, name, kind)
        for start, end, thread, name, kind in spans
        if end >= origin and start <= origin + wall and kind is not SpanKind.WHOLE
    ]
    spans.sort(key=lambda span: (span.start, -span.end))
    own: dict[str, list[Span]] = {thread: [] for thread in recording.threads}
    for span in spans:
        if span.thread in own:
            own[span.thread].append(span)
    tree, waits = _Tree(), _waits(recording, list(own.values()))
    parts = [
        _stretches(thread, *tree.walk(of_thread), waits[thread], wall)
        for thread, of_thread in enumerate(own.values())
    ]
    samples = Samples(*np.concatenate(parts, axis=1))
    samples = samples.take(np.argsort(samples.start, kind="stable"))
    autograd = [thread for thread, its in enumerate(own.values()) if any(map(is_backward, its))]
    samples = _on_waiting_line(samples, autograd)
    stack = _stacks_at(samples, recording.calls.thread, recording.calls.start)
    recording = replace(
        recording,
        calls=replace(recording.calls, stack=stack, site=tree.sites_of(stack)),
        samples=samples,
        stacks=Stacks(*np.array(tree.rows.items(), np.int32).reshape(-1, 3).T),
        functions=tree.functions.items(),
        sites=tree.sites.items(),
        notes=recording.notes + ((_LINES_NOTE,) if tree.sites.items() else ()),
    )
    return _with_regions(recording, [span for span in spans if span.kind is SpanKind.REGION], tree)


class _Tree:
    """The user's frames, and the library functions and operators that those call directly."""

    def __init__(self) -> None:
        self.rows: Numbering[tuple[int, int, int]] = Numbering()  # as in `Stacks`
        self.functions: Numbering[Function] = Numbering()
        self.sites: Numbering[Site] = Numbering()

    def walk(self, spans: list[Span]) -> tuple[list[int], list[int]]:
        """The instants at which a thread's stack changes, and its row from each on."""
        instants, rows = [0], [MISSING]
        # Where thread 0 has lines, an operator with none is left to the line that waits for it.
        has_lines = bool(self.sites.items())
        inside = [(sys.maxsize, MISSING, MISSING)]  # a frame's end, its row, the user's last row

        def leave(until: int) -> None:
            while inside[-1][0] <= until:
                instants.append(inside.pop()[0])
                rows.append(inside[-1][1])

        for start, end, _, name, kind in spans:
            if kind is not SpanKind.FUNCTION and kind is not SpanKind.OPERATOR:
                continue
            leave(start)
            function, (outer_end, row, users) = _function(name, kind), inside[-1]
            if function.package is None:
                site = self.sites[Site(function.file or "", function.line or 0)]
                row = users = self.rows[users, self.functions[function], site]
            elif row == users and (
                users != MISSING or (kind is SpanKind.OPERATOR and not has_lines)
            ):
                row = self.rows[users, self.functions[function], MISSING]
            else:
                continue
            inside.append((min(end, outer_end), row, users))
            instants.append(start)
            rows.append(row)
        leave(sys.maxsize - 1)
        return instants, rows

    def sites_of(self, stacks: Column) -> Column:
        rows = self.rows.items()
        own = [rows[up][2] if site == MISSING != up else site for up, _, site in rows]
        sites: Column = np.array([*own, MISSING])[stacks]
        return sites


@functools.lru_cache(maxsize=1 << 14)
def _function(name: str, kind: SpanKind) -> Function:
    if built_in := _BUILT_IN.match(name):
        return Function(".".join(filter(None, built_in.group(2, 1))), package="builtins")
    if kind is SpanKind.OPERATOR or not (frame := _FRAME.fullmatch(name)):
        return Function(name, package="torch")
    _, installed, path = frame[1].rpartition("-packages/")
    top = re.split(r"[/\\.>]", path.removeprefix("<frozen "))[0]
    is_library = installed or top in _LIBRARIES or path == "<string>"
    return Function(frame[3], frame[1], max(int(frame[2]), 1), top if is_library else None)


def _waits(recording: Recording, spans: list[list[Span]]) -> list[list[Interval]]:
    """When each thread was blocked. Thread 0 and autograd's threads take turns."""
    waits = [
        [span[:2] for span in own if span.kind is SpanKind.WAIT or span.name.startswith(_LOCK)]
        for own in spans
    ]
    calls, wall = recording.calls.take(recording.calls.thread == 0), recording.wall_ns or 0
    at_work = [span[:2] for span in spans[0] if span.kind is not SpanKind.WAIT]
    steps = np.sort(np.concatenate([calls.start, calls.end, np.array(at_work, np.int64).ravel()]))
    for thread, own in enumerate(spans[1:], 1):
        backward = np.array([span[:2] for span in own if is_backward(span)], np.int64)
        if not len(backward):
            continue
        # One pass is all that the thread did between two steps of thread 0.
        start, end = backward[:, 0], np.maximum.accumulate(backward[:, 1])
        gap = np.searchsorted(steps, start, "right")
        opens = np.diff(gap, prepend=MISSING) != 0
        start, end = start[opens].tolist(), end[np.append(opens[1:], True)].tolist()
        resumed = np.append(steps, wall)[gap[opens]].tolist()
        waits[0] += zip(start, map(min, end, resumed), strict=True)
        pauses = zip([0, *end], [*start, wall], strict=True)
        waits[thread] += [(a, b) for a, b in pauses if b - a >= _PAUSE_NS or a == 0 or b == wall]
    return waits


def _stretches(
    thread: int, instants: list[int], rows: list[int], waits: list[Interval], wall: int
) -> Column:
    """The first six columns of `Samples`, for a thread of which anything is known."""
    if len(rows) == 1 and not waits:
        return np.zeros((6, 0), np.int64)
    begin, end = np.sort(np.array([w for w in waits if w[0] < w[1]], np.int64).reshape(-1, 2), 0).T
    start = np.setdiff1d(np.concatenate([instants, begin, end]), [wall])
    stack = np.array(rows)[np.searchsorted(instants, start, "right") - 1]
    waiting = np.searchsorted(begin, start, "right") > np.searchsorted(end, start, "right")
    new = np.diff(2 * stack + waiting, prepend=-3) != 0
    activity = np.where(waiting[new], Activity.WAITING, Activity.WORKING)
    start, end = start[new], np.append(start[new][1:], wall)
    return np.array(np.broadcast_arrays(start, end, thread, stack[new], activity, 0))


def _on_waiting_line(samples: Samples, threads: list[int]) -> Samples:
    """Give these threads' work that has no stack that of thread 0, which asked for it."""
    working = (samples.stack == MISSING) & (samples.activity == Activity.WORKING)
    rows = np.flatnonzero(working & np.isin(samples.thread, threads))
    stack = samples.stack.copy()
    stack[rows] = _stacks_at(samples, np.zeros(len(rows)), samples.start[rows])
    return replace(samples, stack=stack)


def _stacks_at(samples: Samples, threads: Column, instants: Column) -> Column:
    stacks = np.full(len(instants), MISSING)
    for thread in np.unique(samples.thread):
        own, rows = samples.take(samples.thread == thread), threads == thread
        stacks[rows] = own.stack[np.searchsorted(own.start, instants[rows], "right") - 1]
    return stacks


def _with_regions(recording: Recording, spans: list[Span], tree: _Tree) -> Recording:
    names, threads = Numbering(recording.names), Numbering(recording.threads)
    inside: dict[str, list[int]] = {}
    rows = []
    for row, span in enumerate(spans):
        outer = inside.setdefault(span.thread, [])
        while outer and (spans[outer[-1]].end < span.end or spans[outer[-1]].end <= span.start):
            outer.pop()
        parent = outer[-1] if outer else MISSING
        rows.append((span.start, span.end, names[span.name], threads[span.thread], parent))
        outer.append(row)
    start, end, name, thread, parents = np.array(rows, np.int64).reshape(-1, 5).T
    site = tree.sites_of(_stacks_at(recording.samples, thread, start))
    regions = Regions(start, end, name, site, thread, parents)
    return replace(recording, regions=regions, names=names.items(), threads=threads.items())
