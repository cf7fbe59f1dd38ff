"""How long the analysis takes, on generated recordings of a million launches.

Run `python benchmarks/analysis.py`. It needs no device. Times are the thread's CPU time.
"""

import sys
import time
from dataclasses import replace

import numpy as np

from offload_nb.analysis.trace import TraceAnalysis
from offload_nb.model import (
    MISSING,
    Calls,
    Commands,
    Depends,
    Function,
    Kernel,
    Op,
    Phase,
    Queue,
    Recording,
    Regions,
    Run,
    Samples,
    Site,
    Stacks,
    TraceData,
)
from offload_nb.views import text

LAUNCHES = 1_000_000
SAMPLE_NS = 1_000_000
PHASES_TARGET_S = 0.8
GROWTH_TARGET = 12
DEPTH_TARGET = 15
ONE_LAUNCH_TARGET_MS = 5

PROGRAMS = {
    "stream": {},
    "wait after each": {"wait_each": True},
    "device wait after each": {"queues": 100, "wait_each": True, "wide": True},
    "two queues, wait lists": {"queues": 2, "chained": True},
    "two independent queues": {"queues": 2},
    "out of order, wait lists": {"chained": True, "in_order": False},
}
STEPS = {
    "phases": lambda trace: trace.table("phases"),
    "verdict": lambda trace: trace.verdict,
    "what_if": lambda trace: trace.what_if({"kernel": 0.5, "host": 0.5}),
    "lines": lambda trace: trace.table("lines"),
    "segments": lambda trace: trace.run.segments,
    "report": text.report,
}


def generate(n, *, queues=1, wait_each=False, chained=False, in_order=True, wide=False):
    """A loop of set-arguments and launch, whose kernels take longer than the host does."""
    random, turn = np.random.default_rng(0), np.arange(n)
    queue = turn % queues
    kernel_ns = random.integers(8_000, 9_000, n)
    host_ns = random.integers(5_000, 6_000, n)
    if wait_each:
        begin = np.cumsum(host_ns + kernel_ns + 3_000) - kernel_ns - 8_000
        start = begin + 6_000
    else:
        begin = np.cumsum(host_ns) - 5_000
        lanes = 1 if chained else queues
        step = (kernel_ns + 500).reshape(-1, lanes) * lanes
        start = 20_000 + (np.cumsum(step, axis=0) - step).ravel()
        kernel_ns = kernel_ns * lanes
    end = start + kernel_ns

    loop = [
        (begin, begin + 500, Op.SET_ARGUMENTS, Phase.ARGUMENTS, 0),
        (begin + 1_000, begin + 4_000, Op.ENQUEUE, Phase.LAUNCH, 0),
    ]
    if wait_each:
        loop.append((begin + 5_000, end + 2_000, Op.FINISH, Phase.SYNC, 1))
    starts, ends, ops, phases, sites = zip(*loop, strict=True)
    wall = int(end.max()) + 10_000
    last_waits = np.append(ends[-1][-1], np.full(queues, wall))
    calls = Calls(
        start=np.append(np.column_stack(starts), last_waits[:-1]),
        end=np.append(np.column_stack(ends), last_waits[1:]),
        name=np.zeros(n * len(loop) + queues),
        op=np.append(np.tile(ops, n), [Op.FINISH] * queues),
        phase=np.append(np.tile(phases, n), [Phase.SYNC] * queues),
        site=np.append(np.tile(sites, n), [1] * queues),
        queue=np.append(np.repeat(queue, len(loop)), range(queues)),
    )
    if wide:
        calls = replace(calls, queue=np.where(calls.op == Op.FINISH, MISSING, calls.queue))
    commands = Commands(
        call=turn * len(loop) + 1,
        phase=np.full(n, Phase.KERNEL),
        queue=queue,
        start=start,
        end=end,
        kernel=np.zeros(n),
    )
    sampled = np.arange(0, wall - SAMPLE_NS, SAMPLE_NS)
    return Recording(
        wall_ns=wall,
        calls=replace(calls, stack=calls.site),
        stacks=Stacks(function=[0, 0], site=[0, 1]),
        functions=(Function("<module>"),),
        samples=Samples(sampled, sampled + SAMPLE_NS, stack=random.integers(0, 2, len(sampled))),
        commands=commands,
        depends=Depends(command=turn[1:], on=turn[:-1]) if chained else Depends(),
        names=("call",),
        sites=(Site("In[1]", 2), Site("In[1]", 3)),
        queues=(Queue(in_order=in_order),) * queues,
        kernels=(Kernel("step"),),
    )


def time_steps(recording, steps):
    """Each step's own time in seconds, after those before it."""
    trace, times = TraceAnalysis(TraceData((Run(recording),))), {}
    for name in steps:
        began = time.thread_time()
        STEPS[name](trace)
        times[name] = time.thread_time() - began
    return times


def best_phases_s(recording, repeat):
    return min(time_steps(recording, ["phases"])["phases"] for _ in range(repeat))


def nested_regions_s(depth):
    """The report on a recording with so many regions, each of its own name and inside the last."""
    recording, level = generate(depth), np.arange(depth)
    regions = Regions(start=level, end=recording.wall_ns - level, name=level, parent=level - 1)
    recording = replace(recording, regions=regions, names=tuple(map(str, level)))
    return min(time_steps(recording, ["report"])["report"] for _ in range(3))


def main():
    print(f"{'seconds':26}", *(f"{name:>9}" for name in [*STEPS, "growth"]))
    worst_s = worst_growth = 0
    for name, options in PROGRAMS.items():
        recording = generate(LAUNCHES, **options)
        times = time_steps(recording, STEPS)
        growth = best_phases_s(recording, 3) / best_phases_s(generate(LAUNCHES // 10, **options), 3)
        print(f"{name:26}", *(f"{s:9.2f}" for s in times.values()), f"{growth:9.1f}")
        worst_s, worst_growth = max(worst_s, times["phases"]), max(worst_growth, growth)
    one_launch_ms = 1e3 * best_phases_s(generate(1), 200)
    deep_growth = nested_regions_s(50_000) / nested_regions_s(5_000)
    results = [
        ("phases of a million launches, s", worst_s, PHASES_TARGET_S),
        ("that over the time for 100,000", worst_growth, GROWTH_TARGET),
        ("regions 50,000 deep over 5,000 deep", deep_growth, DEPTH_TARGET),
        ("phases of one launch, ms", one_launch_ms, ONE_LAUNCH_TARGET_MS),
    ]
    for what, figure, target in results:
        print(f"{what}: {figure:.2f} (target {target}){'' if figure <= target else ' MISSED'}")
    return any(figure > target for _, figure, target in results)


if __name__ == "__main__":
    sys.exit(main())
