"""Make the learners' notebooks from the solutions: `python -m tools.learner_notebooks`.

Cells tagged `solution` are left out. Outputs are cleared, in the solutions too.
"""

import copy
from pathlib import Path

import nbformat

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
SOLUTIONS = sorted((NOTEBOOKS / "solutions").glob("*.ipynb"))
METADATA = {
    "kernelspec": {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def tags(cell):
    return cell.metadata.get("tags", [])


def is_check(cell):
    return cell.cell_type == "code" and "workshop.check(" in cell.source


def read(path):
    """The notebook, without what running it has left in it."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        cell.metadata = nbformat.from_dict({"tags": tags(cell)} if tags(cell) else {})
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def for_learners(solution):
    notebook = copy.deepcopy(solution)
    notebook.cells = [cell for cell in notebook.cells if "solution" not in tags(cell)]
    for cell in notebook.cells:
        # With this tag, Run All carries on past an exercise that is not solved yet.
        cell.metadata = nbformat.from_dict({"tags": ["raises-exception"]} if is_check(cell) else {})
    return notebook


def main():
    for path in SOLUTIONS:
        solution = read(path)
        nbformat.write(solution, path)
        nbformat.write(for_learners(solution), NOTEBOOKS / path.name)
    print(f"Wrote {len(SOLUTIONS)} notebooks.")


if __name__ == "__main__":
    main()
