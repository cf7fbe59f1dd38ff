"""The view of a comparison: in an exported file, which is quick to open, and in JupyterLab."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

import offload_nb as onb
from tests.browser.driving import assert_first_screen_fits, bokeh_documents
from tests.views import groups
from tests.views.examples import HOSTILE, log, serial, trace_of

pytestmark = pytest.mark.browser

NOTE = "A note. " * 30


def rows(view):
    return view.locator(".group-rows tbody tr")


def opened(view):
    return view.locator(".opened-trace .headline")


def test_two_traces_show_their_runs_and_changes_and_a_dot_opens_its_run(show):
    view = show("from tests.views.groups import pair\npair()")
    expect(rows(view).nth(1)).to_contain_text("fusedbest25.0 ms2.00× faster")
    widths = [
        row.locator(".split > span").first.bounding_box()["width"] for row in rows(view).all()
    ]
    assert widths[0] / widths[1] == pytest.approx(18 / 6, rel=0.02)
    expect(view.locator(".changes tr", has_text="upload")).to_contain_text("−12.0 ms")
    expect(view.locator(".changes tr", has_text="blur")).to_contain_text("−10.0 ms")
    expect(view.locator(".strip .dot")).to_have_count(12)
    expect(view.locator(".strip .warm-up")).to_have_count(2)

    warmup = rows(view).nth(1).locator(".warm-up")
    warmup.click()
    expect(opened(view)).to_contain_text("Wall 225 ms")
    expect(warmup).to_have_attribute("aria-pressed", "true")
    warmup.press("ArrowRight")
    view.page.keyboard.press("Enter")
    expect(opened(view)).to_contain_text("Wall 25.0 ms")
    rows(view).first.press("Enter")
    expect(opened(view)).to_contain_text("Wall 50.0 ms")

    view.locator(".opened-trace .surface").press("n")
    view.locator(".opened-trace .card").wait_for()
    for _ in range(2):  # the first lets go of the command
        expect(opened(view)).to_be_visible()
        view.page.keyboard.press("Escape")
    expect(view.locator(".opened-trace")).to_be_hidden()
    view.page.keyboard.press("Enter")
    expect(opened(view)).to_contain_text("Wall 50.0 ms")

    view.locator(".legend").get_by_role("button", name="download").click()
    expect(view.locator(".group-rows .figure")).to_have_text(["14.0 ms", "5.00 ms"])
    view.page.keyboard.press("Escape")
    expect(view.locator(".opened-trace")).to_be_hidden()
    expect(view.locator(".group-rows .figure")).to_have_count(0)


def test_a_sweep_shows_its_crossover_and_a_point_opens(show):
    view = show("from tests.views.groups import sizes\nsizes()")
    expect(view.locator(".band")).to_have_text(["overhead-bound", "kernel-bound"])
    expect(view.locator(".curves .end")).to_have_text(
        ["wall time", "kernel", "transfer", "overhead"]
    )
    expect(rows(view).last).to_contain_text("MEM_OBJECT_ALLOCATION_FAILURE")
    documents = bokeh_documents(view.page)

    view.locator(".curves .surface").hover()
    expect(view.get_by_role("tooltip")).to_contain_text("n=65536wall time 335 µs")
    view.locator(".curves .surface").click()
    expect(opened(view)).to_contain_text("n=65536: Wall 335 µs")
    expect(view.locator(".changes h3")).to_contain_text("from n=256 to n=65536")
    view.get_by_role("button", name="close").click()
    expect(view.locator(".opened-trace")).to_be_hidden()
    assert bokeh_documents(view.page) == documents


def test_a_sweep_with_a_note_fits_the_first_screen(open_export, monkeypatch):
    plain = groups.offload
    monkeypatch.setattr(groups, "offload", lambda **ms: replace(plain(**ms), notes=(NOTE,)))
    view = open_export(groups.sizes(), width=932).view()
    expect(view.locator(".notes")).to_contain_text("A note.")
    expect(rows(view)).to_have_count(9)
    assert_first_screen_fits(view)
    curves = view.locator(".curves")
    assert curves.locator("canvas").first.bounding_box() == curves.bounding_box()


def test_two_parameters_are_a_heat_map_in_a_file(open_export):
    def times(n, tile):
        return "too large" if (n, tile) == (4, (8, 8)) else {"k": n * tile[0]}

    view = open_export(groups.swept(times, once=True, n=[1, 2, 4], tile=[(8, 8), (2, 4)])).view()
    cells = view.locator(".cells button")
    expect(cells).to_have_text(["9.00 ms", "17.0 ms", "failed", "3.00 ms", "5.00 ms", "9.00 ms"])
    cells.nth(2).hover()
    expect(view.get_by_role("tooltip")).to_contain_text("too large")

    view.locator(".cells .marked").press("ArrowRight")
    view.page.keyboard.press("ArrowUp")
    view.page.keyboard.press("Enter")
    expect(opened(view)).to_contain_text("n=2, tile=(8, 8): Wall 17.0 ms")
    expect(view.locator(".changes tr", has_text="+8.00 ms")).to_have_count(2)
    view.get_by_role("button", name="curves").click()
    expect(view.locator(".curves .end")).to_have_text(["tile=(8, 8)", "tile=(2, 4)"])


@pytest.mark.slow
def test_a_narrow_file_keeps_its_dots_and_shows_no_other_rows_changes(open_export):
    names = [f"a-long-name-of-a-variant-{i}" for i in range(7)]
    view = open_export(
        groups.swept(lambda name: {"k": names.index(name) + 1}, name=names), width=600
    ).view()
    right = view.bounding_box()["x"] + view.bounding_box()["width"]
    assert all(dot.bounding_box()["x"] < right for dot in rows(view).last.locator(".dot").all())
    expect(rows(view).last.locator(".key")).to_be_in_viewport(ratio=1)
    rows(view).last.click()
    expect(view.locator(".changes")).to_contain_text("no room")


def test_more_parameters_are_a_ranked_table(show):
    view = show("from tests.views.groups import tiles\ntiles(unroll=[1, 2])")
    expect(view.locator(".chart")).to_have_count(0)
    expect(rows(view).first.locator(".name")).to_have_text(["16", "4", "2"])
    expect(view.locator(".failures")).to_contain_text("x=64, y=32, unroll=1 and 1 more failed")
    view.get_by_role("button", name="Next rows").click()
    expect(view.locator(".foot")).to_contain_text("15–28 of 48")
    view.locator("thead").get_by_role("button", name="wall time").click()
    expect(rows(view).first.locator(".name")).to_have_text(["2", "32", "1"])


def test_a_log_is_compared_by_busy_time(open_export):
    view = open_export(onb.compare(trace_of(log()), trace_of(serial()))).view()
    expect(view.locator(".group-rows h3")).to_have_text("Where the busy time went")
    expect(view.locator(".metric")).to_have_text(["40.0 ms", "90.0 ms"])
    expect(view.locator(".changes tr", has_text="compile").locator("td").last).to_have_text("–")


def test_users_text_stays_text(open_export):
    file = open_export(groups.hostile_sweep(other=[HOSTILE, "plain"]))
    view = file.view()
    view.locator(".cells button").nth(1).click()
    expect(view.locator(".heat").get_by_role("tooltip")).to_contain_text(HOSTILE)
    expect(view.locator(".changes .name", has_text=HOSTILE)).to_have_count(1)
    view.get_by_role("button", name="curves").click()
    expect(view.locator(".along")).to_contain_text(HOSTILE)
    expect(rows(view).last).to_contain_text(f"failed: {HOSTILE}")
    assert file.page.locator("img[src=x]").count() == 0
    assert file.page.evaluate("window.hacked") is None
