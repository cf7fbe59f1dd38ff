"""Which libcupti to load. A second copy beside PyTorch's would break torch.profiler for good."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from offload_nb.capture.cuda import driver, frameworks
from offload_nb.errors import OffloadError

OLDEST_MAJOR = 12

_FILE = re.compile(r"libcupti(?:-\w+)?\.so\.(\d+)")
_IN_WHEELS = ("nvidia/cu[0-9]*/lib", "nvidia/cuda_cupti/lib")
_IN_TOOLKITS = ("lib64", "lib", "extras/CUPTI/lib64", "lib/*-linux-gnu")


class Unavailable(OffloadError):
    """CUDA cannot be recorded. The message says why, and what to do."""


def find() -> Path:
    """The copy that is mapped, else a wheel's, else a toolkit's, for the program's CUDA."""
    if mapped := next(_mapped(), None):
        return mapped
    major = wanted_major()
    copies = [(path, int(match[1])) for path in _installed() if (match := _FILE.match(path.name))]
    for path, its_major in copies:
        if its_major == major:
            return path
    other = f", only {copies[0][0]}" if copies else ""
    raise Unavailable(f"No CUPTI for CUDA {major} was found{other}. {how_to_install(major)}")


def wanted_major() -> int:
    return max(frameworks.imported().values(), default=0) or driver.version() // 1000


def how_to_install(major: int) -> str:
    if major < OLDEST_MAJOR:
        return f"Recording needs CUDA {OLDEST_MAJOR} or later."
    package = "nvidia-cuda-cupti-cu12" if major == OLDEST_MAJOR else "'offload-nb[cuda]'"
    return f"Run `pip install {package}`, and restart Python."


def _mapped() -> Iterator[Path]:
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        if b"/libcupti" in line:
            yield Path(os.fsdecode(line.split(maxsplit=5)[5]))


def _installed() -> Iterator[Path]:
    toolkits = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")]
    places = [(root, folder) for root in sys.path for folder in _IN_WHEELS]
    places += [(r, f) for r in (*toolkits, "/usr/local/cuda", "/usr") if r for f in _IN_TOOLKITS]
    for root, folder in places:
        yield from sorted(Path(root).glob(f"{folder}/libcupti.so.*"))
