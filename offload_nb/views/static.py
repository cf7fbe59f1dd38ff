"""Parts of the output that readers without a kernel see.

Untrusted notebooks strip scripts, style sheets and inline SVG. What is left are inline styles
and images, so that is all these parts use. Text takes the colour of the theme around it.
"""

import base64
import html
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from offload_nb.analysis.formatting import plain
from offload_nb.views.page import TopPage

MAX_BYTES = 42_000
"""Of a page's HTML. With the text and the widget's saved state, an output stays under 60 kB."""
GREY = "#808890"
"""Legible on light and dark."""
CUT_SHORT = "… (print the result for the rest)"

_MAX_TEXT_BYTES = 6_000
_MAX_TEXT_LINES = 100
_MAX_NOTES = 5

# JupyterLab's output that follows ours holds the widget, or an error if there can be none.
_OURS = ".jp-OutputArea-child:has(.onb-static[data-fallback])"
_NO_VIEW = ".jp-OutputArea-child:not(:has(.onb-host))"
_WHY_STATIC = (
    "This is the static output. The live view needs the kernel that made it: "
    "it returns when that is idle, or when the cell is run again."
)
_RULES = (
    f"<style>{_OURS}+{_NO_VIEW},"
    f"{_OURS}:has(+* [data-painted]){{display:none!important}}"
    f".jp-NotebookPanel {_OURS}:not(:has(+* [data-opened])) .onb-static::after"
    f'{{content:"{_WHY_STATIC}";color:{GREY};animation:onb-late 2s step-end}}'
    "@keyframes onb-late{from{visibility:hidden}}</style>"
)


class Bar(NamedTuple):
    label: str
    parts: Sequence[tuple[float, str]]  # a fraction of the full width, and its colour
    caption: str


def output(page: TopPage) -> dict[str, str]:
    """The mime bundle. The widget that follows hides it, once it has painted."""
    rules, role = (_RULES, " data-fallback") if page.interactive else ("", "")
    # MathJax would typeset users' text between dollar signs.
    classes = "onb-static tex2jax_ignore mathjax_ignore"
    return {
        "text/html": f'<div class="{classes}"{role}>{rules}{page.static_html()}</div>',
        "text/plain": _shortened(page.static_text()),
    }


def text(value: str, limit: int = 400) -> str:
    """Users' text as HTML, in at most about `limit` bytes."""
    shown = plain(value)[: limit + 1]
    while len((escaped := html.escape(shown)).encode()) > limit:
        shown = shown[: len(shown) * 9 // 10 - 1] + "…"
    return escaped


def prose(value: str, limit: int = 400) -> str:
    """A sentence as HTML, in which text between backticks is code."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", text(value, limit))


def cut_names(names: Sequence[str], limit: int) -> list[str]:
    """Each cut to `limit` characters, but not where it differs; as `cutNames` in parts.js."""
    ends = zip(*map(reversed, names), strict=False)
    shared = next((i for i, letters in enumerate(ends) if len(set(letters)) > 1), 0)

    def cut(name: str) -> str:
        own = name[: len(name) - shared] + "…" * (shared > 0)
        key = limit // 2
        return own if len(own) <= limit else f"{own[: limit - key - 1]}…{own[-key:]}"

    return [name if len(name) <= limit else cut(name) for name in names]


def heading(verdict: str, detail: str) -> str:
    return f'<div style="margin-bottom:8px"><b>{prose(verdict, 600)}</b> {muted(detail)}</div>'


def muted(value: str) -> str:
    return f'<span style="color:{GREY}">{prose(value)}</span>'


def bars(rows: Iterable[Bar], label_width: int = 14) -> str:
    """`label_width` is in percent."""
    return "".join(
        f'<div style="white-space:nowrap">{_box(label_width, text(row.label, 120), "ellipsis")}'
        f"{_box(64 - label_width, ''.join(_fill(*part) for part in row.parts))} "
        f"{text(row.caption, 120)}</div>"
        for row in rows
    )


def svg(width: int, height: int, parts: Iterable[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" '
        f'fill="{GREY}">{"".join(parts)}</svg>'
    )


def image(picture: str, description: str) -> str:
    data = base64.b64encode(picture.encode()).decode()
    return (
        f'<div style="margin-top:8px"><img style="max-width:100%" alt="{text(description)}" '
        f'src="data:image/svg+xml;base64,{data}"></div>'
    )


def notes(sentences: Sequence[str]) -> str:
    shown = [f"Note: {note}" for note in sentences[:_MAX_NOTES]]
    if len(sentences) > _MAX_NOTES:
        shown.append(f"And {len(sentences) - _MAX_NOTES} more notes.")
    return "".join(f"<div>{muted(note)}</div>" for note in shown)


def _box(width: int, content: str, excess: str = "clip") -> str:
    style = f"display:inline-block;width:{width}%;vertical-align:top;overflow:hidden"
    return f'<span style="{style};text-overflow:{excess}">{content}</span>'


def _fill(fraction: float, color: str) -> str:
    width = max(100 * fraction, 0.2) if fraction > 0 else 0
    size = f"display:inline-block;vertical-align:middle;height:11px;width:{width:.1f}%"
    return f'<span style="{size};background-color:{color}"></span>'


def _shortened(report: str) -> str:
    head = "\n".join(report.split("\n")[:_MAX_TEXT_LINES])
    head = head.encode(errors="backslashreplace")[:_MAX_TEXT_BYTES].decode(errors="ignore")
    return head if head == report else f"{head}\n{CUT_SHORT}"
