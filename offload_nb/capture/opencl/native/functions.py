"""What each function that the extension records means in the model."""

from typing import NamedTuple

import numpy as np

from offload_nb.capture.opencl.native import _hooks
from offload_nb.model import Op, Phase, Role, events


class Meaning(NamedTuple):
    op: Op
    phase: Phase  # of the call
    role: Role = Role.WORK  # of its command, if it makes one


# The first entry with a prefix of the function's name is the one that applies.
_MEANINGS = {
    "clGetPlatformIDs clGetDeviceIDs": Meaning(Op.OTHER, Phase.INIT),
    "clCreateContext clCreateCommandQueue": Meaning(Op.INIT, Phase.INIT),
    "clCreateProgram": Meaning(Op.CREATE_PROGRAM, Phase.COMPILE),
    "clBuild clCompile clLink": Meaning(Op.BUILD, Phase.COMPILE),
    "clCreateKernel clCloneKernel": Meaning(Op.CREATE_KERNEL, Phase.COMPILE),
    "clSetKernel": Meaning(Op.SET_ARGUMENTS, Phase.ARGUMENTS),
    "clCreateUserEvent": Meaning(Op.OTHER, Phase.LAUNCH),
    "clSetUserEventStatus": Meaning(Op.SIGNAL, Phase.LAUNCH),
    "clSetEventCallback": Meaning(Op.CALLBACK, Phase.LAUNCH),
    "clCreate clSVMAlloc": Meaning(Op.ALLOCATE, Phase.ALLOCATE),
    "clReleaseMemObject clSVMFree clEnqueueSVMFree": Meaning(Op.FREE, Phase.RELEASE),
    "clRelease": Meaning(Op.RELEASE, Phase.RELEASE),
    "clFlush": Meaning(Op.FLUSH, Phase.LAUNCH),
    "clFinish": Meaning(Op.FINISH, Phase.SYNC),
    "clWaitForEvents final": Meaning(Op.WAIT, Phase.SYNC),
    "clEnqueueNDRange clEnqueueTask clEnqueueNative": Meaning(Op.ENQUEUE, Phase.LAUNCH),
    "clEnqueueMarker": Meaning(Op.ENQUEUE, Phase.LAUNCH, Role.MARKER),
    "clEnqueueBarrier clEnqueueWait": Meaning(Op.ENQUEUE, Phase.LAUNCH, Role.BARRIER),
    "clEnqueueWrite": Meaning(Op.ENQUEUE, Phase.UPLOAD),
    "clEnqueueRead": Meaning(Op.ENQUEUE, Phase.DOWNLOAD),
    "clEnqueue": Meaning(Op.ENQUEUE, Phase.COPY),
    "fence trace read": Meaning(Op.OTHER, Phase.PROFILER),
}


def _meaning(name: str) -> Meaning:
    matches = (m for prefixes, m in _MEANINGS.items() if name.startswith(tuple(prefixes.split())))
    return next(matches, Meaning(Op.OTHER, Phase.OTHER))


# These are all indexed by a call's `function`. The last is not the extension's.
NAMES = (*_hooks.function_names(), events.NOT_RECORDED)
OPS, PHASES, ROLES = np.array([_meaning(name) for name in NAMES], np.int8).T.copy()

NOT_RECORDED = NAMES.index(events.NOT_RECORDED)
FINAL_WAIT = NAMES.index("final wait")
READ_TIMESTAMPS = NAMES.index("read timestamps")
SVM_COPY = NAMES.index("clEnqueueSVMMemcpy")
