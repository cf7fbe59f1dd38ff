"""The format's version, and where files differ from today's model.

A field, column or table with a default can simply be added, and a default never changes. Declare
what a column refers to and how it is ordered (`model.columns.column`), and files are validated
against that. An older release refuses a file that uses the addition, rather than drop part of it.

Anything else needs a new `VERSION` and an entry in `MIGRATIONS`. The files in
`tests/data/version-1` stay unchanged for good, and each new version adds its own.
"""

from collections.abc import Callable
from typing import Any

from offload_nb.model import Phase, Recording

VERSION = 1

Fields = dict[str, Any]
"""The JSON values of one of the model's dataclasses, or the columns of one of its tables."""

MIGRATIONS: dict[int, Callable[[type, Fields], Fields]] = {}
"""For each earlier version, what turns the fields of a class into those of the next version."""


class NewerFileError(Exception):
    """The file holds something that this release has no name for. The message says what."""


def from_disk(kind: type, fields: Fields, version: int) -> Fields:
    for step in range(version, VERSION):
        fields = MIGRATIONS[step](kind, fields)
    if kind is Recording and "unmeasured" in fields.get("meta", ()):
        meta = dict(fields["meta"])
        phases = [_phase(label) for label in meta.pop("unmeasured")]
        return {**fields, "meta": meta, "unmeasured": phases}
    return fields


def to_disk(kind: type, fields: Fields) -> Fields:
    """Files keep `Recording.unmeasured` in `meta`, where every release looks for it."""
    if kind is Recording and "unmeasured" in fields:
        fields = dict(fields)
        labels = [Phase(phase).label for phase in fields.pop("unmeasured")]
        fields["meta"] = {**fields.get("meta", {}), "unmeasured": labels}
    return fields


def _phase(label: object) -> int:
    if not isinstance(label, str) or len(label) < 2:
        raise TypeError("`unmeasured` is not a list of phases")
    if label.upper() not in Phase.__members__:
        raise NewerFileError(f"the phase {label[:40]!r}")
    return Phase[label.upper()].value
