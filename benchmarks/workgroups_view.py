"""A million work-groups in a real JupyterLab: python -m benchmarks.workgroups_view"""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.browser import ZOOM
from tests.browser import harness
from tests.browser.test_workgroups import Groups

CELL = "from tests.workgroups.build import disc\ndisc(side=1024, units=132, at_once=16)"

# From a key that clears the choice until the lanes, the map and the histogram are redrawn.
CLEAR = """async (surface) => {
    const began = performance.now();
    surface.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
}"""


def choose_and_clear_ms(groups):
    groups.histogram.click(position={"x": 2, "y": 40})
    groups.color(groups.lanes, 0, 0)
    return groups.lanes.evaluate(CLEAR)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        harness.chromium() as browser,
        harness.Lab(Path(folder)) as lab,
    ):
        view = harness.Notebook(browser, lab, [CELL]).run_all().view(0)
        began = time.perf_counter()
        groups = Groups(view)
        print(f"click to picture: {time.perf_counter() - began:.1f} s")
        zooms = [groups.lanes.evaluate(ZOOM, delta) for delta in (-30, 30) * 5]
        print(f"zoom: {statistics.median(zooms):.0f} ms")
        choices = [choose_and_clear_ms(groups) for _ in range(5)]
        print(f"change of choice: {statistics.median(choices):.0f} ms")


if __name__ == "__main__":
    main()
