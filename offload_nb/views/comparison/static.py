"""The static output of a comparison: verdict, chart, breakdowns and the largest changes."""

from collections.abc import Iterator

import pandas as pd

from offload_nb.analysis import formatting
from offload_nb.analysis.comparing import differences
from offload_nb.analysis.comparing.comparison import ComparisonAnalysis
from offload_nb.views import static
from offload_nb.views.group import static as group_static
from offload_nb.views.group.page import GroupPage
from offload_nb.views.group.static import WIDTH, label
from offload_nb.views.page import Answer

_LEFT, _RIGHT, _TOP, _BOTTOM = 60, WIDTH - 130, 20, 220
_MAX_POINTS = 150  # of a curve
_MAX_CHANGES = 5
_MAX_FAILURES = 3
_DASHES = ("none", "7 4", "2 3", "9 3 2 3", "14 4", "4 7")


def html(
    page: GroupPage,
    comparison: ComparisonAnalysis,
    *,
    varied: int,
    heat_map: Answer | None,
    curves: Answer | None,
    rival: int | None,
    best_tag: str,
) -> str:
    """`varied` is the number of parameters that vary."""
    chart = ""
    if heat_map:
        chart = _heat_map(heat_map, comparison.metric.title)
    elif curves:
        about = f"Curves of {comparison.metric.title} along {curves['along']}"
        chart = static.image(_curves(curves), about)
    changes = "" if varied or rival is None else _changes(comparison, rival)

    def parts(count: int) -> list[str]:
        rows = _rows(page, comparison, varied, count)
        captions = {row: _caption(comparison, row, best_tag) for row in rows}
        return [chart, group_static.breakdowns(comparison, captions), changes]

    return group_static.html(page, parts)


def _rows(page: GroupPage, comparison: ComparisonAnalysis, varied: int, count: int) -> list[int]:
    """All in their own order, or else the best, the baseline and the first failures."""
    if len(comparison.labels) <= count:
        return comparison.order if varied > 1 else list(range(len(comparison.labels)))
    failed = [row for row, error in enumerate(comparison.errors) if error is not None]
    leading = list(page.leading_rows())
    chosen = list(dict.fromkeys([*leading[:2], *failed[:_MAX_FAILURES], *leading]))[:count]
    return [row for row in comparison.order if row in chosen]


def _caption(comparison: ComparisonAnalysis, row: int, best_tag: str) -> str:
    speedup, significant = (comparison.table[name][row] for name in ("speedup", "significant"))
    said = [comparison.metric.written(comparison.costs[row])]
    if row == comparison.baseline:
        said.append("baseline")
    elif speedup > 0:
        way = "faster" if speedup >= 1 else "slower"
        noise = "" if pd.isna(significant) or significant else ", within the noise"
        said.append(f"{formatting.factor(max(speedup, 1 / speedup))} {way}{noise}")
    return " · ".join(said + [best_tag] * (row == comparison.best))


def _changes(comparison: ComparisonAnalysis, row: int) -> str:
    labels = comparison.labels
    lines = [group_static.title(f"{labels[row]} against {labels[comparison.baseline]}")]
    for title, find in (("Phases", differences.by_phase), ("Kernels", differences.by_kernel)):
        changes = find(comparison, row)["change_ms"].dropna().loc[lambda ms: ms != 0]
        said = [
            f"{static.text(str(name), 60)} {'+' if ms > 0 else '−'}{formatting.millis(abs(ms))}"
            for name, ms in changes.head(_MAX_CHANGES).items()
        ]
        if said:
            lines.append(f"<div>{static.muted(f'{title}:')} {', '.join(said)}</div>")
    return "".join(lines) if len(lines) > 1 else ""


def _heat_map(chart: Answer, metric: str) -> str:
    down, across = chart["down"], chart["across"]
    heat = [[None if r is None else chart["heat"][r] for r in line] for line in chart["cells"]]
    about = "{} by {} (across) and {}: from {}, faintest, to {}.".format(
        metric[0].upper() + metric[1:], across["name"], down["name"], *chart["ends"]
    )
    return group_static.heat_map(heat, down["labels"], across["labels"], about)


def _curves(chart: Answer) -> str:
    parts = []
    for band in chart["bands"]:
        left, right = _x(band["left"]), _x(band["right"])
        box = f"M{left:.0f} 0H{right:.0f}V{_BOTTOM}H{left:.0f}"
        parts.append(f'<path fill="{band["color"]}" fill-opacity=".12" d="{box}"/>')
        if right - left > 90:
            parts.append(label((left + right) / 2, 14, band["name"], "middle"))
    for at, text in chart["yTicks"]:
        parts.append(f'<path opacity=".25" d="M{_LEFT} {_y(at):.0f}H{_RIGHT}v1H{_LEFT}"/>')
        parts.append(label(_LEFT - 6, _y(at) + 4, text, "end"))
    parts += group_static.spaced([(_x(at), text) for at, text in chart["xTicks"]], _BOTTOM + 16)
    parts.append(label(_x(0.5), _BOTTOM + 32, chart["along"], "middle"))
    return static.svg(WIDTH, _BOTTOM + 40, [*parts, *_lines(chart)])


def _lines(chart: Answer) -> Iterator[str]:
    ends = []
    for curve in chart["curves"]:
        known = zip(curve["rows"], curve["y"], strict=True)
        points = [(_x(chart["x"][row]), _y(max(y, 0))) for row, y in known if y is not None]
        kept = [*points[:: len(points) // _MAX_POINTS + 1], points[-1]]
        color, path = curve["color"] or static.GREY, " ".join(f"{x:.0f},{y:.0f}" for x, y in kept)
        yield (
            f'<polyline fill="none" stroke="{color}" stroke-width="{2 if curve["color"] else 3}" '
            f'stroke-dasharray="{_DASHES[curve["dash"]]}" points="{path}"/>'
        )
        ends.append((points[-1][1], curve["name"], color))
    free = 0.0
    for y, name, color in sorted(ends):
        free = max(free + 14, y + 4)
        yield label(_RIGHT + 8, free, name, color=color)


def _x(at: float) -> float:
    return _LEFT + at * (_RIGHT - _LEFT)


def _y(at: float) -> float:
    return _BOTTOM - at * (_BOTTOM - _TOP)
