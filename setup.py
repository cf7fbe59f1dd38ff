"""What pyproject.toml cannot say: the C extensions, and the notebooks that wheels carry."""

import shutil
import sys
from copy import copy
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

CAPTURE = Path("offload_nb/capture")
SHARED = CAPTURE / "csrc"
OPENCL = CAPTURE / "opencl"
NATIVE = OPENCL / "native"
COMMON_HEADERS = (
    OPENCL / "workgroups/tracer_api.h",
    NATIVE / "src/control.h",
    *sorted(SHARED.glob("*.h")),
)
NEED_PYTHON = ("module.c", "stacks.c", "stack_export.c")


def files(folders: tuple[Path, ...], pattern: str) -> list[str]:
    return sorted(path.as_posix() for folder in folders for path in folder.glob(pattern))


def optional_extension(name: str, *folders: Path, without: tuple[str, ...] = ()) -> Extension:
    """Without a compiler the package still installs, and records with its portable recorder."""
    return Extension(
        f"offload_nb.capture.{name}",
        [source for source in files(folders, "*.c") if Path(source).name not in without],
        depends=[
            *map(Path.as_posix, COMMON_HEADERS),
            *files(folders, "*.h"),
            *files(folders, "*.def"),
        ],
        include_dirs=[folder.as_posix() for folder in (*folders, SHARED)],
        extra_compile_args=["-std=gnu11", "-fvisibility=hidden"],
        libraries=["dl", "pthread"],
        optional=True,
    )


def plain_library(name: str, *folders: Path) -> Extension:
    """One that Python never imports. An ICD loader would unload it while its code is in use."""
    library = optional_extension(name, *folders, without=NEED_PYTHON)
    library.extra_link_args = ["-Wl,-z,nodelete"]
    return library


class BuildApart(build_ext):
    """Extensions share sources, so in a parallel build each needs its own object files."""

    def build_extension(self, extension: Extension) -> None:
        own = copy(self)
        own.build_temp = str(Path(self.build_temp, extension.name))
        build_ext.build_extension(own, extension)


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


# The C finds drivers, threads and children through ELF and /proc. On macOS, pyopencl's wheel calls
# Apple's driver with no ICD loader between them, so there would be no dispatch table to hook.
extensions = []
if sys.platform == "linux":
    extensions.append(optional_extension("opencl.native._hooks", NATIVE / "src", SHARED))
    extensions.append(plain_library("opencl.native.layer._layer", NATIVE / "layer"))
    extensions.append(
        plain_library("opencl.native.child._child", NATIVE / "child", NATIVE / "src", SHARED)
    )
    extensions.append(optional_extension("children._watch", CAPTURE / "children/src"))
    extensions.append(optional_extension("cuda._journal", CAPTURE / "cuda/src", SHARED))
    extensions.append(optional_extension("opencl.workgroups._tracer", OPENCL / "workgroups"))
    extensions.append(optional_extension("host._sampler", CAPTURE / "host/src", SHARED))

setup(ext_modules=extensions, cmdclass={"build_ext": BuildApart, "build_py": BuildWithNotebooks})
