import re

import nbformat
import pytest
from playwright.sync_api import expect

from offload_nb.model import Phase
from offload_nb.views.palette import PHASE_COLORS
from tests.browser import driving as d
from tests.browser.harness import ROOT

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_the_tour_runs_offline_and_its_views_are_linked(open_notebook):
    tour = nbformat.read(ROOT / "notebooks" / "tour.ipynb", as_version=4)
    timed = [i for i, cell in enumerate(tour.cells) if cell.source.startswith("%%offload_time")]
    notebook = open_notebook(tour).run_all()

    view = notebook.view(timed[0])
    expect(view.locator(".verdict")).to_have_text(notebook.python("trace.verdict"))
    assert view.bounding_box()["height"] <= 600
    d.phase(view, "kernel").click()
    expect(d.rows(view)).to_have_count(1)
    expect(d.rows(view)).to_contain_text("wave")
    assert d.lit_colors(view) == {PHASE_COLORS[Phase.KERNEL]}
    d.drag(view, 0.2, 0.7)
    expect(view.locator(".breakdown")).to_contain_text("in the selected")

    for cell in notebook.save().cells:
        assert "error" not in [output.output_type for output in cell.get("outputs", [])]


def test_a_kernel_that_nobody_waited_for_shows_its_own_time(show):
    view = show('from offload_nb import workshop\nworkshop.recorded("light")')
    expect(d.phase(view, "kernel")).to_have_text(re.compile(r"kernel [\d.]+ µs, hidden"))
