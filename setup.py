"""What pyproject.toml cannot say: the C extensions, and the notebooks that wheels carry."""

import shutil
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_py import build_py

CAPTURE = Path("offload_nb/capture")
SHARED = CAPTURE / "csrc"
OPENCL = CAPTURE / "opencl"
TRACER_API = OPENCL / "workgroups/tracer_api.h"


def files(folders: tuple[Path, ...], pattern: str) -> list[str]:
    return sorted(path.as_posix() for folder in folders for path in folder.glob(pattern))


def optional_extension(name: str, *folders: Path) -> Extension:
    """Without a compiler the package still installs, and records with its portable recorder."""
    return Extension(
        f"offload_nb.capture.{name}",
        files(folders, "*.c"),
        depends=[TRACER_API.as_posix(), *files(folders, "*.h"), *files(folders, "*.def")],
        include_dirs=[folder.as_posix() for folder in folders],
        extra_compile_args=["-std=gnu11", "-fvisibility=hidden"],
        libraries=["dl", "pthread"],
        optional=True,
    )


class BuildWithNotebooks(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode and Path("notebooks").is_dir():
            shutil.copytree(
                "notebooks",
                Path(self.build_lib, "offload_nb", "notebooks"),
                ignore=shutil.ignore_patterns(".*", "__pycache__"),
                dirs_exist_ok=True,
            )


extensions = []
if sys.platform == "linux":
    extensions.append(optional_extension("opencl.native._hooks", OPENCL / "native/src", SHARED))
    # A plain library, for ICD loaders to open: Python never imports it.
    extensions.append(optional_extension("opencl.native.layer._layer", OPENCL / "native/layer"))
    extensions.append(optional_extension("opencl.workgroups._tracer", OPENCL / "workgroups"))
    extensions.append(optional_extension("host._sampler", CAPTURE / "host/src", SHARED))

setup(ext_modules=extensions, cmdclass={"build_py": BuildWithNotebooks})
