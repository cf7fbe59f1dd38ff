"""The hooks of calls that make a command."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from offload_nb.capture.opencl.portable import arguments, memory, programs, progress, raw, waits
from offload_nb.capture.opencl.portable.hook_state import Arguments, Hook, HookState, named
from offload_nb.capture.opencl.portable.journal import Call, Command
from offload_nb.capture.opencl.portable.objects import watch_event
from offload_nb.capture.opencl.portable.queues import TrackedQueue
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.model import MISSING, Flag, Op, Phase, Role, State

_QUEUE_MARK = "_offload_nb_queue"
_BYTES_MARK = "_offload_nb_bytes"


@dataclass(slots=True)
class Made:
    """A call that the driver has accepted."""

    state: HookState
    tracked: TrackedQueue
    call: Call
    command: Command
    given: Arguments
    result: Any

    def moves(self, size: int, device_memory: Any = None, host_memory: Any = None) -> None:
        call = self.call
        call.bytes = self.command.bytes = int(size)
        if device_memory is not None:
            self.command.buffer = self.state.buffer_id(device_memory)
        if host_memory is not None:
            settled = call.phase == Phase.UPLOAD or bool(call.flags & Flag.BLOCKING)
            memory.describe_host(call, host_memory, settled=settled)


class Enqueue:
    """The hook of one pyopencl function. `parameters` are its own, in order."""

    def __init__(
        self,
        name: str,
        phase: Phase,
        parameters: str,
        describe: Callable[[Made], None] | None = None,
        role: Role = Role.WORK,
        relayed: bool = True,
    ) -> None:
        self.name, self.phase, self.role = name, phase, role
        self.parameters = tuple(parameters.split())
        self.describe, self.relayed = describe, relayed
        self.call_phase = Phase.LAUNCH if phase == Phase.KERNEL else phase
        self.blocks_by_default = "is_blocking" in self.parameters

    def __call__(
        self,
        state: HookState,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: Arguments,
    ) -> Any:
        given = named(self.parameters, args, kwargs)
        queue = given.get("queue") or getattr(given.get("self"), _QUEUE_MARK, None)
        if not isinstance(queue, cl.CommandQueue) or self._is_empty_launch(given):
            return function(*args, **kwargs)
        call = state.call(self.name, Op.ENQUEUE, self.call_phase)
        blocking = bool(given.get("is_blocking", self.blocks_by_default))
        call.flags = Flag.BLOCKING.value if blocking else 0
        tracked = state.track(queue, call)
        wait_for = [] if given.get("wait_for") is None else list(given["wait_for"])
        command = Command(
            self.name, self.role, self.phase, tracked.info, state.commands_of(wait_for)
        )

        def enqueue(queue: Any, *fences: Any) -> Any:
            if not (fences or wait_for):
                return state.make(call, function, *args, **kwargs)
            positional, keywords = self._replace(args, kwargs, queue, [*wait_for, *fences])
            return state.make(call, function, *positional, **keywords)

        try:
            if tracked.shadow and self.relayed:
                result = _relay(state, tracked, call, command, enqueue)
            else:
                if wait_for and progress.awaits_user_event(command):
                    state.fence(call, tracked.flush_ahead)
                command.timed = tracked.profiles
                result = enqueue(queue)
        except KeyboardInterrupt:  # raised as a blocking call returns, and its event is lost
            if blocking and call.end:
                call.command, command.state = command, State.COMPLETE
            raise
        if not tracked.profiles:
            state.note(tracked.caveat)
        self._accept(Made(state, tracked, call, command, given, result), blocking)
        return result

    def _accept(self, made: Made, blocking: bool) -> None:
        state, command = made.state, made.command
        event = made.result[1] if isinstance(made.result, tuple) else made.result
        made.tracked.hold(command)
        state.register(command, event)
        if self.describe:
            state.describe(made.call, self.describe, made)
        made.call.command = command
        if isinstance(event, cl.NannyEvent) and not (blocking and progress.has_ended(command)):
            watch_event(event, command)
        if not blocking and any(journal.options.sync for journal in state.journals):
            waits.sync(state, command, made.tracked)
        progress.harvest()

    def _replace(
        self, args: tuple[Any, ...], kwargs: Arguments, queue: Any, wait_for: list[Any]
    ) -> tuple[list[Any], Arguments]:
        positional, keywords = list(args), dict(kwargs)
        for name, value in (("queue", queue), ("wait_for", wait_for or None)):
            position = self.parameters.index(name)
            if position < len(positional):
                positional[position] = value
            else:
                keywords[name] = value
        return positional, keywords

    @staticmethod
    def _is_empty_launch(given: Arguments) -> bool:
        """pyopencl turns one into a marker."""
        return bool(given.get("allow_empty_ndrange")) and not all(given["global_work_size"])


def _relay(
    state: HookState,
    tracked: TrackedQueue,
    call: Call,
    command: Command,
    enqueue: Callable[..., Any],
) -> Any:
    assert tracked.shadow
    try:
        fence = state.fence(call, tracked.fence_in, command.after)
    except cl.Error:  # the queue is broken, and the user's own call should say how
        return enqueue(tracked.queue)
    command.timed, command.fences = True, (fence,)
    event = None
    try:
        event = enqueue(tracked.shadow.queue, fence)
    finally:
        # A blocking write may return as soon as the driver has a copy of the data.
        has_ended = call.flags & Flag.BLOCKING and not (event and raw.event_status(event))
        if not (call.error or has_ended):
            command.fences += (state.fence(call, tracked.fence_out, event),)
    return event


def _launch(made: Made) -> None:
    given, tracked = made.given, made.tracked
    kernel = programs.describe_kernel(
        made.state, given["kernel"], tracked.device, tracked.info.device
    )
    local = given["local_work_size"]
    made.command.name, made.command.kernel = kernel.name, kernel
    made.command.shape = _shape(
        tuple(given["global_work_size"]),
        () if local is None else tuple(local),
        bool(given.get("g_times_l")),
    )
    offset, global_size = given.get("global_work_offset"), made.command.shape[:3]
    if offset is None or not any(offset):
        made.command.footprint = arguments.footprint(made.state, given["kernel"], global_size)


@lru_cache(maxsize=256)
def _shape(
    global_size: tuple[int, ...], local: tuple[int, ...], in_groups: bool
) -> tuple[int, ...]:
    sizes, group = [*map(int, global_size)], [*map(int, local)]
    if group and in_groups:
        dimensions = max(len(sizes), len(group))
        sizes, group = _pad(sizes, dimensions, 1), _pad(group, dimensions, 1)
        sizes = [count * size for count, size in zip(sizes, group, strict=True)]
    return (*_pad(sizes, 3, MISSING), *_pad(group, 3, MISSING))


def _pad(sizes: list[int], length: int, filler: int) -> list[int]:
    return sizes + [filler] * (length - len(sizes))


def _transfer(made: Made) -> None:
    host = made.given["hostbuf"]
    made.moves(len(memory.as_bytes(host)), made.given["mem"], host)
    if made.call.phase == Phase.DOWNLOAD:
        made.call.offset = int(made.given.get("src_offset", 0))


def _copy(made: Made) -> None:
    given = made.given
    size = given.get("byte_count", -1)
    made.moves(min(given["src"].size, given["dst"].size) if size < 0 else size, given["dst"])


def _fill(made: Made) -> None:
    made.moves(made.given["size"], made.given["mem"])


def _region(target: str, image: str | None = None) -> Callable[[Made], None]:
    """A buffer's region counts bytes, and an image's counts pixels."""

    def describe(made: Made) -> None:
        given = made.given
        unit = given[image].get_image_info(cl.image_info.ELEMENT_SIZE) if image else 1
        size = math.prod(map(int, given["region"])) * unit
        made.moves(size, given[target], given.get("hostbuf"))

    return describe


def _map(made: Made) -> None:
    array, mapped = made.result[0], made.given.get("buf") or made.given["img"]
    made.moves(array.nbytes, mapped)
    setattr(array.base, _QUEUE_MARK, made.tracked.queue)
    setattr(array.base, _BYTES_MARK, array.nbytes)
    setattr(array.base, memory.PINNED_MARK, bool(mapped.flags & cl.mem_flags.ALLOC_HOST_PTR))


def _unmap(made: Made) -> None:
    made.moves(getattr(made.given["self"], _BYTES_MARK, MISSING))


def _migrate(made: Made) -> None:
    sizes = [item.size for item in made.given.get("mem_objects") or made.given.get("svms", ())]
    if None not in sizes:
        made.moves(sum(sizes))


def _svm_fill(made: Made) -> None:
    target = made.given["dst"]  # pyopencl fills all of it, whatever `byte_count` says
    made.moves(target.size or made.given["byte_count"], target)


def _svm_map(made: Made) -> None:
    svm = made.given["svm"]
    size = made.state.svm_maps[svm.svm_ptr] = made.given.get("size") or svm.size
    made.moves(size, svm)


def _svm_unmap(made: Made) -> None:
    svm = made.given["svm"]
    made.moves(made.state.svm_maps.pop(svm.svm_ptr, MISSING), svm)


def _svm_copy(made: Made) -> None:
    source, target = made.given["src"], made.given["dst"]
    size = made.given.get("byte_count")
    if size is None:
        size = min(pointer.size for pointer in (source, target) if pointer.size is not None)
    if memory.is_shared(source) == memory.is_shared(target):
        made.moves(size, target)
    elif memory.is_shared(target):
        made.call.phase = made.command.phase = Phase.UPLOAD
        made.moves(size, target, source.mem)
    else:
        made.call.phase = made.command.phase = Phase.DOWNLOAD
        made.moves(size, source, target.mem)


_RECT = "queue mem hostbuf buffer_origin host_origin region buffer_pitches host_pitches wait_for"
_IMAGE = "queue mem origin region hostbuf row_pitch slice_pitch wait_for"
_MAPPED = "shape dtype order strides wait_for is_blocking"

# A map remembers its queue for the unmap in its destructor, so it must not run on a shadow queue.
# fmt: off
HOOKS: dict[str, Hook] = {
    "enqueue_nd_range_kernel": Enqueue(
        "clEnqueueNDRangeKernel", Phase.KERNEL,
        "queue kernel global_work_size local_work_size global_work_offset wait_for g_times_l "
        "allow_empty_ndrange", _launch),
    "_enqueue_marker_with_wait_list": Enqueue(
        "clEnqueueMarkerWithWaitList", Phase.LAUNCH, "queue wait_for", role=Role.MARKER),
    "_enqueue_barrier_with_wait_list": Enqueue(
        "clEnqueueBarrierWithWaitList", Phase.LAUNCH, "queue wait_for", role=Role.BARRIER),
    "_enqueue_read_buffer": Enqueue(
        "clEnqueueReadBuffer", Phase.DOWNLOAD,
        "queue mem hostbuf src_offset wait_for is_blocking", _transfer),
    "_enqueue_write_buffer": Enqueue(
        "clEnqueueWriteBuffer", Phase.UPLOAD,
        "queue mem hostbuf dst_offset wait_for is_blocking", _transfer),
    "_enqueue_copy_buffer": Enqueue(
        "clEnqueueCopyBuffer", Phase.COPY,
        "queue src dst byte_count src_offset dst_offset wait_for", _copy),
    "_enqueue_fill_buffer": Enqueue(
        "clEnqueueFillBuffer", Phase.COPY, "queue mem pattern offset size wait_for", _fill),
    "_enqueue_read_buffer_rect": Enqueue(
        "clEnqueueReadBufferRect", Phase.DOWNLOAD, f"{_RECT} is_blocking", _region("mem")),
    "_enqueue_write_buffer_rect": Enqueue(
        "clEnqueueWriteBufferRect", Phase.UPLOAD, f"{_RECT} is_blocking", _region("mem")),
    "_enqueue_copy_buffer_rect": Enqueue(
        "clEnqueueCopyBufferRect", Phase.COPY,
        "queue src dst src_origin dst_origin region src_pitches dst_pitches wait_for",
        _region("dst")),
    "_enqueue_read_image": Enqueue(
        "clEnqueueReadImage", Phase.DOWNLOAD, f"{_IMAGE} is_blocking", _region("mem", "mem")),
    "_enqueue_write_image": Enqueue(
        "clEnqueueWriteImage", Phase.UPLOAD, f"{_IMAGE} is_blocking", _region("mem", "mem")),
    "_enqueue_copy_image": Enqueue(
        "clEnqueueCopyImage", Phase.COPY,
        "queue src dest src_origin dest_origin region wait_for", _region("dest", "dest")),
    "_enqueue_copy_image_to_buffer": Enqueue(
        "clEnqueueCopyImageToBuffer", Phase.COPY,
        "queue src dest origin region offset wait_for", _region("dest", "src")),
    "_enqueue_copy_buffer_to_image": Enqueue(
        "clEnqueueCopyBufferToImage", Phase.COPY,
        "queue src dest offset origin region wait_for", _region("dest", "dest")),
    "enqueue_fill_image": Enqueue(
        "clEnqueueFillImage", Phase.COPY,
        "queue mem color origin region wait_for", _region("mem", "mem")),
    "enqueue_migrate_mem_objects": Enqueue(
        "clEnqueueMigrateMemObjects", Phase.COPY, "queue mem_objects flags wait_for", _migrate),
    "enqueue_map_buffer": Enqueue(
        "clEnqueueMapBuffer", Phase.COPY, f"queue buf flags offset {_MAPPED}", _map, relayed=False),
    "enqueue_map_image": Enqueue(
        "clEnqueueMapImage", Phase.COPY,
        f"queue img flags origin region {_MAPPED}", _map, relayed=False),
    "MemoryMap.release": Enqueue(
        "clEnqueueUnmapMemObject", Phase.COPY, "self queue wait_for", _unmap, relayed=False),
    "_enqueue_svm_memcpy": Enqueue(
        "clEnqueueSVMMemcpy", Phase.COPY,
        "queue is_blocking dst src wait_for byte_count", _svm_copy),
    "_enqueue_svm_memfill": Enqueue(
        "clEnqueueSVMMemFill", Phase.COPY,
        "queue dst pattern byte_count wait_for", _svm_fill),
    "_enqueue_svm_map": Enqueue(
        "clEnqueueSVMMap", Phase.COPY,
        "queue is_blocking flags svm wait_for size", _svm_map),
    "_enqueue_svm_unmap": Enqueue(
        "clEnqueueSVMUnmap", Phase.COPY, "queue svm wait_for", _svm_unmap),
    "_enqueue_svm_migrate_mem": Enqueue(
        "clEnqueueSVMMigrateMem", Phase.COPY, "queue svms flags wait_for", _migrate),
}
# fmt: on
