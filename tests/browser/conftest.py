"""The shared fixtures end with this package: a notebook's kernel has OpenCL loaded, so the
recordings of later tests would name it as an unseen worker whenever it woke.
"""

from contextlib import ExitStack

import pytest

from tests import needs
from tests.browser import harness


@pytest.fixture(scope="package")
def browser():
    needs.require(harness.CHROMIUM, "Chromium on PATH (apt install chromium)")
    with harness.chromium() as started:
        yield started


@pytest.fixture(scope="package")
def lab(browser, tmp_path_factory):
    with harness.Lab(tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.fixture(scope="package")
def workbench(browser, lab):
    """One notebook for all tests that only need a cell: opening a page takes seconds."""
    setup = "import offload_nb as onb\nfrom tests.views.examples import *"
    notebook = harness.Notebook(browser, lab, [setup, "", ""])
    notebook.run(0)
    yield notebook
    notebook.close()


@pytest.fixture
def bench(workbench):
    """The shared notebook, which the test must leave without an error in the console."""
    workbench.errors.clear()
    yield workbench
    _assert_clean(workbench)


@pytest.fixture
def show(bench):
    """Run a cell of the shared notebook, and return its view."""

    def run(source):
        bench.run(1, source)
        return bench.view(1)

    return run


@pytest.fixture
def open_notebook(browser, lab):
    """Open a notebook, or a list of cells, in a page of its own."""
    with ExitStack() as stack:

        def open_(content, **options):
            notebook = harness.Notebook(browser, lab, content, **options)
            stack.callback(_assert_clean, notebook)
            stack.callback(notebook.close)
            return notebook

        yield open_


@pytest.fixture
def open_export(browser, tmp_path):
    """Write a result with `to_html`, and open the file."""
    with ExitStack() as stack:

        def open_(result, **options):
            result.to_html(tmp_path / "view.html")
            file = harness.File(browser, tmp_path / "view.html", **options)
            stack.callback(_assert_clean, file)
            stack.callback(file.close)
            return file

        yield open_


def _assert_clean(tab):
    assert not tab.errors, "\n".join(tab.errors)
    assert tab.foreign_requests == []
