"""Our own declarations of OpenCL, against the Khronos headers."""

import re
import subprocess
from pathlib import Path

from tests.native.support import SLOTS, SOURCES
from tests.needs import require

HEADER = Path("/usr/include/CL/cl_icd.h")
PRELUDE = """
#define CL_TARGET_OPENCL_VERSION 300
#include <stddef.h>
#include <CL/cl_icd.h>
#define SLOT_OF(name) (offsetof(cl_icd_dispatch, name) / sizeof(void *))
"""


def assert_compiles(source):
    require(HEADER.exists(), "the OpenCL headers: apt install opencl-headers")
    command = ["gcc", "-fsyntax-only", "-I", SOURCES, "-x", "c", "-"]
    done = subprocess.run(command, input=PRELUDE + source, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def ours(pattern):
    found = re.findall(pattern, (SOURCES / "opencl.h").read_text(), re.MULTILINE)
    assert found
    return found


def test_slots_and_signatures():
    callbacks = "\n".join(ours(r"^typedef void \w+\(.*;"))
    assert_compiles(f"""
{callbacks}
#define CALLED(slot, result, name, parameters) \\
    _Static_assert(SLOT_OF(name) == slot, "the slot of " #name); \\
    _Static_assert(__builtin_types_compatible_p( \\
        __typeof__(((cl_icd_dispatch *)0)->name), result (*) parameters), "the type of " #name);
#define HOOKED CALLED
#define RESIDENT CALLED
#include "functions.def"
""")


def test_constants():
    pairs = ours(r"^    (CL_\w+) = (.+),$")
    assert_compiles("".join(f'_Static_assert({n} == ({v}), "{n}");\n' for n, v in pairs))


def test_the_length_of_each_versions_table():
    last = {
        (1, 2): "clCreateFromGLTexture",
        (2, 0): "clSetKernelExecInfo",
        (2, 1): "clSetDefaultDeviceCommandQueue",
        (2, 2): "clSetProgramSpecializationConstant",
        (3, 0): "clSetContextDestructorCallback",
    }
    lengths = ours(r"X\((\d), (\d), (\d+)\)")
    assert_compiles(
        "".join(
            f'_Static_assert(SLOT_OF({last[int(major), int(minor)]}) + 1 == {slots}, "{slots}");\n'
            for major, minor, slots in lengths
        )
    )


def test_every_function_that_enqueues_is_redirected():
    require(HEADER.exists(), "the OpenCL headers: apt install opencl-headers")
    enqueues = set(re.findall(r"\b(clEnqueue\w+);", HEADER.read_text()))
    assert len(enqueues) > 30
    windows_only = {name for name in enqueues if "D3D" in name or "DX9" in name}
    assert enqueues - windows_only <= set(SLOTS)
