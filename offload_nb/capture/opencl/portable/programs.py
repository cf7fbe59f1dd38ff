"""What tells one program or kernel from another."""

import hashlib
import itertools
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from offload_nb.capture.opencl.portable.hook_state import HookState
from offload_nb.capture.opencl.portable.journal import DeviceInfo, KernelInfo
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.model import Program

_KEPT_AS = "_offload_nb_info"
_PROGRAM_KEPT_AS = "_offload_nb_program"
_unknown_programs = itertools.count()
_RESOURCES = {
    "local_mem_bytes": cl.kernel_work_group_info.LOCAL_MEM_SIZE,
    "private_mem_bytes": cl.kernel_work_group_info.PRIVATE_MEM_SIZE,
    "max_group_size": cl.kernel_work_group_info.WORK_GROUP_SIZE,
    "preferred_multiple": cl.kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
}


def digest(parts: Iterable[str | bytes]) -> str:
    hashed = hashlib.blake2b(digest_size=8)
    for part in parts:
        hashed.update(part.encode() if isinstance(part, str) else part)
    return hashed.hexdigest()


def program_digest(state: HookState, program: Any) -> str:
    """Asking for a program's binaries can compile it again, so the last resort is its address."""
    with suppress(cl.Error, UnicodeError):
        if source := program.get_info(cl.program_info.SOURCE):
            return digest([source])
    return state.digests.get(program.int_ptr) or digest([str(program.int_ptr)])


def identify_kernel(state: HookState, kernel: Any, device: Any, info: DeviceInfo) -> KernelInfo:
    """Intel's CPU runtime rejects a program that was dropped, so the answer is kept."""
    known: dict[int, Program] = vars(kernel).setdefault(_PROGRAM_KEPT_AS, {})
    if info.address not in known:
        known[info.address] = _program_of(state, kernel, device)
    return KernelInfo(kernel.function_name, known[info.address], info)


def _program_of(state: HookState, kernel: Any, device: Any) -> Program:
    try:
        program, options = kernel.program, ""
    except cl.Error:  # it must not pass for another kernel of its name
        return Program(digest([f"unknown {next(_unknown_programs)}"]), "")
    with suppress(cl.Error, UnicodeError):
        options = program.get_build_info(device, cl.program_build_info.OPTIONS)
    return Program(program_digest(state, program), options)


def describe_kernel(state: HookState, kernel: Any, device: Any, info: DeviceInfo) -> KernelInfo:
    """Kept on the kernel object, because its address may pass to another kernel."""
    known: dict[int, KernelInfo] = vars(kernel).setdefault(_KEPT_AS, {})
    if info.address not in known:
        identity = identify_kernel(state, kernel, device, info)
        known[info.address] = replace(identity, resources=_resources(kernel, device))
    return known[info.address]


def _resources(kernel: Any, device: Any) -> dict[str, int]:
    """pyopencl caches these, though arguments change them, so our answers are kept out of it."""
    cached, kernel._wg_info_cache = getattr(kernel, "_wg_info_cache", {}), {}
    found = {}
    for name, query in _RESOURCES.items():
        with suppress(cl.Error):
            found[name] = kernel.get_work_group_info(query, device)
    kernel._wg_info_cache = cached
    return found
