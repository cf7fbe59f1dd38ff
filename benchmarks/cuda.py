"""What recording CUDA costs, and how it agrees with torch.profiler: `python -m benchmarks.cuda`.

CUPTI's cost outlives a recording, so each tool has processes of its own. They take turns, round
by round, and each compares the tool with its own bare time from before. Run nothing beside it.
"""

import multiprocessing
import os
import sys
import time
from contextlib import nullcontext

import numpy as np
import pandas as pd

import offload_nb as onb
from tests.cuda import workloads

PROCESSES = 3  # for each tool
ROUNDS = {"tiny launch": 25, "training step": 9, "500 us kernels": 2}
TINY = ("tiny launch", "training step")
TARGETS = """
Targets: a tiny launch and a training step at most 1.3, and below torch.profiler's cheapest mode;
500 us kernels under 1.005; afterwards at most 1.15; a fifth of its time to a table."""


def programs():
    import torch

    x, step = torch.ones(16, device="cuda"), workloads.training()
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
        "500 us kernels": repeat(lambda: torch.cuda._sleep(cycles), 300),
    }


def tools():
    import torch

    cuda_only = [torch.profiler.ProfilerActivity.CUDA]
    return {
        "bare": (nullcontext, lambda nothing: None),
        "offload_nb": (onb.record, lambda block: block.trace.phases),
        "torch.profiler, CUDA only": (
            lambda: torch.profiler.profile(activities=cuda_only),
            lambda profile: profile.key_averages(),
        ),
    }


def cost(name, everyone, turn):
    """Median seconds of each program before, under and after the tool, and then to its table."""
    each, (tool, to_table) = programs(), tools()[name]
    for program in each.values():
        program()
    row = {"tool": name}
    for stage, around in (("before", nullcontext), ("under", tool), ("after", nullcontext)):
        for key, program in each.items():
            times = []
            for _ in range(ROUNDS[key]):
                everyone.wait()
                with turn, around():
                    times.append(program())
            row[stage, key] = np.median(times)
    for key in TINY:
        times = []
        for _ in range(4):  # the first time imports
            everyone.wait()
            with turn:
                with tool() as result:
                    each[key]()
                    ended = time.perf_counter()
                to_table(result)
                times.append(time.perf_counter() - ended)
        row["table", key] = np.median(times[1:])
    everyone.wait()
    return row


def report_cost(rows):
    """The bare processes show how far the machine's speed drifted from one stage to the next."""
    rows = rows.set_index("tool")
    figures = {}
    for stage, keys in (("under", ROUNDS), ("after", TINY)):
        for key in keys:
            ratio = rows[stage, key] / rows["before", key]
            figures[f"{key}, {stage} the tool"] = ratio / ratio["bare"].mean()
    figures |= {f"{key}, ms to a table": 1000 * rows["table", key] for key in TINY}
    figures |= {f"{key}, bare ms": 1000 * rows["before", key] for key in TINY}
    table = pd.DataFrame(figures).groupby("tool").agg(["median", "min", "max"])
    print(table.stack().T.round(3).to_string(), TARGETS)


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


def in_turn(function, names):
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(len(names)) as pool:
        shared = manager.Barrier(len(names), timeout=150), manager.Lock()
        return pd.DataFrame(pool.starmap(function, [(name, *shared) for name in names], 1))


if __name__ == "__main__":
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    parts = sys.argv[1:] or ["cost", "agreement"]
    if "cost" in parts:
        report_cost(in_turn(cost, ["bare", "offload_nb", "torch.profiler, CUDA only"] * PROCESSES))
    if "agreement" in parts:
        print(in_turn(agreement, list(workloads.FRAMEWORKS)).round(4).to_string(index=False))
        print("Targets: equal counts, and totals within 2%.")
