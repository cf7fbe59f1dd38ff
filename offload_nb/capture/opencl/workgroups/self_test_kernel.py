"""The self-test, which `support` runs in a child process: trace a kernel whose answer is known."""

import numpy as np
import pyopencl as cl

from offload_nb import capture
from offload_nb.capture import trials
from offload_nb.capture.opencl import devices
from offload_nb.capture.opencl.workgroups import support
from offload_nb.errors import OffloadError
from offload_nb.model import Recording

_GROUPS, _LOCAL = (8, 6, 5), (8, 2, 2)
_SLOW_EVERY = 7
_SOURCE = """
kernel void trial(global uint *out, uint slow_every) {
    local uint shared[32];
    uint group = get_group_id(0) + 8 * (get_group_id(1) + 6 * get_group_id(2));
    uint item = get_local_id(0) + 8 * (get_local_id(1) + 2 * get_local_id(2)), x = group + item;
    for (uint i = group % slow_every ? 50 : 20000; i > 0; i--) x = (x ^ (x >> 7)) * 1664525u + i;
    shared[item] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[32 * group + item] += shared[31 - item];
}
"""


def trial(device: cl.Device) -> int:
    """The smallest step seen of the work-groups' clock, in ns. Raises if anything is amiss."""
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, _SOURCE).build(), "trial")
    expected = _launch(queue, kernel)
    options = capture.Options(workgroups=True, sample=False, children=False, runtimes=["opencl"])
    session = capture.start(options)
    try:
        result = _launch(queue, kernel)
    finally:
        session.stop()
    if not np.array_equal(result, expected):
        raise OffloadError("a traced kernel gave other results")
    recording = session.recording()
    _check(recording)
    stamps = np.unique([recording.workgroups.start, recording.workgroups.end])
    return int(np.diff(stamps).min())


def _launch(queue: cl.CommandQueue, kernel: cl.Kernel) -> np.typing.NDArray[np.uint32]:
    size = np.multiply(_GROUPS, _LOCAL)
    result = np.zeros(size.prod(), np.uint32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffer = cl.Buffer(queue.context, flags, hostbuf=result)
    kernel(queue, size.tolist(), _LOCAL, buffer, np.uint32(_SLOW_EVERY), global_offset=(1, 2, 3))
    cl.enqueue_copy(queue, result, buffer)
    return result


def _check(recording: Recording) -> None:
    groups = recording.workgroups
    if not np.array_equal(groups.group, np.arange(np.prod(_GROUPS))):
        raise OffloadError(" ".join(("not every group was seen once.", *recording.notes)))
    if (groups.x.max() + 1, groups.y.max() + 1, groups.z.max() + 1) != _GROUPS:
        raise OffloadError("the range had the wrong shape")
    duration, slow = groups.end - groups.start, groups.group % _SLOW_EVERY == 0
    if duration[slow].min() <= np.median(duration[~slow]):
        raise OffloadError("the slow groups did not show as slow")


def main(key: str | None = None) -> None:
    """Try the device with this identity. Without one, list them all."""
    found = {support.facts_of(device): device for device in devices.available()}
    result: dict[str, object] = {"failure": None, "devices": list(found)}
    for facts, device in found.items():
        if support.identity(facts) == key:
            # Nothing here may start a child of its own.
            support.LISTED[:] = [facts]
            support.KNOWN[key] = support.Support(support.Method(facts.method))
            try:
                result["resolution_ns"] = trial(device)
            except (cl.Error, OffloadError) as error:
                result["failure"] = str(error).strip().rstrip(".")
    if key and "resolution_ns" not in result:
        result["failure"] = result["failure"] or "a new process does not find the device"
    trials.answer(result)
