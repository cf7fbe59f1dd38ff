"""The view of merged processes: in an exported file, which is quick to open, and in JupyterLab."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest
from playwright.sync_api import expect

import offload_nb as onb
from tests.browser.test_comparison import opened, rows
from tests.views import groups
from tests.views.examples import HOSTILE, serial, trace_of

pytestmark = pytest.mark.browser


def hover(view, label, fraction):
    """Over a process's lane, at a fraction of the visible time. Returns the tooltip."""
    lanes = view.locator(".aligned")
    lanes.scroll_into_view_if_needed()
    surface = lanes.locator(".surface").bounding_box()
    name = lanes.get_by_title(label, exact=True).bounding_box()
    view.page.mouse.move(surface["x"] + fraction * surface["width"], name["y"] + name["height"] / 2)
    return lanes.get_by_role("tooltip")


def test_the_straggler_is_named_and_the_lanes_line_up(open_export):
    view = open_export(groups.ranks(3, failed=[2])).view()
    expect(rows(view).nth(1)).to_contain_text("rank 1stragglerkernel +20.0 ms42.0 ms")
    expect(rows(view).nth(2)).to_contain_text("failed: EngineError: the engine died")
    expect(view.locator(".clock")).to_contain_text("±150 µs")
    # Rank 1 starts 1 ms later, so at 8.5 of 43 ms it is still uploading.
    expect(hover(view, "rank 0", 8.5 / 43)).to_contain_text("kernel 10.0 ms")
    expect(hover(view, "rank 1", 8.5 / 43)).to_contain_text("upload 6.00 ms")
    view.locator(".aligned .surface").press("+")
    expect(hover(view, "rank 1", 8.5 / 43)).to_contain_text("kernel 30.0 ms")

    view.page.mouse.down()
    view.page.mouse.up()
    expect(opened(view)).to_contain_text("rank 1: Wall 42.0 ms")
    rows(view).nth(2).click()
    expect(rows(view).nth(1)).to_have_attribute("aria-current", "true")


def test_zooming_in_brings_single_spans(show):
    view = show(
        "from dataclasses import replace\n"
        "onb.merge([trace_of(replace(many(20_000), started_unix_ns=ns)) for ns in (0, 1000)])"
    )
    expect(hover(view, "process 1", 0.5)).to_contain_text("spans")
    for _ in range(8):
        view.locator(".aligned .surface").press("+")

    def shows_one_span():
        lines = hover(view, "process 1", 0.5).locator("div").all_inner_texts()
        return len(lines) == 2 and "spans" not in lines[1]

    assert any(shows_one_span() or view.page.wait_for_timeout(100) for _ in range(300))


@pytest.mark.slow
def test_many_processes_are_a_heat_map_that_survives_a_reload(open_notebook):
    notebook = open_notebook(
        ["from tests.views.groups import ranks\nranks(64, late=37, failed=[9])"]
    )
    view = notebook.run_all().view(0)
    expect(view.locator(".cells button")).to_have_count(64 * 4)
    expect(view.locator(".failures")).to_contain_text("rank 9 failed: EngineError")
    marked = view.locator(".cells .marked")
    expect(marked).to_have_accessible_name("rank 37: kernel 30.0 ms, straggler")
    view.get_by_role("button", name="all processes").click()
    expect(rows(view).first).to_contain_text("rank 37")
    view.locator(".aligned").get_by_role("button", name="Zoom in").click()
    marked.click()
    expect(opened(view)).to_contain_text("rank 37")
    hosts = "__import__('ipywidgets').widgets.widget._instances.values()"
    notebook.wait_for_python(f"any(getattr(w, '_state', {{}}).get('open') for w in {hosts})")

    assert len(json.dumps(notebook.save().cells[0].outputs)) < 60_000
    notebook.reload()
    view = notebook.view(0)
    expect(opened(view)).to_contain_text("rank 37")
    reset = view.locator(".aligned").get_by_role("button", name="reset")
    expect(reset).to_have_attribute("aria-disabled", "false")


@pytest.mark.slow
def test_long_names_in_a_heat_map_neither_overprint_nor_look_alike(open_export):
    data = groups.ranks(40, late=21)._data
    hosts = [
        replace(p, label=f"gpu-partition-node{i:03}.example.org")
        for i, p in enumerate(data.processes)
    ]
    view = open_export(onb.MergedTrace(replace(data, processes=tuple(hosts)))).view()
    ticks = view.locator(".ticks > span")
    boxes = [tick.bounding_box() for tick in ticks.all()]
    assert len(boxes) > 3
    assert all(a["x"] + a["width"] <= b["x"] for a, b in pairwise(boxes))
    expect(view.locator(".ticks .marked")).to_have_text("…node021")


def test_users_text_stays_text(open_export):
    trace = trace_of(serial(started_unix_ns=0, notes=(HOSTILE,)))
    file = open_export(onb.merge({HOSTILE: trace, "plain": trace}))
    view = file.view()
    expect(hover(view, HOSTILE, 0.5)).to_contain_text(HOSTILE)
    expect(view.locator(".group .notes")).to_contain_text(HOSTILE)
    assert file.page.locator("img[src=x]").count() == 0
    assert file.page.evaluate("window.hacked") is None
