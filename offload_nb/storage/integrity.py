"""What a file must hold to, so that damage shows when it is opened and not in a later table.

Nearly all of it follows from what the model's fields declare. Each check raises ValueError.
"""

import enum
import sys
from collections.abc import Mapping
from dataclasses import Field, fields
from typing import Any

import numpy as np

from offload_nb.model import MISSING, Recording, Site, Table, Totals
from offload_nb.model.columns import BUFFERS, Column
from offload_nb.model.references import references
from offload_nb.storage.versions import NewerFileError

_LARGEST = np.iinfo(np.int64).max
_LONGEST_RECORDING_NS = 1 << 55  # over a year; the analysis adds instants up in 64 bits
_DEEPEST_JSON = 100


def check_numbers(values: Mapping[str, Any], kind: type) -> None:
    """The numbers of the manifest are times, sizes, counts, positions and exit statuses."""
    for name, value in values.items():
        least = MISSING if kind is Site else 0  # generated code has no line
        least = -_LARGEST if name == "exit_status" else least  # minus a signal
        most = sys.float_info.max if isinstance(value, float) else _LARGEST
        if isinstance(value, int | float) and not least <= value <= most:
            raise ValueError(f"{kind.__name__}.{name} is out of range")


def checked_json(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST_JSON:
        raise ValueError("its manifest nests too deeply")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            checked_json(item, depth + 1)
    return value


def check_members(values: Column, kind: type[enum.Enum]) -> None:
    """A number beyond those of the enum is one that a later release added."""
    if len(values) and values.min() < 0:
        raise ValueError(f"a {kind.__name__} is negative")
    known = [member.value for member in kind]
    if issubclass(kind, enum.Flag):
        unknown = values[values.astype(np.int64) & ~sum(known) != 0]
    else:
        unknown = values[~np.isin(values, known)]
    if len(unknown):
        raise NewerFileError(f"{kind.__name__} number {unknown[0]}")


def checked_table(columns: Mapping[str, Column], kind: type[Table]) -> Table:
    for spec in fields(kind):
        if len(values := columns.get(spec.name, ())):
            _check_range(np.asarray(values), spec, kind)
    table = kind(**columns)
    for spec in fields(kind):
        if fault := _fault(table.columns(), spec):
            raise ValueError(f"{kind.__name__}.{spec.name} {fault}")
    return table


def _check_range(values: Column, spec: Field[Any], kind: type) -> None:
    """Before the cast to the column's own type, which would wrap around."""
    if spec.metadata["enum"]:
        check_members(values, spec.metadata["enum"])
    limits = np.iinfo(spec.metadata["dtype"])
    least = limits.min if spec.metadata["signed"] else MISSING
    if int(values.min()) < least or int(values.max()) > limits.max:
        raise ValueError(f"{kind.__name__}.{spec.name} is out of range")


def _fault(columns: Mapping[str, Column], spec: Field[Any]) -> str | None:
    values, declared = columns[spec.name], spec.metadata
    if declared["required"] and not declared["signed"] and (values == MISSING).any():
        return "has a missing value"
    if declared["rising"] and (values[1:] < values[:-1]).any():
        return "is out of order"
    if declared["ends"]:
        start = columns[declared["ends"]]
        if (values < start).any() or ((start == MISSING) & (values != MISSING)).any():
            return f"does not follow its {declared['ends']}"
    return None


def check_recording(recording: Recording) -> None:
    _check_references(recording)
    if recording.totals is not None:
        _check_references(recording.totals)
    else:
        _check_length(recording)
    if not recording.threads or not recording.processes:
        raise ValueError("a recording has no thread or no process")
    if (recording.depends.on >= recording.depends.command).any():
        raise ValueError("a command waits for itself, or for a later one")
    if (recording.commands.kernel[recording.workgroups.command] == MISSING).any():
        raise ValueError("a work-group belongs to no kernel")


def _check_references(holder: Recording | Totals) -> None:
    for name, target, positions in references(holder):
        if target == BUFFERS:
            continue
        if (positions >= len(getattr(holder, target))).any():
            raise ValueError(f"{name} refers to a row of {target} that is not there")
        if name.startswith(f"{target}.") and (positions >= np.arange(len(positions))).any():
            raise ValueError(f"{name} refers to its own row, or to a later one")


def _check_length(recording: Recording) -> None:
    ends = [recording.wall_ns or 0]
    for table in vars(recording).values():
        if isinstance(table, Table) and len(table):
            spans = (spec.name for spec in fields(table) if spec.metadata["ends"])
            ends += [table.columns()[name].max() for name in spans]
    if max(ends) > _LONGEST_RECORDING_NS:
        raise ValueError("a recording lasts for years")
