"""The ways to see a result: in a cell, as a widget, or as a file."""

import os
import sys
from typing import TYPE_CHECKING, Any

from offload_nb import interrupts
from offload_nb.analysis.comparing.comparison import ComparisonAnalysis
from offload_nb.analysis.comparing.merged import MergedAnalysis
from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.views import export, static
from offload_nb.views.comparison.page import ComparisonPage
from offload_nb.views.merged.page import MergedPage
from offload_nb.views.notebook.open_widgets import OpenWidgets
from offload_nb.views.page import TopPage
from offload_nb.views.trace.page import TracePage

if TYPE_CHECKING:
    from offload_nb.views.notebook.widget import PageWidget

Subject = TraceAnalysis | ComparisonAnalysis | MergedAnalysis

_WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
_open_widgets = OpenWidgets()


def show(subject: Subject) -> None:
    """Display the view; outside a notebook's kernel, print the text report."""
    page, kernel = page_of(subject), current_kernel()
    if kernel is None:
        print(page.text())
        return
    from IPython.display import display

    page.draft = page.is_long
    # A fallback inside the widget's own output would never show, so it is an output of its own.
    fallback = display(static.output(page), raw=True, display_id=page.draft or None)
    if page.interactive:
        made = _widget_of(page)
        _open_widgets.add(made, kernel.get_parent())
        view = {"version_major": 2, "version_minor": 0, "model_id": made.model_id}
        display({_WIDGET_MIME: view, "text/plain": ""}, raw=True)
    if page.draft:  # the browser paints meanwhile, and then asks for the whole
        page.draft = False
        fallback.update(static.output(page), raw=True)


def widget(subject: Subject) -> "PageWidget":
    return _widget_of(page_of(subject))


def write_html(subject: Subject, path: str | os.PathLike[str]) -> None:
    export.write(page_of(subject), path)


def page_of(subject: Subject) -> TopPage:
    if isinstance(subject, ComparisonAnalysis):
        return ComparisonPage(subject)
    if isinstance(subject, MergedAnalysis):
        return MergedPage(subject)
    return TracePage(subject)


def current_kernel() -> Any:
    """The Jupyter kernel that this code runs in, or None."""
    ipython = sys.modules.get("IPython")
    return ipython and getattr(ipython.get_ipython(), "kernel", None)


def _widget_of(page: TopPage) -> "PageWidget":
    with interrupts.deferred():
        from offload_nb.views.notebook.trace_widget import TraceWidget
        from offload_nb.views.notebook.widget import PageWidget

    return TraceWidget(page) if isinstance(page, TracePage) else PageWidget(page)
