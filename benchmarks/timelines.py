"""Imported timelines, beside HolisticTraceAnalysis and TraceLens: the same figures, and sooner?

python benchmarks/timelines.py --hta CHECKOUT [--python ITS_PYTHON] [--tracelens CHECKOUT]

Their traces are read where they lie. TraceLens's figures are those that its tests expect.
"""

import argparse
import csv
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import offload_nb as onb
from offload_nb.analysis.arrays import Coverage
from offload_nb.analysis.collectives import are_collectives

TOLERANCE = 0.01
LARGE_BYTES = 100 * 10**6
# HolisticTraceAnalysis rounds events inwards to microseconds, so these have no finer timestamps.
HTA_TRACES = ("trace_diff/control", "trace_diff/test", "timeline_analysis")
LEAST_AGREEING = 6
HTA = """
import json, sys
from hta.trace_analysis import TraceAnalysis
files = {0: sys.argv[1]}
analysis = TraceAnalysis(trace_files=files, trace_dir="/", include_last_profiler_step=True)
row = analysis.get_temporal_breakdown(visualize=False).iloc[0]
figures = {"idle": row["idle_time(us)"], "compute": row["compute_time(us)"]}
if len(sys.argv) > 2:
    rows = analysis.t.get_trace(0)
    names = rows["name"].map(dict(enumerate(analysis.t.symbol_table.get_sym_table())))
    figures["transfer"] = rows["dur"][names.str.startswith("Memcpy") & (rows["stream"] != -1)].sum()
print(json.dumps({name: float(us) / 1000 for name, us in figures.items()}))
"""
OURS = "import sys, offload_nb; print(offload_nb.read_log(sys.argv[1]).verdict)"


def our_figures(path, as_tracelens):
    """In ms. Both peers leave out the commands that have no call.

    TraceLens takes a memset for computing, and counts transfers that overlap once.
    """
    commands = onb.read_log(path).commands.dropna(subset=["end_ns", "call"])
    start, end = (commands[name].to_numpy("int64") for name in ("start_ns", "end_ns"))
    phase = commands["phase"].astype(str)
    computes = phase.isin(["kernel", "other"] if as_tracelens else ["kernel"]).to_numpy()
    computes = computes & ~are_collectives(commands["name"].astype(str).tolist())
    moves = phase.isin(["upload", "download", "copy"]).to_numpy()
    moved = Coverage(start[moves], end[moves])
    return {
        "idle": (end.max() - start.min() - Coverage(start, end).total) / 1e6,
        "compute": Coverage(start[computes], end[computes]).total / 1e6,
        "transfer": (moved.total if as_tracelens else (end - start)[moves].sum()) / 1e6,
    }


def agrees(path, ours, theirs):
    cells = (f"{name} {ours[name]:.3f} / {theirs[name]:.3f}" for name in ours)
    worst = max(abs(ours[name] - theirs[name]) / max(theirs[name], 0.001) for name in ours)
    print(f"{path.parent.name}/{path.name[:24]:24} {', '.join(cells)} ms: {worst:.2%}", flush=True)
    return worst <= TOLERANCE


def beside_tracelens(checkout):
    for expected in sorted(checkout.glob("tests/traces/**/*_perf_report_csvs/gpu_timeline.csv")):
        path = Path(str(expected.parent).removesuffix("_perf_report_csvs") + ".json.gz")
        if path.exists():
            ms = {row["type"]: row["time ms"] for row in csv.DictReader(expected.open())}
            keys = dict(idle="idle_time", compute="computation_time", transfer="total_memcpy_time")
            theirs = {name: float(ms[key]) for name, key in keys.items()}
            yield agrees(path, our_figures(path, as_tracelens=True), theirs)


def run(python, program, *arguments, path=None):
    """The last line that it prints, and its seconds of CPU time and of wall time."""
    before, started = sum(os.times()[2:4]), time.perf_counter()
    environment = os.environ | ({"PYTHONPATH": str(path)} if path else {})
    done = subprocess.run(
        [python, "-c", program, *arguments], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return (
        done.stdout.splitlines()[-1],
        sum(os.times()[2:4]) - before,
        time.perf_counter() - started,
    )


def beside_hta(checkout, python):
    for folder in HTA_TRACES:
        for path in (checkout / "tests" / "data" / folder).glob("*.json.gz"):
            theirs = json.loads(run(python, HTA, path, "transfers", path=checkout)[0])
            yield agrees(path, our_figures(path, as_tracelens=False), theirs)


def write_large(seed, path):
    """A real trace, repeated in time until it is large."""
    document = json.loads(gzip.decompress(seed.read_bytes()))
    events = [event for event in document["traceEvents"] if event["ph"] != "M"]
    period = max(e["ts"] + e.get("dur", 0) for e in events) - min(e["ts"] for e in events)
    for turn in range(1, LARGE_BYTES // len(json.dumps(events)) + 1):
        for event in events:
            args = dict(event.get("args", {}))
            for key in {"correlation", "External id", "external id"} & args.keys():
                args[key] += turn * 10**8
            moved = {"ts": event["ts"] + turn * period, "args": args}
            document["traceEvents"].append(event | moved)
    path.write_text(json.dumps(document))


def is_sooner(checkout, python):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.json")
        write_large(checkout / "tests/data/trace_diff/control/control.json.gz", path)
        verdict, *ours = run(sys.executable, OURS, path)
        _, *theirs = run(python, HTA, path, path=checkout)
        print(f"{path.stat().st_size / 1e6:.0f} MB: {verdict}")
    for clock, own, other in zip(("CPU", "wall"), ours, theirs, strict=True):
        print(f"{clock} time {own:.1f} s / {other:.1f} s: {own / other:.2f}× (target: under 1)")
    return ours[1] < theirs[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hta", type=Path, help="a checkout of HolisticTraceAnalysis")
    parser.add_argument("--python", default=sys.executable, help="one with its dependencies")
    parser.add_argument("--tracelens", type=Path, help="a checkout of TraceLens")
    options = parser.parse_args()
    if not options.hta and not options.tracelens:
        parser.error("name at least one checkout")
    print(f"Ours / theirs, and the largest difference (target: at most {TOLERANCE:.0%})")
    results = list(beside_tracelens(options.tracelens)) if options.tracelens else []
    results += beside_hta(options.hta.resolve(), options.python) if options.hta else []
    print(f"{sum(results)} of {len(results)} traces agree (target: at least {LEAST_AGREEING})")
    sooner = not options.hta or is_sooner(options.hta.resolve(), options.python)
    return int(sum(results) < LEAST_AGREEING or not sooner)


if __name__ == "__main__":
    sys.exit(main())
