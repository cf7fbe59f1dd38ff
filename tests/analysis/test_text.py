"""The text reports, and how figures are written."""

import math

import pandas as pd
import pytest

from offload_nb.analysis import formatting
from offload_nb.model import Device, Recording
from offload_nb.views import text
from offload_nb.views.text.calls import calls_report
from offload_nb.views.text.table import render
from tests.analysis.shorthand import ms, offload
from tests.build import MS, Builder, analysis_of


def cells(report):
    return [" ".join(line.split()) for line in report.splitlines()]


def test_the_report_answers_each_question(b):
    q = b.queue()
    offload(b, q, at=0)
    offload(b, q, at=60)
    report = cells(text.report(analysis_of(b.recording(), label="naive")))
    assert report[0].startswith("naive: Wall 120 ms on Test GPU. The kernel is decisive (53%)")
    assert {
        "upload 16.0 13% 4.00 2 15.3 MiB",
        "square 2 64.0 32.0 32.0 32.0 8",
        "clFinish In[1]:5 2 82.0 kernel 64.0, sync 10.0, latency 8.00",
        "square In[1]:4 2 120 70.0 60.0 60.0 kernel 64.0, upload 16.0",
        "In[1]:4 88.0 kernel 64.0, sync 10.0",
    } <= set(report)
    assert any("Offload Total 120 ms, Kernel Execution 86.0 ms" in line for line in report)
    assert any("half the kernel time, 88.0 ms (1.36×)" in line for line in report)


def test_the_report_leaves_out_what_does_not_apply(b):
    b.build(ms(0, 10))
    first_words = {
        line.split()[0] for line in text.report(analysis_of(b.recording())).splitlines() if line
    }
    assert first_words == {"Wall", "phase", "compile", "line", "In[1]:1", "Estimated"}


def test_a_tuning_loop_becomes_a_table_with_the_quickest_first(b):
    q = b.queue()
    for at, local, length in [(0, 8, 9), (10, 16, 3)]:
        b.launch(q, ms(at, at), ms(at, at + length), size=(64, 64), local=(local, local))
    report = cells(text.report(analysis_of(b.recording(20 * MS))))
    first = report.index("k 64×64 16×16 1 3.00 3.00 3.00 3.00")
    assert report[first + 1].startswith("k 64×64 8×8")


def test_host_only_code_is_reported_in_one_line():
    report = text.report(analysis_of(Recording(wall_ns=50 * MS, cpu_ns=0, overhead_ns=10 * MS)))
    assert report == "Wall 50.0 ms. No OpenCL calls were seen, so this is a host-only trace."


def test_calls_are_listed_with_regions_directions_and_bytes(b):
    offload(b, b.queue(), at=0)
    report = cells(calls_report(analysis_of(b.recording())))
    assert len(report) == 2 + len(b.calls)
    assert report[1] == "-- region square at In[1]:4, activation 1"
    assert report[3] == "2.000 8.000 In[1]:3 clEnqueueWriteBuffer host to device, 8000000 bytes"
    assert report[7] == "57.000 2.000 In[1]:5 clEnqueueReadBuffer device to host, 1000 bytes"


def test_users_text_cannot_steer_a_terminal():
    name = "a\x1b[2J\r\n\x9b\u202e"
    b = Builder(Device(name))
    q = b.queue()
    for at in (0, 30):
        b.wait(
            [b.launch(q, ms(at, at), ms(at + 9, at + 10), name=name, file=name)], ms(at, at + 10)
        )
        b.region(name, ms(at, at + 10), file="undecodable\udcff.py")
    trace = analysis_of(b.recording(sources={name: name}, notes=(name,)), label=name)
    for report in (text.report(trace), calls_report(trace)):
        assert report.replace("\n", "").isprintable()
        assert r"a\x1b[2J\r\n\x9b\u202e" in report


def test_wide_characters_keep_columns_aligned():
    assert render(["name", "n"], [["行列積", "1"]]) == ["name    n", "行列積  1"]


@pytest.mark.parametrize(
    ("write", "value", "written"),
    [
        (formatting.duration, 0, "0 ns"),
        (formatting.duration, 999_700, "1.00 ms"),
        (formatting.duration, 21_440_000, "21.4 ms"),
        (formatting.duration, 4e12, "4,000 s"),
        (formatting.millis, 0.0123, "12.3 µs"),
        (formatting.size, 64 << 20, "64 MiB"),
        (formatting.size, 1500, "1.46 KiB"),
        (formatting.percent, 0, "0%"),
        (formatting.percent, 0.004, "<1%"),
        (formatting.percent, 0.998, ">99%"),
    ],
)
def test_figures(write, value, written):
    assert write(value) == written
    assert {write(absent) for absent in (None, math.nan, pd.NA)} == {formatting.ABSENT}
