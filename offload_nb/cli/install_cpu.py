"""`offload-nb install-cpu`, and the fallback to it of the commands that need a device."""

import argparse
import os
import platform
import secrets
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from offload_nb.capture.opencl.doctor import health
from offload_nb.cli import complain, conda_pocl
from offload_nb.errors import FileError, OffloadError
from offload_nb.files import cache_folder

_BY_CONDA = "`conda install -c conda-forge pocl pyopencl`"


def main(options: argparse.Namespace) -> int:
    if not options.if_needed or _is_needed():
        _register(_working_library())
    return 0


def ensure_device() -> None:
    """Install a device if none works. Call it before this process lists the platforms."""
    if not _is_needed():
        return
    library = _working_library()
    try:
        _register(library)
    except FileError as error:
        complain(f"{error} This command sets it for itself.")
        os.environ["OCL_ICD_VENDORS"] = str(library)


def _is_needed() -> bool:
    failures = []
    for result in health.examine_all("launch"):
        if result.launches:
            return False
        failures.append(result)
    for failure in failures:
        if failure.fix in (health.NO_LINKER, health.NO_EXECUTION):  # a new PoCL would fail too
            raise OffloadError(str(failure))
        complain(f"{failure.name} cannot run a kernel: {failure.failure}")
    complain("No OpenCL device here can run a kernel, so running `offload-nb install-cpu`.")
    return True


def _working_library() -> Path:
    """Tried before it is registered, so that a failure leaves the environment as it was."""
    if sys.platform != "linux":
        raise OffloadError(f"install-cpu works on Linux only. Elsewhere, use {_BY_CONDA}.")
    try:
        prefix = cache_folder() / f"pocl-{platform.machine()}"
        prefix.parent.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise FileError(
            f"There is nowhere to keep PoCL ({error}). Set XDG_CACHE_HOME to a folder of yours."
        ) from None
    library = conda_pocl.library(prefix) or _download(prefix)
    result = health.examine(0, "launch", library=library)
    if result.launches:
        return library
    fix = result.fix
    if fix in (health.BAD_DRIVER, health.UNKNOWN_CPU):
        fix = f"Delete {str(prefix)!r} to download it afresh, or use {_BY_CONDA}."
    raise OffloadError(f"conda-forge's PoCL cannot run a kernel here ({result.failure}). {fix}")


def _download(prefix: Path) -> Path:
    if find_spec("rattler") is None:
        raise OffloadError(
            "To get a CPU device, install-cpu needs py-rattler. Run `pip install py-rattler`, "
            "or install the `cpu` extra, and try again."
        )
    complain(f"Downloading conda-forge's PoCL (about 130 MB) into {prefix}.")
    command = [sys.executable, "-P", conda_pocl.__file__, str(prefix), conda_pocl.CHANNEL]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
    if library := conda_pocl.library(prefix):
        return library
    cause = " ".join(done.stderr.split()) or f"status {done.returncode}"
    raise OffloadError(
        f"Could not get PoCL from conda-forge ({cause}). It takes the network and 500 MB of disk; "
        "behind a proxy, set HTTPS_PROXY, and SSL_CERT_FILE if it has a certificate of its own. "
        "Then run `offload-nb install-cpu` again. Offline, install the system's PoCL, as with "
        "`apt install pocl-opencl-icd`."
    )


def _register(library: Path) -> None:
    remedy = f"To use it, run `export OCL_ICD_VENDORS={shlex.quote(str(library))}`."
    entry = icd_file()
    if entry is None:
        raise FileError(f"PoCL works, but this pyopencl lists only the system's drivers. {remedy}")
    # Never written through: an installer may have linked the file from a cache that others share.
    draft = entry.with_name(f".offload-{secrets.token_hex(6)}.tmp")
    content = os.fsencode(library) + b"\n"
    try:
        if not (entry.is_file() and entry.read_bytes() == content):
            try:
                draft.write_bytes(content)
                draft.chmod(0o644)
                draft.replace(entry)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"PoCL works, but {str(entry)!r} cannot be written: {error.strerror}. {remedy}"
        ) from None
    complain("conda-forge's PoCL is this environment's CPU device. Restart any running kernels.")
    if not (first := health.examine(0, "launch")).launches:
        complain(
            f"{first.name} is listed first, and cannot run a kernel. `offload-nb doctor` says "
            "how to have pyopencl pass it over."
        )


def icd_file() -> Path | None:
    """The file by which this environment's ICD loader finds PoCL, if it has a loader of its own.

    For pyopencl's wheel it is the very file of the `cpu` extra's PoCL, which is thus replaced. With
    both listed, `create_some_context` could take the broken one, and silx finds neither.
    """
    spec = find_spec("pyopencl")
    assert spec is not None
    bundled = Path(str(spec.origin)).with_name(".libs")
    if any(bundled.glob("libOpenCL*")):
        return bundled / "pocl.icd"
    of_conda = Path(sys.prefix, "etc/OpenCL/vendors")
    is_conda = Path(sys.prefix, "conda-meta").is_dir() and of_conda.is_dir()
    return of_conda / "offload-nb-pocl.icd" if is_conda else None
