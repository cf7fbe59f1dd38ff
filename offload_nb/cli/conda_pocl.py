"""Download conda-forge's PoCL into a folder. `install-cpu` runs this file as a program.

As a process of its own, it takes the installer's threads with it when it is interrupted, and holds
the lock for exactly as long as they can write.
"""

import asyncio
import os
import shutil
import signal
import sys
from pathlib import Path

CHANNEL = "conda-forge"
PACKAGE = "pocl-cpu>=7"

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT")


def library(prefix: Path) -> Path | None:
    """The driver's library, if the download is complete."""
    try:
        path = Path(os.fsdecode((prefix / "complete.icd").read_bytes().strip()))
    except OSError:
        return None
    return path if path.is_file() else None


def download(prefix: Path, channel: str) -> None:
    """Whatever an interrupted attempt left is discarded, but for the packages that it fetched."""
    if library(prefix) is not None:
        return
    packages = prefix.with_name(f"{prefix.name}-packages")
    shutil.rmtree(prefix, ignore_errors=True)
    asyncio.run(install(prefix, [PACKAGE], channel, packages))
    (prefix / "etc/OpenCL/vendors/pocl.icd").replace(prefix / "complete.icd")
    shutil.rmtree(packages, ignore_errors=True)


async def install(prefix: Path, specs: list[str], channel: str, packages: Path) -> None:
    """Make a conda environment. `packages` is the folder for what is downloaded."""
    import rattler

    client = rattler.Client.from_config(rattler.Config.load_from_default_locations("offload-nb"))
    records = await rattler.solve(
        [channel],
        specs,
        gateway=rattler.Gateway(cache_dir=packages / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=packages, client=client, show_progress=False)


def main(prefix: Path, channel: str) -> int:
    import fcntl

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # rattler reads only the first, and users behind a proxy may have set only another.
    if bundle := next(filter(None, map(os.environ.get, _CERTIFICATE_VARIABLES)), None):
        os.environ["SSL_CERT_FILE"] = bundle
    try:
        lock = os.open(prefix.with_name(f"{prefix.name}.lock"), os.O_WRONLY | os.O_CREAT, 0o666)
        fcntl.flock(lock, fcntl.LOCK_EX)
        download(prefix, channel)
    except Exception as error:  # rattler's errors share no base class
        print(error, file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(main(Path(sys.argv[1]), sys.argv[2]))
