"""The hooks of calls that make no command: creating, building, setting arguments and waiting."""

import itertools
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from offload_nb.capture.opencl.portable import arguments, memory, programs, progress, raw
from offload_nb.capture.opencl.portable.hook_state import Arguments, Hook, HookState, named
from offload_nb.capture.opencl.portable.journal import Call, Command, this_thread
from offload_nb.capture.opencl.portable.queues import describe_device
from offload_nb.capture.opencl.portable.raw import cl
from offload_nb.capture.recorder import now
from offload_nb.model import Flag, Op, Phase, Program

Function = Callable[..., Any]
Describe = Callable[[HookState, Call, Arguments], None]
"""Completes a call that succeeded, from its arguments and, under "result", what it returned."""

_WATCH = "_offload_nb_watch"


class _Watch:
    """Kept in an object's `__dict__`, it acts just before that object's C++ destructor does."""

    __slots__ = ("act", "state")

    def __init__(self, act: Callable[[HookState], None]) -> None:
        self.act, self.state = act, HookState.current

    def __del__(self) -> None:
        if self.state is not None and self.state.journals:
            self.act(self.state)


def watch_event(event: Any, command: Command) -> None:
    """A non-blocking copy's event waits in its destructor. Do that wait first, where it is seen."""
    setattr(event, _WATCH, _Watch(partial(_hidden_wait, command)))


def _hidden_wait(command: Command, state: HookState) -> None:
    event = command.event
    if event is not None and not progress.has_ended(command):
        call = state.call("clWaitForEvents", Op.WAIT, Phase.SYNC)
        call.flags, call.awaits = Flag.HIDDEN, (command,)
        with suppress(cl.Error):  # the destructor's own wait reports it
            state.make(call, raw.wait, event)
        call.thread.cost_ns += call.end - call.start  # no hook is charged for this call


def _dropped(buffer: int, size: int, state: HookState) -> None:
    call = state.call("clReleaseMemObject", Op.FREE, Phase.RELEASE)
    call.subject, call.bytes = buffer, size
    call.start = call.end = now()
    state.write(call)


def _plain(
    name: str, op: Op, phase: Phase, parameters: str = "", describe: Describe | None = None
) -> Hook:
    names = tuple(parameters.split())

    def hook(state: HookState, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> Any:
        call = state.call(name, op, phase)
        result = state.make(call, function, *args, **kwargs)
        if describe:
            given = {**named(names, args, kwargs), "result": result}
            state.describe(call, describe, state, call, given)
        return result

    return hook


def _new_queue(state: HookState, call: Call, given: Arguments) -> None:
    call.queue = state.track_new(given["self"]).info


def _new_memory(state: HookState, call: Call, given: Arguments) -> None:
    made = given["result"] or given.get("self")
    if not isinstance(made, cl.MemoryObject | cl.SVMAllocation):  # allocators skip empty buffers
        return
    call.subject, call.bytes = state.buffer_id(made, new=True), made.size
    setattr(made, _WATCH, _Watch(partial(_dropped, call.subject, call.bytes)))
    if isinstance(made, cl.SVMAllocation):
        return
    if made.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT) is not None:
        call.flags = Flag.ALIAS
    elif made.flags & cl.mem_flags.COPY_HOST_PTR:
        call.flags, call.phase = Flag.HOST_DATA, Phase.UPLOAD
        memory.describe_host(call, given["hostbuf"], settled=True)


def _new_image(
    state: HookState, function: Function, args: tuple[Any, ...], kwargs: Arguments
) -> None:
    """Both forms of this private call end with the host memory."""
    call = state.call("clCreateImage", Op.ALLOCATE, Phase.ALLOCATE)
    state.make(call, function, *args, **kwargs)
    given = {"self": args[0], "hostbuf": args[-1], "result": None, **kwargs}
    state.describe(call, _new_memory, state, call, given)


def _released(state: HookState, call: Call, given: Arguments) -> None:
    watch = given["self"].__dict__.pop(_WATCH, None)
    if watch and watch.state is state:
        call.subject, call.bytes = watch.act.args
        watch.state = None


def _pool(name: str) -> Hook:
    """A pool calls the driver only when it has no free block of the right size."""

    def hook(state: HookState, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> Any:
        pool, call = args[0], state.call(name, Op.ALLOCATE, Phase.ALLOCATE)
        before, call.start = pool.managed_bytes, now()
        block = function(*args, **kwargs)
        call.end = now()
        if pool.managed_bytes > before:
            call.subject, call.bytes = state.buffer_id(block, new=True), pool.managed_bytes - before
            state.write(call)
        return block

    return hook


def _new_program(state: HookState, call: Call, given: Arguments) -> None:
    if "binaries" in given:
        call.name = "clCreateProgramWithBinary"
        state.digests[given["self"].int_ptr] = programs.digest(given["binaries"])


def _new_il_program(state: HookState, call: Call, given: Arguments) -> None:
    state.digests[given["result"].int_ptr] = programs.digest([given["il"]])


def _built(state: HookState, call: Call, given: Arguments) -> None:
    options = given.get("options", b"")
    text = options if isinstance(options, str) else options.decode(errors="replace")
    call.subject = Program(programs.program_digest(state, given["result"] or given["self"]), text)


def _linked(state: HookState, call: Call, given: Arguments) -> None:
    parts = [programs.program_digest(state, program) for program in given["programs"]]
    state.digests[given["result"].int_ptr] = programs.digest(parts)
    _built(state, call, given)


def _new_kernel(state: HookState, call: Call, given: Arguments) -> None:
    """Its resources wait for a launch: its local memory depends on its arguments."""
    kernel = given["result"] or given["self"]
    try:
        device = kernel.context.devices[0]
    except cl.Error:  # Intel's CPU runtime rejects a context that was dropped
        return
    call.subject = programs.identify_kernel(state, kernel, device, describe_device(device))


def _new_user_event(state: HookState, call: Call, given: Arguments) -> None:
    state.forget_event(given["self"])
    call.command = state.command_of(given["self"])


def _signalled(state: HookState, call: Call, given: Arguments) -> None:
    call.subject = command = state.command_of(given["self"])
    progress.has_ended(command)


def _called_back(state: HookState, call: Call, given: Arguments) -> None:
    if given["status"] == cl.command_execution_status.COMPLETE:
        call.subject = state.command_of(given["self"])


def _arguments(values_each: int | None, *, finds_types: bool = False) -> Hook:
    """pyopencl sets several arguments in one call, from a flat tuple."""

    def hook(
        state: HookState, function: Function, args: tuple[Any, ...], kwargs: Arguments
    ) -> None:
        call = state.call("clSetKernelArg", Op.SET_ARGUMENTS, Phase.ARGUMENTS)
        if values_each:
            call.count = len(args[1]) // values_each
        state.make(call, function, *args, **kwargs)
        kernel, *flat = *args, *kwargs.values()
        flat, step = (flat[0], values_each) if values_each else (flat, 2)
        if finds_types and any(isinstance(value, np.generic) for value in flat):
            call.flags |= Flag.UNTYPED
        given = itertools.zip_longest(flat[::step], flat[step - 1 :: step])
        state.describe(call, arguments.note, state, kernel, given)

    return hook


def _flush(state: HookState, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> None:
    call = state.call("clFlush", Op.FLUSH, Phase.LAUNCH)
    state.track(args[0], call)
    state.make(call, function, *args, **kwargs)


def _finish(state: HookState, function: Function, args: tuple[Any, ...], kwargs: Arguments) -> None:
    call = state.call("clFinish", Op.FINISH, Phase.SYNC)
    shadow = state.track(args[0], call).shadow

    def finish_both() -> None:
        # The shadow queue comes first, as the user's queue waits for it. It can also hold a command
        # that another thread has not fenced yet.
        if shadow:
            raw.finish(shadow.queue)
        function(*args, **kwargs)

    state.make(call, finish_both)
    progress.harvest()


def _wait_for(
    state: HookState, function: Function, args: tuple[Any, ...], kwargs: Arguments
) -> None:
    call = state.call("clWaitForEvents", Op.WAIT, Phase.SYNC)
    if args and hasattr(args[0], "__len__"):
        call.awaits = state.commands_of(args[0])
    else:
        call.awaits = state.commands_of(args)
    state.make(call, function, *args, **kwargs)
    progress.harvest()


def _event_info(
    state: HookState, function: Function, args: tuple[Any, ...], kwargs: Arguments
) -> Any:
    began = now()
    answer = function(*args, **kwargs)
    event, *asked = *args, *kwargs.values()
    if asked in ([], [cl.event_info.COMMAND_EXECUTION_STATUS]):
        state.poll(event, complete=answer <= cl.command_execution_status.COMPLETE)
    this_thread().cost_ns -= now() - began  # a slower loop polls less often, and ends no later
    return answer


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
    "Event.get_info": _event_info,
    "Event.command_execution_status": _event_info,
    "Event.set_callback": _plain(
        "clSetEventCallback", Op.CALLBACK, Phase.LAUNCH, "self status", _called_back
    ),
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
    "Kernel._set_arg_multi": _arguments(2, finds_types=True),
    "Kernel._set_arg_buf_multi": _arguments(2),
    "Kernel._set_arg_buf_pack_multi": _arguments(3),
}
