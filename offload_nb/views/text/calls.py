"""A line per call, in the manner of an offload runtime's trace."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from offload_nb.analysis import formatting
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import MISSING, Phase
from offload_nb.views.text.table import render

_DIRECTIONS = {Phase.UPLOAD: "host to device", Phase.DOWNLOAD: "device to host"}


def calls_report(trace: TraceAnalysis) -> str:
    """Every call in order, with each transfer's direction and bytes, and where regions start."""
    run = trace.run
    if not len(run.recording.calls):
        return "No calls were recorded."
    header, *lines = render(["start ms", "ms", "at", "call", ""], _rows(run), left={2, 3, 4})
    openings = _openings(run)
    report = [header]
    for row, line in enumerate(lines):
        report += [*openings.get(row, ()), line]
    return "\n".join(report + openings.get(len(lines), []))


def _rows(run: RunAnalysis) -> Iterator[list[str]]:
    recording, calls = run.recording, run.recording.calls
    places = [*(site.label for site in recording.sites), formatting.ABSENT]
    names = [*recording.names, formatting.ABSENT]
    launches = recording.commands.call[run.launched].tolist()
    kernels = dict(zip(launches, run.command_names(run.launched), strict=True))
    fields = ("start", "end", "site", "name", "phase", "bytes", "count", "thread", "error")
    in_child = set(calls.thread[calls.process != 0].tolist())
    rows = zip(*(getattr(calls, field).tolist() for field in fields), strict=True)
    for row, (start, end, site, name, phase, size, count, thread, error) in enumerate(rows):
        details = [
            kernels.get(row),
            _DIRECTIONS.get(phase),
            size != MISSING and f"{size} bytes",
            count > 1 and f"{count} calls",
            recording.threads[thread] if thread in in_child else thread != 0 and f"thread {thread}",
            phase == Phase.PROFILER and "the profiler's own",
            error != 0 and f"failed with {error}",
        ]
        detail = ", ".join(filter(None, details))
        yield [
            f"{start / 1e6:.3f}",
            f"{(end - start) / 1e6:.3f}",
            places[site],
            names[name],
            detail,
        ]


def _openings(run: RunAnalysis) -> dict[int, list[str]]:
    """The lines that announce regions, by the call that each comes before."""
    regions = run.table("regions").dropna(subset="start_ns")
    first_calls = np.searchsorted(run.recording.calls.start, regions["start_ns"].to_numpy(np.int64))
    openings = defaultdict(list)
    for call, region in zip(first_calls.tolist(), regions.to_dict("records"), strict=True):
        where = formatting.place(region["file"], region["line"])
        text = f"-- region {region['name']} at {where}, activation {region['activation']}"
        openings[call].append(formatting.plain(text))
    return openings
