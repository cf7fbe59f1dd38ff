"""Make this environment's PoCL 3.0 wheel fail as it does on a CPU that is newer than its LLVM.

    ENV/bin/python tests/unknown_cpu.py

The device is still listed, and every build fails with "unknown target CPU 'generic'". Use it on an
environment that you will throw away.
"""

from importlib.util import find_spec
from pathlib import Path

# The start of llvm::sys::getHostCPUName, which asks for the highest CPUID leaf and gives up on 0.
ASK = bytes.fromhex("31c0 4889de 0fa2 4887de")
TEST_ANSWER, CLEAR_ANSWER = bytes.fromhex("85c0"), bytes.fromhex("31c0")


def wheel_library():
    return next(Path(find_spec("pyopencl").origin).parent.glob(".libs/libpocl-*.so"), None)


def write_broken(target):
    code = wheel_library().read_bytes()
    target.unlink(missing_ok=True)  # it may be a link into the installer's cache
    target.write_bytes(code.replace(ASK + TEST_ANSWER, ASK + CLEAR_ANSWER))


if __name__ == "__main__":
    write_broken(wheel_library())
