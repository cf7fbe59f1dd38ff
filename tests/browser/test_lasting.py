"""The view after a reload, a re-run or a closed widget, and where nothing can run."""

import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser import driving as d
from tests.browser import harness

pytestmark = pytest.mark.browser

IMPORTS = "from tests.views.examples import *\n"
LIVE_WIDGETS = "len(__import__('ipywidgets').widgets.widget._instances)"


@pytest.fixture(scope="module")
def executed(lab):
    """The path of a notebook that nbconvert ran, saving the widgets' state."""
    path = lab.notebooks / lab.write([f"{IMPORTS}trace_of(serial())", "trace_of(many(30_000))"])
    nbconvert(lab, "--to", "notebook", "--execute", "--inplace", path)
    return path


def nbconvert(lab, *arguments):
    command = [sys.executable, "-m", "nbconvert", *arguments]
    subprocess.run(command, env=lab.environment, check=True, capture_output=True)


def assert_static_output_shows(within):
    static = within.locator(".onb-static").first
    expect(static).to_contain_text("The kernel is decisive", use_inner_text=True)
    expect(static).to_contain_text("40.0 ms (40%)")
    expect(static.get_by_alt_text("Timeline of 100 ms")).to_have_js_property("naturalWidth", 848)
    assert max(bar.bounding_box()["width"] for bar in static.locator("span span").all()) > 200


@pytest.mark.slow
def test_zoom_and_selection_survive_a_reload(open_notebook):
    notebook = open_notebook([f"{IMPORTS}w = trace_of(many(20_000)).widget(); w", ""]).run_all()
    view = notebook.view(0)
    d.phase(view, "kernel").click()
    d.drag(view, 0.4, 0.6)
    d.wheel_zoom(view, 0.5)
    zoom = d.drawn(view)["range"]
    notebook.wait_for_python(f"w._state.get('zoom') == {zoom}")
    chips = d.chips(view).all_text_contents()

    notebook.reload()
    view = notebook.view(0)
    assert d.drawn(view)["range"] == zoom
    expect(d.chips(view)).to_have_text(chips)
    expect(d.rows(view)).to_have_count(12)
    d.phase(view, "launch").click()
    expect(d.rows(view).first).to_contain_text("clEnqueueNDRangeKernel")

    notebook.theme("Dark")
    expect(view.locator(".view.dark")).to_be_visible()


def test_reruns_leave_nothing_behind(show, bench):
    counts = []
    for _ in range(3):
        show("trace_of(serial())")
        bench.wait_for_python("not onb.views.notebook.display._open_widgets._outdated")
        counts.append((bench.python(LIVE_WIDGETS), d.bokeh_documents(bench.page)))
    assert counts == [counts[0]] * 3


def test_the_static_output_gives_way_to_the_view_and_returns_without_it(show, bench):
    show("trace_of(serial())")
    expect(bench.cell(1).locator(".onb-static")).to_be_hidden()
    bench.python("0", first="__import__('ipywidgets').Widget.close_all()")
    assert_static_output_shows(bench.cell(1))


def test_the_view_works_on_a_page_too_busy_for_the_time_limit_of_anywidget(show, bench):
    bench.page.evaluate("""() => {
        const { timeout } = AbortSignal;
        AbortSignal.timeout = () => {
            AbortSignal.timeout = timeout;
            const late = new AbortController();
            queueMicrotask(() => late.abort());
            return late.signal;
        };
    }""")
    view = show("trace_of(serial())")
    d.phase(view, "kernel").click()
    expect(d.rows(view)).to_have_count(2)


def test_a_long_trace_is_painted_before_its_findings_are_known(show, bench, tmp_path):
    hold = tmp_path / "hold"
    hold.touch()
    source = f"""import os, time
from unittest.mock import patch
from offload_nb.analysis import findings

def slowly(*arguments, detect=findings.detect, **options):
    while os.path.exists({str(hold)!r}): time.sleep(0.02)
    return detect(*arguments, **options)

with patch.object(findings, "detect", slowly):
    with patch("offload_nb.views.trace.page._LONG_COMMANDS", 1):
        trace_of(many(2_000)).show()"""
    bench.run(1, "")
    bench.start(1, source)
    view, static = bench.view(1), bench.cell(1).locator(".onb-static")
    expect(view.locator(".advice")).to_contain_text("Still being worked out")
    hold.unlink()
    expect(view.locator(".finding").first).to_contain_text("wait-in-loop")
    expect(view.get_by_role("button", name="Which line?")).to_contain_text("%")
    expect(static).to_contain_text("Save about")
    expect(static).to_be_hidden()


def test_a_host_only_trace_gets_one_line(bench):
    bench.run(1, "with onb.record() as recorder: pass\nrecorder.trace")
    expect(bench.cell(1).locator(".onb-static")).to_contain_text("OpenCL")
    expect(bench.cell(1).locator(".jp-OutputArea-child")).to_have_count(1)
    assert bench.cell(1).locator(".onb-static").bounding_box()["height"] < 40


@pytest.mark.slow
def test_twenty_outputs_all_work(open_notebook):
    cells = [f"{IMPORTS}trace_of(serial(name='k{i}'))" for i in range(20)]
    notebook = open_notebook(cells).run_all()
    for i in range(20):
        view = notebook.view(i)
        d.phase(view, "kernel").click()
        expect(d.rows(view).first).to_contain_text(f"k{i}")


@pytest.mark.slow
def test_a_headless_run_saves_small_outputs(executed):
    notebook = nbformat.read(executed, as_version=4)
    state = len(nbformat.v4.writes(nbformat.v4.new_notebook(metadata=notebook.metadata)).encode())
    assert "widgets" in notebook.metadata
    for cell in notebook.cells:
        saved = nbformat.v4.writes(nbformat.v4.new_notebook(cells=[cell])).encode()
        assert len(saved) + state / len(notebook.cells) < 60_000


@pytest.mark.slow
def test_without_a_kernel_untrusted_and_trusted(executed, open_notebook):
    content = nbformat.read(executed, as_version=4)
    del content.metadata["widgets"]  # as JupyterLab saves it
    of_ipywidgets = ("model not found", "jupyterlab-manager")  # which misses its kernel
    notebook = open_notebook(content, kernel=False, expected=of_ipywidgets)
    cell = notebook.cell(0)
    assert_static_output_shows(cell)
    expect(cell.locator(".onb-static style")).to_have_count(0)

    notebook.page.evaluate("void jupyterapp.commands.execute('notebook:trust')")
    notebook.page.locator(".jp-Dialog-button.jp-mod-accept").click()
    expect(cell.locator(".onb-static style")).to_have_count(1)
    assert_static_output_shows(cell)
    expect(cell.locator(".jp-OutputArea-child").nth(1)).to_be_hidden()


@pytest.mark.slow
def test_through_nbconvert(executed, lab, browser):
    nbconvert(lab, "--to", "html", executed)
    file = harness.File(browser, executed.with_suffix(".html"))
    assert_static_output_shows(file.page)
    file.close()


@pytest.mark.slow
def test_without_the_front_end_of_anywidget(open_notebook):
    cells, of_ipywidgets = [f"{IMPORTS}trace_of(serial())"], ("anywidget", "jupyterlab-manager")
    cell = open_notebook(cells, without="anywidget", expected=of_ipywidgets).run_all().cell(0)
    expect(cell.locator(".jupyter-widgets-error-widget")).to_be_attached()
    assert_static_output_shows(cell)
    expect(cell.locator(".jupyter-widgets-error-widget")).to_be_hidden()


@pytest.mark.slow
def test_stale_figures_are_greyed_with_the_reason_and_a_reload_recovers(open_notebook, tmp_path):
    hold = tmp_path / "hold"
    busy = f"import os, time\nwhile os.path.exists({str(hold)!r}): time.sleep(0.02)"
    notebook = open_notebook([f"{IMPORTS}trace_of(serial())", busy, "trace_of(serial())", ""])
    notebook.run_all()
    view = notebook.view(0)
    prediction = view.locator(".prediction")

    def reason():
        expect(prediction.locator("div").first).to_have_css("opacity", "0.2")
        return prediction.evaluate("el => getComputedStyle(el, '::after').content")

    d.open_tab(view, "what if")
    view.get_by_label("kernel time").fill("0.5")
    expect(prediction).to_contain_text("1.25× faster")
    hold.touch()
    notebook.start(1)
    view.get_by_label("kernel time").fill("2")
    assert "busy" in reason()

    notebook.reload(idle=False)
    assert_static_output_shows(notebook.cell(0))
    static = notebook.cell(0).locator(".onb-static")
    assert "returns when" in static.evaluate("el => getComputedStyle(el, '::after').content")
    notebook.page.wait_for_timeout(5_000)  # ipywidgets asks in another way after four seconds
    notebook.queue(2)  # which replaces a widget that the page is about to ask for
    hold.unlink()
    d.open_tab(notebook.view(0), "what if")
    view.get_by_label("kernel time").fill("0")
    expect(prediction).to_contain_text("1.67× faster")

    notebook.restart()
    expect(view.locator(".notice")).to_contain_text("has stopped")
    view.get_by_label("kernel time").fill("1.5")
    assert "has stopped" in reason()
    expect(view.get_by_role("alert")).to_have_count(0)
    notebook.run(3, f"{IMPORTS}trace_of(serial())")
    notebook.view(3)  # ipywidgets has now restored again, and no old view may have answered that
