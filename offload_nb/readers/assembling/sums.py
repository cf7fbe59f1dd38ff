"""A report's rows, added up by phase, timer, kernel and region."""

import statistics
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from offload_nb.model import FAMILIES, KernelTotal, Phase, PhaseTotal, RegionTotal, Timer, Totals
from offload_nb.readers.parsing.names import may_block, runtime_of
from offload_nb.readers.parsing.quantities import LARGEST
from offload_nb.readers.parsing.report import Region, Row

Key = TypeVar("Key", bound=Hashable)


def without_repeats(rows: list[Row]) -> list[Row]:
    """Drop the rows of tables that only repeat what a better table says."""

    def subject(row: Row) -> Hashable:
        return row.scope, row.side, row.phase is Phase.KERNEL, row.phase is None, row.ns is None

    best: dict[Hashable, int] = {}
    for row in rows:
        key = subject(row)
        best[key] = min(row.rank, best.get(key, row.rank))
    return [row for row in rows if row.rank == best[subject(row)]]


def add_up(rows: list[Row], regions: list[Region], elapsed_ns: int | None) -> Totals:
    """Raises OverflowError where a sum is too large to be true."""
    timers = _timers(rows, None, 0)
    for position, region in enumerate(regions):
        timers += _timers(region.rows, position, len(timers))
    on_device = [
        row for row in rows if row.side == "device" and row.phase not in (None, Phase.SYNC)
    ]
    return Totals(
        device_ns=_total(row.ns or 0 for row in on_device),
        waited_ns=_waited_ns(rows, {row.phase for row in on_device if row.ns is not None}),
        elapsed_ns=elapsed_ns,
        phases=_phases(rows),
        timers=tuple(timers),
        kernels=_kernels(rows),
        regions=tuple(
            RegionTotal(r.name, r.file, r.line, r.total_ns, r.device_ns, _phases(r.rows))
            for r in regions
        ),
    )


def _waited_ns(rows: list[Row], on_device: set[Phase | None]) -> int | None:
    """The time in waits, and in the blocking copies whose phase takes the device's time."""
    replaced = on_device & {*FAMILIES["transfer"]}
    replaced |= {Phase.COPY} if replaced else set()
    return _total(
        row.ns or 0
        for row in rows
        if row.side == "host" and runtime_of(row.name)
        if row.phase is Phase.SYNC or (row.phase in replaced and may_block(row.name))
    )


def _can_wait(row: Row) -> bool:
    """A copy or a free may wait for the work before it, and a launch for room in its queue."""
    waits = row.phase in (Phase.RELEASE, Phase.LAUNCH, *FAMILIES["transfer"])
    return waits and row.side == "host" and runtime_of(row.name) is not None


def _phases(rows: list[Row]) -> tuple[PhaseTotal, ...]:
    groups = _grouped(rows, lambda row: row.phase)
    moved = any(
        row.side == "device" and row.ns is not None
        for phase in FAMILIES["transfer"]
        for row in groups.get(phase, ())
    )
    totals = []
    for phase in sorted(phase for phase in groups if phase is not None):
        group = groups[phase]
        # Both clocks time the same work, so one side is taken. A call like cudaMemcpy, whose
        # name gives no direction, is the host's side of the device's uploads and downloads.
        chosen = [row for row in group if row.side == "device" or row.stands_in]
        if not chosen and not (phase is Phase.COPY and moved):
            chosen = group
        timed = [row for row in chosen if row.ns is not None]
        if chosen:
            totals.append(
                PhaseTotal(
                    phase,
                    busy_ns=_total(row.ns for row in timed),
                    wall_ns=_total(row.wall_ns for row in group if row.wall_ns is not None),
                    count=_total(row.count for row in timed or chosen),
                    bytes=_bytes(chosen),
                    blocking_ns=_total(row.ns for row in timed if _can_wait(row)),
                )
            )
    return tuple(totals)


def _bytes(rows: list[Row]) -> int | None:
    """Sizes that have a table of their own come before those given beside times."""
    sizes = [row for row in rows if row.ns is None and row.bytes is not None]
    return _total(row.bytes for row in sizes or rows)


def _timers(rows: list[Row], region: int | None, offset: int) -> list[Timer]:
    listed = (row for row in rows if row.listed and row.ns is not None)
    timers: list[Timer] = []
    positions: dict[str | None, int] = {}
    for (name, side), group in _grouped(listed, lambda row: (row.name, row.side)).items():
        ns, count = _total(row.ns for row in group), _total(row.count for row in group)
        timers.append(Timer(name, side, ns, count, positions.get(group[0].parent), region))
        positions.setdefault(name, offset + len(timers) - 1)
    return timers


def _kernels(rows: list[Row]) -> tuple[KernelTotal, ...]:
    kernels = (row for row in rows if row.phase is Phase.KERNEL and row.kernel != "")
    groups = _grouped(kernels, lambda row: row.kernel or row.name)
    return tuple(_kernel(name, group) for name, group in groups.items())


def _kernel(name: str, rows: list[Row]) -> KernelTotal:
    total, count = _total(row.ns for row in rows), _total(row.count for row in rows)
    singles = [row.ns for row in rows if row.count == 1 and row.ns is not None]
    if len(singles) == len(rows):
        median = round(statistics.median(singles))
        return KernelTotal(name, total, count, median, min(singles), max(singles))
    lows, highs = _all(row.min_ns for row in rows), _all(row.max_ns for row in rows)
    stated_median = rows[0].median_ns if len(rows) == 1 else None
    return KernelTotal(
        name, total, count, stated_median, min(lows, default=None), max(highs, default=None)
    )


def _grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _all(values: Iterable[int | None]) -> list[int]:
    """The values, or none of them if any is not stated."""
    stated = []
    for value in values:
        if value is None:
            return []
        stated.append(value)
    return stated


def _total(values: Iterable[int | None]) -> int | None:
    stated = _all(values)
    total = sum(stated)
    if total >= LARGEST:
        raise OverflowError
    return total if stated else None
