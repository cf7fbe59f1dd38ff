"""Traces with chosen times, for tests of what is built on top of single traces."""

from dataclasses import replace

from offload_nb import Trace
from offload_nb.model import (
    Calls,
    Commands,
    Device,
    Kernel,
    Op,
    Phase,
    Queue,
    Recording,
    Run,
    Site,
    TraceData,
)

MS = 1_000_000


def recording(kernel_ms, host_ms=1, name="step", **fields):
    """Host time, then one kernel that the host waits for. Launching it takes no time."""
    start = round(host_ms * MS)
    end = start + round(kernel_ms * MS)
    calls = [
        dict(start=start, end=start, name=0, op=Op.ENQUEUE, phase=Phase.LAUNCH, queue=0, site=0),
        dict(start=start, end=end, name=1, op=Op.FINISH, phase=Phase.SYNC, queue=0, site=0),
    ]
    command = dict(call=0, name=2, phase=Phase.KERNEL, queue=0, kernel=0, start=start, end=end)
    plain = Recording(
        wall_ns=end,
        calls=Calls.from_rows(calls),
        commands=Commands.from_rows([command]),
        names=("launch", "finish", name),
        sites=(Site("In[1]", 2),),
        sources={"In[1]": "%%offload_time\nstep(); finish()"},
        devices=(Device("Test device"),),
        queues=(Queue(0),),
        kernels=(Kernel(name, device=0),),
    )
    return replace(plain, **fields)


def trace(*kernel_ms, label=None, **fields):
    """A run for each kernel time."""
    return Trace(TraceData(tuple(Run(recording(ms, **fields)) for ms in kernel_ms), label))
