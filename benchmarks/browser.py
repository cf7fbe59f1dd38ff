"""The view in a real JupyterLab, against its targets: python -m benchmarks.browser

The traces are synthetic, so that a million commands take no time to make. Each is fresh when
shown: its analysis counts towards the first paint.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import nbformat

from tests.browser import driving, harness

SETUP = """import time
from tests.views.examples import *
small, million = serial(), many(1_000_000)"""
# The time is taken where a timed cell's own code would end.
SHOW = "ended = time.time(); trace_of({}).show()"
WIDGETS = "len(__import__('ipywidgets').widgets.widget._instances)"

# From a wheel event until the finest frame is on the canvas.
ZOOM = """async (surface, deltaY) => {
    const { left, width, top } = surface.getBoundingClientRect();
    const where = { clientX: left + 0.4 * width, clientY: top + 5 };
    const began = performance.now();
    surface.dispatchEvent(new WheelEvent("wheel", { ...where, deltaY, ctrlKey: true }));
    while (surface.ariaBusy === "true") await new Promise((done) => setTimeout(done, 1));
    return performance.now() - began;
}"""
# From the pointer's move until the breakdown has been rewritten and a frame begins.
WATCH_BRUSH = """(view) => {
    const root = view.shadowRoot;
    let began;
    root.querySelector(".surface").addEventListener("pointermove", (e) => (began = e.timeStamp));
    window.brushTimes = [];
    new MutationObserver(() => {
        requestAnimationFrame(() => brushTimes.push(performance.now() - began));
    }).observe(root.querySelector(".phases"), { childList: true });
}"""


def first_paint_s(notebook, index, recording):
    notebook.run(index, SHOW.format(recording))
    # Polled in the page: a locator's search of the document would compete with the view.
    host = f"document.querySelector('[data-windowed-list-index=\"{index}\"] [data-painted]')"
    painted = notebook.page.wait_for_function(f"{host}?.dataset.painted", polling=100)
    return int(painted.json_value()) / 1000 - notebook.python("ended")


def zoom_ms(view):
    surface = view.locator(".surface")
    return [surface.evaluate(ZOOM, delta) for delta in [-70] * 16 + [70] * 16]


def brush_ms(view):
    page = view.page
    points = [driving.point(view, "host", 0.05 * step) for step in range(1, 20)]
    view.evaluate(WATCH_BRUSH)
    page.mouse.move(*points[0])
    page.mouse.down()
    for count, point in enumerate(points[1:], 1):
        page.mouse.move(*point)
        page.wait_for_function(f"brushTimes.length >= {count}", polling=50)
    page.mouse.up()
    return page.evaluate("brushTimes")


def saved_kb(notebook):
    cells = notebook.save().cells
    sizes = (len(nbformat.v4.writes(nbformat.v4.new_notebook(cells=[c])).encode()) for c in cells)
    return max(sizes) / 1000


def measure(notebook):
    """Yield what was measured, its value, and the most that it may be."""
    notebook.run(0)
    yield "first paint, first output (s)", first_paint_s(notebook, 1, "small"), 1.5

    before = notebook.python(WIDGETS), driving.bokeh_documents(notebook.page)
    reruns = [first_paint_s(notebook, 1, "small") for _ in range(50)]
    yield "first paint, later outputs (median, s)", statistics.median(reruns), 0.6
    yield "more widgets after 50 re-runs", notebook.python(WIDGETS) - before[0], 0
    documents = driving.bokeh_documents(notebook.page)
    yield "more Bokeh documents after 50 re-runs", documents - before[1], 0

    yield "first paint, a million commands (s)", first_paint_s(notebook, 2, "million"), 3
    view = notebook.view(2)
    yield "zoom, a million commands (median, ms)", statistics.median(zoom_ms(view)), 100
    yield "brush, a million commands (median, ms)", statistics.median(brush_ms(view)), 100

    others = [first_paint_s(notebook, index, "small") for index in range(3, 21)]
    yield "first paint, outputs 16 to 20 (median, s)", statistics.median(others[-5:]), 0.6
    yield "zoom among 20 outputs (median, ms)", statistics.median(zoom_ms(notebook.view(2))), 100
    yield "largest saved output (kB)", saved_kb(notebook), 60


def main():
    missed = False
    with (
        tempfile.TemporaryDirectory() as scratch,
        harness.Lab(Path(scratch)) as lab,
        harness.chromium() as browser,
    ):
        notebook = harness.Notebook(browser, lab, [SETUP] + [""] * 21)
        for name, value, target in measure(notebook):
            missed |= value > target
            verdict = "met" if value <= target else "MISSED"
            print(f"{name:<44}{value:>8.3g}   at most {target:<5g}{verdict}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
