"""The user's code, with the time charged to each line."""

from collections.abc import Iterator

from offload_nb.analysis.formatting import source_lines
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.columns import PHASE_COLUMNS
from offload_nb.model import MISSING
from offload_nb.views.page import Answer
from offload_nb.views.trace.selection import sites_of

_WHOLE_FILE_LINES = 80  # of a longer file, only what surrounds the lines that took time
_CONTEXT_LINES = 2
_MAX_LINE_LENGTH = 300
_UNTIMED: Answer = {"split": None, "inclusive": None}


def listing(run: RunAnalysis) -> Answer:
    """The files, costliest first, and the host time that belongs to no line."""
    table, sites = run.table("lines"), run.recording.sites
    splits = (table[list(PHASE_COLUMNS)].fillna(0).to_numpy() * 1e6).tolist()
    rows = list(
        zip(
            sites_of(run, table).tolist(),
            table["source"],
            splits,
            table["inclusive_ms"],
            strict=True,
        )
    )
    times = {site: {"split": split, "inclusive": ms * 1e6} for site, _, split, ms in rows}
    files = dict.fromkeys(
        sites[site].file for site in [*times, *range(len(sites))] if site != MISSING
    )
    return {
        "files": [{"name": file, "lines": list(_lines(run, file, times))} for file in files],
        "elsewhere": [
            {"text": text, "split": split}
            for site, text, split, _ in rows
            if site == MISSING and sum(split) >= 0.01 * (run.wall_ns or 0)
        ],
        "sampled": run.has_ledger and (run.host_time.spans.site != MISSING).any(),
    }


def _lines(run: RunAnalysis, file: str, times: dict[int, Answer]) -> Iterator[Answer]:
    sites = {site.line: i for i, site in enumerate(run.recording.sites) if site.file == file}
    source = run.recording.sources.get(file)
    texts = dict(enumerate(source_lines(source.rstrip()), 1)) if source else {}
    shown = set(texts)
    if len(texts) > _WHOLE_FILE_LINES:
        shown &= {n + i for n in sites for i in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    for number in sorted(shown | set(sites)):
        yield {
            "number": number,
            "text": texts.get(number, "(source not available)")[:_MAX_LINE_LENGTH],
            "site": sites.get(number),
            **(times.get(sites[number], _UNTIMED) if number in sites else _UNTIMED),
        }
