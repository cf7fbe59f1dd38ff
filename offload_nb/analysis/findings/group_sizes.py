"""Launches whose work-groups are too small to fill the device's lanes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from offload_nb.analysis.findings.finding import MIN_SHARE, Finding
from offload_nb.analysis.findings.rows import is_tuning, split
from offload_nb.analysis.findings.savings import saving
from offload_nb.analysis.formatting import counted
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.model import MISSING, Kernel, Recording
from offload_nb.model.columns import Column

_WARP = 32  # CUDA's preferred multiple
_USUAL_LIMIT = 1024  # of a group's size
# A compute unit runs about so many narrow groups at once as quickly as one.
_GROUPS_AT_ONCE = 16
# A unit that gets through a group in less time spends it on starting groups, and gains from
# groups of several multiples. That is all that a CPU gains.
_SHORT_GROUP_NS = 200
_MULTIPLES = 4


def poor_group_size(run: RunAnalysis) -> Iterator[Finding]:
    """Launches of many groups that each have at most half of the preferred multiple."""
    recording, commands = run.recording, run.recording.commands
    launches = run.launched[run.device_ns[run.launched] > 0]
    kernel, shape = commands.kernel[launches].astype(np.int64), commands.shape[launches]
    kind = pd.factorize(kernel * (len(recording.shapes) + 1) + shape)[0]
    kind = pd.factorize(kind * (len(recording.sites) + 1) + run.command_site[launches])[0]
    matters = np.bincount(kind, run.device_ns[launches]) >= MIN_SHARE * (run.wall_ns or 0)
    matters = matters[kind] & (kernel != MISSING) & (shape != MISSING)
    for rows in split(launches[matters], kind[matters]):
        if finding := _too_narrow(run, rows):
            namesakes = launches[commands.name[launches] == commands.name[rows[0]]]
            if not is_tuning(recording, namesakes):
                yield finding


def _too_narrow(run: RunAnalysis, rows: Column) -> Finding | None:
    recording, commands = run.recording, run.recording.commands
    kernel = recording.kernels[commands.kernel[rows[0]]]
    if kernel.device is None:
        return None
    device = recording.devices[kernel.device]
    multiple = kernel.preferred_multiple or (_WARP if device.runtime == "cuda" else 1)
    sizes = [int(values[commands.shape[rows[0]]]) for values in recording.shapes.columns().values()]
    whole, stated = ([n for n in part if n != MISSING] for part in (sizes[:3], sizes[3:]))
    local = int(np.prod(stated)) if stated else _largest_group(recording, kernel, whole)
    limit = kernel.max_group_size or _USUAL_LIMIT
    if not (local and whole and device.compute_units) or 2 * local > min(multiple, limit):
        return None

    groups, ns = int(np.prod(whole)) // local, run.device_ns[rows]
    each_unit = groups / device.compute_units
    if each_unit < 2 * _GROUPS_AT_ONCE:
        return None
    factor = local / multiple
    if np.median(ns) < _SHORT_GROUP_NS * each_unit:
        factor /= _MULTIPLES
    elif device.kind == "cpu":
        return None
    factor = max(factor, _GROUPS_AT_ONCE / each_unit)
    name, preferred = run.command_names(rows[:1])[0], f"the device prefers a multiple of {multiple}"
    return Finding(
        evidence=f"{name} runs as {counted(groups, 'group')} with a local size of "
        f"{_written(stated)}, where {preferred}."
        if stated
        else f"{name} states no local size, and none above {local} divides its global size of "
        f"{_written(whole)}, where {preferred}.",
        case="" if stated else "unstated",
        ns=saving(run, commands=rows, command_ns=ns * (1 - factor)),
        site=run.command_site[rows[0]],
        commands=rows,
    )


def _written(sizes: list[int]) -> str:
    return " × ".join(f"{n:,}" for n in sizes)


def _largest_group(recording: Recording, kernel: Kernel, whole: list[int]) -> int | None:
    """The most that a driver can choose, since before OpenCL C 2 a group divides the range."""
    if kernel.program is None or "-cl-std=" in recording.programs[kernel.program].options:
        return None
    sizes = np.arange(1, (kernel.max_group_size or _USUAL_LIMIT) + 1)
    return int(np.prod([sizes[n % sizes == 0].max() for n in whole]))
