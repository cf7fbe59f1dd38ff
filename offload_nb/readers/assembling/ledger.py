"""A log with calls and commands on one clock, as a recording that has a ledger."""

import bisect
import re
from collections import Counter
from dataclasses import replace

from offload_nb.model import FAMILIES, Phase, Recording
from offload_nb.readers.assembling.host import add_host, is_backward
from offload_nb.readers.assembling.order import FINAL_WAIT, add_order
from offload_nb.readers.assembling.timeline import Timed, add_timeline, by_side
from offload_nb.readers.parsing.names import is_launch, may_block, runtime_of
from offload_nb.readers.parsing.report import Event, Report, Row, Span, SpanKind

_LONGEST_NS = 1 << 50  # 13 days: more means a broken timestamp
_APART_NS = 10**9  # sides that are further apart than this have different clocks
_GRAPH_LAUNCH = re.compile(r"(?:cu|cuda|hip)GraphLaunch")


def add_ledger(recording: Recording, report: Report) -> Recording | None:
    """None unless the events tell the whole of one process's run."""
    host, device = by_side(report.rows)
    spans = report.spans + [_as_region(*pair) for pair in host if _is_marker(pair[1])]
    host = [pair for pair in host if not _is_marker(pair[1])]
    if not (report.one_run and report.parts <= 1 and _is_one_run(host, device)):
        return None
    origin, host_end, end = _bounds(host, device, spans)
    if end - origin > _LONGEST_NS:
        return None
    host, device = _linked(*_outermost(host, device))
    main = _main_thread(host, device, spans)
    if end > host_end:
        host.append((Event(host_end, main), Row(FINAL_WAIT, "host", Phase.SYNC, end - host_end)))
    device = _in_enqueue_order(host, device + _untimed_copies(host, device))
    recording = add_timeline(recording, host, device, origin, main)
    runtime = next(filter(None, (runtime_of(row.name) for _, row in host)), "unknown")
    recording = replace(
        recording,
        wall_ns=end - origin,
        unseen=("calls or commands in the log's unreadable lines",) if report.lacks_rows else (),
        devices=tuple(replace(device, runtime=runtime) for device in recording.devices),
        queues=tuple(replace(queue, in_order=True) for queue in recording.queues),
    )
    recording = add_host(recording, spans, origin)
    return add_order(recording, [report.stated.get(event.link) for event, _ in host])


def _is_marker(row: Row) -> bool:
    return row.phase is None and not runtime_of(row.name)


def _as_region(event: Event, row: Row) -> Span:
    return Span(event.start, _end(event, row), event.runs_on or "host", row.name, SpanKind.REGION)


def _end(event: Event, row: Row) -> int:
    return event.start + (row.ns or 0)


def _is_one_run(host: Timed, device: Timed) -> bool:
    if not host or not device or len({event.process for event, _ in host}) > 1:
        return False
    has_kernels = any(row.phase is Phase.KERNEL for _, row in device)
    if not has_kernels and any(is_launch(row.name) for _, row in host):
        return False
    links = {event.link for event, _ in device if event.link}
    graphs = [event.link in links for event, row in host if _GRAPH_LAUNCH.match(row.name)]
    if graphs and not any(graphs):  # their kernels were not traced
        return False
    last_begun = max(host[0][0].start, device[0][0].start)
    return (
        last_begun - min(max(_end(*pair) for pair in side) for side in (host, device)) < _APART_NS
    )


def _bounds(host: Timed, device: Timed, spans: list[Span]) -> tuple[int, int, int]:
    """The start, the end of all that is known of the host, and the end of everything."""
    stated = [span for span in spans if span.kind is SpanKind.WHOLE] or spans
    start = min(host[0][0].start, device[0][0].start, *(span.start for span in stated))
    host_end = max([_end(*pair) for pair in host] + [span.end for span in stated])
    return start, host_end, max(host_end, *(_end(*pair) for pair in device))


def _outermost(host: Timed, device: Timed) -> tuple[Timed, Timed]:
    """A call inside another is part of that one, which takes over its commands."""
    calls: Timed = []
    latest: dict[str, int] = {}
    owners: dict[str, str] = {}
    for event, row in sorted(host, key=lambda pair: (pair[0].start, -(pair[1].ns or 0))):
        at = latest.get(event.runs_on)
        busy_until = 0 if at is None else _end(*calls[at])
        if at is not None and event.start < busy_until >= _end(event, row):
            outer, outer_row = calls[at]
            calls[at] = outer._replace(link=outer.link or event.link), outer_row
            if event.link:
                owners[event.link] = outer.link or event.link
            continue
        if event.start < busy_until:  # timestamps that were rounded
            row = replace(row, ns=_end(event, row) - busy_until)
            event = event._replace(start=busy_until)
        latest[event.runs_on] = len(calls)
        calls.append((event, row))
    calls.sort(key=lambda pair: pair[0].start)
    return calls, [
        (e._replace(link=owners[e.link]) if e.link in owners else e, r) for e, r in device
    ]


def _linked(host: Timed, device: Timed) -> tuple[Timed, Timed]:
    """Without correlation ids, calls and commands of a kind pair up in order, if they can."""
    if any(event.link for event, _ in host) and any(event.link for event, _ in device):
        return host, device
    host, device = list(host), list(device)
    transfers = FAMILIES["transfer"]
    for calls, phases in (
        ([at for at, (_, row) in enumerate(host) if is_launch(row.name)], (Phase.KERNEL,)),
        ([at for at, (_, row) in enumerate(host) if row.phase in transfers], transfers),
    ):
        commands = [at for at, (_, row) in enumerate(device) if row.phase in phases]
        pairs = list(zip(calls, commands, strict=False))
        in_order = all(host[a][0].start <= device[b][0].start for a, b in pairs)
        for call, command in pairs if in_order and len(calls) == len(commands) else ():
            for side, at in ((host, call), (device, command)):
                side[at] = side[at][0]._replace(link=f"call {call}"), side[at][1]
    return host, device


def _main_thread(host: Timed, device: Timed, spans: list[Span]) -> str:
    """That of the profiler's steps or else the process's first, and otherwise the busiest."""
    links = {event.link for event, _ in device if event.link}
    enqueues = Counter(event.runs_on or "host" for event, _ in host if event.link in links)
    calling = dict.fromkeys(event.runs_on or "host" for event, _ in host)
    backward = {span.thread for span in spans if is_backward(span)}
    stepping = {span.thread for span in spans if span.name == "ProfilerStep"}
    first = f"thread {host[0][0].process}"

    def rank(thread: str) -> tuple[bool, bool, bool, int]:
        takes_part = thread in enqueues or (bool(backward) and not set(enqueues) - backward)
        leads = takes_part and thread in stepping, takes_part and thread == first
        return *leads, takes_part and thread not in backward, enqueues[thread]

    return max([*calling, *sorted(stepping)], key=rank)


def _untimed_copies(host: Timed, device: Timed) -> Timed:
    """A blocking copy that the log lacks gets a command, so that its wait is not taken for it."""
    links = {event.link for event, _ in device}
    ends = sorted(_end(*pair) for pair in device)
    copies: Timed = []
    for at, (event, row) in enumerate(host):
        lacking = row.phase in FAMILIES["transfer"] and not (event.link and event.link in links)
        if not lacking or not may_block(row.name):
            continue
        if bisect.bisect(ends, _end(event, row)) > bisect.bisect(ends, event.start):
            host[at] = event._replace(link=f"call {at}"), row
            place = Event(event.start, "untimed copies", device[0][0].device, f"call {at}")
            copies.append((place, Row(row.name, "device", row.phase)))
    return copies


def _in_enqueue_order(host: Timed, device: Timed) -> Timed:
    """By their calls, but within a queue always in the order in which they ran."""
    called = {event.link: event.start for event, _ in host if event.link}
    device = sorted(device, key=lambda pair: pair[0].start)
    keys = [called.get(event.link, event.start) for event, _ in device]
    next_key: dict[tuple[str, str], int] = {}
    for at in reversed(range(len(device))):
        queue = device[at][0].device, device[at][0].runs_on
        keys[at] = next_key[queue] = min(keys[at], next_key.get(queue, keys[at]))
    return [device[at] for at in sorted(range(len(device)), key=keys.__getitem__)]
