"""Why the C extension is missing."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

_HOME = Path(__file__).resolve().parents[3]
_EXTENSION = "offload_nb/capture/opencl/native/_hooks*.so"


def why_unbuilt() -> str:
    """The cause and the remedy, in words that follow "The native recorder cannot be used:"."""
    if not (_HOME / "setup.py").is_file():
        remedy = "reinstall offload-nb from its source with `--force-reinstall --no-cache-dir`"
    else:
        remedy = f"run `pip install --editable .` in {_HOME}"
        for folder in map(Path, sys.path):
            if folder.resolve() != _HOME and any(folder.glob(_EXTENSION)):
                return (
                    f"Python imported the unbuilt source in {_HOME} instead of the installed "
                    f"package (start Python in another folder, or {remedy})"
                )
    if not _can_compile():
        remedy = f"install a C compiler and Python's headers, then {remedy}"
    return f"its C extension was not built ({remedy})"


def _can_compile() -> bool:
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()[0]
    return bool(shutil.which(compiler)) and Path(sysconfig.get_path("include"), "Python.h").exists()
