"""Hand-made recordings, for tests that want exact answers. Times are ns, spans are (start, end).

    b = Builder()
    q = b.queue()
    x = b.allocate((0, 5), bytes=64)
    b.upload(q, (5, 20), run=(8, 18), bytes=64, buffer=x, blocking=True, line=2)
    k = b.launch(q, (20, 30), run=(40, 140), name="square", line=3)
    b.wait([k], (30, 150), line=4)
    trace = analysis_of(b.recording(wall=160))

Add calls in order of their start. Methods that enqueue return the command's row, `allocate`
returns the buffer's id, and the rest return the call's row. All take `line`, `file`, and any
column of `Calls` (`thread`, `flags`, `error`, `host_address`...). `run=None` is an untimed command.
Samples and polls go in any order: `b.waiting((0, 9 * MS), 5, "Thread.join", thread=0)`.
"""

from dataclasses import replace
from operator import itemgetter

from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import (
    MISSING,
    Activity,
    Awaits,
    Calls,
    Commands,
    Depends,
    Device,
    Flag,
    Function,
    Kernel,
    Op,
    Phase,
    Polls,
    Process,
    Program,
    Queue,
    Recording,
    Regions,
    Role,
    Run,
    Samples,
    Shapes,
    Site,
    Stacks,
    State,
    TraceData,
)

US = 1_000
MS = 1_000_000
CELL = "In[1]"
GPU = Device("Test GPU", kind="gpu", compute_units=4, discrete=True)


def analysis_of(*recordings, **fields):
    """The trace of these recordings as measured runs; `fields` are `TraceData`'s."""
    return TraceAnalysis(TraceData(tuple(Run(recording) for recording in recordings), **fields))


def _position(items, item):
    if item not in items:
        items.append(item)
    return items.index(item)


class Builder:
    def __init__(self, device=GPU):
        self.devices = [device]
        self.calls, self.commands, self.depends, self.awaits, self.regions = [], [], [], [], []
        self.names, self.sites, self.queues, self.shapes = [], [], [], []
        self.programs, self.kernels = [], []
        self.functions, self.stacks, self.samples, self.polls = [], [], [], []
        self.buffers = 0

    def device(self, runtime="opencl"):
        self.devices.append(replace(GPU, name=f"GPU {len(self.devices)}", runtime=runtime))
        return len(self.devices) - 1

    def queue(self, in_order=True, device=0):
        self.queues.append(Queue(device, in_order))
        return len(self.queues) - 1

    def program(self, source="source", options=""):
        return _position(self.programs, Program(source, options))

    def kernel(self, name="k", source="source", **limits):
        return _position(self.kernels, Kernel(name, self.program(source), 0, **limits))

    def call(self, name, op, phase, span, *, line=1, file=CELL, **columns):
        """Any call; `line=None` gives it no site."""
        assert not self.calls or self.calls[-1]["start"] <= span[0], "calls go in order"
        row = {"start": span[0], "end": span[1], "op": op, "phase": phase, **columns}
        self.calls.append(
            {**row, "name": _position(self.names, name), "site": self._site(file, line)}
        )
        return len(self.calls) - 1

    def init(self, span, **call):
        return self.call("clCreateContext", Op.INIT, Phase.INIT, span, **call)

    def build(self, span, source="source", options="", **call):
        program = self.program(source, options)
        return self.call("clBuildProgram", Op.BUILD, Phase.COMPILE, span, subject=program, **call)

    def create_kernel(self, span, name="k", source="source", **call):
        call["subject"] = self.kernel(name, source)
        return self.call("clCreateKernel", Op.CREATE_KERNEL, Phase.COMPILE, span, **call)

    def arguments(self, span, **call):
        return self.call("clSetKernelArg", Op.SET_ARGUMENTS, Phase.ARGUMENTS, span, **call)

    def allocate(self, span, bytes, *, host_data=False, flags=0, **call):
        phase, flags = (
            (Phase.UPLOAD, flags | Flag.HOST_DATA) if host_data else (Phase.ALLOCATE, flags)
        )
        call.update(bytes=bytes, subject=self.buffers, flags=flags)
        self.call("clCreateBuffer", Op.ALLOCATE, phase, span, **call)
        self.buffers += 1
        return self.buffers - 1

    def free(self, buffer, span, **call):
        return self.call("clReleaseMemObject", Op.FREE, Phase.RELEASE, span, subject=buffer, **call)

    def launch(self, queue, call, run=None, *, name="k", kernel=None, size=(64,), local=(), **more):
        """`kernel` comes from `self.kernel`, for one with a source or limits of its own."""
        kernel = self.kernel(name) if kernel is None else kernel
        shape = dict(zip(("global_x", "global_y", "global_z"), size, strict=False))
        shape.update(zip(("local_x", "local_y", "local_z"), local, strict=False))
        command = {
            "name": _position(self.names, self.kernels[kernel].name),
            "phase": Phase.KERNEL,
            "kernel": kernel,
            "shape": _position(self.shapes, shape),
        }
        return self._enqueue(
            "clEnqueueNDRangeKernel", Phase.LAUNCH, queue, call, run, command, **more
        )

    def upload(self, queue, call, run=None, **more):
        return self.transfer("clEnqueueWriteBuffer", Phase.UPLOAD, queue, call, run, **more)

    def download(self, queue, call, run=None, **more):
        return self.transfer("clEnqueueReadBuffer", Phase.DOWNLOAD, queue, call, run, **more)

    def copy(self, queue, call, run=None, **more):
        return self.transfer("clEnqueueCopyBuffer", Phase.COPY, queue, call, run, **more)

    def transfer(
        self, name, phase, queue, call, run, *, bytes=64, buffer=MISSING, blocking=False, **more
    ):
        more["flags"] = more.get("flags", 0) | (Flag.BLOCKING if blocking else 0)
        command = {"phase": phase, "bytes": bytes, "buffer": buffer}
        return self._enqueue(name, phase, queue, call, run, command, bytes=bytes, **more)

    def marker(self, queue, call, run=None, **more):
        command = {"role": Role.MARKER}
        return self._enqueue("clEnqueueMarker", Phase.LAUNCH, queue, call, run, command, **more)

    def barrier(self, queue, call, run=None, **more):
        command = {"role": Role.BARRIER}
        return self._enqueue("clEnqueueBarrier", Phase.LAUNCH, queue, call, run, command, **more)

    def command(self, queue, phase, run=None, *, call=MISSING, name="k", after=()):
        """One more command of a call, or one whose call was not seen."""
        made = {"call": call, "queue": queue, "phase": phase, "name": _position(self.names, name)}
        made.update({"kernel": self.kernel(name)} if phase == Phase.KERNEL else {"bytes": 64})
        self.commands.append({**made, **dict(zip(("start", "end"), run or (), strict=False))})
        self.depends += [{"command": len(self.commands) - 1, "on": on} for on in after]
        return len(self.commands) - 1

    def cut(self, span):
        """What a recorder books once it has reached `max_calls`."""
        return self.call("not recorded", Op.OTHER, Phase.OTHER, span, line=None)

    def earlier(self, queue, end):
        """Work from before the recording; add it before the queue's other commands."""
        self.commands.append({"role": Role.EARLIER, "queue": queue, "start": 0, "end": end})
        return len(self.commands) - 1

    def user_event(self, span, **call):
        row = self.call("clCreateUserEvent", Op.OTHER, Phase.OTHER, span, **call)
        self.commands.append({"role": Role.USER_EVENT, "call": row})
        return len(self.commands) - 1

    def signal(self, event, span, **call):
        return self.call(
            "clSetUserEventStatus", Op.SIGNAL, Phase.OTHER, span, subject=event, **call
        )

    def callback(self, command, span, **call):
        return self.call(
            "clSetEventCallback", Op.CALLBACK, Phase.LAUNCH, span, subject=command, **call
        )

    def flush(self, queue, span, **call):
        return self.call("clFlush", Op.FLUSH, Phase.LAUNCH, span, queue=queue, **call)

    def finish(self, queue, span, **call):
        return self.call("clFinish", Op.FINISH, Phase.SYNC, span, queue=queue, **call)

    def synchronize(self, span, **call):
        """A wait for all on `device`, or on every device."""
        return self.call("synchronize", Op.FINISH, Phase.SYNC, span, **call)

    def wait(self, commands, span, **call):
        row = self.call("clWaitForEvents", Op.WAIT, Phase.SYNC, span, **call)
        self.awaits += [{"call": row, "command": command} for command in commands]
        return row

    def region(self, name, span, *, line=1, file=CELL, **columns):
        row = {"start": span[0], "end": span[1], "site": self._site(file, line), **columns}
        self.regions.append({**row, "name": _position(self.names, name)})
        return len(self.regions) - 1

    def stack(self, *frames, file=CELL):
        """Outermost first. A frame is a line, `(function, line)`, or a library's function."""
        row = MISSING
        for frame in frames:
            name, line = ("<module>", frame) if isinstance(frame, int) else (frame, None)
            if isinstance(frame, tuple):
                name, line = frame
            function = Function(name, file) if line else Function(name, package="library")
            frame_row = {"caller": row, "function": _position(self.functions, function)}
            row = _position(self.stacks, {**frame_row, "site": self._site(file, line)})
        return row

    def sample(self, span, *frames, **columns):
        """A stretch that was sampled each millisecond, on a core unless `running` says less."""
        ns = span[1] - span[0]
        row = {"start": span[0], "end": span[1], "stack": self.stack(*frames)}
        self.samples.append({**row, "count": ns // MS or 1, "running": ns, "ready": 0, **columns})

    def sleeping(self, span, *frames, **columns):
        self.sample(span, *frames, running=0, **columns)

    def waiting(self, span, *frames, **columns):
        """Blocked on a lock, a join, an event loop or a child."""
        self.sleeping(span, *frames, activity=Activity.WAITING, **columns)

    def poll(self, command, span, *frames, count=1000, **columns):
        row = {"start": span[0], "end": span[1], "stack": self.stack(*frames)}
        self.polls.append({**row, "command": command, "count": count, **columns})

    def recording(self, wall=None, **fields):
        """`wall` defaults to the end of the last call; `fields` are `Recording`'s."""
        rows = self.calls + self.samples + self.polls + self.regions
        threads = 1 + max((row.get("thread", 0) for row in rows), default=0)
        processes = 1 + max((call.get("process", 0) for call in self.calls), default=0)
        made = {
            "processes": (Process(),) * processes,
            "wall_ns": max(call["end"] for call in self.calls) if wall is None else wall,
            "calls": Calls.from_rows(self.calls),
            "commands": Commands.from_rows(self.commands),
            "depends": Depends.from_rows(self.depends),
            "awaits": Awaits.from_rows(self.awaits),
            "shapes": Shapes.from_rows(self.shapes),
            "regions": Regions.from_rows(self.regions),
            "stacks": Stacks.from_rows(self.stacks),
            "samples": Samples.from_rows(sorted(self.samples, key=itemgetter("start"))),
            "polls": Polls.from_rows(sorted(self.polls, key=itemgetter("start"))),
            "threads": ("main", *(f"worker {i}" for i in range(1, threads))),
        }
        for name in ("names", "sites", "devices", "queues", "programs", "kernels", "functions"):
            made[name] = tuple(getattr(self, name))
        return Recording(**{**made, **fields})

    def _site(self, file, line):
        return MISSING if line is None else _position(self.sites, Site(file, line))

    def _enqueue(self, name, phase, queue, span, run, command, *, after=(), state=None, **call):
        """`after` is the wait list."""
        row = self.call(name, Op.ENQUEUE, phase, span, queue=queue, **call)
        stamps = {}
        if run is not None:
            stamps = {"queued": span[0], "submit": min(span[1], run[0])}
            stamps.update(start=run[0], end=run[1])
        made = {"call": row, "name": self.calls[row]["name"], "phase": phase, "queue": queue}
        self.commands.append({**made, **stamps, "state": state or State.COMPLETE, **command})
        self.depends += [{"command": len(self.commands) - 1, "on": on} for on in after]
        return len(self.commands) - 1
