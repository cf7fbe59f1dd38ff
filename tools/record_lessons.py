"""Record the lessons' GPU traces: `python -m tools.record_lessons [LESSON.ipynb ...]`.

Runs the solutions in an IPython shell and prints all that they show, so that the prose can be
checked against this device. After a cell tagged `record:NAME`, the variable NAME is saved as
`workshop.recorded(NAME)`.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

from offload_nb import storage
from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.doctor.best_device import default_device
from offload_nb.model import ComparisonData
from offload_nb.workshop.resources import DATA

SOLUTIONS = Path(__file__).parents[1] / "notebooks" / "solutions"


def without_paths(measurement):
    """pyopencl adds its own folder to the options of every build."""
    runs = []
    for run in measurement.runs:
        programs = tuple(replace(program, options="") for program in run.recording.programs)
        runs.append(replace(run, recording=replace(run.recording, programs=programs)))
    return replace(measurement, runs=tuple(runs))


def save(result, name, device):
    path = DATA / f"{name}.offload"
    result.save(path)
    data = storage.load(path)
    if isinstance(data, ComparisonData):
        variants = (replace(v, measurement=without_paths(v.measurement)) for v in data.variants)
        data = replace(data, variants=tuple(variants))
    else:
        data = without_paths(data)
    storage.save(replace(data, label=f"{data.label or name}, recorded on {device.name}"), path)


def run_lesson(path, device):
    shell = InteractiveShell.instance(colors="nocolor")
    # Read as plain JSON: a machine with a GPU may have no Jupyter.
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] != "code":
            continue
        source = "".join(cell["source"])
        print(f"\nIn [{shell.execution_count}]: {source.splitlines()[0]}", flush=True)
        if not shell.run_cell(source, store_history=True).success:
            sys.exit(f"{path.name} failed.")
        for tag in cell["metadata"].get("tags", []):
            kind, _, name = tag.partition(":")
            if kind == "record":
                save(shell.user_ns[name], name, device)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", type=Path, help="solutions to run (all)")
    parser.add_argument("--any-device", action="store_true", help="record even without a GPU")
    options = parser.parse_args()
    device = devices.describe(default_device())
    if device.kind != "gpu" and not options.any_device:
        sys.exit(
            f"{device.name} is not a GPU, and the lessons say that these traces come from one."
        )
    if len(options.lessons) == 1:
        run_lesson(options.lessons[0], device)
        return
    # Each lesson has a process to itself, as it has in Jupyter.
    command = [sys.executable, "-m", "tools.record_lessons", "--any-device"]
    lessons = options.lessons or sorted(SOLUTIONS.glob("[1-9]*.ipynb"))
    failed = [lesson.name for lesson in lessons if subprocess.call([*command, lesson])]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
