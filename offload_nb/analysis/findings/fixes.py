"""What to do about each finding, in the terms of the runtime that it was found in."""

import numpy as np

from offload_nb.analysis.findings.cuda_fixes import cuda_fix
from offload_nb.analysis.findings.finding import Finding
from offload_nb.analysis.findings.rows import call_devices
from offload_nb.analysis.runtimes import runtimes
from offload_nb.model import MISSING, Recording
from offload_nb.model.columns import look_up

_ANY = None  # the wording for a runtime that has none of its own
_OPENCL_C = "opencl from C"  # or from C++; "opencl" is pyopencl

FIXES: dict[str, dict[str | None, str]] = {
    "rebuilt-program": {
        _ANY: "Build the program once, and keep it.",
        "opencl": "Call cl.Program(context, source).build() once, and keep the program.",
        _OPENCL_C: "Call clBuildProgram once, and keep the cl_program.",
    },
    "rebuilt-program in a new context": {
        _ANY: "The context is made anew each time too, and a program works only in its own. Make "
        "the context and its queue once, and keep them with the program, or the library's plan.",
    },
    "rebuilt-program in a library": {
        _ANY: "Make the plan, kernel or other object that does this once, and use it again.",
    },
    "recreated-kernel in a library": {
        _ANY: "Make the plan or other object that does this once, and use it again. If you already "
        "do, only the library can keep its kernel.",
    },
    "recreated-kernel": {
        _ANY: "Make the kernel object once, before the loop, and launch that.",
        "opencl": "Every program.name makes one: call cl.Kernel(program, name) once, before the "
        "loop, and launch that.",
        _OPENCL_C: "Call clCreateKernel once, before the loop, and keep the cl_kernel: only its "
        "arguments need to be set again.",
    },
    "first-launch": {
        _ANY: "To time the steady state, launch it once beforehand with the same buffers and "
        "local size, or add -w 1. The program still pays this once.",
        _OPENCL_C: "To time the steady state, call clEnqueueNDRangeKernel and clFinish once "
        "beforehand, with the same buffers and local size. The program still pays this "
        "once.",
    },
    "compilation": {
        _ANY: "This is warm-up: to time the steady state, run the code once beforehand, or add "
        "-w 1. The program still pays this once.",
    },
    "compilation again": {
        _ANY: "This was not the first run, so something is compiled anew each time. Define the "
        "compiled function once, outside this code, and keep its inputs' shapes and types.",
    },
    "allocation-in-loop": {
        _ANY: "Allocate once, before the loop, or take the buffers from a memory pool.",
        "opencl": "Allocate once, before the loop, or give your arrays a pool: "
        "allocator=cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue)).",
        _OPENCL_C: "Call clCreateBuffer once, before the loop, and clReleaseMemObject after it.",
    },
    "round-trip": {
        _ANY: "If the host does not change the data, pass the device's copy to the next "
        "kernel, and download only what the host needs.",
        "opencl": "If the host does not change the data, pass the device array itself to the next "
        "kernel, and call .get() only for what the host needs.",
        _OPENCL_C: "If the host does not change the data, pass the same cl_mem to the next kernel, "
        "and call clEnqueueReadBuffer only for what the host needs.",
    },
    "repeated-upload": {
        _ANY: "If the data does not change, upload it once, before the loop. If a small part "
        "does change, upload that part; if a kernel overwrites it, restore it from a "
        "copy on the device.",
        "opencl": "If the data does not change, call cl.array.to_device or cl.enqueue_copy once, "
        "before the loop. If a small part does change, upload that part; if a kernel "
        "overwrites it, restore it from a copy on the device.",
        _OPENCL_C: "If the data does not change, call clEnqueueWriteBuffer once, before the loop. "
        "If a small part does change, write that part; if a kernel overwrites it, restore "
        "it with clEnqueueCopyBuffer from a copy on the device.",
    },
    "repeated-download": {
        _ANY: "Keep the host's copy from the first download, and use that.",
        "opencl": "Keep the array from the first .get() or cl.enqueue_copy, and use that.",
        _OPENCL_C: "Keep the data from the first clEnqueueReadBuffer, and use that.",
    },
    "small-transfers": {
        _ANY: "Gather the pieces in one array, and move it with one transfer.",
        "opencl": "Gather the pieces in one NumPy array, and move it with one cl.enqueue_copy.",
        _OPENCL_C: "Gather the pieces in one array, and move it with one clEnqueueWriteBuffer or "
        "clEnqueueReadBuffer; their Rect forms move rows that lie apart.",
    },
    "slow-transfer": {
        _ANY: "Keep your data in pinned (page-locked) host memory. Pinning is slow: do it once.",
        "opencl": "Make one buffer with cl.mem_flags.ALLOC_HOST_PTR, map it with "
        "cl.enqueue_map_buffer, and keep your data in that array. Pinning is slow: do "
        "it once.",
        _OPENCL_C: "Create one buffer with CL_MEM_ALLOC_HOST_PTR, map it with clEnqueueMapBuffer, "
        "and keep your data at that pointer. Pinning is slow: do it once.",
    },
    "could-overlap": {
        _ANY: "Copy from and to pinned memory without blocking, in queues of their own, and let "
        "two or three sets of buffers take turns.",
        "opencl": "Give uploads, kernels and downloads a cl.CommandQueue each, joined by wait_for, "
        "and let two or three sets of buffers take turns. Copy from and to pinned memory with "
        "is_blocking=False, keep the events, and flush each queue.",
        _OPENCL_C: "Give uploads, kernels and downloads a queue each, joined by events, and let "
        "two or three sets of buffers take turns. Copy from and to pinned memory with CL_FALSE, "
        "and clFlush each queue.",
    },
    "untyped-scalars": {
        _ANY: "Declare the types once, as in kernel.set_scalar_arg_dtypes([None, np.int32]), with "
        "None for each buffer.",
    },
    "tiny-kernels": {
        _ANY: "Do more in each launch: cover all the data at once, move the loop into the "
        "kernel, or fuse steps.",
        "opencl": "Do more in each launch: cover all the data with one global size, move the loop "
        "into the kernel, or fuse steps with ElementwiseKernel.",
        _OPENCL_C: "Do more in each clEnqueueNDRangeKernel: cover all the data with one global "
        "size, move the loop into the kernel, or fuse kernels.",
    },
    "wait-in-loop": {
        _ANY: "A queue keeps its order by itself: unless you are timing each launch, move the "
        "wait to after the loop.",
        "opencl": "A queue keeps its order by itself: unless you are timing each launch, move "
        "queue.finish() or event.wait() to after the loop.",
        _OPENCL_C: "An in-order queue keeps its order by itself: unless you are timing each "
        "launch, move clFinish or clWaitForEvents to after the loop.",
    },
    "readback-in-loop": {
        _ANY: "Read only every so many steps, or collect the values on the device and read them "
        "after the loop. If the next kernel needs the value, let it read the device's copy.",
    },
    "hidden-wait": {
        _ANY: "Keep the copy's event, and wait for it only when you need the host memory again.",
        "opencl": "pyopencl waits for such a copy when its event is dropped. Keep the event, as "
        "in events.append(cl.enqueue_copy(..., is_blocking=False)), and wait for it "
        "only when you need the host array again.",
    },
    "poor-group-size": {
        _ANY: "Pass a local size such as 128 or 256. If that does not divide the global size, "
        "round the global size up, and let the kernel return beyond the end.",
    },
    "poor-group-size unstated": {
        _ANY: "Round the global size up to a multiple of 256, and let the kernel return beyond the "
        "end.",
    },
    "imbalance": {
        _ANY: "Use smaller groups, put the costly ones first, or deal the costly items out "
        "across groups.",
    },
    "too-few-groups": {
        _ANY: "Pass a smaller local size, or split the work over more work-items, until each "
        "unit has several groups. The saving assumes that the work divides evenly.",
    },
    "memory-growth": {
        _ANY: "If a list or a cache keeps each step's buffer by mistake, let go of it, or keep a "
        "copy on the host: a longer run will fill the device.",
    },
    "unfinished-work": {
        _ANY: "Wait for the device before you stop a timer of your own.",
        "opencl": "Call queue.finish() before you stop a timer of your own.",
        _OPENCL_C: "Call clFinish before you stop a timer of your own.",
    },
    "unfinished-work of another thread": {
        _ANY: "If that work belongs to this code, wait for its thread; if not, measure while "
        "that thread is idle.",
    },
    "earlier-work": {
        _ANY: "Wait for the device at the end of the earlier cell, so that it pays for its "
        "own work.",
        "opencl": "Call queue.finish() at the end of the earlier cell, so that it pays for its "
        "own work.",
    },
}


def fix_for(recording: Recording, rule: str, finding: Finding) -> str:
    key = f"{rule} {finding.case}".rstrip()
    wordings = FIXES[key]
    runtime = _runtime(recording, finding)
    if runtime == "opencl" and _is_from_compiled_code(recording, finding):
        runtime = _OPENCL_C
    own = cuda_fix(recording, key, finding) if runtime == "cuda" else None
    fix = own or wordings.get(runtime, wordings[_ANY])
    return f"{fix} {finding.caveat}".rstrip()


def _is_from_compiled_code(recording: Recording, finding: Finding) -> bool:
    calls = np.append(finding.calls, recording.commands.call[finding.commands])
    processes = np.unique(recording.calls.process[calls[calls != MISSING]])
    return bool(len(processes)) and all(recording.processes[row].compiled for row in processes)


def _runtime(recording: Recording, finding: Finding) -> str | None:
    """That of the devices behind the finding, unless they have several or it cannot be told."""
    names = runtimes(recording)
    if len(names) > 1:
        devices = look_up(recording.queue_device, recording.commands.queue[finding.commands])
        if not len(devices):
            devices = call_devices(recording, finding.calls)
        names = list({recording.devices[i].runtime for i in np.unique(devices) if i != MISSING})
    return names[0] if len(names) == 1 else _ANY
