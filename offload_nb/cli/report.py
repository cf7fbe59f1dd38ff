"""`offload-nb report`."""

import argparse
import json
import sys
from typing import Any

import pandas as pd

from offload_nb.analysis.trace import TABLES
from offload_nb.cli.inputs import as_traces, open_runs
from offload_nb.errors import OptionError
from offload_nb.files import check_distinct
from offload_nb.results.group import Group
from offload_nb.results.loading import wrap
from offload_nb.results.merged import merge
from offload_nb.results.trace import Trace

# These tables have a row per event, so only --csv prints them.
_PER_EVENT = ("calls", "commands", "transfers", "waits", "workgroups", "balance")
_JSON_TABLES = tuple(name for name in TABLES if name not in _PER_EVENT)


def main(options: argparse.Namespace) -> int:
    files = options.files
    check_distinct([options.html, options.perfetto], inputs=files)
    opened = open_runs(files)
    result = wrap(opened[0][1]) if len(opened) == 1 else merge(as_traces(opened))
    table = None if options.csv is None else _table(result, options.csv)
    if options.perfetto is not None:
        if not isinstance(result, Trace):
            raise OptionError("--perfetto exports one trace. Name a file that holds just one.")
        result.to_perfetto(options.perfetto)
    if options.html is not None:
        result.to_html(options.html)
    if table is not None:
        _for_spreadsheets(table).to_csv(sys.stdout, index=False, lineterminator="\n")
    elif options.json:
        print(json.dumps(_summary(result), indent=2))
    else:
        print(result)
    return 0


def _table(result: Trace | Group, name: str) -> pd.DataFrame:
    known = TABLES if isinstance(result, Trace) else ("table",)
    if name not in known:
        raise OptionError(f"There is no table {name!r} here. Choose from: {', '.join(known)}.")
    table: pd.DataFrame = getattr(result, name)
    return table.reset_index(drop=table.index.name is None)


def _for_spreadsheets(table: pd.DataFrame) -> pd.DataFrame:
    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    return table.assign(**{str(name): table[name].astype(object).map(_inert) for name in texts})


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in tuple("\t\r")):
        return f"'{cell}"
    return cell


def _summary(result: Trace | Group) -> dict[str, Any]:
    summary: dict[str, Any] = {"label": result.label, "verdict": result.verdict}
    if isinstance(result, Trace):
        scalars = ("wall_ms", "cpu_ms", "peak_bytes", "meta")
        summary |= {name: getattr(result, name) for name in scalars}
    summary["notes"] = result.notes
    for name in _JSON_TABLES if isinstance(result, Trace) else ("table",):
        summary[name] = json.loads(_table(result, name).to_json(orient="records"))
    return summary
