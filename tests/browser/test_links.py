"""Each link between the parts of a trace's view, and between the view and Python."""

import re

import pytest
from playwright.sync_api import expect

from offload_nb.model import Phase
from offload_nb.views.palette import PHASE_COLORS
from tests.browser import driving as d
from tests.build import MS
from tests.views.examples import HOSTILE

pytestmark = pytest.mark.browser

KERNEL, UPLOAD, LAUNCH = (PHASE_COLORS[p] for p in (Phase.KERNEL, Phase.UPLOAD, Phase.LAUNCH))


@pytest.fixture
def view(show):
    return show("w = trace_of(serial()).widget(); w")


def test_a_phase_lights_its_spans_filters_the_table_and_reaches_python(view, bench):
    assert {KERNEL, UPLOAD} < d.lit_colors(view)
    d.phase(view, "kernel").click()
    expect(d.rows(view)).to_contain_text(["square", "total"])
    expect(d.rows(view)).to_have_count(2)
    assert d.lit_colors(view) == {KERNEL}
    bench.wait_for_python("w.phase == 'kernel'")
    assert bench.python("w.selection.name.tolist()") == ["square", "total"]

    bench.python("0", first="w.phase = 'upload'")
    expect(d.phase(view, "upload")).to_have_attribute("aria-pressed", "true")
    expect(d.rows(view)).to_contain_text(["clEnqueueWriteBuffer"])
    assert d.lit_colors(view) == {UPLOAD}


def test_a_window_recomputes_the_breakdown_both_ways(view, bench):
    d.drag(view, 0.25, 0.45)
    expect(d.phase(view, "kernel")).to_contain_text("100%")
    bench.wait_for_python("w.window and w.window[1] > 44e6")
    assert bench.python("w.window") == pytest.approx([25 * MS, 45 * MS], abs=MS / 4)
    assert bench.python("w.selection.name.tolist()") == ["square"]

    bench.python("0", first="w.window = (50e6, 70e6)")
    expect(d.phase(view, "download")).to_contain_text(re.compile("10.0 ms.*50%"))
    expect(d.chips(view)).to_contain_text(["50.0 ms to 70.0 ms"])
    view.get_by_role("button", name="busy", exact=True).click()
    expect(view.locator(".breakdown .bar")).to_contain_text("Busy timein the selected 20.0 ms")
    d.chips(view).click()
    expect(d.phase(view, "kernel")).to_contain_text("40.0 ms")
    bench.wait_for_python("w.window is None")


def test_a_click_shows_the_life_the_call_the_wait_and_the_line(view, bench):
    expect(d.hover(view, "queue 0", 0.1)).to_contain_text("20.0 ms · 64 MiB · 3.36 GB/s")
    expect(d.hover(view, "queue 0", 0.3)).to_contain_text("global 1024, local 64In[1]:3")
    d.click(view, "queue 0", 0.55)
    card = view.locator(".card")
    expect(card).to_contain_text(re.compile("queued 0 ns.*submitted 30.0 ms.*running 10.0 ms"))
    expect(card).to_contain_text("Held up clFinish (40.0 ms) at In[1]:5")
    expect(d.marked_line(view)).to_have_text("total(x)")
    joins = d.drawn(view)["joins"]
    assert (joins["x0"], joins["x1"]) == ([20 * MS, 60 * MS], [50 * MS, 60 * MS])
    bench.wait_for_python("w.selection.name.tolist() == ['total']")
    d.open_tab(view, "commands")
    expect(view.locator("tr[aria-current=true]")).to_contain_text("total")


def test_rows_select_commands_kernels_lines_and_windows(view, bench):
    d.open_tab(view, "transfers")
    d.rows(view).filter(has_text="download").click()
    expect(view.locator(".card .title")).to_contain_text("clEnqueueReadBuffer")

    d.open_tab(view, "kernels")
    d.rows(view).filter(has_text="total").click()
    bench.wait_for_python("w.selection.name.tolist() == ['total']")
    assert d.lit_colors(view) == {KERNEL, LAUNCH}
    d.open_tab(view, "lines")
    expect(d.rows(view)).to_have_text([re.compile("total")])
    d.rows(view).press("Escape")

    d.rows(view).filter(has_text="upload(x)").press("Enter")
    expect(d.chips(view)).to_contain_text(["In[1]:2"])
    assert d.lit_colors(view) == {UPLOAD}
    d.open_tab(view, "regions")
    d.rows(view).filter(has_text="square").click()
    bench.wait_for_python("w.window == (0, 95e6)")


def test_findings_and_source_lines_select_each_other(view):
    finding = view.locator("[data-rule=rebuilt-program]")
    finding.click()
    expect(d.marked_line(view)).to_have_text("program.build()")
    expect(finding.locator(".fix")).to_be_visible()
    view.locator(".line", has_text="square(x)").click()
    expect(finding).to_have_attribute("aria-pressed", "false")
    expect(view.locator(".line[aria-current=true] .cost")).to_have_text("30.0 ms")
    view.locator(".line", has_text="program.build()").last.click()
    expect(finding).to_have_attribute("aria-pressed", "true")


def test_sliders_predict_the_wall_time(view):
    d.open_tab(view, "what if")
    view.get_by_label("kernel time").fill("0.5")
    expect(view.locator(".prediction")).to_contain_text(re.compile("1.25× faster.*80.0 ms"))
    view.get_by_label("transfer time").fill("0")
    expect(view.locator(".prediction")).to_contain_text("predicted45.0 ms")


def test_a_dot_opens_its_run(show, bench):
    runs = "serial(name='cold', wall=300), serial(wall=100), serial(wall=120), serial(wall=140)"
    view = show(f"w = trace_of({runs}, warmups=1).widget(); w")
    expect(view.locator(".dot")).to_have_count(4)
    expect(view.locator(".dot[aria-pressed=true]")).to_have_accessible_name("Run 2: 120 ms, median")
    view.get_by_role("button", name="Run 0: 300 ms, warm-up").click()
    expect(view.locator(".headline")).to_contain_text("Wall 300 ms")
    bench.wait_for_python("'cold' in w.selection.name.tolist()")
    d.open_tab(view, "runs")
    d.rows(view).filter(has_text="140 ms").click()
    expect(view.locator(".headline")).to_contain_text("Wall 140 ms")


def test_zooming_a_long_trace_reaches_single_commands(show):
    view = show("trace_of(many(50_000))")
    assert len(d.drawn(view)["boxes"]["left"]) < 5_000
    expect(d.hover(view, "queue 0", 0.5)).to_contain_text("spans of kernel")
    for name in ("advect", "diffuse", "advect"):  # none is skipped for being in a column
        view.locator(".surface").press("n")
        expect(view.locator(".card .title")).to_contain_text(name)
    d.wheel_zoom(view, 0.5, notches=13)
    expect(view.locator(".origin")).to_contain_text("ms")
    names = {text.split()[0] for text in d.drawn(view)["labels"]["text"]}
    assert {"advect", "diffuse"} <= names


def test_an_error_in_a_callback_shows_in_the_view(view, bench):
    bench.python("0", first="w.observe(lambda change: 1 / 0, 'phase')")
    d.phase(view, "kernel").click()
    expect(view.get_by_role("alert")).to_contain_text("ZeroDivisionError")
    bench.python("0", first="w._page.source = lambda: [][0]")
    d.open_tab(view, "source")
    expect(view.get_by_role("alert")).to_contain_text("IndexError")


def test_hostile_text_stays_text(show, bench):
    view = show("hostile()")
    expect(view.locator(".headline")).to_contain_text(HOSTILE)
    expect(d.hover(view, "queue 0", 0.3)).to_contain_text(HOSTILE)
    d.click(view, "queue 0", 0.3)
    expect(view.locator(".card code")).to_have_text(HOSTILE)
    expect(d.marked_line(view)).to_have_text(HOSTILE)
    d.open_tab(view, "kernels")
    d.rows(view).filter(has_text=HOSTILE).click()
    expect(d.chips(view)).to_contain_text([HOSTILE])
    expect(bench.cell(1).locator(".onb-static")).to_contain_text(HOSTILE)
    expect(bench.page.locator("img[src=x]")).to_have_count(0)
    assert bench.page.evaluate("[window.hacked, window.Bokeh]") == [None, None]
