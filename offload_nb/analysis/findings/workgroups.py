"""Kernels that leave compute units idle. These rules need traced work-groups."""

from collections.abc import Iterator

import numpy as np

from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.formatting import counted, duration, percent
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.workgroups import Launches
from offload_nb.model.columns import Column, grouped

_LONG_TAIL = 0.2  # of a kernel's time
_UNEVEN = 3  # the slowest group against the lower quartile; equal groups leave short tails too
_IDLE_UNITS = 0.25  # the share of the device that has no group to run


def imbalance(run: RunAnalysis) -> Iterator[Finding]:
    launches = Launches(run.recording)
    slowest = launches.duration(1)
    uneven = launches.whole & (slowest >= _UNEVEN * launches.duration(0.25))
    lost = np.minimum(launches.tail, launches.span - launches.balanced) * uneven
    for name, rows in _by_kernel(run, launches):
        tail = _usual_total(launches.tail[rows] * uneven[rows], launches.groups[rows])
        if not tail or tail < _LONG_TAIL * _usual_total(launches.span[rows], launches.groups[rows]):
            continue
        rows = rows[uneven[rows]]
        worst = rows[lost[rows].argmax()]
        yield _finding(
            run,
            launches.command[rows],
            lost[rows],
            evidence=f"The work-groups of {name} are uneven: the slowest took "
            f"{duration(slowest[worst])} and the median {duration(launches.duration(0.5)[worst])}, "
            f"so for the last {percent(launches.tail[worst] / max(launches.span[worst], 1))} of "
            "the launch at most half as many ran as at its peak.",
        )


def too_few_groups(run: RunAnalysis) -> Iterator[Finding]:
    launches = Launches(run.recording)
    idle = 1 - launches.groups / np.maximum(launches.stated_units, 1)
    lost = launches.span * idle
    for name, rows in _by_kernel(run, launches):
        rows = rows[launches.whole[rows] & (idle[rows] >= _IDLE_UNITS)]
        if not len(rows):
            continue
        worst = rows[lost[rows].argmax()]
        yield _finding(
            run,
            launches.command[rows],
            lost[rows],
            evidence=f"{name} ran as {counted(launches.groups[worst], 'work-group')} on a device "
            f"with {launches.stated_units[worst]} compute units, so {percent(idle[worst])} of "
            "them had nothing to do.",
        )


def _usual_total(ns: Column, sizes: Column) -> int:
    """Each launch counts as the lower median of its size: the system can hold up any one."""
    ranked = ns[np.lexsort((ns, sizes))]
    _, counts = np.unique(sizes, return_counts=True)
    return int(ranked[np.cumsum(counts) - counts + (counts - 1) // 2] @ counts)


def _by_kernel(run: RunAnalysis, launches: Launches) -> Iterator[tuple[str, Column]]:
    kernels = run.recording.commands.kernel[launches.command]
    for kernel, rows in grouped(kernels):
        yield run.kernel_names[kernel], rows


def _finding(run: RunAnalysis, commands: Column, lost_ns: Column, *, evidence: str) -> Finding:
    return Finding(
        evidence=evidence,
        ns=saving(run, commands=commands, command_ns=lost_ns),
        site=int(run.command_site[commands[lost_ns.argmax()]]),
        commands=commands,
    )
