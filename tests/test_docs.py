"""The manual's examples run, its links lead somewhere, and it names all that is public."""

import argparse
import dataclasses
import inspect
import re
from pathlib import Path

import pytest

import offload_nb as onb
from offload_nb import cli
from offload_nb.analysis.tables.columns import PHASE_COLUMNS
from offload_nb.capture import survey
from offload_nb.magics import flags
from offload_nb.model import Recording
from offload_nb.running.measuring import MeasureOptions
from tests.views import groups

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in examples(page):
        assert shell.run_cell(example, store_history=True).success, example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def flags_of(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, argparse._SubParsersAction):
            yield from action.choices
            for command in action.choices.values():
                yield from flags_of(command)


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("magics.md", set(flags_of(flags.TIME))),
        ("command-line.md", set(flags_of(cli._parser())) - {"-h"}),
        ("python.md", set(onb.__all__)),
        ("python.md", set(MeasureOptions.__annotations__)),
        ("file-format.md", {field.name for field in dataclasses.fields(Recording)}),
        *(
            ("python.md", {name for name in dir(result) if not name.startswith("_")})
            for result in (onb.Trace, onb.Comparison, onb.MergedTrace)
        ),
    ],
)
def test_reference_names_everything_public(page, names):
    words = set(re.findall(r"[-\w]+", (ROOT / "docs" / page).read_text()))
    assert names - words == set()


@pytest.mark.parametrize("name", [n for n in onb.__all__ if inspect.isfunction(getattr(onb, n))])
def test_a_functions_row_names_its_arguments(name):
    [row] = re.findall(rf"^\| `{name}\(.*", (ROOT / "docs/python.md").read_text(), re.MULTILINE)
    arguments = set(inspect.signature(getattr(onb, name)).parameters)
    assert arguments - set(re.findall(r"\w+", row)) == set()


@pytest.mark.parametrize(
    ("section", "columns"),
    [
        ("table", lambda: [*groups.pair().table, *groups.ranks(2).table]),
        ("devices", lambda: survey._COLUMNS),
    ],
)
def test_the_tables_that_are_not_a_traces_have_their_columns_named(section, columns):
    text = (ROOT / "docs/tables.md").read_text().split(f"\n## `{section}`\n")[1].split("\n## ")[0]
    assert set(columns()) - set(re.findall(r"`(\w+)`", text)) == set(
        PHASE_COLUMNS if "<phase>_ms" in text else ()
    )


@pytest.mark.parametrize(
    "page",
    ["CONTRIBUTING.md", "docs/architecture.md", "docs/internals.md", "tests/PRIVATE_APIS.md"],
)
def test_pages_about_the_code_name_files_and_tests_that_exist(page):
    named = re.findall(r"`([\w./*]+)`", (ROOT / page).read_text())
    folders = ("offload_nb", "tests", "tools", "notebooks", "benchmarks", ".ci")
    paths = [path for folder in folders for path in (ROOT / folder, *(ROOT / folder).rglob("*"))]
    tests = "".join(path.read_text() for path in paths if path.match("test_*.py"))
    for name in named:
        if name.startswith("test_"):
            assert f"def {name}(" in tests
        elif name.endswith(("/", ".py", ".c", ".h", ".js")) and name != "bokeh.min.js":
            assert any(path.match(name) for path in paths), name
