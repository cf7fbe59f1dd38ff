"""Triton looks a kernel's names up among the globals of its module."""

import triton
import triton.language as tl


@triton.jit
def double(values, BLOCK: tl.constexpr):
    at = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(at, 2 * tl.load(at))
