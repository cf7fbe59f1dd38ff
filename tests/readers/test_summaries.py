"""A log without a ledger claims only what its rows show."""

import pytest

import offload_nb as onb
from offload_nb.views.trace import static, tables
from tests.readers.fixtures import LOGS, recording_of, text_of, trace_of


def verdict(**ms):
    rows = "".join(f"{name},1,{time * 10**6}\n" for name, time in ms.items())
    return trace_of(f"Name,Calls,TotalDurationNs\n{rows}").verdict


@pytest.mark.parametrize("wait", ["hipStreamSynchronize", "hipMemcpy"])
def test_waiting_for_work_that_no_row_times(wait):
    said = verdict(relax=1, CopyDeviceToHost=1, hipGraphLaunch=5, **{wait: 90})
    assert said.startswith("The host waited for 90.0 ms, but the log times only 2.00 ms")


@pytest.mark.parametrize("call", ["hipMemcpy", "hipFree", "hipLaunchKernel"])
def test_a_call_that_can_block_may_have_waited_for_the_kernels(call):
    assert "cannot show what is decisive" in verdict(relax=80, **{call: 82})
    assert "Overhead is decisive" in verdict(relax=80, **{call: 200})
    assert "Overhead is decisive" in verdict(relax=80, hipDeviceSynchronize=80, **{call: 82})


def test_the_most_that_a_faster_kernel_saves_allows_for_such_waits():
    assert verdict(relax=60, hipMemcpy=40).endswith("would save over 99% of it.")
    assert verdict(relax=60, hipMalloc=40).endswith("would save at most 60% of it.")


def test_collectives_are_not_the_kernel():
    assert verdict(relax=10, ncclDevKernel_Generic=80, hipMalloc=10) == (
        "Communication in collectives is decisive (80% of busy time): an infinitely fast kernel "
        "would save at most 10% of it."
    )


def test_a_device_that_was_mostly_idle_is_not_decisive():
    rows = "KernelName,BeginNs,EndNs\nrelax,1000,2000\nrelax,100000,101000\n"
    copies = "Name,Calls,TotalDurationNs\nCopyHostToDevice,1,10\n"
    assert trace_of(rows + copies).verdict.startswith("The log accounts for only 2% of its 100 µs")
    assert "only 15% of its 5.00 ms" in onb.read_log(LOGS / "cl_tracer.txt").verdict


def test_a_comparison_counts_the_busy_time_that_the_verdict_does():
    report = (
        "GFX performance timers\nKernel Execution = {}, 1\nKernel Execution on Device = {}, 1\n"
    )
    before, after = trace_of(report.format(4, 2)), trace_of(report.format(32, 1))
    assert onb.compare(before, after).table.speedup.tolist() == [1, 0.125]


@pytest.mark.parametrize("words", ["second try", "run 2 of 3, larger, slower"])
def test_words_after_the_header_of_nvprof(words):
    text = text_of("nvprof_summary.txt")
    assert (
        recording_of(text.replace(" Name", f" Name  {words}")).totals == recording_of(text).totals
    )


def test_the_view_puts_each_timer_under_its_parent():
    names = tables.build(onb.read_log(LOGS / "gfx.txt")._analysis, "timers").frame["name"].tolist()
    inside = [name.startswith("\u2003") for name in names]
    assert names[0] == "Offload Total"
    assert inside == [False] + [True] * 8 + [False] * 4


def test_the_view_shows_bytes_that_have_no_time():
    bars = static._bars(onb.read_log(LOGS / "offload_report_3.txt")._analysis)
    assert ("upload", [], "4.10 KiB, not timed") in [tuple(bar)[:3] for bar in bars]
