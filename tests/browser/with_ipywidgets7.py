"""The magic and its view on the IPython, ipykernel and ipywidgets that Colab pins.

This drives the classic notebook, whose widget manager is that of ipywidgets 7.
`.ci/packages` runs it, in an environment that has those versions.
"""

import ipywidgets
import pytest
from playwright.sync_api import expect

from tests.browser import driving as d
from tests.browser import harness

SETUP = """\
%load_ext offload_nb
import numpy as np, pyopencl as cl, pyopencl.array as cla
queue = cl.CommandQueue(cl.create_some_context(interactive=False))"""
DEFINE = "\ndef square(x):\n    return (x * x).get()"
TIME = "%%offload_time -v trace\nx = cla.to_device(queue, np.ones(1 << 20, 'f4'))\ny = square(x)"
STEER = "w = trace.widget(); w"


class ClassicNotebook(harness.KernelTab):
    def __init__(self, browser, server, cells):
        # It asks for files that a fresh install lacks, such as the user's custom.js.
        super().__init__(browser, server.url, expected=["404 (Not Found)"])
        self.page.goto(f"{server.url}notebooks/{server.write(cells)}?token={server.token}")
        self.page.wait_for_function(
            "window.Jupyter?.notebook?.kernel?.info_reply?.status"
            " && Jupyter.notebook.kernel.widget_manager"
        )

    def execute(self, code, expressions):
        return self.page.evaluate(
            """([code, user_expressions]) => new Promise((resolve) => {
                const callbacks = {shell: {reply: (message) => resolve(message.content)}};
                Jupyter.notebook.kernel.execute(code, callbacks, {user_expressions});
            })""",
            [code, expressions],
        )

    def cell(self, index):
        return self.page.locator(".code_cell").nth(index)

    def view(self, index):
        self.cell(index).scroll_into_view_if_needed()
        return harness.painted(self.cell(index).locator(".onb-host"))


@pytest.fixture(scope="module")
def notebook(browser, tmp_path_factory):
    assert ipywidgets.version_info[0] == 7
    with harness.Lab(tmp_path_factory.mktemp("classic"), "nbclassic") as server:
        opened = ClassicNotebook(browser, server, [SETUP, DEFINE, TIME, STEER])
        opened.page.evaluate("Jupyter.notebook.execute_all_cells()")
        yield opened
        opened.close()
    assert (opened.errors, opened.foreign_requests) == ([], [])


def test_the_view_replaces_the_static_output_and_names_the_cells(notebook):
    view = notebook.view(2)
    expect(view.locator(".headline")).to_contain_text("Wall")
    expect(notebook.cell(2).locator(".onb-static")).to_be_hidden()
    places = notebook.python("trace.commands[['file', 'line']].values.tolist()")
    assert places == [["In[3]", 2], ["In[2]", 3], ["In[2]", 3]]


def test_the_view_and_python_steer_each_other(notebook):
    view = notebook.view(3)
    d.phase(view, "kernel").click()
    notebook.wait_for_python("w.phase == 'kernel'")
    notebook.python("0", first="w.phase = 'upload'")
    expect(d.phase(view, "upload")).to_have_attribute("aria-pressed", "true")
    expect(d.rows(view)).to_contain_text(["clEnqueueWriteBuffer"])


def test_keys_in_the_view_are_not_the_notebooks_shortcuts(notebook):
    notebook.view(2).locator(".surface").press("x")  # which cuts the cell
    expect(notebook.page.locator(".code_cell")).to_have_count(4)


def test_the_view_says_when_the_kernel_is_gone(notebook):
    view = notebook.view(2)
    notebook.page.evaluate("Jupyter.notebook.kernel.restart()")
    expect(view.locator(".notice")).to_contain_text("has stopped")
    # The server takes long to stop while a kernel is starting.
    notebook.page.wait_for_function("Jupyter.notebook.kernel.is_connected()")
    notebook.python("0")
