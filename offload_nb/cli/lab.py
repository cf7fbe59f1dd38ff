"""`offload-nb lab`."""

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from offload_nb.cli import complain
from offload_nb.cli.install_cpu import ensure_device
from offload_nb.errors import FileError, OffloadError

_PACKAGE = Path(__file__).parent.parent
_CLUTTER = {".ipynb_checkpoints", "__pycache__"}


def main(options: argparse.Namespace) -> int:
    folder = Path(options.folder).expanduser()
    copied, kept = copy_notebooks(folder)
    print(f"Copied {copied} files to {folder}; left alone {kept} that were already there.")
    try:
        ensure_device()
    except OffloadError as error:  # the lessons' recorded traces need no device
        complain(error)
    if options.no_open:
        return 0
    if importlib.util.find_spec("jupyterlab") is None:
        raise OffloadError("JupyterLab is not installed. Install the `lab` extra, or jupyterlab.")
    command = [sys.executable, "-m", "jupyterlab", str(folder.absolute() / "tour.ipynb")]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    if os.name == "posix":  # JupyterLab then handles Ctrl-C itself
        sys.stdout.flush()
        os.chdir(folder)
        os.execv(sys.executable, command)
    return subprocess.call(command, cwd=folder)


def copy_notebooks(folder: Path) -> tuple[int, int]:
    """Copy what is not there yet. Returns how many files were copied, and how many were not."""
    # A wheel has the notebooks inside the package, and a checkout has them beside it.
    source = next(p for p in (_PACKAGE / "notebooks", _PACKAGE.parent / "notebooks") if p.is_dir())
    names = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    names = [name for name in names if _CLUTTER.isdisjoint(name.parts)]
    missing = [name for name in names if not os.path.lexists(folder / name)]
    try:
        for name in missing:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, folder / name)
    except OSError as error:
        raise FileError(
            f"Cannot copy the notebooks to {str(folder)!r}: {error.strerror}. Name another folder."
        ) from None
    return len(missing), len(names) - len(missing)
