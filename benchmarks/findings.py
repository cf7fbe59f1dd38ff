"""Each finding's estimated saving against the real one, and the rules' time on long recordings.

Run `python -m benchmarks.findings`. It uses the GPU if there is one. The programs are the tests'.
"""

import statistics
import sys
import time

import pyopencl as cl

import offload_nb as onb
from benchmarks.analysis import LAUNCHES, PROGRAMS, generate
from offload_nb.analysis import findings
from offload_nb.analysis.run_analysis import RunAnalysis
from offload_nb.capture.opencl.doctor.best_device import default_device
from tests import opencl
from tests.findings import faulty
from tests.findings.bench import Bench

REPEATS = 7
WARNINGS = ("unfinished-work", "earlier-work")
OVERSTATEMENT_TARGET = 0.1  # of the wall time


def trace_of(function):
    with onb.record() as recorder:
        function()
    return recorder.trace


def savings_ms(bench, rule):
    """The medians of the faulty program's wall time, the estimate, and the twin's real saving."""
    samples = []
    for _ in range(REPEATS):
        with_fault, fixed = faulty.PROGRAMS[rule](bench)
        if rule != "first-launch":
            with_fault()
            fixed()
        before, after = trace_of(with_fault), trace_of(fixed)
        estimate = before.findings.query("rule == @rule").saving_ms.sum()
        samples.append((before.wall_ms, estimate, before.wall_ms - after.wall_ms))
    return map(statistics.median, zip(*samples, strict=True))


def compare_savings():
    context = cl.Context([default_device()])
    bench = Bench(context, opencl.Spin(cl.Program(context, opencl.SOURCE).build()))
    print(f"{context.devices[0].name}\n{'ms':20}{'wall':>9}{'estimate':>9}{'real':>9}")
    worst = 0
    for rule in (rule for rule in faulty.PROGRAMS if rule not in WARNINGS):
        wall, estimate, real = savings_ms(bench, rule)
        print(f"{rule:20}{wall:9.2f}{estimate:9.2f}{real:9.2f}", flush=True)
        worst = max(worst, (estimate - max(real, 0)) / wall)
    print(f"worst overstatement: {worst:.0%} of the wall time (target {OVERSTATEMENT_TARGET:.0%})")
    return worst > OVERSTATEMENT_TARGET


def time_rules():
    for name, options in PROGRAMS.items():
        run = RunAnalysis(generate(LAUNCHES, **options))
        run.table("phases")
        began = time.thread_time()
        found = findings.detect(run)
        seconds, rules = time.thread_time() - began, [finding.rule for finding in found]
        print(f"a million launches, {name}: {seconds:.2f} s to find {', '.join(rules) or 'none'}")


if __name__ == "__main__":
    missed = compare_savings()
    time_rules()
    sys.exit(missed)
