"""Reports in plain text. Users' text passes through `plain`, so none of it steers a terminal."""

import textwrap
from collections.abc import Iterable, Iterator

from offload_nb.analysis import explain, formatting
from offload_nb.analysis.tables import workgroups
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.views.text import sections, source

_WIDTH = 100
_TOP_FINDINGS = 3
_TOP_TIMERS = 30


def report(trace: TraceAnalysis) -> str:
    """The verdict and the ledger, then whichever details this trace calls for."""
    label = f"{trace.label}: " if trace.label else ""
    opening = formatting.plain(f"{label}{explain.headline(trace)} {trace.verdict}")
    said = dict(explain.remarks(trace))
    if trace.run.host_only and "too-short" in said:
        opening += f" {said.pop('too-short')}"
    remarks = _wrap(said.values())
    notes = _wrap(f"Note: {note}" for note in trace.notes)
    if trace.run.host_only and not len(trace.run.recording.regions):
        if not trace.run.host_time.sampled or trace.run.host_time.too_short:
            return "\n".join([opening, *remarks, *notes])
        return _joined([[opening], *source.tables(trace), remarks + notes])
    parts = [
        [opening],
        sections.phases(trace),
        [] if trace.run.has_ledger else sections.timers(trace, limit=_TOP_TIMERS),
        sections.kernels(trace),
        sections.launches(trace),
        sections.waits(trace),
        sections.regions(trace),
        *source.tables(trace),
        sections.processes(trace),
        workgroups.report_lines(trace.table("balance")),
        sections.predictions(trace),
        _wrap(_findings(trace)),
        remarks + notes,
    ]
    return _joined(parts)


def _joined(parts: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(part) for part in parts if part)


def timers_report(trace: TraceAnalysis) -> str:
    """The classic table of timers, each indented under its parent."""
    return "\n".join(sections.timers(trace)) or "No offload timers ran."


def _findings(trace: TraceAnalysis) -> Iterator[str]:
    """The largest savings, and every warning."""
    table = trace.table("findings")
    is_warning = table["saving_ms"].isna()
    shown = table[is_warning | (table["saving_ms"].notna().cumsum() <= _TOP_FINDINGS)]
    for finding in shown.to_dict("records"):
        file, saving = finding["file"], finding["saving_ms"]
        where = (
            "" if formatting.is_absent(file) else f" at {formatting.place(file, finding['line'])}"
        )
        gain = (
            ""
            if formatting.is_absent(saving)
            else f" (saves an estimated {formatting.millis(saving)})"
        )
        yield f"{finding['rule']}{where}{gain}: {finding['message']}"
    if len(table) > len(shown):
        yield f"{formatting.counted(len(table) - len(shown), 'smaller finding')}: see `findings`."


def _wrap(paragraphs: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return [line for text in paragraphs for line in wrapper.wrap(formatting.plain(text))]
