"""The `lines` table: the ledger by source line."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from offload_nb.analysis.arrays import sum_by
from offload_nb.analysis.formatting import source_lines
from offload_nb.analysis.ledger.run_ledger import RunLedger
from offload_nb.analysis.memory import allocations, frees
from offload_nb.analysis.tables.columns import frame, integers, millis, phase_columns, texts
from offload_nb.model import MISSING, Phase, Recording, Site
from offload_nb.model.columns import Column, look_up, stated

_Label = tuple[str | None, int | None, str | None]  # file, line and source
_NO_LINE: _Label = (None, None, "calls with no source line")
_NO_HOST_LINE: _Label = (None, None, "host code outside your lines")


class _Rows(NamedTuple):
    """Host time of no site, calls of no site, each site, and then the gaps between two sites."""

    labels: list[_Label]
    ns: Column  # by phase
    shown: Column  # those that the table has, in its order
    of_span: Column  # the row of each of `HostTime.spans`
    of_gap: Column  # and of each of `HostTime.unplaced`


_SITES_FROM = 2


def lines_table(run: RunLedger) -> pd.DataFrame:
    rows = _rows(run)
    labels, ns = [rows.labels[row] for row in rows.shown], rows.ns[rows.shown]
    times = {"inclusive_ms": _inclusive_ns(run, rows), **_host_ns(run, rows)}
    columns = {
        "file": texts(file for file, _, _ in labels),
        "line": integers(stated(line for _, line, _ in labels)),
        "source": texts(source for _, _, source in labels),
        "wall_ms": millis(ns.sum(axis=1)),
        **phase_columns(ns),
        **{name: millis(values[rows.shown]) for name, values in times.items()},
        **{name: integers(values[rows.shown]) for name, values in _bytes(run, rows).items()},
    }
    return frame(columns)


def host_stretches(run: RunLedger) -> tuple[Column, Column, Column]:
    """The start and end of each stretch with host time, and the row of `lines` that it went to."""
    rows, spans, gaps = _rows(run), run.host_time.spans, run.host_time.unplaced
    position = np.full(len(rows.labels), MISSING)
    position[rows.shown] = np.arange(len(rows.shown))
    row = position[np.append(rows.of_span, rows.of_gap)]
    return np.append(spans.start, gaps.start), np.append(spans.end, gaps.end), row


def _rows(run: RunLedger) -> _Rows:
    recording, spans, gaps = run.ledger.recording, run.host_time.spans, run.host_time.unplaced
    labels = [_NO_HOST_LINE, _NO_LINE, *_line_labels(recording)]
    loose, stride = np.flatnonzero(gaps.call == MISSING), np.int64(len(recording.sites) + 1)
    codes, pairs = pd.factorize((gaps.before[loose] + 1) * stride + gaps.after[loose] + 1)
    of_gap = look_up(recording.calls.site, gaps.call) + _SITES_FROM
    of_gap[loose] = codes + len(labels)

    ns = np.zeros((len(labels) + len(pairs), len(Phase)), np.int64)
    ns[1 : len(labels)] = run.call_tree.site_ns
    ns[[0, 1], Phase.HOST] = spans.ns[spans.site == MISSING].sum(), 0
    ns[len(labels) :, Phase.HOST] = sum_by(codes, gaps.ns[loose], len(pairs))
    labels += [_gap_label(recording, pair // stride - 1, pair % stride - 1) for pair in pairs]

    wall, calls = ns.sum(axis=1), recording.calls
    kept = wall > 0
    kept[recording.stacks.site[recording.stacks.site != MISSING] + _SITES_FROM] = True
    kept[calls.site[allocations(calls)] + _SITES_FROM] = True
    order = np.argsort(-wall, kind="stable")
    of_span = np.where(spans.site == MISSING, 0, spans.site + _SITES_FROM)
    return _Rows(labels, ns, order[kept[order]], of_span, of_gap)


def _inclusive_ns(run: RunLedger, rows: _Rows) -> Column:
    if not len(run.ledger.recording.stacks):
        return np.full(len(rows.labels), MISSING)
    ns: Column = rows.ns.sum(axis=1)
    of_sites = run.call_tree.site_inclusive_ns
    ns[_SITES_FROM : _SITES_FROM + len(of_sites)] = of_sites
    return ns


def _host_ns(run: RunLedger, rows: _Rows) -> dict[str, Column]:
    """The parts of each row's host time; missing where no sample tells them."""
    recording, spans, host = run.ledger.recording, run.host_time.spans, rows.ns[:, Phase.HOST]

    def part(ns: Column) -> Column:
        """Stretches that do not state it are taken to be like the row's others, if they are few."""
        known = ns != MISSING
        among = sum_by(rows.of_span, spans.ns * known, len(host))
        share = sum_by(rows.of_span, ns * known, len(host)) / np.maximum(among, 1)
        measured = (among > sum_by(rows.of_span, spans.ns * ~known, len(host))) | (
            (host == 0) & known.any()
        )
        return np.where(measured, share * host, MISSING)

    running, ready = part(spans.running), part(spans.ready)
    blocked = np.where(ready == MISSING, MISSING, (host - running - ready).clip(0))
    is_library = np.array([f.package is not None for f in recording.functions], bool)
    in_library = look_up(is_library[recording.stacks.function], spans.stack, True)
    return {
        "host_running_ms": running,
        "host_blocked_ms": blocked,
        "host_ready_ms": ready,
        "host_library_ms": part(spans.ns * in_library),
    }


def _bytes(run: RunLedger, rows: _Rows) -> dict[str, Column]:
    calls = run.ledger.recording.calls
    made = allocations(calls)
    row, sizes = calls.site[made] + _SITES_FROM, calls.bytes[made]
    is_held = ~np.isin(calls.subject[made], calls.subject[frees(calls)[0]])
    allocated, held = (sum_by(row, n, len(rows.labels)) for n in (sizes, sizes * is_held))
    if Phase.ALLOCATE in run.unmeasured:
        allocated[:] = held[:] = MISSING
    if Phase.RELEASE in run.unmeasured or run.is_cut:
        held[:] = MISSING
    return {"allocated_bytes": allocated, "held_bytes": held}


def _line_labels(recording: Recording) -> list[_Label]:
    files = {file: source_lines(text) for file, text in recording.sources.items()}

    def source(site: Site) -> str | None:
        lines = files.get(site.file, [])
        return lines[site.line - 1].strip() if 1 <= site.line <= len(lines) else None

    return [(site.file, site.line, source(site)) for site in recording.sites]


def _gap_label(recording: Recording, before: int, after: int) -> _Label:
    first, second = (None if row == MISSING else recording.sites[row] for row in (before, after))
    if first and first == second:
        return first.file, None, f"between calls of line {first.line}"
    if first and second and first.file == second.file:
        return first.file, None, f"between lines {first.line} and {second.line}"
    if first and second:
        return None, None, f"between {first.label} and {second.label}"
    if first:
        return first.file, None, f"after line {first.line}"
    if second:
        return second.file, None, f"before line {second.line}"
    return None, None, "host code"
