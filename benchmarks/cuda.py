"""What recording CUDA costs, and how it agrees with torch.profiler: `python -m benchmarks.cuda`.

CUPTI's cost outlives a recording, so each tool has processes of its own. Since the host's speed
wanders, they take turns, round by round, with processes that never record. Run nothing beside it.
Each figure is the median of all the rounds.
"""

import os
import sys
import time
from contextlib import nullcontext
from itertools import chain

import pandas as pd

import offload_nb as onb
from benchmarks.timing import in_turn
from tests.cuda import workloads

PROCESSES = 3  # for each tool
ROUNDS = 20
BARE, OURS, THEIRS = "bare", "offload_nb", "torch.profiler, CUDA only"
TINY = ("tiny launch", "training step")
LONG = "500 us kernels"
TARGETS = """
Targets: a tiny launch and a training step at most 1.3, and below torch.profiler's cheapest mode;
500 us kernels under 1.005; afterwards at most 1.15; less the stated overhead, 0.85 to 1.15; a fifth
of its time to a table."""


def programs():
    import cupy
    import torch

    x, step = torch.ones(16, device="cuda"), workloads.training()
    on_host, on_device, graph = torch.ones(1024), x.repeat(64), torch.cuda.CUDAGraph()
    array = cupy.ones(1024)
    with torch.cuda.graph(graph):
        for _ in range(200):
            x.mul_(1)
    cycles = 500 * torch.cuda.get_device_properties(0).clock_rate // 1000

    def repeat(act, times):
        def program():
            began = time.perf_counter()
            for _ in range(times):
                act()
            torch.cuda.synchronize()
            return time.perf_counter() - began

        return program

    return {
        "tiny launch": repeat(lambda: torch.add(x, x), 2000),
        "training step": repeat(step, 15),
        LONG: repeat(lambda: torch.cuda._sleep(cycles), 300),
        "launch and read": repeat(lambda: (x[0] + 1).item(), 300),
        "upload of 4 KiB": repeat(lambda: on_device.copy_(on_host), 500),
        "non-blocking upload": repeat(lambda: on_device.copy_(on_host, non_blocking=True), 500),
        "CuPy memset": repeat(lambda: array.fill(0), 500),
        "graph of 200 tiny kernels": repeat(graph.replay, 30),
    }


def tools():
    import torch

    cuda_only = [torch.profiler.ProfilerActivity.CUDA]
    return {
        BARE: (nullcontext, id),
        OURS: (onb.record, lambda block: block.trace.phases),
        THEIRS: (
            lambda: torch.profiler.profile(activities=cuda_only),
            lambda profile: profile.key_averages(),
        ),
    }


def cost(name, everyone, turn):
    """Rows of tool, stage, program and seconds."""
    each, (tool, to_table), rows = programs(), tools()[name], []
    for program in each.values():
        program()
    for stage, keys in (("under", each), ("after", TINY)):
        for key in keys:
            for _ in range(3 if key == LONG else ROUNDS):
                everyone.wait()
                if name == THEIRS and key not in (*TINY, LONG):
                    continue
                with turn:
                    with tool() if stage == "under" else nullcontext() as result:
                        rows.append((name, stage, key, each[key]()))
                    if stage == "under" and name == OURS:
                        trace = result.trace
                        net_ms = trace.phases.wall_ms.sum() - trace.meta["overhead_ms"]
                        rows.append((name, "less overhead", key, net_ms / 1000))
    for key in TINY * 5:
        everyone.wait()
        with turn:
            with tool() as result:
                each[key]()
                ended = time.perf_counter()
            to_table(result)
            rows.append((name, "to a table", key, time.perf_counter() - ended))
    everyone.wait()
    return rows


def report_cost(processes):
    rows = pd.DataFrame(chain(*processes), columns=["tool", "stage", "program", "seconds"])
    ms = 1000 * rows.groupby(["stage", "program", "tool"]).seconds.median().unstack("tool")
    bare_ms = ms.pop(BARE)
    ratios = ms.div(bare_ms, axis=0)
    for title, table in (
        ("Bare, ms", bare_ms["under"]),
        ("Ratio to bare", ratios.loc[["under", "after"]]),
        ("Less the stated overhead", ms[OURS]["less overhead"] / bare_ms["under"]),
        ("To a table, ms", ms.loc["to a table"]),
    ):
        print(title, table.round(4).to_string(na_rep=""), sep="\n", end="\n\n")
    print(TARGETS.strip())


def agreement(name, everyone, turn):
    import torch

    torch.cuda.init()
    step = workloads.FRAMEWORKS[name]()

    def steps():
        for _ in range(10):
            step()

    steps()
    everyone.wait()
    with turn:
        steps()
        with onb.record() as block:
            steps()
        ours, theirs = block.trace.kernels, workloads.torch_profiler_kernels(steps)
    everyone.wait()
    counts = {"kernels": ours["count"].sum(), "torch.profiler's": len(theirs)}
    return {"framework": name, **counts, "ratio of totals": ours.total_ms.sum() / sum(theirs)}


if __name__ == "__main__":
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    parts = sys.argv[1:] or ["cost", "agreement"]
    if "cost" in parts:
        report_cost(in_turn(cost, [BARE, OURS, THEIRS] * PROCESSES))
    if "agreement" in parts:
        table = pd.DataFrame(in_turn(agreement, list(workloads.FRAMEWORKS)))
        print(table.round(4).to_string(index=False))
        print("Targets: equal counts, and totals within 2%.")
