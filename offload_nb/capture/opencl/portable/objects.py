"""The hooks of calls that make no command: creating, building, setting arguments and waiting."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from offload_nb.capture.opencl.portable import memory, programs, progress, raw
from offload_nb.capture.opencl.portable.journal import Call, Command
from offload_nb.capture.opencl.portable.lanes import describe_device
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.capture.opencl.portable.tap import Arguments, Hook, Tap, named
from offload_nb.capture.recorder import now
from offload_nb.model import Flag, Op, Phase, Program

Function = Callable[..., Any]
Describe = Callable[[Tap, Call, Arguments], None]
"""Completes a call that succeeded, from its arguments and, under "result", what it returned."""

_WATCH = "_offload_nb_watch"


class _Watch:
    """Kept in an object's `__dict__`, it acts just before that object's C++ destructor does."""

    __slots__ = ("act", "tap")

    def __init__(self, act: Callable[[Tap], None]) -> None:
        self.act, self.tap = act, Tap.current

    def __del__(self) -> None:
        if self.tap is not None and self.tap.journals:
            self.act(self.tap)


def watch_event(event: Any, command: Command) -> None:
    """A non-blocking copy's event waits in its destructor. Do that wait first, where it is seen."""
    setattr(event, _WATCH, _Watch(partial(_hidden_wait, command)))


def _hidden_wait(command: Command, tap: Tap) -> None:
    event = command.event
    if event is not None and not progress.has_ended(command):
        call = tap.call("clWaitForEvents", Op.WAIT, Phase.SYNC)
        call.flags, call.awaits = Flag.HIDDEN, (command,)
        with suppress(cl.Error):  # the destructor's own wait reports it
            tap.make(call, raw.wait, event)
        call.thread.cost_ns += call.end - call.start  # no hook is charged for this call


def _dropped(buffer: int, size: int, tap: Tap) -> None:
    call = tap.call("clReleaseMemObject", Op.FREE, Phase.RELEASE)
    call.subject, call.bytes = buffer, size
    call.start = call.end = now()
    tap.write(call)


def _plain(
    name: str, op: Op, phase: Phase, parameters: str = "", describe: Describe | None = None
) -> Hook:
    names = tuple(parameters.split())

    def hook(tap: Tap, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> Any:
        call = tap.call(name, op, phase)
        result = tap.make(call, function, *args, **kwargs)
        if describe:
            given = {**named(names, args, kwargs), "result": result}
            tap.describe(call, describe, tap, call, given)
        return result

    return hook


def _new_queue(tap: Tap, call: Call, given: Arguments) -> None:
    call.queue = tap.new_lane(given["self"]).info


def _new_memory(tap: Tap, call: Call, given: Arguments) -> None:
    made = given["result"] or given.get("self")
    if not isinstance(made, cl.MemoryObject | cl.SVMAllocation):  # allocators skip empty buffers
        return
    call.subject, call.bytes = tap.buffer_id(made, new=True), made.size
    setattr(made, _WATCH, _Watch(partial(_dropped, call.subject, call.bytes)))
    if isinstance(made, cl.SVMAllocation):
        return
    if made.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT) is not None:
        call.flags = Flag.ALIAS
    elif made.flags & cl.mem_flags.COPY_HOST_PTR:
        call.flags, call.phase = Flag.HOST_DATA, Phase.UPLOAD
        memory.describe_host(call, given["hostbuf"], settled=True)


def _new_image(tap: Tap, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> None:
    """Both forms of this private call end with the host memory."""
    call = tap.call("clCreateImage", Op.ALLOCATE, Phase.ALLOCATE)
    tap.make(call, function, *args, **kwargs)
    given = {"self": args[0], "hostbuf": args[-1], "result": None, **kwargs}
    tap.describe(call, _new_memory, tap, call, given)


def _released(tap: Tap, call: Call, given: Arguments) -> None:
    watch = given["self"].__dict__.pop(_WATCH, None)
    if watch and watch.tap is tap:
        call.subject, call.bytes = watch.act.args
        watch.tap = None


def _pool(name: str) -> Hook:
    """A pool calls the driver only when it has no free block of the right size."""

    def hook(tap: Tap, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> Any:
        pool, call = args[0], tap.call(name, Op.ALLOCATE, Phase.ALLOCATE)
        before, call.start = pool.managed_bytes, now()
        block = function(*args, **kwargs)
        call.end = now()
        if pool.managed_bytes > before:
            call.subject, call.bytes = tap.buffer_id(block, new=True), pool.managed_bytes - before
            tap.write(call)
        return block

    return hook


def _new_program(tap: Tap, call: Call, given: Arguments) -> None:
    if "binaries" in given:
        call.name = "clCreateProgramWithBinary"
        tap.digests[given["self"].int_ptr] = programs.digest(given["binaries"])


def _new_il_program(tap: Tap, call: Call, given: Arguments) -> None:
    tap.digests[given["result"].int_ptr] = programs.digest([given["il"]])


def _built(tap: Tap, call: Call, given: Arguments) -> None:
    options = given.get("options", b"")
    text = options if isinstance(options, str) else options.decode(errors="replace")
    call.subject = Program(programs.program_digest(tap, given["result"] or given["self"]), text)


def _linked(tap: Tap, call: Call, given: Arguments) -> None:
    parts = [programs.program_digest(tap, program) for program in given["programs"]]
    tap.digests[given["result"].int_ptr] = programs.digest(parts)
    _built(tap, call, given)


def _new_kernel(tap: Tap, call: Call, given: Arguments) -> None:
    """Its resources wait for a launch: its local memory depends on its arguments."""
    kernel = given["result"] or given["self"]
    device = kernel.context.devices[0]
    call.subject = programs.identify_kernel(tap, kernel, device, describe_device(device))


def _new_user_event(tap: Tap, call: Call, given: Arguments) -> None:
    tap.forget_event(given["self"])
    call.command = tap.command_of(given["self"])


def _signalled(tap: Tap, call: Call, given: Arguments) -> None:
    call.subject = command = tap.command_of(given["self"])
    progress.has_ended(command)


def _arguments(values_each: int | None) -> Hook:
    """pyopencl sets several arguments in one call, from a flat tuple."""

    def hook(tap: Tap, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> None:
        call = tap.call("clSetKernelArg", Op.SET_ARGUMENTS, Phase.ARGUMENTS)
        if values_each:
            call.count = len(args[1]) // values_each
        tap.make(call, function, *args, **kwargs)

    return hook


def _flush(tap: Tap, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> None:
    call = tap.call("clFlush", Op.FLUSH, Phase.LAUNCH)
    tap.lane(args[0], call)
    tap.make(call, function, *args, **kwargs)


def _finish(tap: Tap, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> None:
    call = tap.call("clFinish", Op.FINISH, Phase.SYNC)
    shadow = tap.lane(args[0], call).shadow

    def finish_both() -> None:
        # The twin comes first, as the user's queue waits for it. It can also hold a command
        # that another thread has not fenced yet.
        if shadow:
            raw.finish(shadow.twin)
        function(*args, **kwargs)

    tap.make(call, finish_both)
    progress.harvest()


def _wait_for(tap: Tap, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> None:
    call = tap.call("clWaitForEvents", Op.WAIT, Phase.SYNC)
    if args and hasattr(args[0], "__len__"):
        call.awaits = tap.commands_of(args[0])
    else:
        call.awaits = tap.commands_of(args)
    tap.make(call, function, *args, **kwargs)
    progress.harvest()


def _allocates(name: str, parameters: str = "self") -> Hook:
    return _plain(name, Op.ALLOCATE, Phase.ALLOCATE, parameters, _new_memory)


def _frees(name: str) -> Hook:
    return _plain(name, Op.FREE, Phase.RELEASE, "self", _released)


def _compiles(name: str, op: Op, parameters: str = "", describe: Describe | None = None) -> Hook:
    return _plain(name, op, Phase.COMPILE, parameters, describe)


HOOKS: dict[str, Hook] = {
    "Context.__init__": _plain("clCreateContext", Op.INIT, Phase.INIT),
    "CommandQueue.__init__": _plain(
        "clCreateCommandQueue", Op.INIT, Phase.INIT, "self", _new_queue
    ),
    "CommandQueue.flush": _flush,
    "CommandQueue.finish": _finish,
    "Event.wait": _wait_for,
    "wait_for_events": _wait_for,
    "UserEvent.__init__": _plain(
        "clCreateUserEvent", Op.OTHER, Phase.LAUNCH, "self", _new_user_event
    ),
    "UserEvent.set_status": _plain(
        "clSetUserEventStatus", Op.SIGNAL, Phase.LAUNCH, "self", _signalled
    ),
    "Buffer.__init__": _allocates("clCreateBuffer", "self context flags size hostbuf"),
    "Buffer.get_sub_region": _allocates("clCreateSubBuffer"),
    "Buffer.__getitem__": _allocates("clCreateSubBuffer"),
    "Image._custom_init": _new_image,
    "Pipe.__init__": _allocates("clCreatePipe"),
    "SVMAllocation.__init__": _allocates("clSVMAlloc"),
    "AllocatorBase.__call__": _allocates("clCreateBuffer"),
    "SVMAllocator.__call__": _allocates("clSVMAlloc"),
    "MemoryPool.allocate": _pool("clCreateBuffer"),
    "MemoryPool.__call__": _pool("clCreateBuffer"),
    "SVMPool.__call__": _pool("clSVMAlloc"),
    "MemoryObject.release": _frees("clReleaseMemObject"),
    "SVMAllocation.release": _frees("clSVMFree"),
    "SVMAllocation.enqueue_release": _frees("clEnqueueSVMFree"),
    "_Program.__init__": _compiles(
        "clCreateProgramWithSource", Op.CREATE_PROGRAM, "self context src binaries", _new_program
    ),
    "_create_program_with_il": _compiles(
        "clCreateProgramWithIL", Op.CREATE_PROGRAM, "context il", _new_il_program
    ),
    "_Program._build": _compiles("clBuildProgram", Op.BUILD, "self options", _built),
    "_Program.compile": _compiles("clCompileProgram", Op.BUILD, "self options", _built),
    "_Program.link": _compiles("clLinkProgram", Op.BUILD, "context programs options", _linked),
    "_Program.all_kernels": _compiles("clCreateKernelsInProgram", Op.CREATE_KERNEL),
    "Kernel.__init__": _compiles("clCreateKernel", Op.CREATE_KERNEL, "self", _new_kernel),
    "Kernel.clone": _compiles("clCloneKernel", Op.CREATE_KERNEL, "self", _new_kernel),
    "Kernel.set_arg": _arguments(None),
    "Kernel._set_arg_null": _arguments(None),
    "Kernel._set_arg_buf": _arguments(None),
    "Kernel._set_arg_svm": _arguments(None),
    "Kernel._set_arg_multi": _arguments(2),
    "Kernel._set_arg_buf_multi": _arguments(2),
    "Kernel._set_arg_buf_pack_multi": _arguments(3),
}
