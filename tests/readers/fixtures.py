"""Made-up logs in each tool's layouts, and what they add up to."""

import io
from pathlib import Path

import pandas as pd

import offload_nb as onb
from offload_nb import readers
from offload_nb.model import Phase

LOGS = Path(__file__).with_name("logs")

# The format; nanoseconds of kernel, upload and download; bytes of upload and download.
EXPECTED = {
    "gfx.txt": ("gfx", 500_000, 750_000, 250_000, None, None),
    "h_time.txt": ("h_time", 240_000_000, 18_000_000, 9_000_000, None, None),
    "h_trace.txt": ("h_trace", None, None, None, 8412, 2004),
    "offload_report_1_old.txt": ("offload_report", 35_000_000, None, None, None, None),
    "offload_report_3.txt": ("offload_report", 260_000_000, None, None, 4200, 2056),
    "nv_acc_time.txt": ("nv_acc_time", 1_200_800_000, 3_000_000, 1_500_000, None, None),
    "omptarget.txt": ("omptarget", 5_100_000, 200_500, 60_000, None, None),
    "omptarget_old.txt": ("omptarget", 3_000_000, 750_000, 250_000, None, None),
    "intercept.txt": ("intercept", 644_000, 50_000, 20_000, None, None),
    "unitrace.txt": ("unitrace", 720_000, 31_000, 12_000, 12_388, 4096),
    "cl_tracer.txt": ("unitrace", 720_000, 30_000, 12_000, 8192, 4096),
    "nvprof_summary.txt": ("nvprof", 1_250_000_000, 2_000_000, 900_000, None, None),
    "nvprof_summary.csv": ("nvprof", 4_000_000, 1_000_000, None, None, None),
    "nvprof_trace.txt": ("nvprof", 400_000, 100_000, 900, 1 << 20, 4),
    "nvprof_trace_unified.txt": ("nvprof", 300_000, 6000, None, 65_536, None),
    "nvprof_trace.csv": ("nvprof", 250_500, 10_000, None, 2048, None),
    "nsys_summary.txt": ("nsys", 6_000_000, 500_000, 250_000, 8_388_000, 4_194_000),
    "nsys_summary_old.txt": ("nsys", 7000, 900, None, 1536, None),
    "nsys_trace.txt": ("nsys", 60_000, 2000, None, 16_000, None),
    "nsys_trace.csv": ("nsys", 60_000, 2000, None, 16_000, None),
    "nsys_kernels.csv": ("nsys", 4_000_000, None, None, None, None),
    "rocprof_stats.csv": ("rocprof", 9_000_600, 50_000, None, None, None),
    "rocprof_v1.csv": ("rocprof", 30_004, None, None, None, None),
    "rocprof_v3.csv": ("rocprof", 8001, 2000, 1000, None, None),
    "rocprof_summary.txt": ("rocprof", 800_000, None, None, None, None),
    "chrome.json": ("chrome", 40_125, 2500, 1000, 4096, 8),
}


def text_of(name):
    return (LOGS / name).read_text()


def trace_of(text):
    return onb.read_log(io.StringIO(text))


def recording_of(text):
    return readers.read(io.StringIO(text)).runs[0].recording


def figures(recording):
    """A recording's figures, in the order of `EXPECTED`."""
    phases = {total.phase: total for total in recording.totals.phases}
    kernel, up, down = (phases.get(p) for p in (Phase.KERNEL, Phase.UPLOAD, Phase.DOWNLOAD))
    times = (total and total.busy_ns for total in (kernel, up, down))
    return (recording.meta["format"], *times, up and up.bytes, down and down.bytes)


def complaints(recording):
    return [note for note in recording.notes if "left out" in note]


def busy_ms(trace):
    return {phase: ms for phase, ms in trace.phases.busy_ms.items() if not pd.isna(ms)}
