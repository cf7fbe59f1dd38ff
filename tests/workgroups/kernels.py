"""Kernels that a careless tracer would break. Each reads `in` and writes `out`, of N items."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyopencl as cl
import pyopencl.cltypes

N = 4096
HEADER = "#define FROM_HEADER(x) ((x) * 7 + 1)\n"


@dataclass(frozen=True)
class Case:
    body: str
    parameters: str = ""
    arguments: Callable = lambda context: ()
    before: str = ""
    options: tuple = ()
    size: tuple = (N,)
    local: tuple | None = (64,)
    offset: tuple | None = None

    def source(self, name):
        return f"""{self.before}
        __kernel void {name}(__global const uint *in, __global uint *out {self.parameters}) {{
            size_t i = get_global_id(0), l = get_local_id(0), g = get_group_id(0);
            {self.body}
        }}"""

    def launch(self, queue, kernel):
        """Run it on fresh buffers, and return what it wrote."""
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        given = np.random.default_rng(1).integers(0, 1000, N, dtype=np.uint32)
        result = np.zeros(N, np.uint32)
        buffers = [cl.Buffer(queue.context, flags, hostbuf=a) for a in (given, result)]
        arguments = self.arguments(queue.context)
        kernel(queue, self.size, self.local, *buffers, *arguments, global_offset=self.offset)
        cl.enqueue_copy(queue, result, buffers[1])
        return result


def image(context):
    pixels = np.arange(64 * 64, dtype=np.float32).reshape(64, 64)
    nearest = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
    return cl.image_from_array(context, pixels, 1), nearest


REDUCE = """
    scratch[l] = in[i];
    for (int step = 32; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) scratch[l] += scratch[l + step];
    }
"""
PLACE = """
    size_t x = i - get_global_offset(0), y = get_global_id(1) - get_global_offset(1),
           z = get_global_id(2) - get_global_offset(2);
    out[x + get_global_size(0) * (y + get_global_size(1) * z)] += i + 3 * get_global_id(1)
        + 5 * get_global_id(2) + 7 * g + 11 * get_group_id(1) + 13 * get_group_id(2)
        + 17 * get_num_groups(0) + 19 * get_num_groups(1) + 23 * get_num_groups(2)
        + 29 * get_local_size(0) + 31 * get_local_size(1) + get_work_dim();
"""

CASES = {
    "runs_once": Case("out[i] += in[i] + 1;"),
    "local_argument": Case(
        REDUCE + "if (l == 0) out[g] = scratch[0];",
        ", __local uint *scratch",
        lambda context: [cl.LocalMemory(4 * 64)],
    ),
    "local_array": Case("__local uint scratch[64];" + REDUCE + "if (l == 0) out[g] = scratch[0];"),
    "return_after_barrier": Case(
        "__local uint scratch[64];" + REDUCE + "if (l != 0) return; out[g] = scratch[0];"
    ),
    "groups_return_before_barrier": Case(
        "__local uint scratch[64]; if (g % 3) return;" + REDUCE + "if (!l) out[g] = scratch[0];"
    ),
    "early_return": Case("if (in[i] % 3) return; for (int k = 0; k < in[i]; k++) out[i] += k ^ l;"),
    "atomics": Case("atomic_add(out + in[i] % 16, in[i]); atomic_max(out + 16 + l, in[i]);"),
    "required_size": Case(
        "out[i] = in[i] + l;", before="__attribute__((reqd_work_group_size(64, 1, 1)))"
    ),
    "macros": Case(
        "out[i] = JOIN(i, n)[i] + sizeof(QUOTE(ret; exit)) + __LINE__;",
        before="#define JOIN(a, b) a##b\n#define QUOTE(x) #x",
    ),
    "include_and_options": Case(
        "out[i] = FROM_HEADER(in[i]) + FROM_OPTION;",
        before='#include "header.h"',
        options=("-DFROM_OPTION=5",),
    ),
    "fast_math": Case(
        "float v = in[i]; for (int k = 0; k < 9; k++) v = sin(v) * v + 0.3f / (v * v + 1);"
        "out[i] = as_uint(v);",
        options=("-cl-fast-relaxed-math",),
    ),
    "struct_argument": Case(
        "out[i] = as_uint(in[i] * p.scale + p.shift);",
        ", Pair p",
        lambda context: [np.array((3, 0.1), [("shift", "i4"), ("scale", "f4")])[()]],
        before="typedef struct { int shift; float scale; } Pair;",
    ),
    "vector_argument": Case(
        "out[i] = as_uint(dot(v, (float4)(in[i], l, g, 1))) + c;",
        ", float4 v, uchar c",
        lambda context: [cl.cltypes.make_float4(0.1, 0.2, 0.3, 0.4), np.uint8(9)],
    ),
    "image_argument": Case(
        "out[i] = read_imagef(picture, nearest, (int2)(l, g)).x"
        " + read_imagef(picture, FIXED, (int2)(g, l)).x;",
        ", __read_only image2d_t picture, sampler_t nearest",
        image,
        before="__constant sampler_t FIXED = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP"
        " | CLK_FILTER_NEAREST;",
    ),
    "null_argument": Case(
        "out[i] = maybe ? 0 : in[i];", ", __global uint *maybe", lambda context: [None]
    ),
    "constants_and_calls": Case(
        "out[i] = look_up(in[i]);",
        before="__constant uint TABLE[4] = {2, 3, 5, 7};\n"
        "__attribute__((noinline)) uint look_up(uint k) { return k ? TABLE[k % 4] : 1; }",
    ),
    "calls_a_kernel": Case(
        "inner(out); out[i] += in[i];",
        before="__kernel void inner(__global uint *out) { out[get_global_id(0)] += 2; }",
    ),
    "offset_2d": Case(PLACE, size=(128, 32), local=(16, 4), offset=(5, 1000)),
    "range_3d": Case(PLACE, size=(32, 16, 8), local=(8, 4, 2)),
    "driver_picks_size": Case(PLACE, local=None),
    "driver_picks_size_2d": Case(PLACE, size=(61, 60), local=None),
}
