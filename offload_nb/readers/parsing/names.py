"""The phase of a row, told from its name in OpenCL, Level Zero, CUDA or HIP."""

import functools
import re

from offload_nb.model import Phase
from offload_nb.readers.parsing.quantities import count

CUDA_CALL = re.compile(r"cu(?:da)?[A-Z]\w*+")
_UPLOAD = re.compile(r"[HM](?:to|2)[DA](?![a-z])|(?i:host.?to.?(?:device|array))|EnqueueWrite")
_DOWNLOAD = re.compile(r"[DA](?:to|2)[HM](?![a-z])|(?i:(?:device|array).?to.?host)|EnqueueRead")
_SIZE = re.compile(r"\[([0-9]++)\]|(?<![0-9])([0-9]++) ?bytes")

# The first match wins: "ReleaseKernel" is a release, and "CreateKernel" no launch.
_HOST_CALLS = [
    (phase, re.compile(pattern, re.I))
    for phase, pattern in [
        (Phase.OTHER, r"memset|retain|eventcreate|createuserevent|eventpoolcreate|lasterror"),
        (Phase.RELEASE, r"free|release|destroy|unload|unregister|devicereset|shut_down"),
        (Phase.ARGUMENTS, r"setkernel|set(up)?arg|kernelset|callconfig|configurecall"),
        (Phase.LAUNCH, r"launch|ndrange|enqueuetask|flush|executecommandlist|marker|barrier"),
        (Phase.SYNC, r"finish|wait|synchronize"),
        (
            Phase.COPY,
            r"copy|memcpy|enqueue\w{0,8}(read|write|map|fill|migrate)|prefetch|memoryfill",
        ),
        (Phase.ALLOCATE, r"alloc|create(sub)?buffer|createimage|imagecreate|hostregister"),
        (Phase.COMPILE, r"(build|compile|link|create)program|createkernel|kernelcreate"),
        (Phase.COMPILE, r"(module|library)(load|create|getfunction|getkernel)|^culink|fatbinary"),
        (Phase.INIT, r"init|context|ctx|getdevice|setdevice|deviceget|devicetotal|platform"),
        (Phase.INIT, r"driverget|(queue|stream|commandlist)_?create|createcommandqueue"),
    ]
]

_RUNTIMES = {"cuda": "cu(?:da)?", "hip": "_*hip|hsa_", "opencl": "i?cl", "level_zero": "ze|ur|pi"}


@functools.lru_cache(maxsize=1024)
def runtime_of(call: str) -> str | None:
    prefixes = _RUNTIMES.items()
    return next((name for name, p in prefixes if re.match(rf"(?:{p})(?:[A-Z]|(?<=_))", call)), None)


@functools.lru_cache(maxsize=1024)
def is_launch(call: str) -> bool:
    """Whether a call launches a kernel."""
    return re.match(r"\w*?(?:Launch(?!Host)|NDRange|EnqueueTask)", call) is not None


@functools.lru_cache(maxsize=1024)
def may_block(call: str) -> bool:
    """Whether a call that makes a transfer can wait for it. OpenCL's names do not say."""
    return re.match(r"\w*?Memcpy(?!\w*Async)|i?clEnqueue(?:Read|Write|Map|SVMM)", call) is not None


@functools.lru_cache(maxsize=1024)
def host_phase(call: str) -> Phase:
    """The phase of a call of a runtime's API."""
    function = re.split(r"[(\[ ]", call, maxsplit=1)[0]  # what follows may name a kernel
    phase = next((phase for phase, words in _HOST_CALLS if words.search(function)), Phase.OTHER)
    return transfer_phase(call) if phase is Phase.COPY else phase


def transfer_phase(name: str) -> Phase:
    if _UPLOAD.search(name):
        return Phase.UPLOAD
    return Phase.DOWNLOAD if _DOWNLOAD.search(name) else Phase.COPY


def cuda_phase(name: str) -> Phase:
    """The phase of a device row of nvprof or nsys, which put all but kernels in brackets."""
    if not re.match(r"\\?\[|\W*+CUDA\s", name):
        return Phase.KERNEL
    return transfer_phase(name) if "memcpy" in name.lower() else Phase.OTHER


def command_phase(name: str) -> Phase:
    """The phase of a device row that is named after a kernel or the call that enqueued it."""
    if not re.match(r"i?clEnqueue[A-Z]|zeCommandList[A-Z]", name):
        return Phase.KERNEL
    if re.match(r"\w*?(Barrier|Marker|Wait|Signal|Event)", name):
        return Phase.SYNC
    phase = host_phase(name)
    return Phase.KERNEL if phase is Phase.LAUNCH else phase


def size_in(name: str) -> int | None:
    """The bytes per call that verbose modes add to a transfer's name."""
    found = _SIZE.search(name)
    return count(found[1] or found[2]) if found else None
