"""A table's columns as the bytes of a Parquet file."""

import math
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from offload_nb.model.columns import Column
from offload_nb.storage.limits import ROWS, Usage

_COLUMNS_PER_ROW = 24  # more than any table has; a wider row counts as several
_MAX_BYTES_PER_VALUE = 16  # in any encoding: a dictionary's entry, and the index of it
_HEADER_BYTES = 4096


def write(columns: Mapping[str, Column]) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table({name: np.ascontiguousarray(values) for name, values in columns.items()}),
        sink,
        compression="zstd",
        use_dictionary=False,
        column_encoding="DELTA_BINARY_PACKED",
        write_statistics=False,
        store_schema=False,
    )
    return bytes(sink.getvalue())


def read(data: bytes, usage: Usage) -> dict[str, Column]:
    """Whatever would take great memory is refused before it is unpacked."""
    file = pq.ParquetFile(pa.BufferReader(data), thrift_container_size_limit=len(data))
    schema, rows = file.schema_arrow, file.metadata.num_rows
    if len(set(schema.names)) != len(schema) or not all(map(pa.types.is_integer, schema.types)):
        raise TypeError("a table repeats a column, or holds more than whole numbers")
    usage.add(ROWS, rows * math.ceil(len(schema) / _COLUMNS_PER_ROW))
    _check_sizes(file.metadata)
    table = file.read(use_threads=False)
    if any(values.null_count for values in table.columns):
        raise ValueError("a table has gaps")
    return {name: table[name].to_numpy() for name in schema.names}


def _check_sizes(metadata: pq.FileMetaData) -> None:
    """The number of rows, which is what has been allowed for, must be true of every part."""
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    sound = sum(abs(group.num_rows) for group in groups) == metadata.num_rows
    for group in groups:
        room = group.num_rows * _MAX_BYTES_PER_VALUE + _HEADER_BYTES
        for chunk in map(group.column, range(group.num_columns)):
            sound &= chunk.num_values == group.num_rows and chunk.total_uncompressed_size <= room
    if not sound:
        raise ValueError("a table disagrees with itself about its size")
