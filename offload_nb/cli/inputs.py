"""Opening what the user names on the command line: a saved result or a log."""

import io
import sys
from dataclasses import replace
from pathlib import Path
from typing import cast

from offload_nb import readers, storage
from offload_nb.errors import OptionError
from offload_nb.model import TraceData
from offload_nb.results.trace import Trace


def open_any(name: str) -> storage.Saved:
    if name == "-":
        return _from_stream(cast("io.BufferedReader", sys.stdin.buffer), "standard input")
    try:
        with Path(name).open("rb") as file:
            return _from_stream(file, name)
    except OSError as error:
        raise OptionError(f"Cannot read {name!r}: {error.strerror}. Check the path.") from None


def _from_stream(file: "io.BufferedReader", name: str) -> storage.Saved:
    if not storage.looks_saved(file.peek(4)):
        return readers.read(file)
    return storage.read(file if file.seekable() else io.BytesIO(file.read()), name)


def open_runs(names: list[str]) -> list[tuple[str, storage.Saved]]:
    """What each file holds, and its name. The files of one rocprof run are read as one."""
    opened: list[tuple[str, storage.Saved]] = []
    for run, paths in readers.group_runs(names).items():
        if len(set(paths)) > 1:
            opened.append((run, readers.read_run(list(dict.fromkeys(paths)), run)))
        else:
            opened += [(path, open_any(path)) for path in paths]
    return opened


def open_traces(names: list[str]) -> list[Trace]:
    return as_traces([(name, open_any(name)) for name in names])


def as_traces(opened: list[tuple[str, storage.Saved]]) -> list[Trace]:
    """One trace from each file, under its own label if all differ, else under the file's name."""
    names, measurements = [name for name, _ in opened], []
    for name, data in opened:
        if not isinstance(data, TraceData):
            raise OptionError(
                f"{name!r} holds several traces. Use `offload-nb report` on it alone."
            )
        measurements.append(data)
    labels = {data.label for data in measurements}
    if None in labels or len(labels) < len(names):
        measurements = [replace(m, label=n) for m, n in zip(measurements, names, strict=True)]
    return [Trace(data) for data in measurements]
