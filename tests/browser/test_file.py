"""The exported file, and with it all of the view that needs no Python."""

import re

import pytest
from playwright.sync_api import expect

from offload_nb.analysis import formatting
from offload_nb.model import Phase
from offload_nb.views.palette import PHASE_COLORS
from tests.browser import driving as d
from tests.browser import harness
from tests.build import MS
from tests.views.examples import (
    HOSTILE,
    allocating,
    crowded,
    hostile,
    log,
    many,
    pooled,
    serial,
    trace_of,
)
from tests.workgroups.build import disc

pytestmark = pytest.mark.browser


def test_hover_phase_brush_click_and_runs_work_without_python(open_export):
    view = open_export(trace_of(serial(), serial(wall=200))).view()
    expect(d.hover(view, "queue 0", 0.3)).to_contain_text("square kernel30.0 ms")
    d.phase(view, "kernel").click()
    expect(d.rows(view)).to_have_text([re.compile("square"), re.compile("total")])
    assert d.lit_colors(view) == {PHASE_COLORS[Phase.KERNEL]}
    d.drag(view, 0.25, 0.45)
    expect(d.phase(view, "kernel")).to_contain_text("100%")
    expect(d.rows(view)).to_have_count(1)
    d.click(view, "queue 0", 0.3)
    expect(view.locator(".card")).to_contain_text("Held up clFinish")
    view.get_by_role("button", name="Run 1:").click()
    expect(view.locator(".headline")).to_contain_text("Wall 200 ms")


def test_a_file_filters_sorts_and_predicts_as_the_live_view_does(open_export):
    view = open_export(trace_of(serial(notes=("Call `flush` first.",)))).view()
    expect(view.locator(".note code")).to_have_text("flush")
    answers = ["Which line?In[1]:3 · 30%", "Which kernel?square · 30.0 ms"]
    expect(view.locator(".tabs button")).to_contain_text(answers)
    d.open_tab(view, "kernels")
    view.locator("thead").get_by_role("button", name="total").click()
    expect(d.rows(view).locator("td:first-child")).to_have_text(["total", "square"])
    d.drag(view, 0.52, 0.58)
    expect(d.rows(view)).to_have_text([re.compile("total")])
    view.get_by_role("button", name="busy", exact=True).click()
    expect(view.locator(".breakdown .bar")).to_contain_text("Busy timein the selected")
    d.open_tab(view, "lines")
    expect(d.rows(view).locator(".source")).to_have_text(["total(x)"])
    d.chips(view).click()
    d.rows(view).filter(has_text="square(x)").click()
    d.open_tab(view, "kernels")
    expect(d.rows(view)).to_have_text([re.compile("square")])
    d.open_tab(view, "what if")
    view.get_by_label("kernel time").fill("0.5")
    view.get_by_label("transfer time").fill("0")
    expect(view.locator(".prediction")).to_contain_text("predicted45.0 ms")


def test_host_time_opens_its_line_and_an_inferred_wait_links_to_its_work(open_export):
    view = open_export(trace_of(pooled())).view()
    assert {"data = load()", "load", "parse", "work"} <= {
        text.split("  ")[0] for text in d.drawn(view)["labels"]["text"]
    }
    expect(d.hover(view, "worker 1", 0.5)).to_contain_text("sampled codeabout 50.0 ms")
    d.click(view, "ledger", 0.2)
    expect(d.marked_line(view)).to_have_text("return parse(text)")
    caller = view.locator(".line", has_text="data = load()")
    expect(caller.locator(".cost, .total")).to_have_text(["", "30.0 ms"])
    d.click(view, "ledger", 0.9)
    expect(d.marked_line(view)).to_have_text("time.sleep(0.02)")
    view.locator(".surface").press("Escape")
    d.open_tab(view, "functions")
    d.rows(view).filter(has_text="load").press("Enter")
    expect(d.marked_line(view)).to_have_text("return parse(text)")
    view.page.keyboard.press("Escape")
    expect(d.chips(view)).to_have_count(0)

    view.locator(".surface").press("n")
    view.locator(".card").get_by_role("button", name="clWaitForEvents").wait_for()
    d.open_tab(view, "waits")
    d.rows(view).filter(has_text="inferred").click()
    expect(view.locator(".card")).to_contain_text(re.compile("waiting for worker 1.*square"))
    assert d.drawn(view)["joins"]["x1"] == [80 * MS]


def test_zoom_and_pan_by_mouse_and_keyboard(open_export):
    file = open_export(trace_of(serial()), height=400)
    view = file.view()

    def visible_ms():
        return pytest.approx([ns / MS for ns in d.drawn(view)["range"]], abs=0.5)

    d.hover(view, "host", 0.5)
    scrolled = file.page.evaluate("scrollY")
    file.page.mouse.wheel(0, 40)
    file.page.wait_for_function(f"scrollY > {scrolled}")
    assert visible_ms() == [0, 100]

    d.wheel_zoom(view, 0.5)
    assert visible_ms() == [25, 75]
    d.drag(view, 0.6, 0.4, key="Shift")
    assert visible_ms() == [35, 85]
    view.get_by_role("button", name="reset").click()
    assert visible_ms() == [0, 100]

    for key in ("+", "ArrowLeft"):
        view.locator(".surface").press(key)
    assert visible_ms() == [15, 65]
    strip = view.locator(".overview .stage")
    strip.click(position={"x": 0.75 * strip.bounding_box()["width"], "y": 5})
    assert visible_ms() == [50, 100]
    for key in "0nn":
        view.locator(".surface").press(key)
    expect(d.marked_line(view)).to_have_text("square(x)")
    for key in "nnn":
        view.locator(".surface").press(key)
    expect(view.locator(".said")).to_have_text("There is no later command.")

    for key in ("Escape", "+"):
        view.locator(".surface").press(key)
    file.page.mouse.dblclick(*d.point(view, "queue 0", 0.2))
    assert visible_ms() == [0, 100]
    expect(view.locator(".card")).to_have_count(0)
    view.get_by_role("button", name="reset").press("Tab")
    expect(view.locator(".surface")).to_be_focused()


def test_a_span_far_shorter_than_a_pixel_stays_visible(open_export):
    view = open_export(trace_of(serial(wall=1_000_000))).view()
    boxes, width = d.drawn(view)["boxes"], view.locator(".surface").bounding_box()["width"]
    ns_per_px = 1_000_000 * MS / width
    assert PHASE_COLORS[Phase.KERNEL] in boxes["fill_color"]
    assert (
        min(r - left for left, r in zip(boxes["left"], boxes["right"], strict=True))
        > 0.99 * ns_per_px
    )


@pytest.mark.slow
def test_a_long_trace_keeps_its_detail(open_export):
    view = open_export(trace_of(many(5_000))).view()
    d.wheel_zoom(view, 0.5, notches=9)
    expect(view.locator(".origin")).to_contain_text("ms")
    view.locator(".surface").press("n")
    expect(view.locator(".card .title")).to_contain_text(re.compile("advect|diffuse"))


@pytest.mark.parametrize("recording", [serial(notes=("A note. " * 30,) * 3), crowded(30)])
def test_the_first_screen_fits_at_any_width(open_export, recording):
    view = open_export(trace_of(recording, recording), width=932).view()
    d.assert_first_screen_fits(view)


def test_queues_keep_their_place_and_a_step_into_a_folded_lane_shows_it(open_export):
    view = open_export(trace_of(crowded(30))).view()
    expect(view.locator(".lane-name").nth(2)).to_have_text("queue 0")
    more = view.get_by_role("button", name="more lanes")
    expect(more).to_be_visible()
    d.open_tab(view, "commands")
    view.get_by_role("button", name="queue", exact=True).click()
    d.rows(view).first.click()
    expect(more).to_be_hidden()


def test_overlapping_commands_are_stacked_and_threads_have_lanes(open_export):
    view = open_export(trace_of(crowded(2))).view()
    names = ["ledger", "host", "worker 1", "regions", "queue 0", "queue 1"]
    expect(view.locator(".lane-name")).to_have_text(names)
    labels = d.drawn(view)["labels"]
    heights = {y for y, text in zip(labels["y"], labels["text"], strict=True) if text[:2] == "k "}
    assert len(heights) == 3


def test_device_memory_is_drawn_to_scale_and_a_step_opens_its_call(open_export):
    view = open_export(trace_of(allocating())).view()
    drawn = d.drawn(view)
    left, top, bottom = (drawn["boxes"][name][-3:] for name in ("left", "top", "bottom"))
    assert [round(ns / MS) for ns in left] == [10, 40, 70]
    heights = [b - t for t, b in zip(top, bottom, strict=True)]
    assert heights == pytest.approx([heights[1] * share for share in (0.25, 1, 0.75)], abs=1)
    assert "peak 128 MiB" in drawn["labels"]["text"]
    expect(d.hover(view, "memory", 0.8)).to_contain_text("96 MiB of device memory")
    d.click(view, "memory", 0.5)
    expect(view.locator(".card .title")).to_contain_text("clCreateBuffer")
    expect(d.marked_line(view)).to_have_text("total(x)")


def test_a_log_without_times_gets_a_breakdown_by_busy_time(open_export):
    view = open_export(trace_of(log())).view()
    expect(view.locator("h3")).to_have_text(["Busy time"])
    expect(d.phase(view, "kernel")).to_contain_text("30.0 ms")
    d.phase(view, "kernel").click()
    expect(d.rows(view)).to_contain_text(["saxpy"])


def test_recorded_work_groups_are_announced(open_export):
    view = open_export(disc()).view()
    view.get_by_role("button", name="Show them").click()
    expect(view.locator(".groups")).to_contain_text("1,024 work-groups")


def test_bokeh_draws_our_tick_labels_and_keeps_to_itself(browser, tmp_path):
    spy = """globalThis.drawn = new Set();
        const canvas = CanvasRenderingContext2D.prototype, { fillText } = canvas;
        canvas.fillText = function (text, ...rest) {
            drawn.add(text);
            return fillText.call(this, text, ...rest);
        };
        visualViewport.addEventListener = () => (globalThis.listens = true);"""
    trace_of(serial()).to_html(tmp_path / "view.html")
    file = harness.File(browser, tmp_path / "view.html")
    file.page.add_init_script(spy)
    file.page.reload()
    file.view()
    drawn, traces = file.page.evaluate("[[...drawn], [globalThis.Bokeh, globalThis.listens]]")
    file.close()
    assert any(re.fullmatch(r"[\d.]+ ms", text) for text in drawn)
    assert traces == [None, None]


def test_hostile_text_stays_text(open_export):
    file = open_export(hostile(), color_scheme="dark")
    expect(file.view().locator(".view.dark .advice")).to_contain_text(HOSTILE)
    assert file.page.title() == HOSTILE
    assert file.page.evaluate("window.hacked") is None


def test_the_browser_writes_figures_as_the_text_report_does(open_export):
    file = open_export(trace_of(log()))
    file.view()
    values = [None, 0, 0.004, 0.37, 0.997, 1, 17, 999.7, 1536, 21_449_000, 2**26, 7.7e12]
    script = """async ([name, values]) => {
        const [assets] = globalThis[Symbol.for("offload_nb.assets")].values();
        const formatting = await assets.load("formatting.js");
        return values.map((value) => formatting[name](value));
    }"""
    for write in (formatting.duration, formatting.size, formatting.number, formatting.percent):
        given = values[:6] if write is formatting.percent else values
        assert file.page.evaluate(script, [write.__name__, given]) == [write(v) for v in given]
