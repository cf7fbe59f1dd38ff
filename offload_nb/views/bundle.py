"""The code that a browser needs, from this package and from the installed Bokeh.

The modules travel as a mapping from name to source, and loader.js links them in the browser.
"""

import hashlib
import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from offload_nb.errors import OffloadError
from offload_nb.views.palette import FAMILY_COLORS, PHASE_COLORS

WEB = Path(__file__).with_name("web")
LOADER = (WEB / "loader.js").read_text("utf-8")


@cache
def contents() -> dict[str, Any]:
    modules = {
        path.relative_to(WEB).as_posix(): path.read_text("utf-8")
        for path in sorted(WEB.rglob("*.js"))
    }
    del modules["loader.js"]
    # Shared rules come first, so that a page's own can override them.
    sheets = sorted(WEB.rglob("*.css"), key=lambda path: (len(path.parts), path))
    return {
        "bokeh": _bokeh_js().read_text("utf-8"),
        "modules": modules,
        "css": "\n".join(path.read_text("utf-8") for path in sheets),
        "phases": [
            {"name": phase.label, "family": phase.family, "color": color}
            for phase, color in PHASE_COLORS.items()
        ],
        "families": FAMILY_COLORS,
    }


@cache
def digest() -> str:
    """Tells versions apart on a page whose notebooks run different installations."""
    return hashlib.sha256(json.dumps(contents()).encode()).hexdigest()[:16]


def _bokeh_js() -> Path:
    # Plots are built in the browser, which spares the kernel the import of Bokeh.
    spec = find_spec("bokeh")
    if spec is None or spec.origin is None:
        raise OffloadError("Views need Bokeh. Install it with: pip install bokeh")
    return Path(spec.origin).parent / "server" / "static" / "js" / "bokeh.min.js"
