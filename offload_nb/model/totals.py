"""What a log states as sums, where a recorder would have events. None means not stated."""

from dataclasses import dataclass

from offload_nb.model.columns import reference
from offload_nb.model.phases import Phase


@dataclass(frozen=True)
class PhaseTotal:
    phase: Phase
    busy_ns: int | None = None
    wall_ns: int | None = None  # only where the log's rows partition a stated total
    count: int | None = None
    bytes: int | None = None
    blocking_ns: int | None = None  # of the busy time, that in calls which may wait for the device


@dataclass(frozen=True)
class Timer:
    """One of the log's own rows."""

    name: str
    side: str  # "host" or "device"
    ns: int | None
    count: int | None = None
    parent: int | None = reference("timers")
    region: int | None = reference("regions")  # None on totals


@dataclass(frozen=True)
class KernelTotal:
    name: str
    total_ns: int | None
    count: int | None = None
    median_ns: int | None = None
    min_ns: int | None = None
    max_ns: int | None = None


@dataclass(frozen=True)
class RegionTotal:
    """One activation of an offload region."""

    name: str
    file: str | None = None
    line: int | None = None
    total_ns: int | None = None
    device_ns: int | None = None
    phases: tuple[PhaseTotal, ...] = ()


@dataclass(frozen=True)
class Totals:
    phases: tuple[PhaseTotal, ...] = ()
    timers: tuple[Timer, ...] = ()
    kernels: tuple[KernelTotal, ...] = ()
    regions: tuple[RegionTotal, ...] = ()
    device_ns: int | None = None  # all the device's work
    waited_ns: int | None = None  # in waits, and in the blocking calls that count in no phase
    elapsed_ns: int | None = None  # a stated length of the run, which the rows do not partition
