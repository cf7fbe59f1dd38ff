"""The roofline of a trace and of a sweep."""

import math

import pytest
from playwright.sync_api import expect

import offload_nb as onb
from offload_nb.model import ComparisonData, TraceData, Variant
from tests.analysis.test_kernel_rates import run_of
from tests.views.examples import HOSTILE

pytestmark = pytest.mark.browser


def stepped(flops):
    """A kernel that moves 1 GB at 80% of the bandwidth, or computes at half of the peak."""
    us = round(max(1250, flops / 5e6))
    return TraceData((run_of((us, 1000), flops=flops, bytes=1e9),))


def sweep():
    points = [Variant(f"n={n}", stepped(n * 1e9), {"n": n}) for n in (0.25, 1, 4, 16, 64, 256)]
    points[0] = Variant(HOSTILE, points[0].measurement, points[0].params)
    failed = Variant("n=999", None, {"n": 999}, error="ValueError")
    return onb.Comparison(ComparisonData((*points, failed)))


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_trace_has_its_point_under_the_roof(open_export):
    view = open_export(onb.Trace(stepped(1e9))).view()
    expect(view.locator(".verdict")).to_contain_text("already at 80% of this device's bandwidth")
    assert view.bounding_box()["height"] <= 600
    view.get_by_role("button", name="Which kernel?").click()
    expect(view).to_contain_text("800 GFLOP/s at 1.00 FLOP/byte: 80% of the memory roof.")
    expect(view.locator(".roofline .flat")).to_have_text(
        ["single 10,000 GFLOP/s", "double 1,000 GFLOP/s"]
    )
    x, y = middle(view.locator(".roofline .point"))
    one = view.locator(".x-tick").get_by_text("1", exact=True)
    low, high = (
        middle(view.locator(".y-tick").get_by_text(n, exact=True))[1] for n in ("100", "1,000")
    )
    assert (x, y) == pytest.approx((middle(one)[0], low + math.log10(8) * (high - low)), abs=1)


def test_a_point_of_a_sweep_opens_its_trace(open_export):
    view = open_export(sweep()).view()
    height = view.bounding_box()["height"]
    view.get_by_role("button", name="roofline").click()
    points = view.locator(".roofline .point")
    expect(points).to_have_count(6)
    assert view.bounding_box()["height"] == height <= 600
    points.first.hover()
    expect(view.locator(".roofline .tooltip b")).to_have_text(HOSTILE)
    points.nth(4).hover()
    expect(view.locator(".roofline .tooltip")).to_contain_text("50% of the single-precision roof")
    points.nth(4).press("Enter")
    expect(view.locator(".opened-trace h3").first).to_have_text("n=64")
    expect(points.nth(4)).to_have_attribute("aria-pressed", "true")
    view.get_by_role("button", name="curves").click()
    expect(view.locator(".curves")).to_be_visible()


def test_traces_side_by_side_keep_it_a_click_away(open_export):
    view = open_export(onb.compare([onb.Trace(stepped(1e9 * 3**i)) for i in range(10)])).view()
    assert view.bounding_box()["height"] <= 600
    view.locator("summary", has_text="roofline").click()
    expect(view.locator(".roofline .point").last).to_be_visible()
