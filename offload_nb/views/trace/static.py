"""The static output of one trace: verdict, breakdown, timeline and the top findings."""

from collections.abc import Iterator
from itertools import groupby
from typing import Protocol

import numpy as np

from offload_nb.analysis import explain, formatting
from offload_nb.analysis.arrays import expand
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import MISSING, Phase
from offload_nb.model.columns import Column
from offload_nb.views import static
from offload_nb.views.page import Answer
from offload_nb.views.palette import PHASE_COLORS
from offload_nb.views.trace.lanes import Lane
from offload_nb.views.trace.timeline import Timeline

_DRAFT = "The findings have not been worked out yet."
_TOP_FINDINGS = 3
_MAX_LANES = 12
_MAX_LABEL = 20
_MAX_LEVELS = 4  # of a flame chart
_MAX_SVG_BYTES = 18_000
_NOTHING = 1e-9  # of a column: rounding error
_GUTTER, _WIDTH, _LANE, _GAP, _AXIS = 80, 768, 16, 4, 20


class Drawable(Protocol):
    lanes: list[Lane]
    end_ns: int

    def frame(self, window: tuple[int, int], columns: int) -> Answer: ...


def html(trace: TraceAnalysis, timeline: Timeline | None, *, draft: bool) -> str:
    """Without a timeline, the one line that a host-only trace gets."""
    label = f"{trace.label}: " if trace.label else ""
    remarks = {} if draft else {said.topic: said.text for said in explain.remarks(trace)}
    about = f"{label}{explain.headline(trace)} {remarks.get('spread', '')}"
    parts = [static.heading(trace.verdict, about.strip())]
    if timeline is not None:
        parts += [static.bars(_bars(trace)), picture(timeline)]
        parts += [static.notes([_DRAFT])] if draft else _findings(trace)
    return "".join([*parts, static.notes(trace.notes)])


def _bars(trace: TraceAnalysis) -> Iterator[static.Bar]:
    phases, shares = trace.table("phases"), trace.run.has_shares
    times = phases["wall_ms" if shares else "busy_ms"]
    for name, ms in times[times > 0].sort_values(ascending=False, kind="stable").items():
        share = formatting.percent(ms * 1e6 / (trace.run.users_ns or 1)) if shares else "busy"
        share = "not counted" if name == Phase.PROFILER.label else share
        color = PHASE_COLORS[Phase[str(name).upper()]]
        yield static.Bar(
            str(name), [(ms / times.max(), color)], f"{formatting.millis(ms)} ({share})"
        )
    for name, size in phases.loc[times.isna(), "bytes"].dropna().items():
        yield static.Bar(str(name), [], f"{formatting.size(size)}, not timed")


def _findings(trace: TraceAnalysis) -> Iterator[str]:
    sites = trace.run.recording.sites
    for finding in trace.findings[:_TOP_FINDINGS]:
        time = formatting.duration(finding.ns)
        lead = f"Warning ({time})" if finding.warning else f"Save about {time}"
        if finding.site != MISSING:
            lead += f" at {sites[finding.site].label}"
        message = static.prose(f"{finding.evidence} {finding.fix}", 600)
        yield f'<div style="margin-top:4px"><b>{static.text(lead, 200)}.</b> {message}</div>'


def picture(timeline: Drawable) -> str:
    """The finest picture that fits the room."""
    if not timeline.lanes:
        return ""
    columns = _WIDTH
    while len((svg := _svg(timeline, columns)).encode()) > _MAX_SVG_BYTES and columns > 1:
        columns //= 2
    return static.image(svg, f"Timeline of {formatting.duration(timeline.end_ns)}")


def _svg(timeline: Drawable, columns: int) -> str:
    frame = timeline.frame((0, timeline.end_ns), columns)
    lanes = list(zip(timeline.lanes, frame["lanes"], strict=True))[:_MAX_LANES]
    longest = min(max(len(lane.label) for lane, _ in lanes) + 2, _MAX_LABEL)
    gutter, height, parts = max(_GUTTER, 7 * longest + 8), 0, []
    labels = static.cut_names([lane.label for lane, _ in lanes], longest)
    for (lane, pieces), label in zip(lanes, labels, strict=True):
        sampled = lane.kind == "functions"
        parts.append(f'<text y="{height + 12}">{static.text(label, 120)}{" ≈" * sampled}</text>')
        parts.append(f'<g transform="translate({gutter} {height})">')
        if sampled:
            parts += _flame(pieces, timeline.end_ns, columns)
        elif lane.peak:
            parts += _memory(pieces, lane.peak, timeline.end_ns, columns)
        else:
            parts += [
                f'<g transform="scale({_WIDTH / columns:g} 1)">',
                f'<path fill-opacity=".1" d="M0 0h{columns}v{_LANE}H0"/>',
                *_paths(_busy_shares(pieces, timeline.end_ns, columns), lane.kind == "regions"),
                "</g>",
            ]
        parts.append("</g>")
        height += _LANE * (min(lane.depth, _MAX_LEVELS) if sampled else 1) + _GAP
    if hidden := len(timeline.lanes) - len(lanes):
        parts.append(f'<text y="{height + 12}">+{hidden} lanes</text>')
    for quarter, anchor in enumerate(("start", "middle", "middle", "middle", "end")):
        instant = formatting.duration(timeline.end_ns * quarter / 4) if quarter else "0"
        x = gutter + _WIDTH * quarter // 4
        parts.append(f'<text x="{x}" y="{height + 12}" text-anchor="{anchor}">{instant}</text>')
    return static.svg(gutter + _WIDTH, height + _AXIS, parts)


def _flame(pieces: Answer, end_ns: int, columns: int) -> Iterator[str]:
    """The spans that are wide enough to tell apart, named where there is room."""
    left, right = (
        np.rint(pieces[name] * (_WIDTH / end_ns)).astype(int) for name in ("start", "end")
    )
    wide = (right - left >= 3 * _WIDTH / columns) & (pieces["count"] == 1)
    for level in range(min(pieces["level"].max() + 1, _MAX_LEVELS)):
        own, top = pieces["level"] == level, level * _LANE
        narrow = {
            name: pieces[name][own & ~wide] for name in ("start", "end", "busy", "phase", "count")
        }
        yield f'<g transform="translate(0 {top}) scale({_WIDTH / columns:g} .94)" opacity=".6">'
        yield from _paths(_busy_shares(narrow, end_ns, columns), faint=True)
        yield "</g>"
        for i in np.flatnonzero(own & wide).tolist():
            width, name = right[i] - left[i] - 1, pieces["names"][pieces["name"][i]]
            yield f'<path fill-opacity=".2" d="M{left[i]} {top}h{width}v{_LANE - 1}h-{width}"/>'
            if (room := (width - 4) // 7) >= 4:
                label = static.text(formatting.abridged(name, min(room, 60)), 200)
                yield f'<text x="{left[i] + 3}" y="{top + 12}">{label}</text>'


def _memory(pieces: Answer, peak: int, end_ns: int, columns: int) -> Iterator[str]:
    """The most that is in use within each column."""
    left = np.minimum(pieces["start"] * (columns / end_ns), columns - 1).astype(int)
    right = np.maximum(np.rint(pieces["end"] * (columns / end_ns)).astype(int), left + 1)
    piece, column = expand(left, right)
    shares = np.zeros((len(Phase), columns))
    np.maximum.at(shares[Phase.ALLOCATE], column, pieces["bytes"][piece] / peak)
    yield f'<g transform="scale({_WIDTH / columns:g} 1)" opacity=".3">'
    yield from _paths(shares, faint=False, least=1 / _LANE)
    yield f'</g><text x="3" y="12">peak {formatting.size(peak)}</text>'


def _busy_shares(pieces: Answer, end_ns: int, columns: int) -> Column:
    """For each phase, the share of each column that it fills."""
    edges = np.linspace(0, end_ns, columns + 1)
    shares = np.zeros((len(Phase), columns))
    for phase in np.unique(pieces["phase"]):
        own = pieces["phase"] == phase
        start, end = pieces["start"][own, None], pieces["end"][own, None]
        elapsed = np.clip((edges - start) / np.maximum(end - start, 1), 0, 1)
        shares[phase] = np.diff(pieces["busy"][own] @ elapsed) * columns / end_ns
    if pieces["count"].sum() <= columns / 2:  # a few spans are drawn at full height
        shares = np.where(shares > _NOTHING, shares / shares.sum(axis=0).clip(_NOTHING), 0)
    return shares


def _paths(shares: Column, faint: bool, least: float = 0.2) -> Iterator[str]:
    """A path per phase: its part of each column, with equal neighbours joined."""
    heights = np.where(shares > _NOTHING, np.maximum(shares, least), 0)  # a sliver stays visible
    heights /= np.maximum(heights.sum(axis=0), 1)
    tops = np.rint(_LANE * (1 - heights.cumsum(axis=0))).astype(int)
    bottoms = np.vstack([np.full(shares.shape[1], _LANE), tops[:-1]])
    for phase in Phase:
        x, boxes = 0, []
        for (top, bottom), run in groupby(zip(tops[phase], bottoms[phase], strict=True)):
            width = len(list(run))
            if top < bottom:
                boxes.append(f"M{x} {top}h{width}V{bottom}H{x}")
            x += width
        if boxes:
            fill = 'fill-opacity=".4"' if faint else f'fill="{PHASE_COLORS[phase]}"'
            yield f'<path {fill} d="{"".join(boxes)}"/>'
