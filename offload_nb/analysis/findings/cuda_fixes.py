"""The fixes for CUDA, in the words of the framework that made the calls."""

import re

import numpy as np

from offload_nb.analysis.findings.finding import Finding
from offload_nb.model import MISSING, Recording
from offload_nb.model.columns import look_up

_ANY = "cuda"  # the wording for a framework that has none of its own
_WAITS = {
    "torch": "torch.cuda.synchronize()",
    "cupy": "cupy.cuda.Device().synchronize()",
    "numba": "cuda.synchronize()",
    "jax": "block_until_ready()",
    _ANY: "cudaDeviceSynchronize",
}
_READS = {
    "torch": ".item(), .cpu() or printing a tensor",
    "cupy": ".get(), float() or printing an array",
    "numba": "copy_to_host()",
    "jax": "float(), np.asarray() or printing an array",
    _ANY: "cudaMemcpy to the host",
}
_UPLOADS = {
    "torch": ".to(device)",
    "cupy": "cupy.asarray",
    "numba": "cuda.to_device",
    "jax": "jax.device_put",
    _ANY: "cudaMemcpy",
}
# What a framework's own kernels are called, for calls that have no Python frame of its.
_KERNEL_SIGNS = {
    "torch": re.compile(r"\bat::|^triton_(poi|red|per)_"),
    "cupy": re.compile("^cupy_"),
}


def _each(template: str, words: dict[str, str]) -> dict[str, str]:
    return {framework: template.format(word) for framework, word in words.items()}


CUDA_FIXES: dict[str, dict[str, str]] = {
    "first-launch": {
        _ANY: "CUDA loads each kernel when it is first launched. To time the steady state, run "
        "the code once beforehand, or add -w 1. The program still pays this once.",
    },
    "allocation-in-loop": {
        _ANY: "Allocate once, before the loop, or use cudaMallocAsync: cudaFree also waits for "
        "the device.",
        "torch": "Take torch.cuda.empty_cache() out of the loop, or use less memory, so that "
        "PyTorch's allocator can keep its blocks.",
        "cupy": "Leave CuPy's memory pool on, and take free_all_blocks() out of the loop.",
        "numba": "Make the arrays once with cuda.device_array or cuda.to_device, and pass those: "
        "a NumPy argument is allocated and copied at every launch.",
    },
    "round-trip": _each(
        "If the host does not change the data, keep it on the device, and drop both the download "
        "and the {} that follows.",
        _UPLOADS,
    ),
    "repeated-upload": _each(
        "If the data does not change, call {} once, before the loop, and keep the result.", _UPLOADS
    ),
    "repeated-download": _each(
        "Each {} fetches it again: keep the host's copy from the first, and use that.", _READS
    ),
    "could-overlap": _each(
        "Give the copies streams of their own, {}, and let two or three sets of buffers take "
        "turns.",
        {
            "torch": "from torch.cuda.Stream(), joined by wait_stream. Copy from and to pinned "
            "tensors with non_blocking=True",
            "cupy": "from cupy.cuda.Stream(non_blocking=True), joined by events. Copy from and to "
            "cupyx.empty_pinned arrays with set() and get(out=..., blocking=False)",
            "numba": "from cuda.stream(). Copy from and to cuda.pinned_array with stream=",
            _ANY: "joined by events. Copy from and to pinned memory with cudaMemcpyAsync",
        },
    ),
    "poor-group-size": {
        _ANY: "Launch 128 or 256 threads in each block, with the grid rounded up, and let the "
        "kernel return beyond the end.",
    },
    "memory-growth": {
        "torch": "If a list or a running total keeps each step's tensor, it also keeps that step's "
        "graph: keep tensor.detach(), or a copy on the host. A longer run will fill the device.",
    },
    "small-transfers": {
        _ANY: "Gather the pieces in one array, and move it with one cudaMemcpy.",
        "torch": "Gather the pieces with torch.stack or torch.cat, and move them with one "
        ".to(device) or .cpu().",
        "cupy": "Gather the pieces in one array, and move it with one cupy.asarray or .get().",
    },
    "slow-transfer": _each(
        "Keep your data in pinned host memory, from {}. Pinning is slow: do it once.",
        {
            "torch": "tensor.pin_memory() or DataLoader(pin_memory=True), and copy it with "
            "non_blocking=True",
            "cupy": "cupyx.empty_pinned, and copy it with array.set() or array.get(out=...)",
            "numba": "cuda.pinned_array",
            _ANY: "cudaMallocHost",
        },
    ),
    "tiny-kernels": _each(
        "Cover all the data in fewer operations, fuse the steps {}.",
        {
            "torch": "with torch.compile, or replay them as a torch.cuda.CUDAGraph",
            "cupy": "with cupy.fuse, or replay them as a graph from stream.begin_capture()",
            "jax": "under one jax.jit, or move the loop into jax.lax.scan",
            "numba": "in one @cuda.jit kernel, or move the loop into the kernel",
            _ANY: "in one kernel, or replay them as a CUDA graph",
        },
    ),
    "wait-in-loop": _each(
        "A stream keeps its order by itself: unless you are timing each launch, move {} to after "
        "the loop.",
        _WAITS,
    ),
    "readback-in-loop": _each(
        "Each {} waits for the device. Collect the values on the device and read them after the "
        "loop, or read them only every so many steps.",
        _READS,
    ),
    "unfinished-work": _each("Call {} before you stop a timer of your own.", _WAITS),
    "earlier-work": _each(
        "Call {} at the end of the earlier cell, so that it pays for its own work.", _WAITS
    ),
}


def cuda_fix(recording: Recording, key: str, finding: Finding) -> str | None:
    wordings = CUDA_FIXES.get(key)
    return wordings.get(_framework(recording, finding), wordings.get(_ANY)) if wordings else None


def _framework(recording: Recording, finding: Finding) -> str:
    """The package that the user called, whose kernels ran, that was called at all or imported."""
    calls = np.append(finding.calls, recording.commands.call[finding.commands])
    stacks = np.unique(look_up(recording.calls.stack, calls))
    functions = recording.stacks.function[stacks[stacks != MISSING]]
    packages = [(function.package or "").partition("_")[0] for function in recording.functions]
    called, used = {packages[row] for row in functions} & set(_WAITS), set(packages) & set(_WAITS)
    kernels = np.unique(recording.commands.kernel[finding.commands])
    own = [recording.kernels[row] for row in kernels[kernels != MISSING]] or recording.kernels
    names = [kernel.full_name or kernel.name for kernel in own]
    launched = {name for name, sign in _KERNEL_SIGNS.items() if any(map(sign.search, names))}
    imported = set(_WAITS).intersection(recording.meta.get("cuda_frameworks", ()))
    return next((each.pop() for each in (called, launched, used, imported) if len(each) == 1), _ANY)
