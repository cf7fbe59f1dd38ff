"""A table's columns as the bytes of a Parquet file.

pyarrow believes every size that a file states, so each is checked before anything is unpacked.
"""

import io
import math
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from offload_nb.model.columns import Column
from offload_nb.storage.limits import ROWS, VALUES, Usage

_COLUMNS_PER_ROW = 24  # more than any table has; a wider row counts as several
_VALUES_PER_HEADER_BYTE = 4  # by the memory that each takes once parsed
_MAX_ROW_GROUPS = 10_000
_MAX_BYTES_PER_VALUE = 32  # in any encoding, even with a page for each
_SLACK_BYTES = 4096

# The types of Thrift's compact protocol that page headers use, and two of their fields.
_TRUE, _FALSE, _I32, _I64, _BINARY, _STRUCT = 1, 2, 5, 6, 8, 12
_UNPACKED_SIZE, _PACKED_SIZE = 2, 3


def write(columns: Mapping[str, Column], usage: Usage) -> bytes:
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
    data = bytes(sink.getvalue())
    _open(data, usage)
    return data


def read(data: bytes, usage: Usage) -> dict[str, Column]:
    table = _open(data, usage).read(use_threads=False)
    if any(values.null_count for values in table.columns):
        raise ValueError("a table has gaps")
    return {name: table[name].to_numpy() for name in table.column_names}


def _open(data: bytes, usage: Usage) -> pq.ParquetFile:
    """Add to `usage` what reading it would take."""
    footer_bytes = min(int.from_bytes(data[-8:-4], "little"), len(data))
    usage.add(VALUES, footer_bytes * _VALUES_PER_HEADER_BYTE)
    file = pq.ParquetFile(pa.BufferReader(data), thrift_container_size_limit=_MAX_ROW_GROUPS)
    schema, metadata = file.schema_arrow, file.metadata
    if len(set(schema.names)) != len(schema) or not all(map(pa.types.is_integer, schema.types)):
        raise TypeError("a table repeats a column, or holds more than whole numbers")
    usage.add(ROWS, metadata.num_rows * math.ceil(len(schema) / _COLUMNS_PER_ROW))
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    sound = sum(abs(group.num_rows) for group in groups) == metadata.num_rows
    for group in groups:
        room = group.num_rows * _MAX_BYTES_PER_VALUE + _SLACK_BYTES
        for chunk in map(group.column, range(group.num_columns)):
            sound &= chunk.num_values == group.num_rows
            sound &= sum(_page_sizes(data, chunk, usage)) <= room
    if not sound:
        raise ValueError("a table disagrees with itself about its size")
    return file


def _page_sizes(data: bytes, chunk: pq.ColumnChunkMetaData, usage: Usage) -> Iterator[int]:
    """What each page unpacks to. Its own header decides that, and pyarrow does not show it."""
    stream = io.BytesIO(data)
    start = stream.seek(min(chunk.data_page_offset, chunk.dictionary_page_offset or len(data)))
    while (at := stream.tell()) < start + chunk.total_compressed_size:
        header = _struct(stream)
        usage.add(VALUES, (stream.tell() - at) * _VALUES_PER_HEADER_BYTE)
        stream.seek(header[_PACKED_SIZE], io.SEEK_CUR)
        yield header[_UNPACKED_SIZE]


def _struct(stream: io.BytesIO) -> dict[int, int]:
    """Read past a Thrift struct, and return the sizes of its integers by field."""
    integers, field = {}, 0
    while head := stream.read(1)[0]:
        step, kind = divmod(head, 16)
        field += step
        if not step or kind not in (_TRUE, _FALSE, _I32, _I64, _BINARY, _STRUCT) or field > 15:
            raise ValueError("a table has a broken page")
        if kind in (_I32, _I64):
            integers[field] = _varint(stream) >> 1  # the lowest bit is the sign
        elif kind == _BINARY:
            stream.seek(_varint(stream), io.SEEK_CUR)
        elif kind == _STRUCT:
            _struct(stream)
    return integers


def _varint(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        more, bits = divmod(stream.read(1)[0], 128)
        value |= bits << shift
        if not more:
            break
    return value
