"""One run of a program, as a recorder saw it or a log reports it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from offload_nb.model.columns import MISSING, Column, reference
from offload_nb.model.events import Awaits, Calls, Commands, Depends, Regions, Shapes, Workgroups
from offload_nb.model.host import Function, Polls, Samples, Stacks
from offload_nb.model.phases import Phase
from offload_nb.model.totals import Totals


@dataclass(frozen=True)
class Device:
    name: str
    kind: str | None = None  # "gpu", "cpu", "accelerator" or "custom"
    platform: str | None = None
    driver: str | None = None
    compute_units: int | None = None
    discrete: bool | None = None  # its memory is not the host's
    runtime: str = "opencl"


@dataclass(frozen=True)
class Ceilings:
    """The best that a device reached in a short benchmark."""

    device: int | None = reference("devices")
    gflop_per_s: float | None = None
    gflop64_per_s: float | None = None
    memory_gb_per_s: float | None = None
    upload_gb_per_s: float | None = None
    download_gb_per_s: float | None = None
    pinned_upload_gb_per_s: float | None = None
    pinned_download_gb_per_s: float | None = None
    launch_us: float | None = None  # for each of many empty kernels
    cache_bytes: int | None = None  # data that fits can move faster than memory allows


@dataclass(frozen=True)
class Queue:
    device: int | None = reference("devices")
    in_order: bool = True
    label: str | None = None  # a log's own name for it


@dataclass(frozen=True)
class Program:
    """A distinct pair of source (or binary) and build options."""

    digest: str
    options: str = ""


@dataclass(frozen=True)
class Kernel:
    """A distinct triple of name, program and device."""

    name: str
    program: int | None = reference("programs")
    device: int | None = reference("devices")
    local_mem_bytes: int | None = None
    private_mem_bytes: int | None = None
    max_group_size: int | None = None
    preferred_multiple: int | None = None
    registers: int | None = None  # of each thread
    full_name: str | None = None  # where `name` is a short form


@dataclass(frozen=True)
class Process:
    """A process that made calls. Nothing need be stated of the one that recorded."""

    pid: int | None = None
    command: str | None = None
    start_ns: int | None = None
    end_ns: int | None = None  # None if it outlived the recording
    exit_status: int | None = None  # minus the signal that killed it
    compiled: bool = False  # its calls came from C or C++, and not from Python
    cpu_ns: int | None = None  # of all its threads, from `start_ns` to `end_ns`


@dataclass(frozen=True)
class Site:
    """A line of the user's own code. A cell's `file` is like `In[7]`."""

    file: str
    line: int

    @property
    def label(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, eq=False)
class Recording:
    """Events and the things they refer to.

    With `totals`, this is a log, and the sums come from there. It has a ledger only if it has both
    calls and a wall time; otherwise any events only add a timeline.
    """

    wall_ns: int | None = None  # includes the final wait; None where a log states no total
    cpu_ns: int | None = None
    started_unix_ns: int | None = None
    overhead_ns: int | None = None  # the recorders' cost to thread 0, besides what `calls` states
    running_ns: int | None = None  # for which thread 0 was on a core
    ready_ns: int | None = None  # for which it waited for one
    # Tables never change, and are slow to make, so all recordings share the empty ones.
    calls: Calls = field(default_factory=cache(Calls))
    commands: Commands = field(default_factory=cache(Commands))
    depends: Depends = field(default_factory=cache(Depends))
    awaits: Awaits = field(default_factory=cache(Awaits))
    shapes: Shapes = field(default_factory=cache(Shapes))
    regions: Regions = field(default_factory=cache(Regions))
    workgroups: Workgroups = field(default_factory=cache(Workgroups))
    stacks: Stacks = field(default_factory=cache(Stacks))
    samples: Samples = field(default_factory=cache(Samples))
    polls: Polls = field(default_factory=cache(Polls))
    names: tuple[str, ...] = ()
    processes: tuple[Process, ...] = (Process(),)  # the one that recorded is first
    threads: tuple[str, ...] = ("main",)  # the ledger follows thread 0
    sites: tuple[Site, ...] = ()
    functions: tuple[Function, ...] = ()
    devices: tuple[Device, ...] = ()
    ceilings: tuple[Ceilings, ...] = ()  # of the devices for which the analysis uses them
    queues: tuple[Queue, ...] = ()
    programs: tuple[Program, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)  # the text of each `Site.file`
    totals: Totals | None = None
    unmeasured: tuple[Phase, ...] = ()  # phases that a recorder could not see
    unseen: tuple[str, ...] = ()  # what may have worked unrecorded, like "CUDA" or "a worker"
    notes: tuple[str, ...] = ()
    meta: Mapping[str, Any] = field(default_factory=dict)  # JSON values, for the user to read

    def ceilings_of(self, device: int | None) -> Ceilings:
        """Empty where none are known."""
        known = (found for found in self.ceilings if found.device == device is not None)
        return next(known, Ceilings())

    @property
    def device_is_cpu(self) -> Column:
        return np.array([device.kind == "cpu" for device in self.devices], bool)

    @property
    def queue_device(self) -> Column:
        """The device of each queue, or missing."""
        return np.array([MISSING if q.device is None else q.device for q in self.queues], np.int32)
