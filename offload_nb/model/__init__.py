"""Plain data: what capture and the readers produce, storage keeps, and analysis reads.

Saved files hold the field names and the enums' numbers, so these may be added to but never
renamed, renumbered or removed without a migration in `offload_nb.storage`.
"""

from offload_nb.model.columns import MISSING, Table
from offload_nb.model.events import (
    Awaits,
    Calls,
    Commands,
    Depends,
    Flag,
    Op,
    Regions,
    Role,
    Shapes,
    State,
    Workgroups,
)
from offload_nb.model.host import Activity, Function, Polls, Samples, Stacks
from offload_nb.model.phases import FAMILIES, Phase
from offload_nb.model.recording import (
    Ceilings,
    Device,
    Kernel,
    Process,
    Program,
    Queue,
    Recording,
    Site,
)
from offload_nb.model.result_data import (
    ComparisonData,
    MergedData,
    MergedProcess,
    Run,
    TraceData,
    Variant,
)
from offload_nb.model.totals import KernelTotal, PhaseTotal, RegionTotal, Timer, Totals

__all__ = [
    "FAMILIES",
    "MISSING",
    "Activity",
    "Awaits",
    "Calls",
    "Ceilings",
    "Commands",
    "ComparisonData",
    "Depends",
    "Device",
    "Flag",
    "Function",
    "Kernel",
    "KernelTotal",
    "MergedData",
    "MergedProcess",
    "Op",
    "Phase",
    "PhaseTotal",
    "Polls",
    "Process",
    "Program",
    "Queue",
    "Recording",
    "RegionTotal",
    "Regions",
    "Role",
    "Run",
    "Samples",
    "Shapes",
    "Site",
    "Stacks",
    "State",
    "Table",
    "Timer",
    "Totals",
    "TraceData",
    "Variant",
    "Workgroups",
]
