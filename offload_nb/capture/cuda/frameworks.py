"""The Python packages that use CUDA: how to tell that one is here, its compilers and profilers."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from offload_nb.capture.after_import import AfterImport

# Each module, and the major version of CUDA that it was built for: 0 if unknown, None for no CUDA.
_MAJOR_VERSIONS: dict[str, Callable[[Any], int | None]] = {
    "torch": lambda torch: torch.version.cuda and int(torch.version.cuda.partition(".")[0]),
    "cupy": lambda cupy: cupy.cuda.driver.get_build_version() // 1000,
    "jax_plugins.xla_cuda12": lambda _: 12,
    "jax_plugins.xla_cuda13": lambda _: 13,
    "cuda.bindings": lambda bindings: int(bindings.__version__.partition(".")[0]),
    "numba.cuda": lambda _: 0,
    "pycuda.driver": lambda pycuda: pycuda.get_version()[0],
}

COMPILERS = {
    "cupy.cuda.compiler:_compile_module_with_cache": "CuPy compiler",
    "cuda.bindings.nvrtc:nvrtcCompileProgram": "nvrtcCompileProgram",
    "numba.cuda.dispatcher:CUDADispatcher.compile": "Numba compiler",
    "triton.runtime.jit:JITFunction._do_compile": "Triton compiler",
    "triton.backends.nvidia.driver:compile_module_from_src": "Triton compiler",
    "torch._dynamo.convert_frame:_compile": "torch.compile",
    "torch._inductor.compile_fx:_compile_fx_inner": "torch.compile",
    "jax._src.interpreters.mlir:lower_jaxpr_to_module": "XLA compiler",
    "jax._src.compiler:compile_or_get_cached": "XLA compiler",
    "pycuda.compiler:compile": "nvcc",
}
"""Functions, as `module:attribute`, whose time is `compile`, and the name of that call."""

PROFILERS = {
    "torch.autograd.profiler:profile._prepare_trace": "torch.profiler",
    "jax._src.profiler:start_trace": "JAX's profiler",
    "jax.profiler:start_trace": "JAX's profiler",
}
"""Functions in which another profiler takes CUPTI. It would see nothing while we held it."""


def imported() -> dict[str, int]:
    """The modules that can use CUDA, with their major version of it, or 0."""
    found: dict[str, int | None] = {}
    for name, major in _MAJOR_VERSIONS.items():
        if module := sys.modules.get(name):
            found[name] = 0
            with suppress(Exception):  # it is half imported, or another release
                found[name] = major(module)
    return {name: major for name, major in found.items() if major is not None}


def on_import(act: Callable[[], None]) -> list[AfterImport]:
    """Call `act` after each framework's import. The result is for cancelling."""
    watches = [AfterImport(name, act) for name in _MAJOR_VERSIONS if name not in sys.modules]
    for watch in watches:
        watch.start()
    return watches


def active_profiler() -> str | None:
    """Another tool that is using CUPTI at this moment."""
    if _attribute("torch.autograd.profiler", "_is_profiler_enabled") or (
        (enabled := _attribute("torch.autograd", "_profiler_enabled")) and enabled()
    ):
        return "torch.profiler"
    if getattr(_attribute("jax._src.profiler", "_profile_state"), "profile_session", None):
        return "JAX's profiler"
    if os.environ.get("CUDA_INJECTION64_PATH"):
        return "The tool that CUDA_INJECTION64_PATH names"
    return None


def _attribute(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, None)
