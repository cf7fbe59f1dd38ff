"""Hand-made traces for the views' tests, the browser benchmark and the pictures in the docs."""

import numpy as np

from offload_nb import Trace
from offload_nb.model import (
    Calls,
    Commands,
    Kernel,
    KernelTotal,
    Op,
    Phase,
    PhaseTotal,
    Queue,
    Recording,
    Run,
    Shapes,
    Site,
    Timer,
    Totals,
    TraceData,
)
from tests.build import CELL, GPU, MS, Builder

HOSTILE = '<img src=x onerror="window.hacked=1"></script>$a$'

SOURCE = """%%offload_time
upload(x)
square(x)
total(x)
queue.finish()
download(x)
program.build()
program.build()"""


def trace_of(*recordings, warmups=0, **fields):
    runs = tuple(Run(recording, warmup=i < warmups) for i, recording in enumerate(recordings))
    return Trace(TraceData(runs, **fields))


def serial(*, name="square", source=SOURCE, file=CELL, wall=100, **fields):
    """100 ms: upload 0-20, kernels 20-50 and 50-60, download 60-75, builds 80-85 and 85-95."""
    b = Builder()
    q = b.queue()

    def ms(start, end):
        return round(start * MS), round(end * MS)

    b.upload(q, ms(0, 20), ms(0, 20), bytes=64 << 20, blocking=True, line=2, file=file)
    b.launch(q, ms(20, 20), ms(20, 50), name=name, size=(1024,), local=(64,), line=3, file=file)
    b.launch(q, ms(20, 20), ms(50, 60), name="total", line=4, file=file)
    b.finish(q, ms(20, 60), line=5, file=file)
    b.download(q, ms(60, 75), ms(60, 75), bytes=32 << 20, blocking=True, line=6, file=file)
    b.build(ms(80, 85), line=7, file=file)
    b.build(ms(85, 95), line=8, file=file)
    return b.recording(wall=wall * MS, sources={file: source}, **fields)


def hostile():
    source = SOURCE.replace("square(x)", HOSTILE)
    recording = serial(name=HOSTILE, source=source, file=HOSTILE, notes=(HOSTILE,))
    return trace_of(recording, label=HOSTILE)


def many(n, *, seed=0):
    """`n` launches of two kernels, from two lines, with a wait after each hundred."""
    rng = np.random.default_rng(seed)
    launch = np.arange(n + n // 100) % 101 != 100
    wave = 1 + 0.8 * np.sin(np.linspace(0, 14, len(launch))) ** 2
    call_ns = np.where(launch, rng.integers(2_000, 3_000, len(launch)), 150_000 * wave**2)
    gap_ns = rng.integers(1_500, 2_500, len(launch)) * wave[::-1]
    end = np.cumsum(call_ns + gap_ns).astype(np.int64)
    start = end - call_ns.astype(np.int64)
    which = np.arange(len(launch)) % 2
    calls = Calls(
        start=start,
        end=end,
        name=np.where(launch, 0, 1),
        op=np.where(launch, Op.ENQUEUE, Op.FINISH),
        phase=np.where(launch, Phase.LAUNCH, Phase.SYNC),
        site=np.where(launch, which, 2),
        queue=np.zeros(len(launch)),
    )
    rows = np.flatnonzero(launch)
    # Each kernel starts when it has been enqueued and the one before it has ended.
    run_ns = (rng.integers(2_000, 5_000, len(rows)) * wave[rows] ** 1.5).astype(np.int64)
    before = np.cumsum(run_ns + 500) - run_ns - 500
    began = before + np.maximum.accumulate(end[rows] + 1_000 - before)
    commands = Commands(
        call=rows,
        name=2 + which[rows],
        phase=np.full(len(rows), Phase.KERNEL),
        queue=np.zeros(len(rows)),
        queued=start[rows],
        submit=end[rows],
        start=began,
        end=began + run_ns,
        kernel=which[rows],
        shape=np.zeros(len(rows)),
    )
    source = "%%offload_time\nfor step in steps:\n    advect(u)\n    diffuse(u)\n    check(u)"
    return Recording(
        wall_ns=int(max(end[-1], commands.end[-1])) + 1_000,
        calls=calls,
        commands=commands,
        shapes=Shapes(global_x=[4096]),
        names=("clEnqueueNDRangeKernel", "clFinish", "advect", "diffuse"),
        sites=tuple(Site(CELL, line) for line in (3, 4, 5)),
        sources={CELL: source},
        devices=(GPU,),
        queues=(Queue(0),),
        kernels=(Kernel("advect", device=0), Kernel("diffuse", device=0)),
    )


def crowded(queues=3):
    """A worker thread, nested regions, and queues of which the first runs commands side by side."""
    b = Builder()
    made = [b.queue(in_order=i > 0) for i in range(queues)]
    b.region("step", (0, 90 * MS))
    b.region("solve", (5 * MS, 70 * MS), parent=0)
    for i in range(3):
        b.launch(made[0], (i * MS, (i + 1) * MS), ((5 + 10 * i) * MS, (50 + 10 * i) * MS))
    for i, queue in enumerate(made[1:]):
        call = (3 * MS + 1000 * i, 3 * MS + 1000 * i + 900)
        b.upload(queue, call, ((10 + i) * MS, (30 + i) * MS), thread=1)
    b.finish(made[0], (5 * MS, 71 * MS))
    return b.recording(wall=100 * MS)


def log():
    """Sums alone: no wall time and no events."""
    totals = Totals(
        phases=(
            PhaseTotal(Phase.KERNEL, busy_ns=30 * MS, count=4),
            PhaseTotal(Phase.UPLOAD, busy_ns=10 * MS, count=2, bytes=1 << 20),
        ),
        timers=(Timer("saxpy", "device", 30 * MS, 4), Timer("copy in", "device", 10 * MS, 2)),
        kernels=(KernelTotal("saxpy", 30 * MS, 4),),
    )
    return Recording(totals=totals, devices=(GPU,))


POOL_SOURCE = """%%offload_time
data = load()
pool.submit(work, data).result()
time.sleep(0.02)
def load():
    text = read()
    return parse(text)
def work(data):
    square(data).wait()"""


def pooled():
    """100 ms: `load` 0-30, a wait for a worker's kernel 30-80, and a sleep 80-100."""
    b = Builder()
    b.sample((0, 10 * MS), 2, ("load", 6))
    b.sample((10 * MS, 30 * MS), 2, ("load", 7), "parse")
    b.waiting((30 * MS, 80 * MS), 3, "Future.result")
    b.sleeping((80 * MS, 100 * MS), 4)
    b.sleeping((30 * MS, 80 * MS), ("work", 9), "Event.wait", thread=1)
    worker = {"thread": 1, "line": 9, "stack": b.stack(("work", 9))}
    kernel = b.launch(b.queue(), (30 * MS, 31 * MS), (31 * MS, 80 * MS), name="square", **worker)
    b.wait([kernel], (31 * MS, 80 * MS), **worker)
    return b.recording(wall=100 * MS, sources={CELL: POOL_SOURCE})


def allocating():
    """100 ms: 32 MiB from 10 ms, 128 MiB from 40 ms, and 96 MiB from 70 ms to the end."""
    b = Builder()
    first = b.allocate((9 * MS, 10 * MS), 32 << 20, line=2)
    b.launch(b.queue(), (10 * MS, 11 * MS), (11 * MS, 30 * MS), line=3)
    b.allocate((39 * MS, 40 * MS), 96 << 20, line=4)
    b.free(first, (69 * MS, 70 * MS), line=5)
    return b.recording(wall=100 * MS, sources={CELL: SOURCE})
