"""Record the lessons' GPU traces: `python -m tools.record_lessons [LESSON.ipynb ...]`.

Runs the solutions in an IPython shell and prints all that they show, so that the prose can be
checked against this device. After a cell tagged `record:NAME`, the variable NAME is saved as
`workshop.recorded(NAME)`.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from IPython.core.interactiveshell import InteractiveShell

from offload_nb import storage
from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.doctor.best_device import default_device
from offload_nb.model import Program, Table
from offload_nb.workshop.resources import DATA

SOLUTIONS = Path(__file__).parents[1] / "notebooks" / "solutions"
FOLDERS = re.compile(r"(?<![\w./])/(?:[\w.+@-]+/)+")


def without_paths(value):
    """Of each absolute path in any text, only the last name is left."""
    if isinstance(value, str):
        return FOLDERS.sub("", value)
    if isinstance(value, Program):  # pyopencl adds its own folder to the options of every build
        return replace(value, options="")
    if isinstance(value, Mapping):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(map(without_paths, value))
    if is_dataclass(value) and not isinstance(value, Table):
        return replace(
            value, **{f.name: without_paths(getattr(value, f.name)) for f in fields(value)}
        )
    return value


def save(result, path, device):
    result.save(path)
    data = without_paths(storage.load(path))
    storage.save(replace(data, label=f"{data.label or path.stem}, recorded on {device.name}"), path)


def run_lesson(path, device, folder):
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
            # A notebook that cannot measure here has loaded the recording in its place.
            if kind == "record" and ", recorded on " not in (shell.user_ns[name].label or ""):
                save(shell.user_ns[name], folder / f"{name}.offload", device)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", type=Path, help="solutions to run (all)")
    parser.add_argument("--any-device", action="store_true", help="record even without a GPU")
    parser.add_argument("--into", type=Path, default=DATA, help="the folder for the traces")
    options = parser.parse_args()
    device = devices.describe(default_device())
    if device.kind != "gpu" and not options.any_device:
        sys.exit(
            f"{device.name} is not a GPU, and the lessons say that these traces come from one."
        )
    if len(options.lessons) == 1:
        lesson, folder = options.lessons[0].absolute(), options.into.absolute()
        with TemporaryDirectory() as scratch, chdir(scratch):  # for the files that it writes
            run_lesson(lesson, device, folder)
        return
    # Each lesson has a process to itself, as it has in Jupyter.
    command = [sys.executable, "-m", "tools.record_lessons", "--any-device", "--into", options.into]
    lessons = options.lessons or sorted(SOLUTIONS.glob("*.ipynb"))
    failed = [lesson.name for lesson in lessons if subprocess.call([*command, lesson])]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
