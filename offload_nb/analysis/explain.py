"""Sentences that explain a trace, for every view. Each appears only where it applies."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from offload_nb.analysis.arrays import Coverage
from offload_nb.analysis.collectives import collective_commands, waited_for_collectives_ns
from offload_nb.analysis.formatting import (
    ABSENT,
    counted,
    duration,
    is_absent,
    millis,
    number,
    percent,
    place,
)
from offload_nb.analysis.ledger.region_work import settled_at
from offload_nb.analysis.notes import machine_was_busy
from offload_nb.analysis.tables.regions import outermost
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import Phase, Process

# Less than this share of the wall time is not worth a sentence.
_NOTABLE = 0.05
# Some systems charge CPU time in ticks this long.
_CPU_TICK_NS = 10_000_000


class Remark(NamedTuple):
    topic: str
    text: str


def headline(trace: TraceAnalysis) -> str:
    """The wall time, and where it was spent."""
    recording = trace.run.recording
    used = sorted({q.device for q in recording.queues if q.device is not None})
    devices = [recording.devices[i] for i in used] if trace.run.has_ledger else recording.devices
    names = " and ".join(dict.fromkeys(device.name for device in devices))
    where = f" on {names}" if names and not trace.run.host_only else ""
    if trace.wall_ms is None:
        return f"A log{f' from {names}' if names else ''}, with no wall time."
    run, own = trace.run, ""
    if run.profiler_ns >= max(0.01 * (run.wall_ns or 0), 1):
        own = f", without the profiler's own {duration(run.profiler_ns)}"
    return f"Wall {duration(run.users_ns)}{where}{own}."


def remarks(trace: TraceAnalysis) -> list[Remark]:
    said = ((topic, say(trace)) for topic, say in _TOPICS.items())
    return [Remark(topic, text) for topic, text in said if text]


def _spread(trace: TraceAnalysis) -> str | None:
    runs = trace.data.runs
    walls = [trace.analyses[i].users_ns for i in trace.measured]
    known = [wall for wall in walls if wall is not None]
    if len(runs) == 1 or runs[trace.index].error or not known:
        return None
    warmups = sum(run.warmup for run in runs)
    after = f", after {counted(warmups, 'warm-up')}" if warmups else ""
    if len(known) == 1:
        return f"One measured run{after}."
    by = f" by {trace.data.median_of}" if trace.data.median_of else ""
    return (
        f"Median of {len(known)} runs{by}{after}: {duration(trace.run.users_ns)}, "
        f"from {duration(min(known))} to {duration(max(known))} "
        f"(standard deviation {duration(float(np.std(known, ddof=1)))})."
    )


def _rates(trace: TraceAnalysis) -> str | None:
    shown = trace.data.runs[trace.index]
    if shown.flops is None and shown.bytes is None:
        return None
    row = trace.table("runs").iloc[trace.index]
    clauses = []
    for clock in ("kernel", "wall"):
        rates = [
            f"{number(row[column])} {unit}"
            for column, unit in ((f"{clock}_gflop_per_s", "GFLOP/s"), (f"{clock}_gb_per_s", "GB/s"))
            if not is_absent(row.get(column))
        ]
        if rates:
            clauses.append(f"{' and '.join(rates)} over {clock} time")
    return f"{'; '.join(clauses)}." if clauses else None


def _timers(trace: TraceAnalysis) -> str | None:
    """How little of what a classic runtime calls kernel execution may be spent on the device."""
    if trace.run.recording.totals or not len(trace.run.launched) or trace.run.is_cut:
        return None
    ms = trace.table("timers").set_index("name")["ms"]
    names = ["Offload Total", "Kernel Execution", "Kernel Execution on Device"]
    readings = [f"{name} {millis(ms.get(name))}" for name in names if not is_absent(ms.get(name))]
    return f"Timers: {', '.join(readings)}." if readings else None


def _unfinished(trace: TraceAnalysis) -> str | None:
    run = trace.run
    if not run.final_wait_ns or run.wall_ns is None:
        return None
    return (
        "The code ended with work in flight, and the wall time includes "
        f"{duration(run.final_wait_ns)} of waiting for it: a plain timer would have stopped "
        f"early, at {duration(run.wall_ns - run.final_wait_ns)}."
    )


def _overlap(trace: TraceAnalysis) -> str | None:
    """Device time that the ledger does not show, because something else ran at the same time."""
    run = trace.run
    if not run.has_ledger or not run.wall_ns:
        return None
    ledger, graph = run.ledger, run.ledger.graph
    summed = int(run.device_ns[graph.running].sum())
    together = summed - graph.coverage.total
    waiting = Coverage(ledger.waits.start, ledger.waits.end)
    # Past a cut, the host may have been waiting unseen.
    seen_until = run.wall_ns if ledger.cut_at is None else ledger.cut_at
    start, end = np.minimum(graph.coverage.intervals, seen_until)
    hidden = int((end - start - waiting.within(start, end)).sum())
    clauses = [
        clause.format(duration(ns))
        for ns, clause in (
            (together, "commands ran beside each other for {}"),
            (hidden, "the device worked for {} while the host was not waiting"),
        )
        if ns >= _NOTABLE * run.wall_ns
    ]
    if not clauses:
        return None
    remedy = "" if run.recording.totals else " --sync shows each phase alone."
    return (
        f"Work overlapped, so separate timers add up to more than the wall time: "
        f"{', and '.join(clauses)}.{remedy}"
    )


def _idle(trace: TraceAnalysis) -> str | None:
    """For an imported timeline, the figure that its own tools give."""
    run = trace.run
    if not run.has_ledger or run.recording.totals is None:
        return None
    busy = run.ledger.graph.coverage
    if not busy.total:
        return None
    span = int(busy.intervals[1][-1] - busy.intervals[0][0])
    return (
        f"From its first command to its last, the device was idle for "
        f"{duration(span - busy.total)} of {duration(span)} ({percent(1 - busy.total / span)})."
    )


def _collectives(trace: TraceAnalysis) -> str | None:
    run = trace.run
    if not run.has_ledger or not (rows := collective_commands(run.recording)).any():
        return None
    return (
        f"Collectives took {duration(int(run.device_ns[rows].clip(0).sum()))} of the kernels' "
        f"time, and the host waited {duration(waited_for_collectives_ns(run.ledger))} for them. "
        "A faster kernel would not shorten them, so what_if leaves them as they are."
    )


def _cpu_clock(trace: TraceAnalysis) -> str | None:
    recording = trace.run.recording
    if len(recording.processes) > 1 and len(recording.calls):
        busiest = int(np.bincount(recording.calls.process).argmax())
        if busiest:
            return _cpu_clock_of_child(trace, recording.processes[busiest])
    wall, cpu = trace.run.wall_ns, recording.cpu_ns
    if wall is None or cpu is None or trace.run.host_only:
        return None
    if abs(cpu - wall) < max(wall / 4, _CPU_TICK_NS):
        return None
    reason = "adds up all threads"
    if cpu < wall and machine_was_busy(trace.run):
        return None  # a note says that other work had the core
    if cpu < wall:
        reason = "misses the time in which the thread is blocked, or has no core"
    return (
        f"CPU time was {duration(cpu)} beside {duration(wall)} of wall time: a CPU clock, "
        f"such as C's clock() or time.process_time(), {reason}."
    )


def _cpu_clock_of_child(trace: TraceAnalysis, child: Process) -> str | None:
    """Its start-up dilutes the difference, so that is set against the device's time."""
    if child.cpu_ns is None or child.start_ns is None or child.end_ns is None:
        return None
    wall, cpu = child.end_ns - child.start_ns, child.cpu_ns
    busy = trace.run.ledger.graph.coverage.total if trace.run.has_ledger else 0
    if busy < _CPU_TICK_NS or abs(cpu - wall) < max(min(wall, busy) / 4, _CPU_TICK_NS):
        return None
    reason = (
        "adds up all threads, the driver's too, so timers that use it can add up to more than the "
        "wall time"
        if cpu > wall
        else "misses the time in which the program waits, so a total that uses it can be less than "
        "the sum of the device's timers"
    )
    return (
        f"The program used {duration(cpu)} of CPU time in {duration(wall)}: a CPU clock, such as "
        f"C's clock(), {reason}. Time with clock_gettime(CLOCK_MONOTONIC) instead."
    )


def _first_activation(trace: TraceAnalysis) -> str | None:
    """Set the first activation of the costliest repeated region beside its later ones."""
    if not trace.run.repeats_regions:
        return None
    regions = outermost(trace.table("regions"))
    groups = regions.groupby(["name", "file", "line"], dropna=False, sort=False)
    if not (groups.size() > 1).any():
        return None
    repeated_ms = groups["total_ms"].sum().where(groups.size() > 1)
    rows = regions[groups.ngroup() == repeated_ms.argmax()]
    first, later = rows.iloc[0], rows.iloc[1:]
    if is_absent(first["total_ms"]):
        return None
    line = place(first["file"], first["line"])
    where = "" if line in (ABSENT, first["name"]) else f" ({line})"
    rest = "the second" if len(later) == 1 else f"the other {len(later):,} a median of"
    # Activations that only enqueue take no time to speak of, however they differ.
    if rows["total_ms"].sum() < _NOTABLE * (trace.wall_ms or 0):
        return None
    warming = first["warmup"] and trace.run.first_run
    return (
        f"Region {first['name']}{where}: the first activation took {millis(first['total_ms'])}"
        f" and {rest} {millis(later['total_ms'].median())}"
        f"{', so the first is warm-up' if warming else ''}."
    )


def _outlived_region(trace: TraceAnalysis) -> str | None:
    """The named region whose work ran on the longest after it."""
    run, regions = trace.run, trace.run.recording.regions
    if not run.has_ledger or not run.wall_ns or not len(regions):
        return None
    settled = np.maximum(settled_at(run), regions.end)
    name = regions.name[np.argmax(settled - regions.end)]
    start, end, settled = (at[regions.name == name] for at in (regions.start, regions.end, settled))
    beyond = Coverage(start, settled).total - Coverage(start, end).total
    if beyond < _NOTABLE * run.wall_ns:
        return None
    timers = "" if run.recording.totals else ", so Offload Total can be less than Kernel Execution"
    return (
        f"Region {run.recording.names[name]} ended before the work that it enqueued, which took "
        f"{duration(beyond)} more. The region's total leaves that out{timers}."
    )


def _too_short(trace: TraceAnalysis) -> str | None:
    run = trace.run
    if not run.host_time.too_short or run.phase_ns[Phase.HOST] < _NOTABLE * (run.wall_ns or 0):
        return None
    return "The host time has too few samples to tell which lines spent it."


def _overhead(trace: TraceAnalysis) -> str | None:
    run, overhead = trace.run, trace.run.overhead_ns
    if not overhead or not run.wall_ns or run.host_only:
        return None
    share = percent(min(overhead / run.wall_ns, 1))
    return f"The recorder's own cost: an estimated {duration(overhead)} ({share})."


_TOPICS: dict[str, Callable[[TraceAnalysis], str | None]] = {
    "spread": _spread,
    "rates": _rates,
    "timers": _timers,
    "unfinished": _unfinished,
    "overlap": _overlap,
    "idle": _idle,
    "collectives": _collectives,
    "cpu-clock": _cpu_clock,
    "regions": _first_activation,
    "outlived-region": _outlived_region,
    "too-short": _too_short,
    "overhead": _overhead,
}
