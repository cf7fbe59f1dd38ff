"""One recording from the rows of several recorders, by what each column declares."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from offload_nb.model.columns import BUFFERS, MISSING, Column, Table
from offload_nb.model.events import Shapes
from offload_nb.model.numbering import Numbering
from offload_nb.model.recording import Recording
from offload_nb.model.references import Renumbering, references, renumbered

_SHARED = ("threads", "processes")  # the parts agree on these positions already
_SUMMED = ("overhead_ns", "running_ns", "ready_ns")
# Unlike these, two equal devices or queues are still two.
_BY_VALUE = ("names", "sites", "functions", "notes", "unmeasured", "unseen")


def combine(parts: Sequence[Recording]) -> Recording:
    """Interleave the rows of parts that have one time origin. Each part's rows keep their order."""
    changes: list[dict[str, Renumbering]] = [{} for _ in parts]
    whole: dict[str, Any] = {}
    orders: dict[str, Column] = {}
    for name, example in vars(parts[0]).items():
        pieces = [getattr(part, name) for part in parts]
        if name in _SHARED:
            whole[name] = max(pieces, key=len)
        elif name in _BY_VALUE:
            distinct: Numbering[Any] = Numbering()
            _note(changes, name, [np.array([distinct[x] for x in piece]) for piece in pieces])
            whole[name] = distinct.items()
        elif name == "shapes" and sum(map(bool, pieces)) > 1:
            whole[name] = _distinct_shapes(pieces, changes)
        elif isinstance(example, Table | tuple) and sum(map(bool, pieces)) > 1:
            orders[name] = order = _order(name, parts, changes)
            _note(changes, name, np.split(np.argsort(order), np.cumsum([*map(len, pieces)])[:-1]))
    _set_buffers_apart(parts, changes)
    parts = [renumbered(part, change) for part, change in zip(parts, changes, strict=True)]
    for name, example in vars(parts[0]).items():
        if name not in whole and isinstance(example, Table | tuple):
            whole[name] = _joined([getattr(part, name) for part in parts], orders.get(name))
    for name in _SUMMED:
        stated = [getattr(part, name) for part in parts if getattr(part, name) is not None]
        whole[name] = sum(stated) if stated else None
    return replace(
        parts[0],
        **whole,
        sources=_merged(part.sources for part in parts),
        meta=_merged(part.meta for part in parts),
    )


def _note(changes: list[dict[str, Renumbering]], target: str, positions: list[Column]) -> None:
    """Rows that stay where they are cost nothing, so the usual lone recorder is not copied."""
    for change, new in zip(changes, positions, strict=True):
        if (new != np.arange(len(new))).any():
            change[target] = new.__getitem__


def _distinct_shapes(pieces: list[Shapes], changes: list[dict[str, Renumbering]]) -> Shapes:
    distinct: Numbering[tuple[int, ...]] = Numbering()
    rows = [np.column_stack([*piece.columns().values()]).tolist() for piece in pieces]
    _note(changes, "shapes", [np.array([distinct[tuple(row)] for row in own]) for own in rows])
    return Shapes(*np.array(distinct.items()).T.copy())


def _order(name: str, parts: Sequence[Recording], changes: list[dict[str, Renumbering]]) -> Column:
    keys = [_keys(name, part, change) for part, change in zip(parts, changes, strict=True)]
    return np.argsort(np.concatenate([np.maximum.accumulate(k) for k in keys]), kind="stable")


def _keys(name: str, part: Recording, change: dict[str, Renumbering]) -> Column:
    """What a part's rows are interleaved by. Those with no order are put end to end."""
    rows = getattr(part, name)
    if name == "commands":  # MISSING, as an index, is the last
        keys = np.append(part.calls.start, MISSING)[rows.call]
    elif name in ("depends", "workgroups"):
        keys = change["commands"](rows.command) if "commands" in change else rows.command
    else:
        keys = getattr(rows, "start", np.zeros(len(rows)))
    return np.asarray(keys, np.int64)


def _set_buffers_apart(parts: Sequence[Recording], changes: list[dict[str, Renumbering]]) -> None:
    users = [row for row, part in enumerate(parts) if part.calls or part.commands]
    taken = 0
    for row in users if len(users) > 1 else ():
        changes[row][BUFFERS] = partial(np.add, taken)
        ids = [values for _, target, values in references(parts[row]) if target == BUFFERS]
        taken += 1 + max(int(values.max(initial=MISSING)) for values in ids)


def _joined(pieces: list[Any], order: Column | None) -> Any:
    if order is None:
        return max(pieces, key=len)
    if isinstance(pieces[0], tuple):
        return tuple(chain(*pieces))
    columns = {
        name: np.concatenate([getattr(piece, name) for piece in pieces])[order]
        for name in pieces[0].columns()
    }
    return type(pieces[0])(**columns)


def _merged(mappings: Iterable[Any]) -> dict[str, Any]:
    """The first to state a key has its way."""
    merged: dict[str, Any] = {}
    for mapping in mappings:
        merged |= {key: value for key, value in mapping.items() if merged.get(key) is None}
    return merged
