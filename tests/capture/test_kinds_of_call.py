"""Each kind of OpenCL call is seen, with its phase and bytes, and still does its job."""

import time

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest
from pyopencl.cache import create_built_program_from_source_cached
from pyopencl.tools import ImmediateAllocator, MemoryPool

from offload_nb import capture
from tests.capture.support import (
    OUT_OF_ORDER,
    assert_timed,
    launches,
    noted,
    read,
    record,
    with_longer_kernels,
    work,
    zeros,
)
from tests.opencl import PROFILING, SOURCE

pytestmark = pytest.mark.usefixtures("recorder")

READ_WRITE = cl.mem_flags.READ_WRITE
COMPLETE = cl.command_execution_status.COMPLETE


def names(trace, phase):
    return trace.calls.name[trace.calls.phase == phase].tolist()


def test_contexts_and_queues(device):
    with record() as recording:
        context = cl.Context([device])
        queue = cl.CommandQueue(context)
        buffer = zeros(context)
        read(queue, buffer)
    assert recording.trace.phases["count"]["init"] == 2
    assert_timed(recording.trace, recording.trace.commands, device)


def test_building_and_creating_kernels(context):
    with record() as recording:
        cl.Kernel(cl.Program(context, SOURCE).build(), "add_one")
    expected = ["clCreateProgramWithSource", "clBuildProgram", "clCreateKernel"]
    assert names(recording.trace, "compile") == expected


@pytest.mark.filterwarnings("ignore:Pre-build attribute access")
def test_compiling_and_linking(context):
    sources = ["int one(void) { return 1; }", "int one(void); kernel void k() { one(); }"]
    with record() as recording:
        cl.link_program(context, [cl.Program(context, text).compile() for text in sources])
    seen = names(recording.trace, "compile")
    assert (seen.count("clCompileProgram"), seen.count("clLinkProgram")) == (2, 1)


@pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")
def test_a_binary_from_pyopencls_cache(context, queue, tmp_path):
    def build():
        source = "kernel void seven(global int *out) { *out = 7; }"
        return create_built_program_from_source_cached(context, source, b"", cache_dir=tmp_path)

    build()
    buffer = zeros(context, 1)
    with record() as recording:
        program, was_cached = build()
        cl.Kernel(program, "seven")(queue, (1,), None, buffer)
    assert was_cached
    assert read(queue, buffer) == [7]
    assert "clCreateProgramWithBinary" in names(recording.trace, "compile")
    assert recording.trace.kernels.index.tolist() == ["seven"]


def test_a_program_from_il_is_seen_even_when_refused(context):
    with record() as recording, pytest.raises(cl.Error):
        cl.Program(context, b"\x03\x02\x23\x07" + bytes(16)).build()
    assert "clCreateProgramWithIL" in names(recording.trace, "compile")


def test_launches_keep_their_shapes_and_arguments(context, queue, add_one):
    buffer = zeros(context, 64)
    with record() as recording:
        add_one(queue, (64,), None, buffer)
        add_one(queue, (4, 1), (8, 1), buffer, g_times_l=True)
        add_one.set_args(buffer)
        cl.enqueue_nd_range_kernel(queue, add_one, (64,), (8,))
    commands = launches(recording.trace)
    assert commands.global_size.tolist() == [(64,), (32, 1), (64,)]
    assert commands.local_size.tolist()[1:] == [(8, 1), (8,)]
    assert commands.local_size.isna().tolist() == [True, False, False]
    assert recording.trace.phases["count"][["arguments", "kernel"]].tolist() == [3, 3]
    assert recording.trace.kernels.max_group_size["add_one"] >= 8


def test_namesakes_from_other_options_are_told_apart(context, queue, add_one):
    other = cl.Kernel(cl.Program(context, SOURCE).build(["-DOTHER"]), "add_one")
    buffer = zeros(context)
    with record() as recording:
        for kernel in (add_one, other, cl.Kernel(add_one.program, "add_one")):
            kernel(queue, (16,), None, buffer)
    assert recording.trace.kernels["count"].to_dict() == {"add_one": 2, "add_one#2": 1}


def test_build_options_are_the_users_own(context):
    running = capture.start(capture.Options())
    cl.Program(context, SOURCE).build(["-DOTHER"])
    running.stop()
    assert [program.options for program in running.recording().programs] == ["-DOTHER"]


def test_copy_host_ptr_is_an_allocation_and_an_upload(context):
    with record() as recording:
        zeros(context, 1000)
    phases = recording.trace.phases
    assert phases.bytes[["allocate", "upload"]].tolist() == [4000, 4000]
    assert phases.wall_ms["upload"] > phases.wall_ms["allocate"] == 0


def test_writes_fills_copies_and_reads(context, any_queue):
    first, second = zeros(context), zeros(context)
    with record() as recording:
        cl.enqueue_copy(any_queue, first, np.arange(16, dtype=np.int32))
        cl.enqueue_fill_buffer(any_queue, first, np.int32(7), 8, 8)
        cl.enqueue_copy(any_queue, second, first, byte_count=20)
        values = read(any_queue, second)
    assert values[:6].tolist() == [0, 1, 7, 7, 4, 0]
    assert work(recording.trace) == [("upload", 64), ("copy", 8), ("copy", 20), ("download", 64)]
    assert_timed(recording.trace, recording.trace.commands, any_queue.device)


def test_rectangles(context, queue):
    first, second = zeros(context), zeros(context)
    source, target = np.arange(16, dtype=np.int32).reshape(4, 4), np.zeros((4, 4), np.int32)
    corner, pitch = (0, 0), (16,)
    host = {"buffer_origin": corner, "host_origin": corner, "region": (8, 3)}
    host |= {"buffer_pitches": pitch, "host_pitches": pitch}
    copy = {"src_origin": corner, "dst_origin": corner, "src_pitches": pitch, "dst_pitches": pitch}
    with record() as recording:
        cl.enqueue_copy(queue, first, source, **host)
        cl.enqueue_copy(queue, second, first, region=(8, 2), **copy)
        cl.enqueue_copy(queue, target, second, **host)
    assert target[:3, :2].tolist() == [[0, 1], [4, 5], [0, 0]]
    assert work(recording.trace) == [("upload", 24), ("copy", 16), ("download", 24)]


def test_images(context, queue):
    layout = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT8)
    pixels = np.arange(8 * 8 * 4, dtype=np.uint8).reshape(8, 8, 4)
    result, buffer = np.empty_like(pixels), zeros(context, 64)
    whole = {"origin": (0, 0), "region": (8, 8)}
    with record() as recording:
        first, second = (cl.create_image(context, READ_WRITE, layout, (8, 8)) for _ in range(2))
        cl.enqueue_fill_image(queue, second, np.zeros(4, np.uint32), **whole)
        cl.enqueue_copy(queue, first, pixels, **whole)
        cl.enqueue_copy(queue, second, first, src_origin=(0, 0), dest_origin=(0, 0), region=(8, 8))
        cl.enqueue_copy(queue, buffer, second, offset=0, **whole)
        cl.enqueue_copy(queue, first, buffer, offset=0, **whole)
        cl.enqueue_copy(queue, result, first, **whole)
    np.testing.assert_array_equal(result, pixels)
    phases = ["copy", "upload", "copy", "copy", "copy", "download"]
    assert work(recording.trace) == [(phase, 256) for phase in phases]
    assert recording.trace.phases["count"]["allocate"] == 2


def test_a_sub_buffer_takes_no_memory_of_its_own(context, queue, add_one):
    with record() as recording:
        whole = cl.Buffer(context, READ_WRITE, 8192)
        part = whole[4096:]
        cl.enqueue_fill_buffer(queue, part, np.int32(0), 0, 4096)
        add_one(queue, (1024,), None, part)
        values = read(queue, part)
    assert (values == 1).all()
    assert names(recording.trace, "allocate") == ["clCreateBuffer", "clCreateSubBuffer"]
    assert recording.trace.phases.bytes["allocate"] == 8192


def test_maps_and_unmaps(context, any_queue, add_one):
    buffer = zeros(context)
    with record() as recording:
        mapped, _ = cl.enqueue_map_buffer(any_queue, buffer, cl.map_flags.WRITE, 0, 16, np.int32)
        with mapped.base:
            mapped[:] = 4
        add_one(any_queue, (16,), None, buffer)
    assert (read(any_queue, buffer) == 5).all()
    assert names(recording.trace, "copy") == ["clEnqueueMapBuffer", "clEnqueueUnmapMemObject"]
    assert work(recording.trace) == [("copy", 64)] * 2


def test_migration(context, queue):
    buffers = [zeros(context), zeros(context)]
    with record() as recording:
        cl.enqueue_migrate_mem_objects(queue, buffers).wait()
    assert work(recording.trace) == [("copy", 128)]


@pytest.mark.svm
def test_shared_virtual_memory(context, queue, program):
    add_one = cl.Kernel(program, "add_one")  # NVIDIA's driver spoils a kernel whose SVM is freed
    result = np.empty(16, np.int32)
    with record() as recording:
        shared = cl.SVMAllocation(context, 64, 0, cl.svm_mem_flags.READ_WRITE)
        cl.enqueue_svm_memfill(queue, shared, np.int32(9))
        cl.enqueue_copy(queue, shared, np.arange(2, dtype=np.int32), byte_count=8)
        add_one(queue, (16,), None, shared)
        cl.enqueue_copy(queue, result, shared)
        with shared.map_ro(queue):
            pass
        queue.finish()
        shared.release()
    assert result[:4].tolist() == [1, 2, 10, 10]
    trace = recording.trace
    assert work(trace) == [("copy", 64), ("upload", 8), ("download", 64), *[("copy", 64)] * 2]
    assert {"clSVMAlloc", "clEnqueueSVMUnmap", "clSVMFree"} <= set(trace.calls.name)


def test_a_memory_pool_allocates_once(queue):
    pool = MemoryPool(ImmediateAllocator(queue))
    with record() as recording:
        for _ in range(5):
            cla.empty(queue, 1024, np.float32, allocator=pool)
    assert recording.trace.phases["count"]["allocate"] == 1
    assert recording.trace.phases.bytes["allocate"] == pool.managed_bytes


def test_peak_memory_follows_releases(context):
    with record() as recording:
        kept = cl.Buffer(context, READ_WRITE, 1000)
        cl.Buffer(context, READ_WRITE, 2000)
        cl.Buffer(context, READ_WRITE, 3000).release()
        cl.Buffer(context, READ_WRITE, 500)
    del kept
    assert names(recording.trace, "release") == ["clReleaseMemObject"] * 3
    assert recording.trace.peak_bytes == 4000


def test_markers_barriers_and_flushes(any_queue, spin):
    with record() as recording:
        kernel = spin(any_queue, 5)
        cl.enqueue_barrier(any_queue)
        marker = cl.enqueue_marker(any_queue)
        any_queue.flush()
        cl.wait_for_events([marker])
        if any_queue.device.platform.name != "rusticl":  # which may update the status later
            assert kernel.command_execution_status == COMPLETE
    expected = ["clEnqueueBarrierWithWaitList", "clEnqueueMarkerWithWaitList", "clFlush"]
    assert names(recording.trace, "launch") == ["clEnqueueNDRangeKernel", *expected]
    assert len(recording.trace.commands) == 3


@pytest.mark.device_times
def test_a_user_event_holds_a_command_back(context, any_queue, spin):
    with record() as recording:
        user_event = cl.UserEvent(context)
        kernel = spin(any_queue, 0, wait_for=[user_event])
        assert kernel.command_execution_status != COMPLETE
        user_event.set_status(COMPLETE)
        kernel.wait()
    trace = recording.trace
    opened = trace.calls.start_ns[trace.calls.name == "clSetUserEventStatus"].item()
    assert launches(trace).start_ns.item() >= opened - trace.meta["clock_error_ns"]


def test_a_failed_call_is_listed_and_makes_no_command(context, any_queue, add_one):
    buffer = zeros(context)
    with record() as recording:
        with pytest.raises(cl.LogicError, match="INVALID_WORK"):
            add_one(any_queue, (1 << 20,), (1 << 20,), buffer)
        with pytest.raises(TypeError):
            add_one("not a queue", (16,), None, buffer)
        add_one(any_queue, (16,), None, buffer)
    assert names(recording.trace, "launch") == ["clEnqueueNDRangeKernel"] * 2
    assert recording.trace.commands.name.tolist() == ["add_one"]


@pytest.mark.failing_user_event
def test_a_failed_command_is_marked(context, spin):
    queue = cl.CommandQueue(context)
    with record() as recording:
        user_event = cl.UserEvent(context)
        kernel = spin(queue, 0, wait_for=[user_event])
        user_event.set_status(-1)
    assert kernel.command_execution_status < 0
    assert launches(recording.trace).status.tolist() == ["failed"]
    assert launches(recording.trace).start_ns.isna().all()


@pytest.mark.failing_user_event
def test_failing_a_user_event_at_once_does_not_race_with_our_fences(context, spin):
    for _ in range(300):
        queue = cl.CommandQueue(context)
        with record():
            user_event = cl.UserEvent(context)
            kernel = spin(queue, 0, wait_for=[user_event])
            user_event.set_status(-1)
        assert kernel.command_execution_status < 0


@pytest.mark.out_of_order
@pytest.mark.parametrize("properties", [OUT_OF_ORDER, OUT_OF_ORDER | PROFILING])
def test_an_out_of_order_queue_stays_out_of_order(context, add_one, properties, recorder):
    def overtakes(patience_s):
        """Whether a free command passes one that is held. NVIDIA's driver never lets it."""
        held, free, user_event = zeros(context), zeros(context), cl.UserEvent(context)
        add_one(queue, (16,), None, held, wait_for=[user_event])
        second = add_one(queue, (16,), None, free)
        queue.flush()
        give_up = time.monotonic() + patience_s
        while second.command_execution_status != COMPLETE and time.monotonic() < give_up:
            time.sleep(0.001)
        passed = second.command_execution_status == COMPLETE
        user_event.set_status(COMPLETE)
        cl.enqueue_barrier(queue)
        assert (read(queue, held) == 1).all()
        queue.finish()
        return passed

    queue = cl.CommandQueue(context, properties=properties)
    bare = overtakes(0.5)
    with record() as recording:
        recorded = overtakes(10 if bare else 0)
    assert recorded or not bare
    timed = launches(recording.trace).start_ns.notna().tolist()
    if recorder == "portable" and not properties & PROFILING:
        assert timed == [False, False]
        assert noted(recording.trace, "out-of-order")
    else:
        assert timed == [True, True]


@pytest.mark.device_times
def test_a_wait_follows_wait_lists_across_queues(queue, profiling_queue, spin):
    def check(ms):
        host = np.empty(1, np.uint32)
        with record() as recording:
            kernel = spin(queue, ms)
            queue.flush()
            cl.enqueue_copy(profiling_queue, host, spin.state, wait_for=[kernel])
        trace = recording.trace
        assert trace.commands.queue.nunique() == 2
        assert trace.waits.kernel_ms.iloc[0] > 0

    with_longer_kernels(check)


def test_several_contexts(device, context):
    contexts = (context, cl.Context([device]))
    queues = [cl.CommandQueue(owner) for owner in contexts]
    with record() as recording:
        for queue in queues:
            read(queue, zeros(queue.context))
    commands = recording.trace.commands
    assert (commands.queue.nunique(), commands.device.nunique()) == (2, 1)
