"""What a user does in the view of a trace, and what they see. `view` is its host element."""

import re

from playwright.sync_api import expect

# The plot whose element is in the same lanes as this surface.
_PLOT = """
    const [assets] = globalThis[Symbol.for("offload_nb.assets")].values();
    const plot = assets.Bokeh.index.roots.find((view) => surface.parentElement.contains(view.el));
"""


def phase(view, name):
    return view.locator(f".phases button[data-key={name}]")


def open_tab(view, name):
    """Open a panel, through the button of its question."""
    question = view.locator(".tabs").get_by_title(re.compile(f"(^|, ){name}(,|$)"))
    if question.get_attribute("aria-expanded") == "false":
        question.click()
    if question.get_attribute("title") != name:
        view.locator(".panel > .toggle").get_by_role("button", name=name, exact=True).click()


def rows(view):
    return view.locator("tbody tr")


def chips(view):
    return view.locator(".selected button")


def marked_line(view):
    return view.locator(".line[aria-current=true] code")


def point(view, lane, fraction):
    """The page coordinates of a place in a lane; `fraction` is of the visible time."""
    view.locator(".surface").scroll_into_view_if_needed()
    surface = view.locator(".surface").bounding_box()
    name = view.locator(".lane-name").get_by_text(lane, exact=True).bounding_box()
    return surface["x"] + fraction * surface["width"], name["y"] + name["height"] / 2


def hover(view, lane, fraction):
    view.page.mouse.move(*point(view, lane, fraction))
    return view.get_by_role("tooltip")


def click(view, lane, fraction):
    view.page.mouse.click(*point(view, lane, fraction))


def drag(view, start, end, *, key=None):
    mouse, keyboard = view.page.mouse, view.page.keyboard
    first, last = point(view, "host", start), point(view, "host", end)
    mouse.move(*first)
    if key:
        keyboard.down(key)
    mouse.down()
    mouse.move(*last, steps=2)
    mouse.up()
    if key:
        keyboard.up(key)


def wheel_zoom(view, fraction, notches=1):
    """Each notch halves the visible time."""
    view.page.mouse.move(*point(view, "host", fraction))
    view.page.keyboard.down("Control")
    for _ in range(notches):
        view.page.mouse.wheel(0, -100)
    view.page.keyboard.up("Control")
    expect(view.locator(".handle")).to_be_visible()


def drawn(view):
    """What Bokeh has on the timeline once it has settled: its range and each layer's columns."""
    expect(view.locator(".surface")).to_have_attribute("aria-busy", "false")
    script = f"""surface => {{ {_PLOT}
        const layers = plot.model.renderers.map((renderer) => renderer.data_source.data);
        const [boxes, labels, outlines, joins] = layers;
        const range = [plot.model.x_range.start, plot.model.x_range.end];
        return {{range, boxes, labels, outlines, joins}};
    }}"""
    return view.locator(".surface").evaluate(script)


def lit_colors(view):
    boxes = drawn(view)["boxes"]
    looks = zip(boxes["fill_color"], boxes["fill_alpha"], strict=True)
    return {color for color, alpha in looks if alpha == 1}


def assert_first_screen_fits(view):
    """As the page is narrowed, and all returns when it is widened again."""
    size, height = view.page.viewport_size, view.bounding_box()["height"]
    assert height <= 600
    for width, condition in ((640, "<= 600"), (size["width"], f"== {height}")):
        view.page.set_viewport_size({**size, "width": width})
        script = f"el => el.getBoundingClientRect().height {condition}"
        view.page.wait_for_function(script, arg=view.element_handle())


def bokeh_documents(page):
    installed = "globalThis[Symbol.for('offload_nb.assets')].values()"
    return page.evaluate(f"[...{installed}][0].Bokeh.documents.length")
