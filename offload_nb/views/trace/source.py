"""The user's code, with the time charged to each line."""

from collections.abc import Iterator

from offload_nb.analysis.formatting import source_lines
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.analysis.tables.columns import PHASE_COLUMNS
from offload_nb.model import Site
from offload_nb.views.page import Answer

_WHOLE_FILE_LINES = 80  # of a longer file, only what surrounds the lines that made calls
_CONTEXT_LINES = 2
_MAX_LINE_LENGTH = 300


def listing(run: RunAnalysis) -> Answer:
    """The files, costliest first, and the host time that belongs to no line."""
    table = run.table("lines")
    splits = (table[list(PHASE_COLUMNS)].fillna(0).to_numpy() * 1e6).tolist()
    rows = list(zip(table["file"], table["line"], table["source"], splits, strict=True))
    placed = table["line"].notna().tolist()
    times = {Site(r[0], int(r[1])): r[3] for r, known in zip(rows, placed, strict=True) if known}
    files = dict.fromkeys(site.file for site in [*times, *run.recording.sites])
    return {
        "files": [{"name": file, "lines": list(_lines(run, file, times))} for file in files],
        "elsewhere": [
            {"text": text, "split": split}
            for (_, _, text, split), known in zip(rows, placed, strict=True)
            if not known and sum(split) >= 0.01 * (run.wall_ns or 0)
        ],
    }


def _lines(run: RunAnalysis, file: str, times: dict[Site, list[float]]) -> Iterator[Answer]:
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
            "split": times.get(Site(file, number)),
        }
