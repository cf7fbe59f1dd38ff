"""Our own declarations of CUPTI and the driver, against the headers in NVIDIA's wheels."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from offload_nb.capture.cuda import cupti, driver, functions, records
from offload_nb.capture.cuda.records import ActivityKind
from offload_nb.model import MISSING
from tests.needs import require

SOURCES = Path(cupti.__file__).with_name("src")
PRELUDE = """
#include <cupti.h>
#include "cupti_api.h"
#define SAME(a, b) _Static_assert((long)(a) == (long)(b), #a " is not " #b);
#define SIZE(type, member) sizeof(((type *)0)->member)
"""
STRUCTS = {
    ActivityKind.CONCURRENT_KERNEL: "Kernel",
    ActivityKind.MEMCPY: "Memcpy",
    ActivityKind.MEMCPY2: "MemcpyPtoP",
    ActivityKind.MEMSET: "Memset",
    ActivityKind.DRIVER: "API",
    ActivityKind.RUNTIME: "API",
    ActivityKind.CONTEXT: "Context",
    ActivityKind.STREAM: "Stream",
    ActivityKind.MARKER: "Marker",
    ActivityKind.CUDA_EVENT: "CudaEvent",
    ActivityKind.SYNCHRONIZATION: "Synchronization",
}
MEMBERS = {
    "stream": ("hStream",),
    "config": ("config",),
    "handle": ("hEvent", "dptr", "handle", "dst", "dstDevice", "dstHost"),
    "result": ("dptr", "handle"),
    "source": ("src", "srcDevice", "srcHost"),
    "parameters": ("kernelParams",),
    "bytes": ("bytesize", "size", "ByteCount"),
}


@pytest.fixture(scope="module")
def headers():
    found = [
        path.parent for root in sys.path for path in Path(root).glob("nvidia/cu13/include/cupti.h")
    ]
    require(found, "NVIDIA's headers: pip install -e '.[dev]'")
    return found[0]


def assert_compiles(headers, checks):
    assert checks
    command = ["gcc", "-fsyntax-only", "-w", "-I", SOURCES, "-I", headers, "-x", "c", "-"]
    source = PRELUDE + "".join(f"SAME({a}, {b})\n" for a, b in checks)
    done = subprocess.run(command, input=source, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_records(headers):
    text, checks = (headers / "cupti_activity.h").read_text(), []
    for kind, layout in records.LAYOUTS.items():
        for struct in re.findall(rf"}} (CUpti_Activity{STRUCTS[kind]}\d*);", text)[-1:] or [None]:
            for name, (dtype, offset) in layout.fields.items():
                member = (
                    f"objectId.pt.{name}" if "Marker" in struct and name == "threadId" else name
                )
                checks += [(f"offsetof({struct}, {member})", offset)]
                checks += [(f"SIZE({struct}, {member})", dtype.itemsize)]
    assert_compiles(headers, checks)


def test_constants_and_the_data_of_callbacks(headers):
    prefixes = {
        ActivityKind: "KIND",
        records.MemcpyKind: "MEMCPY_KIND",
        records.MemoryKind: "MEMORY_KIND",
        records.StreamFlag: "STREAM_CREATE_FLAG",
        records.MarkerFlag: "FLAG_MARKER",
    }
    checks = [
        (f"CUPTI_ACTIVITY_{prefix}_{m.name}", m.value)
        for enum, prefix in prefixes.items()
        for m in enum
    ]
    members = "callbackSite functionParams functionReturnValue context contextUid correlationId"
    checks += [
        (f"offsetof(CallbackData, {m})", f"offsetof(CUpti_CallbackData, {m})")
        for m in members.split()
    ]
    checks += {
        "CUPTI_API_ENTER": "API_ENTER",
        "CUPTI_ACTIVITY_KIND_DRIVER": "KIND_DRIVER",
        "CUPTI_ACTIVITY_KIND_RUNTIME": "KIND_RUNTIME",
        "CUDA_ERROR_NOT_READY": "RESULT_NOT_READY",
        "CU_STREAM_CAPTURE_MODE_RELAXED": "CAPTURE_MODE_RELAXED",
        "CU_POINTER_ATTRIBUTE_MEMORY_TYPE": "POINTER_MEMORY_TYPE",
        "CU_POINTER_ATTRIBUTE_RANGE_START_ADDR": "POINTER_RANGE_START",
        "CU_POINTER_ATTRIBUTE_RANGE_SIZE": "POINTER_RANGE_SIZE",
        "CU_MEMORYTYPE_DEVICE": "MEMORY_DEVICE",
        "offsetof(CUlaunchConfig, blockDimZ)": 20,
        "CU_STREAM_PER_THREAD": "STREAM_PER_THREAD",
        "CU_STREAM_LEGACY": driver._LEGACY_STREAM.value,
        "offsetof(CUlaunchConfig, hStream)": "LAUNCH_CONFIG_STREAM",
        "offsetof(CUpti_ActivityAPI, cbid)": "offsetof(RecordHead, cbid)",
        "CUPTI_CB_DOMAIN_DRIVER_API": cupti.DRIVER_DOMAIN,
        "CUPTI_CB_DOMAIN_RUNTIME_API": cupti.RUNTIME_DOMAIN,
        "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED": cupti.MULTIPLE_SUBSCRIBERS,
        "CUPTI_ACTIVITY_FLAG_FLUSH_FORCED": cupti.FLUSH_FORCED,
        "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT": driver._MULTIPROCESSOR_COUNT,
        "CU_DEVICE_ATTRIBUTE_INTEGRATED": driver._INTEGRATED,
    }.items()
    assert_compiles(headers, checks)


def test_where_arguments_lie(headers):
    text, checks = (headers / "generated_cuda_meta.h").read_text(), []
    for name, body in re.findall(r"typedef struct (\w+)_params_st {(.*?)}", text, re.DOTALL):
        if function := functions.look_up(name):
            present = re.findall(r"(\w+);", body)
            if function.kind in functions.ENQUEUES and "hStream" in present:
                assert function.arguments.stream != MISSING, name
            for role, offset in function.arguments._asdict().items():
                if offset != MISSING:
                    (member,) = set(MEMBERS[role]) & set(present)
                    checks += [(f"offsetof({name}_params, {member})", offset)]
                    checks += [(f"SIZE({name}_params, {member})", 8)]
    assert_compiles(headers, checks)
