"""The positions that a recording's tables and lists hold in one another, as they declare them."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import Field, fields, is_dataclass, replace
from typing import Any

import numpy as np

from offload_nb.model.columns import MISSING, Column, Table, stated
from offload_nb.model.recording import Recording
from offload_nb.model.totals import Totals

Renumbering = Callable[[Column], Column]
"""From old positions to new ones. It is never given a missing one."""


def references(recording: Recording | Totals) -> Iterator[tuple[str, str, Column]]:
    """Each column or field that refers to something: its name, its target and its values."""
    for name, part in _parts(recording):
        for spec, target, rows in _declared(part):
            yield f"{name}.{spec.name}", target, _values(part, spec)[rows]


def renumbered(recording: Recording, by_target: Mapping[str, Renumbering]) -> Recording:
    """The recording with every reference to these targets changed. The targets are not."""
    if not by_target:
        return recording
    changed: dict[str, Any] = {}
    for name, part in _parts(recording):
        columns: dict[str, Column] = {}
        for spec, target, rows in _declared(part, by_target):
            values = columns.setdefault(spec.name, _values(part, spec).copy())
            known = rows & (values != MISSING)
            values[known] = by_target[target](values[known])
        if columns:
            changed[name] = _with_columns(part, columns)
    return replace(recording, **changed)


def _parts(recording: Recording | Totals) -> Iterator[tuple[str, Any]]:
    """The tables and the lists of entries, unless they are empty."""
    for name, part in vars(recording).items():
        is_list = isinstance(part, tuple) and part and is_dataclass(part[0])
        if is_list or (isinstance(part, Table) and len(part)):
            yield name, part


def _declared(
    part: Any, wanted: Container[str] | None = None
) -> Iterator[tuple[Field[Any], str, Column]]:
    """Each field that refers to a target, with a mask of the rows in which it does."""
    for spec in fields(part if isinstance(part, Table) else part[0]):
        target = spec.metadata.get("refers_to") or {}
        for op, name in [(None, target)] if isinstance(target, str) else target.items():
            if wanted is None or name in wanted:
                yield spec, name, np.ones(len(part), bool) if op is None else part.op == int(op)


def _values(part: Any, spec: Field[Any]) -> Column:
    if isinstance(part, Table):
        return part.columns()[spec.name]
    return stated(getattr(entry, spec.name) for entry in part)


def _with_columns(part: Any, columns: dict[str, Column]) -> Any:
    if isinstance(part, Table):
        return replace(part, **columns)
    positions = {
        k: [None if at == MISSING else at for at in v.tolist()] for k, v in columns.items()
    }
    return tuple(
        replace(entry, **{name: values[row] for name, values in positions.items()})
        for row, entry in enumerate(part)
    )
