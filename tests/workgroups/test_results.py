"""A traced kernel computes what it would have, once; or it is not traced, and a note says why."""

from functools import cache, partial

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.scan
import pytest

import offload_nb as onb
from tests.workgroups.kernels import CASES, HEADER, Case


def traced(action, **options):
    with onb.record(**{"workgroups": True, **options}) as recorder:
        result = action()
    return recorder.trace, result


def assert_all_traced(trace):
    assert not [note for note in trace.notes if "work-groups" in note]
    launches = trace.commands.index[trace.commands.phase == "kernel"]
    assert len(launches)
    assert trace.balance.command.tolist() == launches.tolist()
    assert trace.balance.recorded.tolist() == trace.balance.groups.tolist()


@pytest.fixture(scope="module")
def build(context, tmp_path_factory):
    """One program for all the cases that share their options, as builds are slow."""
    folder = tmp_path_factory.mktemp("include")
    (folder / "header.h").write_text(HEADER)

    @cache
    def program(options):
        sources = [case.source(name) for name, case in CASES.items() if case.options == options]
        include = ["-I", str(folder)] if "#include" in "".join(sources) else []
        return cl.Program(context, "\n".join(sources)).build([*options, *include])

    return lambda name: cl.Kernel(program(CASES[name].options), name)


@pytest.mark.parametrize("name", CASES)
def test_output_is_bit_identical(name, build, queue):
    case, kernel = CASES[name], build(name)
    expected = case.launch(queue, kernel)
    trace, result = traced(lambda: case.launch(queue, kernel))
    assert expected.any()
    np.testing.assert_array_equal(result, expected)
    assert_all_traced(trace)
    np.testing.assert_array_equal(case.launch(queue, kernel), expected)


def test_a_header_edited_since_the_build_changes_nothing(queue, tmp_path):
    case = Case("out[i] = VALUE;", before='#include "value.h"')
    (tmp_path / "value.h").write_text("#define VALUE 1\n")
    kernel = cl.Program(queue.context, case.source("k")).build(["-I", str(tmp_path)]).k
    (tmp_path / "value.h").write_text("#define VALUE 2\n")
    trace, result = traced(lambda: case.launch(queue, kernel))
    assert set(result) == {1}
    assert_all_traced(trace)


def test_namesakes_from_two_programs_keep_their_own_code(queue):
    case = Case("out[i] = VALUE;")

    def build_and_launch():
        for value in (1, 2, 1):
            program = cl.Program(queue.context, case.source("k")).build([f"-DVALUE={value}"])
            yield case.launch(queue, program.k)[0]

    trace, values = traced(lambda: list(build_and_launch()))
    assert values == [1, 2, 1]
    assert trace.balance.kernel.tolist() == ["k", "k#2", "k"]


def test_a_program_from_a_binary(work, queue):
    program = cl.Program(queue.context, [queue.device], work.program.binaries).build()
    trace, _ = traced(lambda: program.mark(queue, (8,), (2,), work.out))
    assert_all_traced(trace)


@pytest.mark.filterwarnings("ignore:Pre-build attribute access")
def test_a_program_linked_from_parts(queue):
    case = Case("out[i] = twice(in[i]);", before="uint twice(uint);")
    sources = case.source("k"), "uint twice(uint x) { return 2 * x; }"
    parts = [cl.Program(queue.context, source).compile() for source in sources]
    kernel = cl.link_program(queue.context, parts).k
    trace, result = traced(lambda: case.launch(queue, kernel))
    np.testing.assert_array_equal(result, case.launch(queue, kernel))
    assert_all_traced(trace)


def test_an_argument_in_shared_virtual_memory(work, queue):
    memory = cl.SVM(cl.csvm_empty(queue.context, 1, np.uint32))
    cl.enqueue_copy(queue, memory, np.zeros(1, np.uint32))
    kernel = cl.Kernel(work.program, "mark")  # NVIDIA refuses a kernel whose SVM has been freed
    trace, _ = traced(lambda: kernel(queue, (4,), (2,), memory))
    with memory.map_ro(queue) as values:
        assert values[0] == 1
    assert_all_traced(trace)


@pytest.mark.slow
def test_kernels_that_a_library_generates(queue):
    values = cl.array.to_device(queue, np.arange(50_000, dtype=np.int32) % 7)
    scan = cl.scan.InclusiveScanKernel(queue.context, np.int32, "a+b", neutral="0")
    trace, result = traced(lambda: (scan(values * 2).get(), cl.array.sum(values).get()))
    np.testing.assert_array_equal(result[0], np.cumsum(values.get() * 2))
    assert result[1] == values.get().sum()
    assert_all_traced(trace)


def test_arguments_set_before_the_recording_leave_the_original_to_run(build, queue):
    kernel, values = build("runs_once"), cl.array.zeros(queue, 64, np.uint32)
    kernel.set_arg(0, values.data)

    def launch():
        kernel.set_arg(1, values.data)
        cl.enqueue_nd_range_kernel(queue, kernel, (64,), (64,))

    trace, _ = traced(launch)
    assert set(values.get()) == {1}
    assert trace.workgroups.empty
    assert any("1 launch of runs_once" in n and "before the recording" in n for n in trace.notes)


def test_each_launch_has_the_arguments_of_its_moment(build, queue):
    kernel = build("runs_once")
    first, second = (cl.array.zeros(queue, 64, np.uint32) for _ in range(2))

    def launch():
        kernel.set_args(first.data, first.data)
        cl.enqueue_nd_range_kernel(queue, kernel, (64,), (64,))
        kernel.set_arg(1, second.data)
        cl.enqueue_nd_range_kernel(queue, kernel, (64,), (64,))

    trace, _ = traced(launch)
    cl.enqueue_nd_range_kernel(queue, kernel, (64,), (64,))  # the original has them too
    assert (set(first.get()), set(second.get())) == ({1}, {4})
    assert_all_traced(trace)


def test_global_variables_are_never_split_between_traced_kernels(queue):
    case = Case("if (i == 0) out[0] = ++launches;", before="__global uint launches;")
    standard = "2.0" if "PoCL 3" in queue.device.platform.version else "3.0"
    kernel = cl.Program(queue.context, case.source("k")).build([f"-cl-std=CL{standard}"]).k
    before = case.launch(queue, kernel)[0]
    trace, result = traced(lambda: case.launch(queue, kernel))
    assert [before, result[0], case.launch(queue, kernel)[0]] == [1, 2, 3]
    assert any("global variables" in note for note in trace.notes)


def test_a_bad_launch_fails_as_it_would_have(work):
    def launch():
        with pytest.raises(cl.Error) as raised:
            work.mark((1 << 20,), (1 << 20,))
        return raised.value.code

    trace, code = traced(launch)
    assert code == launch()
    assert trace.workgroups.empty


@pytest.mark.gpu
def test_a_traced_kernel_that_needs_too_many_registers_gives_way_to_the_original(queue):
    def heavy(n):
        each = f'_Pragma("unroll") for (int k = 0; k < {n}; k++)'
        body = f"""float v[{n}], sum = 0; {each} v[k] = in[(i + k) % 4096];
            for (int r = 0; r < in[0] % 3; r++) {each} v[k] = v[k] * v[(k + 7) % {n}] + r;
            {each} sum += v[k]; out[i] += as_uint(sum);"""
        case = Case(body, local=(1024,))
        return case, cl.Program(queue.context, case.source("k")).build().k

    notes = []
    for case, kernel in map(heavy, range(30, 64)):
        try:
            expected = case.launch(queue, kernel)
        except cl.Error:  # even the original is too heavy
            continue
        trace, result = traced(partial(case.launch, queue, kernel))
        np.testing.assert_array_equal(result, expected)
        assert len(trace.workgroups) == 4 or any(
            "launch its traced kernel" in n for n in trace.notes
        )
        notes += trace.notes
    assert any("launch its traced kernel" in note for note in notes)


@pytest.mark.gpu
@pytest.mark.parametrize(("size", "is_traced"), [(1000, True), (10007, True), (2 * 541, False)])
def test_a_local_size_that_depends_on_registers_is_left_to_the_original(work, size, is_traced):
    trace, _ = traced(lambda: work.mark((size,), None))
    assert any("pass a local size" in note for note in trace.notes) != is_traced
    assert trace.balance.recorded.tolist() == trace.balance.groups.tolist()
    assert len(trace.balance) == is_traced


def test_printf_prints_once(queue, capfd):
    source = 'kernel void k() { if (get_global_id(0) == 0) printf("from %s\\n", "the device"); }'
    kernel = cl.Program(queue.context, source).build().k
    trace, _ = traced(lambda: kernel(queue, (4,), (2,)).wait())
    assert capfd.readouterr().out.count("from the device") == 1
    assert_all_traced(trace)
