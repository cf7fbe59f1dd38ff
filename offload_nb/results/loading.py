"""`load` and `read_log`: files in, results out."""

from typing import IO, Any

from offload_nb import readers, storage
from offload_nb.model import ComparisonData, MergedData
from offload_nb.results.comparison import Comparison
from offload_nb.results.merged import MergedTrace
from offload_nb.results.result import FilePath
from offload_nb.results.trace import Trace


def load(path: FilePath) -> Trace | Comparison | MergedTrace:
    """Open what `save` wrote. It needs no OpenCL driver."""
    return wrap(storage.load(path))


def read_log(path: FilePath | IO[Any]) -> Trace:
    """Read another runtime's timer report from a path or an open file, whatever its format."""
    return Trace(readers.read(path))


def wrap(data: storage.Saved) -> Trace | Comparison | MergedTrace:
    if isinstance(data, ComparisonData):
        return Comparison(data)
    if isinstance(data, MergedData):
        return MergedTrace(data)
    return Trace(data)
