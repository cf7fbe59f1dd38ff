"""The notebooks as files, and as they run in a real kernel."""

import re

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from offload_nb.capture.opencl.devices import NO_DEVICE
from offload_nb.workshop.exercises import EXERCISES
from offload_nb.workshop.resources import DATA
from tools.learner_notebooks import NOTEBOOKS, SOLUTIONS, for_learners, is_check, read, tags

LESSONS = [path for path in SOLUTIONS if path.name[0] in "12345678"]
every_notebook = pytest.mark.parametrize("path", SOLUTIONS, ids=lambda path: path.stem)
every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
STALE = "Run `python -m tools.learner_notebooks`."


def text_of(notebook):
    return "\n".join(cell.source for cell in notebook.cells)


@every_notebook
def test_the_learners_copy_is_current_and_neither_has_outputs(path):
    assert nbformat.read(path, as_version=4) == read(path), STALE
    assert nbformat.read(NOTEBOOKS / path.name, as_version=4) == for_learners(read(path)), STALE


def test_there_are_eight_lessons_and_the_preflight_leads_to_every_notebook():
    assert [path.name[0] for path in LESSONS] == list("12345678")
    names = [path.name for path in SOLUTIONS]
    assert sorted(path.name for path in NOTEBOOKS.glob("*.ipynb")) == [*names, "tour.ipynb"]
    assert [name for name in names[1:] if f"({name})" not in text_of(read(SOLUTIONS[0]))] == []


@every_lesson
def test_a_lesson_has_all_its_parts(path):
    text = text_of(read(path))
    for part in ("**Objectives**", "### Predict", "offload_time", "# Exercise", "## Key points"):
        assert part in text
    assert 20 <= int(re.search(r"\*(\d+) minutes", text)[1]) <= 30


@every_notebook
def test_links_lead_to_notebooks(path):
    for target in re.findall(r"\]\((\S+\.ipynb)\)", text_of(read(path))):
        assert (NOTEBOOKS / target).is_file()


def test_lessons_checks_recordings_and_notes_are_in_step():
    notebooks = [read(path) for path in SOLUTIONS]
    text = "\n".join(map(text_of, notebooks))
    assert re.findall(r'workshop\.check\("(.+?)"', text) == list(EXERCISES)

    marks = [tag for notebook in notebooks for cell in notebook.cells for tag in tags(cell)]
    made = {tag.removeprefix("record:") for tag in marks if tag.startswith("record:")}
    shipped = {path.stem for path in DATA.glob("*.offload")}
    assert made == shipped == set(re.findall(r'workshop\.recorded\("(.+?)"', text))

    notes = (NOTEBOOKS.parent / "docs" / "workshop.md").read_text()
    assert [name for name in [*EXERCISES, *shipped] if f"`{name}`" not in notes] == []


def outputs(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


@pytest.mark.slow
@every_notebook
def test_a_solution_runs_anywhere_and_passes_its_checks(path, tmp_path):
    notebook = read(path)
    NotebookClient(notebook, timeout=170, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in notebook.cells:
        assert not [out for out in cell.get("outputs", []) if out.output_type == "error"]
        assert not is_check(cell) or "Passed: " in outputs(cell)
    assert path != SOLUTIONS[0] or "This machine is ready." in outputs(notebook.cells[1])


@pytest.mark.slow
@every_lesson
def test_run_all_on_an_unsolved_lesson_fails_each_check_kindly(path, tmp_path):
    notebook = nbformat.read(NOTEBOOKS / path.name, as_version=4)
    NotebookClient(notebook, timeout=170, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in notebook.cells:
        errors = [out for out in cell.get("outputs", []) if out.output_type == "error"]
        shown = [[line.split(":")[0] for line in error.traceback] for error in errors]
        assert shown == ([["Not yet", "Hint"]] if is_check(cell) else [])


@pytest.mark.slow
def test_with_no_device_the_tour_stops_at_once_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "absent.icd"))  # the only driver to try
    tour = nbformat.read(NOTEBOOKS / "tour.ipynb", as_version=4)
    with pytest.raises(CellExecutionError):
        NotebookClient(tour, timeout=170, resources={"metadata": {"path": tmp_path}}).execute()
    assert tour.cells[1].outputs[-1].traceback == [
        "This notebook needs an OpenCL device.",
        NO_DEVICE,
    ]
