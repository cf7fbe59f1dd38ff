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
    bare, event, added = [], [], []
    for _ in range(5):
        bare.append(float(run_on(device, program)))
        event.append(float(run_on(device, program, "events")) - bare[-1])
        with onb.record() as recorder:
            added.append(float(run_on(device, program)) - bare[-1])
    assert recorder.trace.commands.line.notna().sum() > 20_000
    report(f"A bare launch from C on {device.name[:40]}", median(bare) / 1000, unit="µs")
    report("Added to it, with its line", median(added) / 1000, 1.5, "µs")
    report("Added by the driver for an event alone, unrecorded", median(event) / 1000, unit="µs")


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
