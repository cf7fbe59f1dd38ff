"""Saved files taken apart, to be edited, and everything that a user can do with a result."""

import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

import offload_nb as onb
from offload_nb import storage
from offload_nb.analysis.trace import TABLES
from offload_nb.results.loading import wrap


def bytes_of(result):
    file = io.BytesIO()
    storage.write(result._data, file)
    return file.getvalue()


def opened(data):
    return wrap(storage.read(io.BytesIO(data), "edited"))


class Parts:
    """`manifest` is the JSON, and `tables` holds each member's columns as lists."""

    def __init__(self, data):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            self.manifest = json.loads(archive.read("manifest.json"))
            self.tables = {
                name: pq.read_table(pa.BufferReader(archive.read(name))).to_pydict()
                for name in archive.namelist()
                if name.endswith(".parquet")
            }

    @property
    def recording(self):
        return self.manifest["data"]["runs"][0]["recording"]

    def table(self, name):
        return self.tables[self.recording[name]]

    def packed(self):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("manifest.json", json.dumps(self.manifest))
            for name, columns in self.tables.items():
                sink = io.BytesIO()
                pq.write_table(pa.table(columns), sink, compression="zstd")
                archive.writestr(name, sink.getvalue())
        return file.getvalue()


def use(result, folder):
    """The report, the page, the exports, every table and a prediction."""
    str(result), repr(result), result.verdict, result.notes
    result.to_html(folder / "page.html")
    opened(bytes_of(result))
    if not isinstance(result, onb.Trace):
        result.table.to_csv()
        traces = filter(None, result.traces)
    else:
        traces = [result]
    for trace in traces:
        _ = trace.meta, trace.peak_bytes, str(trace), [getattr(trace, name) for name in TABLES]
        trace.to_perfetto(folder / "events.json")
        if trace._analysis.run.has_ledger:
            trace.what_if({"kernel": 0.5, "transfer": 0})
