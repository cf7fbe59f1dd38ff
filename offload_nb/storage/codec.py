"""The model's dataclasses as JSON values, with their tables as Parquet members of an archive.

Both directions follow the dataclasses' own fields. A field or column that a file lacks takes its
default, so adding one with a default needs no migration.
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
import pyarrow as pa
import pyarrow.parquet as pq

from offload_nb.model import Recording, Table
from offload_nb.storage.integrity import check_integrity

MAX_UNPACKED_BYTES = 32 << 30


class UnknownFieldError(Exception):
    """Reading on would drop part of the file."""


class Encoder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def encode(self, value: object) -> Any:
        if isinstance(value, Table):
            return self._write(value) if len(value) else None
        if dataclasses.is_dataclass(value):
            return {f.name: self.encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
        if isinstance(value, Mapping):
            return {key: self.encode(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return [self.encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    def _write(self, table: Table) -> str:
        member = f"tables/{len(self._archive.filelist)}-{type(table).__name__.lower()}.parquet"
        sink = pa.BufferOutputStream()
        pq.write_table(
            pa.table({name: np.ascontiguousarray(v) for name, v in table.columns().items()}),
            sink,
            compression="zstd",
            use_dictionary=False,
            column_encoding="DELTA_BINARY_PACKED",
            write_statistics=False,
            store_schema=False,
        )
        self._archive.writestr(member, sink.getvalue().to_pybytes())
        return member


class Decoder:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._unpacked_bytes = 0

    def decode(self, value: Any, kind: Any) -> Any:
        """Turn a JSON value into the type that a field declares, or raise TypeError."""
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if kind is Any:
            return value
        if origin in (types.UnionType, typing.Union):  # the model's only unions are `X | None`
            return None if value is None else self.decode(value, arguments[0])
        if origin is tuple:
            return tuple(self.decode(item, arguments[0]) for item in _expect(value, list))
        if origin is Mapping:
            return {k: self.decode(v, arguments[1]) for k, v in _expect(value, dict).items()}
        if issubclass(kind, Table):
            return kind() if value is None else self._read(_expect(value, str), kind)
        if dataclasses.is_dataclass(kind):
            return self._instance(_expect(value, dict), kind)
        if issubclass(kind, enum.Enum):
            return kind(value)
        return _expect(value, (int, float) if kind is float else kind)

    def _instance(self, values: dict[str, Any], kind: Any) -> Any:
        hints = _hints(kind)
        _refuse_unknown(values, kind)
        instance = kind(**{name: self.decode(value, hints[name]) for name, value in values.items()})
        if isinstance(instance, Recording):
            check_integrity(instance)
        return instance

    def _read(self, member: str, kind: Any) -> Any:
        self._count(self._archive.getinfo(member).file_size)
        file = pq.ParquetFile(pa.BufferReader(self._archive.read(member)))
        self._count(8 * file.metadata.num_rows * file.metadata.num_columns)
        table = file.read(use_threads=False)
        _refuse_unknown(table.column_names, kind)
        if any(c.null_count or not pa.types.is_integer(c.type) for c in table.columns):
            raise TypeError(f"{member} holds more than whole numbers")
        return kind(**{name: table[name].to_numpy() for name in table.column_names})

    def _count(self, size: int) -> None:
        self._unpacked_bytes += size
        if self._unpacked_bytes > MAX_UNPACKED_BYTES:
            raise ValueError(f"it would unpack to over {MAX_UNPACKED_BYTES >> 30} GiB")


_hints = functools.cache(typing.get_type_hints)


def _expect(value: Any, kind: type | tuple[type, ...]) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"a value of type {type(value).__name__} is out of place")
    return value


def _refuse_unknown(names: Iterable[str], kind: Any) -> None:
    for name in names:
        if name not in _hints(kind):
            raise UnknownFieldError(repr(f"{kind.__name__}.{name}"))
