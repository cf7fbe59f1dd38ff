"""Whether a device really runs a kernel, and if not, why. It is tried in a child process.

The child has an empty kernel cache and checks the result, because PoCL without a linker builds a
program, and then aborts at its first launch or leaves the data unchanged.
"""

import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from offload_nb.capture import trials

STEPS = ("driver", "compiler", "launch", "timestamps", "recorder")

NO_LINKER = (
    "PoCL links each kernel with `ld`, libgcc and libc's development files. Install gcc, which "
    "brings them: `apt install gcc libc6-dev`, or `dnf install gcc`."
)
UNKNOWN_CPU = (
    "This driver's compiler is older than this CPU, and does not know it. "
    "Run `offload-nb install-cpu` to get the current PoCL."
)
NO_EXECUTION = (
    "The driver may not load the kernels that it compiles. Set TMPDIR and POCL_CACHE_DIR to a "
    "folder on a file system that is not mounted `noexec`."
)
BAD_DRIVER = (
    "Update or reinstall this device's OpenCL driver, or run `offload-nb install-cpu` to use "
    "the CPU."
)
# By what the driver says as it fails.
_CAUSES = {
    r"unknown target CPU": UNKNOWN_CPU,
    r"failed to map segment": NO_EXECUTION,
    r"\bld\b|linker command|[Ll]inking of kernel|Final linking": NO_LINKER,
}


@dataclass(frozen=True)
class Health:
    """How far one device got."""

    passed: Mapping[str, str]  # what each step found
    failure: str | None = None  # what went wrong in the step after those
    fix: str = BAD_DRIVER
    name: str = "The driver"
    device_count: int = 0

    @property
    def launches(self) -> bool:
        return "launch" in self.passed

    @property
    def failed_step(self) -> str:
        return STEPS[len(self.passed)]

    def __str__(self) -> str:
        return f"{self.name} fails the {self.failed_step} check ({self.failure}). {self.fix}"


def examine(position: int, until: str, *, library: Path | None = None) -> Health:
    """Try the device at that position in `devices.available()`, up to the step `until`.

    With `library`, that driver is tried in place of those that are registered.
    """
    # A cached kernel would hide a missing linker.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        lines, errors, mishap = trials.run(
            f"{__package__}.probe.main",
            position,
            until,
            library and str(library),
            settings={"POCL_CACHE_DIR": cache, "PYOPENCL_NO_CACHE": "1"},
        )
    passed = {line["step"]: line["detail"] for line in lines if line["ok"]}
    listing = lines[0]["listing"] if lines else {}
    if until in passed:
        return Health(passed, **listing)
    failures = (line["detail"] for line in lines if not line["ok"])
    said = next(failures, f"the process {mishap or 'ended early'}")
    fix = next((fix for sign, fix in _CAUSES.items() if re.search(sign, said + errors)), BAD_DRIVER)
    return Health(passed, _gist(said), fix, **listing)


def examine_all(until: str) -> Iterator[Health]:
    """Each device in turn. This process starts no driver, so one can still be added."""
    first = examine(0, until)
    if first.device_count:
        yield first
    for position in range(1, first.device_count):
        yield examine(position, until)


def _gist(message: str) -> str:
    """One line: of a build's log, its first error."""
    lines = message.splitlines() or [""]
    return next((line for line in lines if "error:" in line), lines[0]).strip()
