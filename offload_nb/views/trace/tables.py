"""The tables below the timeline: which columns each shows, and what each row is linked to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from offload_nb.analysis.formatting import encodable
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.columns import PHASE_COLUMNS, ranges
from offload_nb.analysis.tables.kernel_labels import with_labels
from offload_nb.analysis.tables.runs import RATE_COLUMNS
from offload_nb.analysis.tables.timers import outline
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import MISSING, Phase
from offload_nb.model.columns import Column, look_up
from offload_nb.views.trace.members import Members, by_stack, of_lines
from offload_nb.views.trace.selection import (
    Selection,
    call_facts,
    command_facts,
    own_commands,
    phase_bits,
    sites_of,
)

_TIMES = ("count", "total_ms", "median_ms", "min_ms", "max_ms")
_HOST_TIMES = ("host_running_ms", "host_blocked_ms", "host_ready_ms", "host_library_ms")


@dataclass(frozen=True, eq=False)
class LinkedTable:
    """`where` stands for the file and line, and `split` for a bar of the `<phase>_ms` columns."""

    frame: pd.DataFrame
    columns: tuple[str, ...]
    longest: str | None = None  # the column that it is sorted by at first
    facts: dict[str, Column] = field(default_factory=dict)  # see `Selection.matches`
    selects: tuple[str, ...] = ()  # what a click on a row sets; these mark rows and hide none
    members: Members | None = None  # the events that its rows sum up
    note: str | None = None

    def selected(self, selection: Selection) -> Column:
        unset: dict[str, None] = {key: None for key in self.selects if hasattr(selection, key)}
        selection = replace(selection, **unset)
        selected = selection.matches(self.facts, len(self.frame))
        if self.members is not None and (selection.window or selection.keys):
            selected &= np.isin(np.arange(len(selected)), self.members.rows(selection))
        return selected


def available(trace: TraceAnalysis) -> list[str]:
    """The tables that have rows, found without building the long ones."""
    run, recording = trace.run, trace.run.recording
    stated = recording.totals
    moves = run.table("phases").loc[["upload", "download", "copy"], "count"].sum()
    has_rows = {
        "kernels": len(run.launched) or (stated and stated.kernels),
        "launches": len(run.launched),
        "transfers": len(run.table("transfers")) if stated else moves,
        "waits": len(run.waits),
        "commands": len(recording.commands) and (len(run.launched) or moves),
        "calls": len(recording.calls),
        "lines": len(run.segments),
        "functions": run.has_ledger and len(recording.stacks),
        "regions": len(run.activations.regions) or (stated and stated.regions),
        "timers": len(run.table("timers")) if stated else len(recording.calls),
        "processes": len(recording.processes) > 1,
    }
    return [name for name, present in has_rows.items() if present]


def build(trace: TraceAnalysis, name: str) -> LinkedTable:
    return _TABLES[name](trace.run, trace.table(name))


def _commands(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    frame = table.assign(device_ms=_ms(table["end_ns"] - table["start_ns"]))
    if (frame["status"] == "complete").all():
        frame = frame.drop(columns="status")
    columns = ("name", "phase", "queue", "start_ns", "device_ms", "bytes", "global_size")
    facts = command_facts(run, table.index.to_numpy())
    return LinkedTable(frame, (*columns, "status", "where"), "device_ms", facts, ("pick",))


def _calls(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    frame = table.assign(call_ms=_ms(table["end_ns"] - table["start_ns"]))
    columns = ("name", "phase", "thread", "start_ns", "call_ms", "bytes", "error", "where")
    return LinkedTable(frame, columns, "call_ms", call_facts(run, np.arange(len(table))), ("pick",))


def _kernels(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    frame = with_labels(table, run.table("launches")).rename(
        columns={"gb_per_s": "passed_gb_per_s"}
    )
    limits = ("registers", "local_mem_bytes", "private_mem_bytes", "max_group_size")
    rates = ("passed_gb_per_s", "share_of_ceiling")
    columns = ("kernel", "differs_by", *_TIMES, *rates, "local_sizes", *limits)
    note = "rates are estimates, which count each byte of the buffers once"
    linked = LinkedTable(frame, columns, "total_ms", note=note if table["gb_per_s"].any() else None)
    return _of_launches(run, linked, {})


def _launches(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    shapes = run.recording.shapes
    known = zip(*ranges(shapes, np.arange(len(shapes))).values(), strict=True)
    shape = _positions(known, zip(table["global_size"], table["local_size"], strict=True))
    linked = LinkedTable(table, ("kernel", "global_size", "local_size", *_TIMES), "total_ms")
    return _of_launches(run, linked, {"shape": shape})


def _of_launches(run: RunAnalysis, linked: LinkedTable, ids: dict[str, Column]) -> LinkedTable:
    """Link rows that sum up launches. A log may state the sums and have no launches."""
    facts = {"phases": phase_bits(np.full(len(linked.frame), Phase.KERNEL))}
    if not len(run.launched):
        return replace(linked, facts=facts)
    names, codes = run.command_labels(run.launched)
    code_of = {names[code]: code for code in pd.unique(codes).tolist()}
    ids = {"kernel": np.array([code_of.get(n, MISSING) for n in linked.frame["kernel"]]), **ids}
    events = command_facts(run, run.launched)
    sizes = (len(names) + 1, len(run.recording.shapes) + 1)[: len(ids)]

    def owner(of: dict[str, Column]) -> Column:
        return np.asarray(np.ravel_multi_index([of[key] + 1 for key in ids], sizes))

    members = Members(events | {"owner": owner(events)}, owner(ids), np.arange(len(linked.frame)))
    return replace(linked, facts=facts | ids, selects=tuple(ids), members=members)


def _transfers(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    call, command = _ids(table["call"]), _ids(table["command"])
    facts = {name: np.full(len(table), MISSING) for name in call_facts(run, call[:0])}
    for rows, known in (
        (call != MISSING, call_facts(run, call[call != MISSING])),
        (command != MISSING, command_facts(run, command[command != MISSING])),
    ):
        for name, values in known.items():
            facts[name][rows] = values
    columns = ("phase", "bytes", "call_ms", "device_ms", "gb_per_s", "where")
    return LinkedTable(table, columns, "bytes", facts, ("pick",))


def _waits(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    waits = run.waits
    facts = {name: getattr(waits, name) for name in ("start", "end", "site", "call")}
    facts |= {
        "phases": _phases_in(table),
        "command": look_up(own_commands(run), waits.call),
        "wait": np.where(waits.call == MISSING, np.arange(len(waits)), MISSING),
    }
    columns = ("name", "kind", "where", "wait_ms", "split")
    return LinkedTable(table, columns, "wait_ms", facts, ("pick",))


def _lines(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    site = sites_of(run, table)
    facts = {"phases": _phases_in(table), "site": site}
    frame = table.assign(own_ms=table["wall_ms"])
    # Columns that would say nothing are left out.
    optional = [name for name in (*_HOST_TIMES, "allocated_bytes") if table[name].gt(0).any()]
    calls_on = (table["inclusive_ms"] > 1.001 * table["wall_ms"]).any()
    times = ("own_ms", "inclusive_ms") if calls_on else ("wall_ms",)
    columns = ("where", "source", *times, "split", *optional)
    members = of_lines(run, site)
    return LinkedTable(frame, columns, times[0], facts, ("site",), members, _sampling(run))


def _functions(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    known = (
        (encodable(f.name), encodable(f.file or ""), f.line or MISSING, f.package or "")
        for f in run.recording.functions
    )
    name, path, package = (table[name].fillna("") for name in ("name", "file", "package"))
    row = _positions(zip(name, path, _ids(table["line"]).tolist(), package, strict=True), known)
    members = by_stack(run, row[run.recording.stacks.function])
    columns = ("name", "package", "where", "own_ms", "inclusive_ms", "split")
    opens = np.full(len(table) + 1, MISSING)  # the last is for functions with no row
    opens[row] = run.call_tree.function_site
    frame = table.assign(own_ms=table["wall_ms"])
    # A library's function is listed at the line that calls it.
    for i in np.flatnonzero(table["package"].notna() & (opens[:-1] != MISSING)).tolist():
        site = run.recording.sites[opens[i]]
        frame.loc[frame.index[i], ["file", "line"]] = [encodable(site.file), site.line]
    facts = {"phases": _phases_in(table), "opens": opens[:-1]}
    return LinkedTable(frame, columns, "inclusive_ms", facts, ("opens",), members, _sampling(run))


def _sampling(run: RunAnalysis) -> str | None:
    sampled = (run.host_time.spans.site != MISSING).any()
    return "host times are estimated from samples" if sampled else None


def _processes(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    frame = table.assign(pid=table["pid"].astype("string"))
    return LinkedTable(frame, ("pid", "command", "start_ns", "end_ns", "exit_status"))


def _regions(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    columns = ("name", "where", "activation", "total_ms", "device_ms", "split")
    linked = LinkedTable(table, columns, facts={"phases": _phases_in(table)})
    if table["start_ns"].isna().any():
        return linked
    times = {"start": _ids(table["start_ns"]), "end": _ids(table["end_ns"])}
    return replace(linked, facts=linked.facts | times, selects=("window",))


def _timers(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    rows, depth = outline(table)
    table = table.iloc[rows]
    names = ["\u2003" * d + name for d, name in zip(depth, table["name"], strict=True)]
    return LinkedTable(table.assign(name=names), ("name", "side", "region", "ms", "count"))


def _runs(run: RunAnalysis, table: pd.DataFrame) -> LinkedTable:
    kind = np.where(table["warmup"], "warm-up", "measured")
    frame = table.assign(run=table.index, kind=kind)
    columns = ("run", "kind", "wall_ms", "split", *RATE_COLUMNS, "error")
    return LinkedTable(frame, columns, facts={"run": np.arange(len(table))}, selects=("run",))


def _ms(ns: "pd.Series[int]") -> Column:
    return ns.to_numpy(float, na_value=np.nan) / 1e6


def _ids(values: "pd.Series[int]") -> Column:
    return values.to_numpy(np.int64, na_value=MISSING)


def _positions(known: Iterable[object], wanted: Iterable[object]) -> Column:
    position = {item: i for i, item in enumerate(known)}
    return np.array([position.get(item, MISSING) for item in wanted], np.int64)


def _phases_in(table: pd.DataFrame) -> Column:
    bits: Column = (table[list(PHASE_COLUMNS)].to_numpy() > 0) @ (1 << np.arange(len(Phase)))
    return bits


_TABLES: dict[str, Callable[[RunAnalysis, pd.DataFrame], LinkedTable]] = {
    "commands": _commands,
    "calls": _calls,
    "kernels": _kernels,
    "launches": _launches,
    "transfers": _transfers,
    "waits": _waits,
    "lines": _lines,
    "functions": _functions,
    "processes": _processes,
    "regions": _regions,
    "timers": _timers,
    "runs": _runs,
}
