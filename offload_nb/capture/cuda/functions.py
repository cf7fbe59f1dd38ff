"""The CUDA functions that are recorded: what each does, and where its arguments lie."""

import re
from enum import IntEnum, auto
from typing import NamedTuple

from offload_nb.model import MISSING, Op, Phase


class Kind(IntEnum):
    INIT = 0
    LOAD = auto()  # of a module
    UNLOAD = auto()
    INSTANTIATE = auto()  # a graph
    ALLOCATE = auto()
    FREE = auto()
    FREE_ASYNC = auto()
    PIN = auto()  # allocates or registers page-locked host memory
    UNPIN = auto()
    LAUNCH = auto()
    GRAPH_LAUNCH = auto()
    COPY = auto()
    COPY_ASYNC = auto()
    FILL = auto()
    RECORD_EVENT = auto()
    STREAM_WAIT_EVENT = auto()
    SYNC_EVENT = auto()
    SYNC_STREAM = auto()
    SYNC_DEVICE = auto()
    QUERY_EVENT = auto()
    QUERY_STREAM = auto()
    BEGIN_CAPTURE = auto()
    END_CAPTURE = auto()
    COMPILE = auto()  # a framework's compiler, which is no function of CUDA's
    PROFILER = auto()  # ours
    UNKNOWN = auto()


ENQUEUES = (Kind.LAUNCH, Kind.GRAPH_LAUNCH, Kind.COPY, Kind.COPY_ASYNC, Kind.FILL)
QUERIES = (Kind.QUERY_EVENT, Kind.QUERY_STREAM)

MEANINGS: dict[Kind, tuple[Op, Phase]] = {
    Kind.INIT: (Op.INIT, Phase.INIT),
    Kind.LOAD: (Op.CREATE_PROGRAM, Phase.COMPILE),
    Kind.UNLOAD: (Op.RELEASE, Phase.RELEASE),
    Kind.INSTANTIATE: (Op.OTHER, Phase.COMPILE),
    Kind.ALLOCATE: (Op.ALLOCATE, Phase.ALLOCATE),
    Kind.FREE: (Op.FREE, Phase.RELEASE),
    Kind.FREE_ASYNC: (Op.FREE, Phase.RELEASE),
    Kind.PIN: (Op.OTHER, Phase.ALLOCATE),
    Kind.UNPIN: (Op.RELEASE, Phase.RELEASE),
    Kind.LAUNCH: (Op.ENQUEUE, Phase.LAUNCH),
    Kind.GRAPH_LAUNCH: (Op.ENQUEUE, Phase.LAUNCH),
    Kind.COPY: (Op.ENQUEUE, Phase.COPY),  # its record tells the direction
    Kind.COPY_ASYNC: (Op.ENQUEUE, Phase.COPY),
    Kind.FILL: (Op.ENQUEUE, Phase.COPY),
    Kind.RECORD_EVENT: (Op.OTHER, Phase.LAUNCH),
    Kind.STREAM_WAIT_EVENT: (Op.OTHER, Phase.LAUNCH),
    Kind.SYNC_EVENT: (Op.WAIT, Phase.SYNC),
    Kind.SYNC_STREAM: (Op.FINISH, Phase.SYNC),
    Kind.SYNC_DEVICE: (Op.FINISH, Phase.SYNC),
    Kind.QUERY_EVENT: (Op.OTHER, Phase.OTHER),  # these two become polls, not calls
    Kind.QUERY_STREAM: (Op.OTHER, Phase.OTHER),
    Kind.BEGIN_CAPTURE: (Op.OTHER, Phase.COMPILE),
    Kind.END_CAPTURE: (Op.OTHER, Phase.COMPILE),
    Kind.COMPILE: (Op.BUILD, Phase.COMPILE),
    Kind.PROFILER: (Op.OTHER, Phase.PROFILER),
    Kind.UNKNOWN: (Op.OTHER, Phase.OTHER),
}


class Arguments(NamedTuple):
    """Offsets into CUPTI's `<function>_params`. Tests compare them with NVIDIA's headers."""

    stream: int = MISSING
    config: int = MISSING  # a CUlaunchConfig, which holds the stream
    handle: int = MISSING  # an event, the memory to free, or the destination of a copy
    result: int = MISSING  # where the function stores such a handle
    source: int = MISSING
    bytes: int = MISSING
    parameters: int = MISSING  # a kernel's


_NONE = Arguments()
_COPY = Arguments(handle=0, source=8, bytes=16)
_ALLOCATION = Arguments(result=0, bytes=8)

# By name, less the suffixes for versions and for the per-thread default stream.
_DRIVER: list[tuple[str, Kind, Arguments]] = [
    ("Init|DevicePrimaryCtxRetain|CtxCreate|StreamCreate(WithPriority)?", Kind.INIT, _NONE),
    ("ModuleLoad(Data|DataEx|FatBinary)?|LibraryLoad(Data|FromFile)", Kind.LOAD, _NONE),
    ("Link(AddData|AddFile|Complete)|FuncLoad", Kind.LOAD, _NONE),
    ("ModuleGetFunction|Library(GetKernel|GetModule)", Kind.LOAD, _NONE),
    ("ModuleUnload|LibraryUnload", Kind.UNLOAD, _NONE),
    ("GraphInstantiate(WithFlags|WithParams)?|GraphExecUpdate", Kind.INSTANTIATE, _NONE),
    ("MemAlloc(Managed|Async|FromPoolAsync)?|MemCreate", Kind.ALLOCATE, _ALLOCATION),
    ("MemAllocPitch|Array(3D)?Create|MemMap|MemSetAccess", Kind.ALLOCATE, _NONE),
    ("MemFree", Kind.FREE, Arguments(handle=0)),
    ("ArrayDestroy|MemUnmap", Kind.FREE, _NONE),
    ("MemFreeAsync|MemRelease", Kind.FREE_ASYNC, Arguments(handle=0)),
    ("MemAllocHost|MemHost(Alloc|Register)", Kind.PIN, _NONE),
    ("MemFreeHost|MemHostUnregister", Kind.UNPIN, _NONE),
    ("Launch(Cooperative)?Kernel", Kind.LAUNCH, Arguments(stream=40, parameters=48)),
    ("LaunchKernelEx", Kind.LAUNCH, Arguments(config=0, parameters=16)),
    ("GraphLaunch", Kind.GRAPH_LAUNCH, Arguments(stream=8)),
    ("Memcpy(HtoD|DtoH)?", Kind.COPY, _COPY),
    ("Memcpy(HtoD|DtoH)?Async", Kind.COPY_ASYNC, _COPY._replace(stream=24)),
    ("Memcpy(DtoD|[HDA]toA|Ato[HD]|[23]D|2DUnaligned|(3D)?Peer)", Kind.COPY, _NONE),
    ("MemcpyDtoDAsync", Kind.COPY_ASYNC, Arguments(stream=24)),
    ("Memcpy(HtoA|AtoH)Async", Kind.COPY_ASYNC, Arguments(stream=32)),
    ("Memcpy([23]D|3DPeer)Async", Kind.COPY_ASYNC, Arguments(stream=8)),
    ("MemcpyPeerAsync", Kind.COPY_ASYNC, Arguments(stream=40)),
    ("MemcpyBatchAsync_v2", Kind.COPY_ASYNC, Arguments(stream=56)),
    ("MemcpyBatchAsync", Kind.COPY_ASYNC, Arguments(stream=64)),
    ("Memcpy3DBatchAsync_v2", Kind.COPY_ASYNC, Arguments(stream=24)),
    ("Memcpy3DBatchAsync", Kind.COPY_ASYNC, Arguments(stream=32)),
    (r"Memset(D2)?D\d+", Kind.FILL, _NONE),
    (r"MemsetD\d+Async", Kind.FILL, Arguments(stream=24)),
    (r"MemsetD2D\d+Async", Kind.FILL, Arguments(stream=40)),
    ("EventRecord(WithFlags)?", Kind.RECORD_EVENT, Arguments(handle=0, stream=8)),
    ("StreamWaitEvent", Kind.STREAM_WAIT_EVENT, Arguments(stream=0, handle=8)),
    ("EventSynchronize", Kind.SYNC_EVENT, Arguments(handle=0)),
    ("StreamSynchronize", Kind.SYNC_STREAM, Arguments(stream=0)),
    ("CtxSynchronize", Kind.SYNC_DEVICE, _NONE),
    ("EventQuery", Kind.QUERY_EVENT, Arguments(handle=0)),
    ("StreamQuery", Kind.QUERY_STREAM, Arguments(stream=0)),
    ("StreamBeginCapture(ToGraph)?", Kind.BEGIN_CAPTURE, _NONE),
    ("StreamEndCapture", Kind.END_CAPTURE, _NONE),
]
# Without callbacks, CUPTI reports a call of the runtime in place of the driver's calls inside it.
_RUNTIME: list[tuple[str, Kind]] = [
    ("InitDevice|StreamCreate.*", Kind.INIT),
    ("GraphInstantiate.*|GraphExecUpdate", Kind.INSTANTIATE),
    ("MallocHost|Host(Alloc|Register)", Kind.PIN),
    ("FreeHost|HostUnregister", Kind.UNPIN),
    ("Malloc.*", Kind.ALLOCATE),
    ("FreeAsync", Kind.FREE_ASYNC),
    ("Free.*", Kind.FREE),
    ("Launch(Cooperative)?Kernel(ExC)?", Kind.LAUNCH),
    ("GraphLaunch", Kind.GRAPH_LAUNCH),
    ("Memcpy.*Async", Kind.COPY_ASYNC),
    ("Memcpy.*", Kind.COPY),
    ("Memset.*", Kind.FILL),
    ("EventRecord(WithFlags)?", Kind.RECORD_EVENT),
    ("StreamWaitEvent", Kind.STREAM_WAIT_EVENT),
    ("EventSynchronize", Kind.SYNC_EVENT),
    ("StreamSynchronize", Kind.SYNC_STREAM),
    ("(Device|Thread)Synchronize", Kind.SYNC_DEVICE),
    ("StreamBeginCapture(ToGraph)?", Kind.BEGIN_CAPTURE),
    ("StreamEndCapture", Kind.END_CAPTURE),
]
_ENTRIES = [(f"cu(?:{names})", kind, at) for names, kind, at in _DRIVER] + [
    (f"cuda(?:{names})", kind, _NONE) for names, kind in _RUNTIME
]
_ANY = re.compile("|".join(f"(?P<_{row}>{entry[0]})" for row, entry in enumerate(_ENTRIES)))
# Their first versions, from before CUDA 3.2, have arguments of 32 bits.
_OBSOLETE = re.compile(
    r"cuMem(Alloc|Free|cpy([HDA]to[HDA]|[23]D)(Async)?|cpy2DUnaligned|set(D2)?D\d+)"
)


class Function(NamedTuple):
    name: str
    kind: Kind
    arguments: Arguments = _NONE
    per_thread: bool = False  # its stream 0 is the thread's own default stream


def look_up(callback_name: str) -> Function | None:
    """The function that CUPTI knows by this name, if it is one that is recorded."""
    name = callback_name.partition("_")[0]
    match = _ANY.fullmatch(callback_name.partition("_pt")[0]) or _ANY.fullmatch(name)
    if not (match and match.lastgroup) or _OBSOLETE.fullmatch(callback_name):
        return None
    _, kind, arguments = _ENTRIES[int(match.lastgroup[1:])]
    return Function(name, kind, arguments, "_pt" in callback_name)
