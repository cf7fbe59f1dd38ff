"""What recording costs a child process: python -m benchmarks.children

Runs on the GPU if there is one. Recorded and bare rounds alternate, and each figure is a median.
"""

import resource
import subprocess
import tempfile
from contextlib import nullcontext
from pathlib import Path
from statistics import median

import offload_nb as onb
from benchmarks.overhead import report
from offload_nb.capture.opencl.doctor.best_device import default_device
from tests.children.compiling import compile_program, run_on


def launches(folder):
    device = default_device()
    program = compile_program(Path(__file__).with_name("launches.c"), folder / "launches", "-g")
    rows = []
    for _ in range(3):
        bare, timed = (float(run_on(device, program, *more)) for more in ((), ("events",)))
        with onb.record() as recorder:
            recorded = float(run_on(device, program))
        rows.append((bare, timed - bare, recorded - timed))
    assert recorder.trace.commands.line.notna().sum() > 10_000
    bare, driver, ours = (median(column) / 1000 for column in zip(*rows, strict=True))
    report(f"A bare launch from C on {device.name[:40]}", bare, unit="µs")
    report("Added by the driver for an event with timestamps, unrecorded", driver, unit="µs")
    report("Added to that by recording, with its line", ours, 1.5, "µs")


def cpu_seconds(command, repeats, recording):
    with recording:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        for _ in range(repeats):
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def unrelated(command, repeats):
    ratios = [
        cpu_seconds(command, repeats, onb.record()) / cpu_seconds(command, repeats, nullcontext())
        for _ in range(21)
    ]
    report(f"CPU time of {command[0]}, recorded over bare", median(ratios), 1.02, "x")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        launches(folder)
        unrelated(["ls"], 40)
        (folder / "empty.c").write_text("int main(void) {}\n")
        unrelated(["gcc", folder / "empty.c", "-o", folder / "empty"], 3)


if __name__ == "__main__":
    main()
