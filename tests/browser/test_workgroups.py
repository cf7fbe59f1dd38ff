"""The work-groups of a clicked kernel: lanes, histogram and map, and the links between them."""

import pytest
from playwright.sync_api import expect

from offload_nb.views.workgroups import page
from tests.workgroups.build import disc

pytestmark = pytest.mark.browser

SLOW = 193  # the groups within the disc
PIXEL = """(canvas, [x, y]) =>
    [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""


def position(part, x, y):
    box = part.bounding_box()
    return {"x": x * box["width"], "y": y * box["height"]}


def drag(part, start, end):
    part.hover(position=position(part, *start))
    part.page.mouse.down()
    part.hover(position=position(part, *end))
    part.page.mouse.up()


def click_kernel(view):
    surface = view.locator(".timeline .lanes .surface")
    surface.click(position=position(surface, 0.5, 0.9))
    return view.locator(".workgroups")


class Groups:
    def __init__(self, view):
        self.root = click_kernel(view)
        expect(view.locator(".workgroups.drawn")).to_be_attached()
        self.chips = self.root.locator(".chips")
        self.lanes, self.histogram, self.map = (
            self.root.locator(f".{name} .surface") for name in ("lanes", "histogram", "map")
        )

    def color(self, part, x, y):
        expect(part).to_have_attribute("aria-busy", "false")
        return part.locator("canvas").evaluate(PIXEL, [x, y])


@pytest.fixture
def groups(open_export):
    return Groups(open_export(disc()).view())


def test_the_map_draws_the_work_and_the_histogram_chooses_from_it(groups):
    expect(groups.root).to_contain_text("1,024 work-groups on 4 of 4 units")
    slow, quick = groups.color(groups.map, 0.5, 0.5), groups.color(groups.map, 0.05, 0.05)
    assert slow[0] > slow[2]  # warm
    assert quick[0] < quick[2]
    assert groups.color(groups.lanes, 0.015, 0.05)[2] > 150

    drag(groups.histogram, (0.6, 0.5), (0.99, 0.5))
    expect(groups.chips).to_contain_text(f"{SLOW} of 1,024 groups")
    assert groups.color(groups.map, 0.5, 0.5) == slow
    assert groups.color(groups.map, 0.05, 0.05)[3] < 100
    assert groups.color(groups.lanes, 0.015, 0.05)[3] < 100

    groups.chips.get_by_role("button").click()
    drag(groups.map, (0.01, 0.01), (0.24, 0.12))
    expect(groups.chips).to_contain_text("32 of 1,024 groups")


def test_a_group_picked_on_the_map_is_marked_in_its_lane(groups):
    groups.map.click(position=position(groups.map, 17.5 / 32, 16.5 / 32))
    expect(groups.chips).to_contain_text("group 529 (17, 16): 200 µs on unit 1")
    groups.lanes.locator(".mark").hover()
    expect(groups.root.get_by_role("tooltip")).to_contain_text("group 529 (17, 16)")


def test_dragging_zooms_to_times_and_units(groups):
    names = groups.root.locator(".names > *")
    drag(groups.lanes, (0.2, 0.3), (0.4, 0.7))
    expect(names).to_have_text(["unit 1", "unit 2"])
    groups.lanes.dblclick()
    expect(names).to_have_count(4)


def test_a_file_without_room_for_the_groups_keeps_their_summary(open_export, monkeypatch):
    monkeypatch.setattr(page, "_EXPORTED_GROUPS", 100)
    root = click_kernel(open_export(disc()).view())
    expect(root).to_contain_text("1,024 work-groups")
    expect(root).to_contain_text("too many to draw")


def test_in_a_notebook(show):
    groups = Groups(show("from tests.workgroups.build import disc\ndisc()"))
    groups.histogram.click(position=position(groups.histogram, 0.99, 0.5))
    expect(groups.chips).to_contain_text(f"{SLOW} of 1,024 groups")
