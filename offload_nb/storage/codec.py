"""The model's dataclasses as JSON values, with their tables as Parquet members of an archive.

Both directions follow the dataclasses' own fields. A field or column that has its default is left
out, so one can be added with no migration, and older releases open the files that do not use it.
"""

import dataclasses
import enum
import functools
import types
import typing
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from offload_nb.model import Recording, Table
from offload_nb.storage import integrity, parquet, versions
from offload_nb.storage.limits import BYTES, Usage
from offload_nb.storage.versions import NewerFileError


class Encoder:
    def __init__(self, archive: zipfile.ZipFile, usage: Usage) -> None:
        self._archive = archive
        self._usage = usage

    def encode(self, value: object) -> Any:
        if isinstance(value, Table):
            return self._write(value)
        if dataclasses.is_dataclass(value):
            return self._fields(value)
        if isinstance(value, Mapping):
            return {key: self.encode(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return [self.encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    def _fields(self, instance: Any) -> versions.Fields:
        if isinstance(instance, Recording):
            self._usage.add_recording(instance)
        kind: type = type(instance)
        defaults, encoded = _defaults(kind), {}
        for name in _hints(kind):
            value = getattr(instance, name)
            if isinstance(value, Table):
                if len(value):
                    encoded[name] = self._write(value)
            elif name not in defaults or value != defaults[name]:
                encoded[name] = self.encode(value)
        return versions.to_disk(kind, encoded)

    def _write(self, table: Table) -> str:
        columns = table.columns()
        used = [
            spec.name
            for spec in dataclasses.fields(table)
            if (columns[spec.name] != spec.metadata["default"]).any()
        ]
        # One column has to stay, to give the number of rows.
        kept = {name: columns[name] for name in used or list(columns)[:1]}
        data = parquet.write(kept, self._usage)
        self._usage.add(BYTES, len(data))
        member = f"tables/{len(self._archive.filelist)}-{type(table).__name__.lower()}.parquet"
        self._archive.writestr(member, data)
        return member


class Decoder:
    def __init__(self, archive: zipfile.ZipFile, usage: Usage, version: int) -> None:
        self._archive = archive
        self._usage = usage
        self._version = version
        self._members_read: set[str] = set()

    def decode(self, value: Any, kind: Any) -> Any:
        """Turn a JSON value into the type that a field declares, or raise TypeError."""
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if kind is Any:
            return integrity.checked_json(value)
        if origin in (types.UnionType, typing.Union):  # the model's only unions are `X | None`
            return None if value is None else self.decode(value, arguments[0])
        if origin is tuple:
            return tuple(self.decode(item, arguments[0]) for item in _expect(value, list))
        if origin is Mapping:
            return {k: self.decode(v, arguments[1]) for k, v in _expect(value, dict).items()}
        if issubclass(kind, Table):
            return _empty(kind) if value is None else self._table(_expect(value, str), kind)
        if dataclasses.is_dataclass(kind):
            return self._instance(_expect(value, dict), kind)
        if issubclass(kind, enum.Enum):
            integrity.check_members(np.array([_expect(value, int)], np.int64), kind)
            return kind(value)
        return _expect(value, int, float) if kind is float else _expect(value, kind)

    def _instance(self, values: dict[str, Any], kind: Any) -> Any:
        values, hints = versions.from_disk(kind, values, self._version), _hints(kind)
        _refuse_unknown(values, kind)
        decoded = {name: self.decode(value, hints[name]) for name, value in values.items()}
        integrity.check_numbers(decoded, kind)
        tables = {name: v for name, v in _defaults(kind).items() if isinstance(v, Table)}
        instance = kind(**(tables | decoded))
        if isinstance(instance, Recording):
            self._usage.add_recording(instance)
            integrity.check_recording(instance)
        return instance

    def _table(self, member: str, kind: Any) -> Any:
        if member in self._members_read:
            raise ValueError("two tables name one member")
        self._members_read.add(member)
        columns = parquet.read(read_member(self._archive, member, self._usage), self._usage)
        columns = versions.from_disk(kind, columns, self._version)
        _refuse_unknown(columns, kind)
        return integrity.checked_table(columns, kind)


def read_member(archive: zipfile.ZipFile, name: str, usage: Usage) -> bytes:
    info = archive.getinfo(name)
    # zipfile bounds what it unpacks only for these methods, and only when it is given a size.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("a member is packed with another method than deflate")
    usage.add(BYTES, info.file_size)
    with archive.open(info) as member:
        return member.read(info.file_size + 1)


_hints = functools.cache(typing.get_type_hints)


@functools.cache
def _empty(kind: type[Table]) -> Table:
    return kind()


@functools.cache
def _defaults(kind: Any) -> dict[str, Any]:
    found = {}
    for spec in dataclasses.fields(kind):
        if spec.default_factory is not dataclasses.MISSING:
            found[spec.name] = spec.default_factory()
        elif spec.default is not dataclasses.MISSING:
            found[spec.name] = spec.default
    return found


def _expect(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(f"a value of type {type(value).__name__} is out of place")
    return value


def _refuse_unknown(names: Iterable[str], kind: Any) -> None:
    for name in names:
        if name not in _hints(kind):
            raise NewerFileError(repr(f"{kind.__name__}.{name[:40]}"))
