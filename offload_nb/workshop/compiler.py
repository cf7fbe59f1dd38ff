"""Compiling a C program so that it finds the same devices as the notebook."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pyopencl as cl

from offload_nb.errors import OptionError
from offload_nb.workshop.grading import NotYetError

_NOT_LINUX = "A program's OpenCL calls can be recorded on Linux only."
_NO_COMPILER = (
    "There is no C compiler. Install one with `sudo apt install gcc` or "
    "`conda install -c conda-forge c-compiler`, and run this cell again."
)
_NO_HEADERS = (
    "The OpenCL headers are missing. Install them with `sudo apt install opencl-c-headers` or "
    "`conda install -c conda-forge opencl-headers`, and run this cell again."
)


def compile_c(source: str | Path, device: cl.Device) -> bool:
    """Compile `name.c` to `name`, with line numbers. If this machine cannot, say why and be false.

    The program gets the macros PLATFORM and DEVICE: the device's places in OpenCL's lists.
    """
    compiler = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
    if sys.platform != "linux" or compiler is None:
        print(_NO_COMPILER if sys.platform == "linux" else _NOT_LINUX)
        return False
    loader, path = _loader(), Path(source)
    if path.suffix != ".c":
        raise OptionError(f"{str(source)!r} is not a C file: its name must end in .c.")
    command = [
        *(compiler, "-g", str(path), "-o", str(path.with_suffix(""))),
        f"-DPLATFORM={cl.get_platforms().index(device.platform)}",
        f"-DDEVICE={device.platform.get_devices().index(device)}",
        *("-idirafter", str(Path(sys.prefix, "include"))),  # where conda puts headers
        *(str(loader), f"-Wl,--disable-new-dtags,-rpath,{loader.parent}"),  # for its drivers too
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if not done.returncode:
        return True
    if any("CL/cl.h" in line and "fatal error" in line for line in done.stderr.splitlines()):
        print(_NO_HEADERS)
        return False
    raise NotYetError(f"This command failed: {shlex.join(command)}", done.stderr)


def _loader() -> Path:
    """pyopencl's ICD loader, which unlike the system's also finds the `cpu` extra's driver."""
    maps = Path("/proc/self/maps").read_text(errors="surrogateescape")
    paths = {Path(row.split(maxsplit=5)[-1]) for row in maps.splitlines() if "/libOpenCL" in row}
    return max(paths, key=lambda path: path.is_relative_to(Path(cl.__file__).resolve().parent))
