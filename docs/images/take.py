"""Take the pictures of the trace view again, in a real JupyterLab: python -m docs.images.take"""

import argparse
import tempfile
from pathlib import Path

from tests.browser import harness

SETUP = '''%load_ext offload_nb
import time
import numpy as np
import pyopencl as cl
import pyopencl.array as cla

ctx = cl.create_some_context(interactive=False)
queue, other = cl.CommandQueue(ctx), cl.CommandQueue(ctx)
wave = cl.Program(ctx, """
__kernel void wave(__global float *x) {
    float v = x[get_global_id(0)];
    for (int k = 0; k < 8; k++) v = 3.7f * v * (1 - v);
    x[get_global_id(0)] = v;
}""").build().wave
x = np.random.default_rng(0).random(1 << 23, dtype=np.float32)
a, b = cla.to_device(queue, x), cla.to_device(other, x)
for size in (x.size, 64):
    wave(queue, (size,), None, a.data).wait()'''

ROUND_TRIPS = """%%offload_time
for step in range(3):
    a = cla.to_device(queue, x)
    wave(queue, x.shape, None, a.data)
    x = a.get()"""

TWO_QUEUES = """%%offload_time -r 5 -w 1
for step in range(3):
    sent = cl.enqueue_copy(other, b.data, x, is_blocking=False)
    wave(queue, x.shape, None, a.data)
    wave(queue, x.shape, None, b.data, wait_for=[sent]).wait()
y = b.get(queue)"""

HOST_BOUND = """%%offload_time
def prepare(values):
    ordered = np.sort(values)
    return ordered / sum(ordered[::16].tolist())

for step in range(3):
    a.set(prepare(x))
    wave(queue, x.shape, None, a.data).wait()
    time.sleep(0.03)"""

A_MILLION = """%%offload_time
for step in range(1000):
    for _ in range(1000):
        wave(queue, (64,), None, a.data)
    queue.finish()"""


def main(folder: Path, pytorch: Path | None) -> None:
    cells = [SETUP, ROUND_TRIPS, TWO_QUEUES, A_MILLION, HOST_BOUND, "", ""]
    with (
        tempfile.TemporaryDirectory() as scratch,
        harness.Lab(Path(scratch)) as lab,
        harness.chromium() as browser,
    ):
        notebook = harness.Notebook(browser, lab, cells, height=1300, device_scale_factor=2)

        def take(name, locator):
            notebook.page.mouse.move(0, 0)
            notebook.page.wait_for_timeout(1500)
            locator.screenshot(path=folder / f"{name}.png")

        for index in (0, 1, 2, 4, 5):
            notebook.run(index)
        notebook.view(1)
        take("view", notebook.cell(1))

        view = notebook.view(2)
        view.locator(".surface").press("n")
        view.locator(".surface").press("n")
        view.locator(".surface").blur()
        view.locator(".listing").wait_for()
        take("view-command", view)

        view = notebook.view(4)
        view.get_by_role("button", name="Which line?").click()
        view.locator(".listing").wait_for()
        take("view-host", view)

        if pytorch:
            notebook.run(5, f"import offload_nb as onb\nonb.load({str(pytorch.resolve())!r})")
            view = notebook.view(5)
            view.get_by_role("button", name="Which line?").click()
            view.locator(".listing").wait_for()
            take("pytorch", view)

        notebook.run(3)
        notebook.theme("Dark")
        notebook.view(3).get_by_text("Still being worked out").wait_for(state="detached")
        take("view-million", notebook.view(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    parser.add_argument("--pytorch", type=Path, help="a saved trace of the cell in cuda.md")
    main(**vars(parser.parse_args()))
