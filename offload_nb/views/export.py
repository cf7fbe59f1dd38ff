"""A page as one HTML file that needs neither a network nor Python."""

import base64
import json
import os
from string import Template
from typing import Any

from offload_nb.files import replacing
from offload_nb.views import bundle, static, wire
from offload_nb.views.page import Answer, Page, TopPage


def write(page: TopPage, path: str | os.PathLike[str]) -> None:
    tree, buffers = wire.pack(_tree(page, 1.0))
    payload = {
        "loader": bundle.LOADER,
        "bundle": bundle.contents(),
        "tree": tree,
        "buffers": [base64.b64encode(buffer).decode() for buffer in buffers],
    }
    html = Template((bundle.WEB / "export.html").read_text("utf-8")).substitute(
        title=static.text(page.title), static=page.static_html(), payload=_script_safe(payload)
    )
    with replacing(path) as file:
        file.write(html.encode())


def _tree(page: Page, share: float) -> Answer:
    """The page and its children, which divide as much room again among themselves."""
    keys = page.exported_children()
    children = {key: _tree(page.child(key), share / max(len(keys), 2)) for key in keys}
    return {"opening": page.opening(), "prepared": page.prepare(share), "children": children}


def _script_safe(value: Any) -> str:
    """JSON in which no text can end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
