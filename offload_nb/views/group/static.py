"""The parts that the static outputs of comparisons and of merged processes share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing.group import GroupAnalysis
from offload_nb.views import static
from offload_nb.views.group.page import GroupPage
from offload_nb.views.palette import PHASE_COLORS

WIDTH = 848
HEAT = "#6f4fc8"
"""The hue of heat maps, which no family has. Its strength shows on light and on dark."""
FAILED = "#d55e00"

_MAX_ROWS = 15
_LEAST_SHARE = 0.002  # of the width
_MAX_HEAT_BYTES = 13_000
_HEAT_LEVELS = 10
_CHARACTER = 7  # px


def html(page: GroupPage, parts: Callable[[int], Sequence[str]]) -> str:
    """`parts` is given a number of rows to show: as many as there is room for."""
    heading = static.heading(page.verdict, page.headline)
    for count in range(_MAX_ROWS, -1, -1):
        whole = "".join([heading, *parts(count), static.notes(page.group.notes)])
        if len(whole.encode()) <= static.MAX_BYTES:
            break
    return whole


def title(text: str) -> str:
    return f'<div style="margin-top:8px"><b>{static.text(text)}</b></div>'


def breakdowns(group: GroupAnalysis, captions: Mapping[int, str]) -> str:
    """A stacked bar for each of these rows, or its error; then the colours, and what is left."""
    phases = group.breakdown_ms.loc[list(captions)].fillna(0)
    shares = phases / (phases.sum(axis=1).max() or 1)
    longest = max((len(group.labels[row]) for row in captions), default=0)
    width = min(max(longest + 1, 14), 34)  # percent, and a character takes about one
    labels = static.cut_names(group.labels, width)
    lines = []
    for (row, caption), own in zip(captions.items(), shares.to_numpy(), strict=True):
        if (error := group.errors[row]) is not None:
            at = group.members[row].error_at
            said = f"{static.text(error, 200)}{f' (at {static.text(at, 120)})' if at else ''}"
            failure = f'<span style="color:{FAILED}">failed:</span> {said}'
            lines.append(f"<div>{static.text(group.labels[row], 120)} {failure}</div>")
            continue
        parts = zip(own, PHASE_COLORS.values(), strict=True)
        visible = [(share, color) for share, color in parts if share >= _LEAST_SHARE]
        lines.append(static.bars([static.Bar(labels[row], visible, caption)], width))
    key = [
        f'<span style="color:{color}">■</span> {phase.label}'
        for phase, color in PHASE_COLORS.items()
        if (shares[phase.label] >= _LEAST_SHARE).any()
    ]
    if rest := len(group.labels) - len(captions):
        key.append(static.muted(f"({formatting.counted(rest, 'more row')} in the table)"))
    return "".join(lines) + f"<div>{' &nbsp; '.join(key)}</div>"


def label(x: float, y: float, text: str, anchor: str = "start", color: str = "") -> str:
    fill = f' fill="{color}"' if color else ""
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{fill}>{static.text(text, 90)}</text>'
    )


def spaced(labels: Sequence[tuple[float, str]], y: float) -> Iterator[str]:
    """Those of these labels, each centred on its x, that do not run into the one before."""
    free = 0.0
    for x, text in labels:
        half = (min(len(text), 90) + 3) * _CHARACTER / 2
        if x - half >= free and x + half <= WIDTH + 2 * _CHARACTER:
            free = x + half
            yield label(x, y, text, "middle")


def heat_map(
    heat: Sequence[Sequence[float | None]], down: Sequence[str], across: Sequence[str], about: str
) -> str:
    """Heat runs from 0 to 1, and a cell without any is blank. Nothing, if there is no room."""
    gutter, line = 130, min(22, max(260 // len(down), 2))
    column, bottom = (WIDTH - gutter) / len(across), line * len(down)
    boxes: dict[int, list[str]] = {}
    for y, cells in enumerate(heat):
        x = 0
        for level, run in groupby(-1 if h is None else round(h * _HEAT_LEVELS) for h in cells):
            width = len(list(run))
            boxes.setdefault(level, []).append(f"M{x} {y}h{width}v1H{x}")
            x += width
    paths = [
        f'<path fill-opacity="{0.08 + 0.92 * level / _HEAT_LEVELS:.2f}" d="{"".join(own)}"/>'
        for level, own in boxes.items()
        if level >= 0
    ]
    down, across = static.cut_names(down, 18), static.cut_names(across, 18)
    named = list(enumerate(down))[:: -(-14 // line)]
    picture = static.svg(
        WIDTH,
        bottom + 20,
        [
            f'<g fill="{HEAT}" transform="translate({gutter}) scale({column:.4f} {line})">',
            *paths,
            "</g>",
            *(label(gutter - 6, (y + 0.5) * line + 5, text, "end") for y, text in named),
            *spaced([(gutter + (x + 0.5) * column, t) for x, t in enumerate(across)], bottom + 15),
        ],
    )
    if len(picture.encode()) > _MAX_HEAT_BYTES:
        return ""
    return static.image(picture, about) + f"<div>{static.muted(about)}</div>"
